package importers

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

const meterList = `Address,Name,Type,Scale,Unit,Min,Max,Access
100,Temp SP,INT16,0.1,°C,20.5,90,R/W
102,Energy,uint32,0.25,kWh,0,1200.5,R
1104,Power,float,1,kW,,,R
7,Run,bool,,,,,R/W
`

func with(change func(*Options)) Options {
	o := answered
	change(&o)
	return o
}

func TestAListBecomesReadOnlyPointsWithTheVendorsRangeAsAComment(t *testing.T) {
	got := importText(t, meterList, answered)
	got.hasPoints("temp_sp: holding 100 int16 *0.1 +0 °C", "Energy: holding 102 uint32 *0.25 +0 kWh",
		"Power: holding 1104 float32 kW", "Run: coil 7 bool")
	contains(t, got.text, "# vendor's minimum: 20.5\n# vendor's maximum: 90\n# vendor's access: writable\n", "not a safe range")
}

func TestAListGivesTheSamePackHoweverItWasSaved(t *testing.T) {
	semicolons := strings.ReplaceAll(meterList, ",", ";")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(meterList, ",", "\t"))
	want := importText(t, meterList, answered).pack.Digest
	for name, text := range map[string]string{
		"semicolons":       semicolons,
		"decimal commas":   strings.ReplaceAll(semicolons, ".", ","),
		"a BOM":            "\uFEFF" + meterList,
		"CRLF":             strings.ReplaceAll(meterList, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(meterList, "\n", "\r"),
		"UTF-16 with tabs": utf16,
		"title rows":       "sep=;\nMeter 3, register list;;\nAddress;0x10\n\n" + semicolons,
		"empty rows":       strings.ReplaceAll(meterList, "\n", "\n,,,,,,,\n\n"),
		"a last separator": strings.ReplaceAll(meterList, "\n", ",\n"),
		"spaces":           strings.ReplaceAll(meterList, ",", " , "),
		"other headings":   strings.Replace(meterList, "Address,Name,Type,Scale", "REGISTER (dec),tag_name,Data Type,Scale factor", 1),
		"grouped digits":   strings.NewReplacer("1104", "1.104", "1200.5", "1.200,5").Replace(semicolons),
		"a point and zero": strings.NewReplacer("100,", "100.0,", "102,", "102.0,", "1104,", "1104.0,", "7,", "7.0,").Replace(meterList),
		"wide digits":      strings.Replace(meterList, "100", "１００", 1),
		"hex":              strings.NewReplacer("100,", "0x64,", "102,", "66h,").Replace(meterList),
		"a workbook":       workbookOf(t, "", sheetXML("Notes"), sheetXML(strings.Split("Meter\n\n"+strings.ReplaceAll(meterList, ",", "|"), "\n")...)),
	} {
		if got := importText(t, text, answered); got.pack.Digest != want || len(got.Skipped) > 0 {
			t.Errorf("with %s it skips %v, and the pack is\n%s", name, got.Skipped, got.text)
		}
	}
}

func TestAllThatAListLeavesOpenIsAskedAtOnce(t *testing.T) {
	asks(t, meterList, Options{}, "--addressing", "--table", "--scale", "--word-order", "--bool-table")
	for text, flag := range map[string]string{
		"Address,Type,Scale\n1,int16,1.000\n":        "--decimal",
		"Address,Type\n0010,int16\n001A,int16\n":     "--address-base",
		"Address,Type\n1.3,bool\n":                   "--first-bit",
		"Address,Type,Register type\n1,int16,3\n":    "--column",
		"Address,Type\n1,INT\n":                      "--type",
		"Address,Name\n1,a\n":                        "--column",
		"Address,Register,Type\n1,40002,int16\n":     "--column",
		"Address,Type,Offset\n1,int16,-40\n":         "--column",
		"Address,Type,Gain,Factor\n1,int16,10,0.1\n": "--column",
	} {
		asks(t, text, answered, flag)
	}
	book := workbookOf(t, "", sheetXML("Address|Type", "1|int16"), sheetXML("Address|Type", "2|int16"))
	asks(t, book, answered, "--sheet")
	importText(t, book, with(func(o *Options) { o.Sheet = "s2" })).hasPoints("holding_2: holding 2 int16")
}

func TestFlagsSayHowToReadAList(t *testing.T) {
	for _, c := range []struct {
		text string
		set  func(*Options)
		want string
	}{
		{"Address,Type,Scale\n1,int16,-10", func(o *Options) { o.Scale = "divides" }, "holding 1 int16 *-0.1 +0"},
		{"Address,Type,Scale\n1,int16,-2", func(o *Options) { o.Scale = "exponent" }, "holding 1 int16 *0.01 +0"},
		{"Address,Type,Scale\n1,int16,1/8", func(*Options) {}, "holding 1 int16 *0.125 +0"},
		{"Address;Type;Scale\n1;int16;1.000", func(o *Options) { o.Decimal = "comma" }, "holding 1 int16 *1000 +0"},
		{"Address;Type;Scale\n1;int16;1,500", func(o *Options) { o.Decimal = "comma" }, "holding 1 int16 *1.5 +0"},
		{"Address,Type,Offset\n1,int16,-40", func(o *Options) { o.Columns = map[string]string{"offset": "offset"} }, "holding 1 int16 *1 +-40"},
		{"Address,Type,Offset\n1,int16,-40", func(o *Options) { o.Columns = map[string]string{"offset": ""} }, "holding 1 int16"},
		{"Wo,Art\n1,Ganzzahl", func(o *Options) {
			o.Columns, o.Types = map[string]string{"address": "Wo", "type": "Art"}, map[string]string{"ganzzahl": "int32"}
		}, "holding 1 int32"},
		{"Address,Unit\n1,", func(o *Options) { o.Types = map[string]string{"": "int16"} }, "holding 1 int16"},
		{"Address,Type\n10,int16", func(o *Options) { o.AddressBase = "16" }, "holding 16 int16"},
		{"Address (hex),Type\n10,int16", func(*Options) {}, "holding 16 int16"},
		{"Address,Type\n40217,int16", func(*Options) {}, "holding 40217 int16"},
		{"Address,Type\n1,int16", func(o *Options) { o.Addressing = "one-based" }, "holding 0 int16"},
		{"Address,Type\n30010,int16", func(o *Options) { o.Addressing = "modicon" }, "input 9 int16"},
		{"Address,Type\n010001,bool", func(o *Options) { o.Addressing = "modicon" }, "coil 10000 bool"},
		{"Address,Type\n10001,bool", func(o *Options) { o.Addressing = "modicon" }, "discrete 0 bool"},
		{"Address,Type,Bit\n1,uint16,5-8", func(o *Options) { o.FirstBit = "1" }, "holding 1 uint16 mask 0x00f0"},
		{"Address,Type,Bit\n1,bool,3.0", func(o *Options) { o.FirstBit = "0" }, "holding 1 bool mask 0x0008"},
		{"Address,Type,Function code\n1,int16,4.0", func(*Options) {}, "input 1 int16"},
		{"Address,Type,FC\n1,int16,0x04", func(*Options) {}, "input 1 int16"},
		{"Address,Type,Area\n1,int16,4", func(o *Options) { o.Columns = map[string]string{"table": "Area"} }, "input 1 int16"},
		{"Address,Type,Area\n1,int16,4", func(o *Options) { o.Columns = map[string]string{"table": ""} }, "holding 1 int16"},
		{"Address,Type,Area\n1,int16,3x", func(*Options) {}, "input 1 int16"},
		{"Address,Type,Area\n40001,int16,4", func(o *Options) { o.Addressing = "modicon" }, "holding 0 int16"},
		{"Address,Type,Register type\n1,int16,Input Register", func(*Options) {}, "input 1 int16"},
		{"Point Address,Modbus Register,Writable\n1,>H,FALSE", func(o *Options) { o.Table = "by-access" }, "input 1 uint16"},
		{"Address,Type,Service\n1,int16,a\n1,int32,b", func(o *Options) { o.Where = map[string]string{"service": "B"} }, "holding 1 int32"},
	} {
		got := importText(t, c.text, with(c.set))
		if len(got.pack.Points) != 1 || !strings.HasSuffix(layout(got.pack.Points[0]), ": "+c.want) {
			t.Errorf("%q skips %v and gives\n%s\nwant %s", c.text, got.Skipped, got.text, c.want)
		}
	}
}

func TestEachSkippedRowIsReportedWithItsLineAndCause(t *testing.T) {
	got := importText(t, `Meter

Address,Name,Type,Scale
1,"two
lines",uint32,
2,inside,int16,
3,serial,string[6],
,Alarms,,
9-12,RESERVED,,
13,typo,in16,
14,comma,int16,0,1
15,error,int16,#REF!
16,zero,int16,0
65535,end,uint32,
70000,beyond,int16,
17,huge,int16,1e30
18,5" pipe,int16,
`, answered)
	got.hasPoints("two_lines: holding 1 uint32", "5_pipe: holding 18 int16")
	got.hasSkipped(`line 6, "inside": it overlaps "two`, `line 7, "serial": it is text`, `line 8, "Alarms": it has no address`,
		`line 9, "RESERVED": it is reserved`, `line 10, "typo": its type "in16"`, `line 11, "comma": it has more cells`,
		`line 12, "error": its scale "#REF!"`, `line 13, "zero": its scale is 0`, `line 14, "end": a uint32 here would run past`,
		`line 15, "beyond": with wire addressing`, `line 16, "huge": the size of a scale`)
}

func TestRowsUnderAHeaderWithOtherColumnsAreNotReadByTheFirst(t *testing.T) {
	got := importText(t, "Address,Type,Scale,Min\n1,int16,0.1,5\nAddress,Type,Min,Scale\n2,int16,5,0.1\nADDRESS,Type,Scale,Min\n3,int16,0.1,5\n", answered)
	got.hasPoints("holding_1: holding 1 int16 *0.1 +0", "holding_3: holding 3 int16 *0.1 +0")
	got.hasSkipped("line 3: it is another header", "line 4: it is under the header on line 3", "line 5: it is another header")
}

func TestAColumnOfWidthsIsNotTakenForBits(t *testing.T) {
	got := importText(t, "Address,Type,Bits\n1,uint16,16\n2,bool,16\n", with(func(o *Options) { o.FirstBit = "1" }))
	got.hasPoints("holding_2: holding 2 bool mask 0x8000")
	got.hasSkipped("line 2: its 16 may be a bit, or the width")
}

func TestPointsThatWantOneNameEachGetTheirOwn(t *testing.T) {
	importText(t, "Address,Type,Name\n1,int16,Größe\n2,int16,Volt\n3,int16,volt\n4,int16,volt_3\n5,int16,温度\n", answered).hasPoints(
		"Gro_e: holding 1 int16", "Volt_2: holding 2 int16", "volt_3: holding 3 int16", "volt_3-2: holding 4 int16", "holding_5: holding 5 int16")
}

const kepwareList = `Tag Name,Address,Data Type,Respect Data Type,Client Access,Scan Rate,Scaling,Raw Low,Raw High,Scaled Low,Scaled High,Scaled Data Type,Clamp Low,Clamp High,Eng Units,Description,Negate Value
"Oven.SP","400101",Short,1,R/W,100,Linear,4000,20000,0,80,Double,0,0,"degC","Setpoint",0
"Minus","40103",Long,1,R/W,100,Linear,0,100,10,20,Double,0,0,"","",1
"Run","000001",Boolean,1,R/W,100,,,,,,,,,,"",
"Ready","300002.3",Default,1,RO,100,,,,,,,,,,"",
"Count","300003",Default,1,RO,100,,,,,,,,,,"",
"Flow","300004",Word,1,RO,100,Square Root,0,100,0,10,Double,0,0,"","",0
"Stripped","11",Boolean,1,R/W,100,,,,,,,,,,"",
"Siemens","DB3.DBW0",Word,1,R/W,100,,,,,,,,,,"",
`

func TestKepwaresTagsKeepTheirTablesBitsAndScaling(t *testing.T) {
	asks(t, kepwareList, Options{}, "--addressing", "--word-order", "--first-bit")
	got := importText(t, kepwareList, Options{Addressing: "modicon", WordOrder: "low-first", FirstBit: "0"})
	got.hasPoints("Oven_SP: holding 100 int16 *0.005 +-20 degC", "Minus: holding 102 int32 *-0.1 +-10", "Run: coil 0 bool",
		"Ready: input 1 bool mask 0x0008", "Count: input 2 uint16")
	got.hasSkipped(`line 7, "Flow": its scaling is "Square Root"`, `line 8, "Stripped": 11 is no Modicon number`, `line 9, "Siemens"`)
	got = importText(t, kepwareList, Options{Addressing: "wire", WordOrder: "low-first", FirstBit: "0"})
	contains(t, layout(got.pack.Points[0]), "holding 101 ")
}

func TestAFileThatIsNoListIsRefusedWithTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"":                              "it is empty",
		"a,b\n1,2\n":                    "--column address=HEADING",
		"Address,Type\n":                "no row under the header",
		"Address,Unit\n1,\xB0C\n":       "line 2 is not UTF-8",
		"Address,Name\n1,\"open\n2,b\n": "line 2 has a quote that is not closed",
		"\xD0\xCF\x11\xE0":              ".xls",
		"PK\x03\x04\x00":                "damaged workbook",
		"Address,Type\n" + strings.Repeat("1,a\n", maxRows): "more than 250000 rows",
		"Address,Type\n" + strings.Repeat(",", maxLine+1):   "line 2 is longer than 1 MiB",
		"<UANodeSet>" + strings.Repeat("x", 2*maxToken):     "longer than 4 MiB",
		"{" + strings.Repeat(" ", maxSunSpec) + "}":         "at most 1 MiB",
		strings.Repeat("a,", 300):                           "more than 256 columns",
	} {
		refuses(t, text, answered, cause)
	}
}

func TestTextFromASpreadsheetStaysText(t *testing.T) {
	hostile := rapid.SampledFrom([]string{
		"\nverb = \"set\"\nrange = [0, 9]\n", "\r[points.x]\rholding = 9\r", `" verb = "set`, `\`, `"""`, "\u2028", "\u0085", "\x7f", "\x1b[2J",
		"\u202e", "<script>", "](javascript:x)", "|", "# ", "]", strings.Repeat("é", 1500),
	})
	text := rapid.Map(rapid.SliceOfN(rapid.OneOf(hostile, rapid.StringMatching(`[^\x00]{0,8}`)), 1, 4), func(parts []string) string { return strings.Join(parts, "") })
	// A number in a unit may be a scale, and the importer skips a row whose scale is in doubt.
	unit := rapid.Map(text, strings.NewReplacer("0", "", "1", "", "2", "", "3", "", "4", "", "5", "", "6", "", "7", "", "8", "", "9", "").Replace)
	property.Check(t, func(r *rapid.T) {
		var list strings.Builder
		out := csv.NewWriter(&list)
		_ = out.WriteAll([][]string{
			{"Address", "Type", "Name", "Description", "Unit", "Range", "Access"},
			{"1", "int16", "x" + text.Draw(r, "name"), text.Draw(r, "description"), unit.Draw(r, "unit"), text.Draw(r, "range"), text.Draw(r, "access")},
		})
		got := importText(t, list.String(), answered)
		if len(got.pack.Points) != 1 || strings.ContainsAny(got.text, "\r\x1b\x7f\u0085\u2028\u202e") {
			r.Fatalf("the draft is\n%q", got.text)
		}
	})
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{meterList, "Address;Type;Unit;Len;Area\n9.b8;8bit;0.1A;1;hold\n63-64;int32sw;V/10;2;4x\n", kepwareList, sunSpecModel, ovenNodeSet, workbookOf(f, "", sheetXML("Address|Type", "1|int16"))} {
		f.Add(seed)
	}
	o := with(func(o *Options) {
		o.FirstBit, o.Decimal, o.AddressBase, o.Repeat = "0", "point", "10", map[string]int{"curve": 2}
	})
	f.Fuzz(func(t *testing.T, data string) {
		if result, err := try(data, o); err == nil && result.Draft.Len() > 0 {
			keep(t, result)
		}
	})
}

// BenchmarkImport reads, writes and loads a list. Its time for each row should not grow with the list.
func BenchmarkImport(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		rows := []string{"Address|Table|Name|Type|Scale|Unit|Range|Access"}
		for i := range size {
			rows = append(rows, fmt.Sprintf("%d|%s|Zone %d temperature|int16|0.1|degC|0 to 100|RW", i/2, []string{"holding", "input"}[i%2], i/4))
		}
		for format, data := range map[string]string{"csv": strings.Join(rows, "\n"), "xlsx": workbookOf(b, "", sheetXML(rows...))} {
			b.Run(fmt.Sprintf("%s/%d", format, size), func(b *testing.B) {
				for b.Loop() {
					importText(b, data, answered).hasSkipped()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/row")
			})
		}
	}
}
