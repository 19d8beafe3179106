package tomlfile

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/BurntSushi/toml"
	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

func parse(text string) (Table, *Report) {
	report := &Report{Frugal: true}
	data, err := Read(fstest.MapFS{"f": {Data: []byte(text)}}, "f")
	if err != nil {
		report.Filef("f", "", "%v", err)
	}
	root, _ := Parse("f", data, report)
	return root, report
}

// outline spells each value with its line.
func outline(f Field) string {
	if !f.IsTable() && !f.IsList() {
		return fmt.Sprintf("%d:%s=%q ", f.Line(), f.node.path(), f.node.text)
	}
	var text strings.Builder
	for _, child := range f.children() {
		text.WriteString(outline(child))
	}
	return text.String()
}

func TestValuesKeepTheirLinesHoweverTheFileWasSaved(t *testing.T) {
	const text = "a = '''\nx\ny'''\n\n[t.u]\nb.c = [\n 1_0,\n {d = true},\n]\n[[r]]\n[[r]]\n[r.s]\n'e f' = 2\n[t]\ng = 3\n"
	const want = `1:a="x\ny" 7:t.u.b.c[1]="10" 8:t.u.b.c[2].d="true" 15:t.g="3" 13:r[2].s."e f"="2" `
	for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n")} {
		if root, report := parse(saved); report.Err() != nil || outline(root.Field) != want {
			t.Errorf("%q gave %s, %v", saved, outline(root.Field), report.Err())
		}
	}
}

func TestABrokenFileIsToldWhereAndWhy(t *testing.T) {
	for _, c := range [][]string{
		{"a = 1\na = 2", "f:2: a: is already set on line 1\n  hint: keep one"},
		{"[t]\na = 1\n[t]\na = 1", "f:3: t: is already set on line 1"},
		{"[t]\nkey = 1\nKey = 2", "f:3: t.Key: differs only in letter case"},
		{"a = 1\nb = 0,5\nc = 007\nd = True\ne = “x”\nf = \"C:\\dir\"\ng = text",
			"f:2: not TOML", "decimal point", "f:3", "leading zeros", "f:4", "lower case", "f:5", "typographic", "f:6", "backslash", "f:7"},
		{"a = 1\rb = 2", "not CR alone"},
		{"a = 1\r" + strings.Repeat("[devices.p]\rb = 2\r", 20), "not CR alone"},
		{"a = 1\n[broken\na = 2\na = 3", "f:2: not TOML", "f:4"},
		{"a = 1\nb = '\xb0C'", "f:2: the file is not UTF-8"},
		{"\xff\xfea\x00", "f:1: the file is not UTF-8"},
		{"a = " + strings.Repeat("[", 20) + strings.Repeat("]", 20), "nested more than 16"},
		{strings.Repeat("a.", 100_000) + "a = 1", "nested more than 16"},
		{"a = " + strings.Repeat("[", 17) + strings.Repeat("]", 17), "f:1: a[1][1]", "nested more than 16"},
		{"a = 1\nb = " + strings.Repeat("[", 1_000_000), "f:2: it is nested more than 16"},
		{"a = " + strings.Repeat("{a.a = ", 1_000_000), "f:1: it is nested more than 16"},
		{"[" + strings.Repeat("'a'.", 1_000_000), "f:1: it is nested more than 16"},
		{strings.Repeat("a", 2000) + " = {b = 1}", "f:1: the keys that lead to a value are longer than 1024"},
		{"\n# note\na = [\n1,\n0x,\n]", "f:5: not TOML"},
		{"a = [1, 2\nb = 1\nc = 1\nc = 2", "f:2: not TOML", "f:4: c: is already set"},
		{"a = 'open\nb = 1\nb = 2", "f:1: not TOML", "f:3: b: is already set"},
		{"a = 1\nb =\nc = 1", "f:2: not TOML"},
		{"a = 1\n\uFEFFb = 1", "f:2: not TOML"},
		{"a = 1\n# \x01", "f:2: not TOML"},
		{strings.Repeat("a = 1\n", 1_000_000), "f:1001: a: is already set", "only the first 1000"},
		{strings.Repeat("# note\n", maxFiller) + "a = 0,5", "f:4097: not TOML"},
		{"a = 1e999", "f:1: not TOML: 1e999 is out of range"},
		// The library alone takes these, and keeps one of the two values.
		{"a.b = 1\na = 2", "f:2: a: is already set on line 1"},
		{"t = {a.b = [1], a = 2}", "f:1: t.a: is already set on line 1"},
		{"t = {a = 1}\n[t.u]", "f:2: t: is already set on line 1"},
		{"\"\\u001b[2J\" = 1\n\"\\u001b[2J\" = 1", `"\x1b[2J": is already set`},
		{strings.Repeat(" ", MaxSize+1), "larger than 32 MiB"},
	} {
		_, report := parse(c[0])
		got := fmt.Sprint(report.Err())
		for _, want := range c[1:] {
			if !strings.Contains(got, want) {
				t.Errorf("%.60q gave %.600s\nwant %s", c[0], got, want)
			}
		}
	}
}

func TestWhatLooksLikeTOMLInTextsAndCommentsMovesNoLine(t *testing.T) {
	const text = `[t] # [u
a = [ # ], '
  """x = ["
""""", '\', "\"]#",
  {"=" = 1979-05-27 07:32:00, 18446744073709551615 = 0xFFFF_FFFF_FFFF_FFFF,
   b = [{c = 1}, {c.d = 1.50}]},
]
e = 2`
	const want = `3:t.a[1]="x = [\"\n\"\"" 4:t.a[2]="\\" 4:t.a[3]="\"]#" 5:t.a[4]."="="1979-05-27T07:32:00" ` +
		`5:t.a[4].18446744073709551615="0xFFFFFFFFFFFFFFFF" 6:t.a[4].b[1].c="1" 6:t.a[4].b[2].c.d="1.50" 8:t.e="2" `
	if root, report := parse(text); report.Err() != nil || outline(root.Field) != want {
		t.Errorf("got %s, %v", outline(root.Field), report.Err())
	}
}

func TestOnlyTheFirstThousandProblemsAreListedAndAllAreCounted(t *testing.T) {
	root, report := parse("a = 1")
	for range 5000 {
		root.Allow("b")
	}
	lines := strings.Split(report.Err().Error(), "\n")
	if report.Len() != 5000 || len(lines) != 2002 || lines[2000] != "f: only the first 1000 problems are listed" {
		t.Errorf("it counts %d, and ends its %d lines with %s", report.Len(), len(lines), lines[len(lines)-2])
	}
}

func TestAFieldIsReadOnlyAsWhatItIs(t *testing.T) {
	number := func(f Field) (any, bool) { return f.Number() }
	whole := func(f Field) (any, bool) { return f.Int(0, 255) }
	duration := func(f Field) (any, bool) { return f.Duration(time.Second, time.Hour) }
	text := func(f Field) (any, bool) { return f.Text() }
	name := func(f Field) (any, bool) { return f.Name() }
	for _, c := range []struct {
		read        func(Field) (any, bool)
		value, want string
	}{
		{number, "-1_000.5e1", "-10005"},
		{number, "-0.0", "0"},
		{number, "18446744073709551615", "18446744073709551615"},
		{number, "18446744073709551616", "error: finite"},
		{number, "nan", "error: finite"},
		{number, "-inf", "error: finite"},
		{number, "-9223372036854775809", "error: finite"},
		{number, "'5'", `error: must be a number, not the text "5"`},
		{number, "2027-01-01", "error: must be a number"},
		{whole, "0xFF", "255"},
		{whole, "0b11", "3"},
		{whole, "0o17", "15"},
		{whole, "256", "error: from 0 to 255"},
		{whole, "1.0", "error: a whole number"},
		{duration, "'1m30s'", "1m30s"},
		{duration, "5", "error: a duration with a unit, not 5"},
		{duration, "0", "error: a duration with a unit"},
		{duration, "'1d'", "error: a duration with a unit"},
		{duration, "'-2s'", "error: from 1s to 1h"},
		{text, "'°C'", "°C"},
		{text, `"a\nb"`, "error: control character"},
		{text, `"a\u202Eb"`, "error: control character"},
		{text, "['a']", "error: not a list"},
		{name, "'edge-1'", "edge-1"},
		{name, "'a/#'", "error: not a plain name"},
		{name, "'-a'", "error: not a plain name"},
		{name, "''", "error: not a plain name"},
	} {
		root, report := parse("key = " + c.value)
		got, ok := c.read(root.Get("key"))
		if want, refused := strings.CutPrefix(c.want, "error: "); refused {
			if ok || report.Len() != 1 || !strings.Contains(report.Err().Error(), want) {
				t.Errorf("%s gave %v, want %s", c.value, report.Err(), want)
			}
		} else if _, found := c.read(root.Get("absent")); !ok || found || report.Len() > 0 || fmt.Sprint(got) != want {
			t.Errorf("%s gave %v, %v, want %s", c.value, got, report.Err(), want)
		}
	}
}

func TestAnUnknownKeySuggestsTheNearestKnownOne(t *testing.T) {
	root, report := parse("max_stpe = 1\nRANGE = 1\nzzz = 1\nunit = 1")
	root.Allow("max_step", "max_travel", "range", "unit")
	const want = `f:1: max_stpe: unknown key
  hint: did you mean "max_step"?
f:2: RANGE: unknown key
  hint: did you mean "range"?
f:3: zzz: unknown key
  hint: a key belongs to the [section] above it, and those here are max_step, max_travel, range, unit`
	if got := fmt.Sprint(report.Err()); got != want {
		t.Error(got)
	}
}

func TestTablesThatTheLibraryRefusesInAWholeFileAreRefused(t *testing.T) {
	line := rapid.Custom(func(t *rapid.T) string {
		key := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 1, 3).Draw(t, "key"), ".")
		return fmt.Sprintf(rapid.SampledFrom([]string{"[%s]", "[[%s]]", "%s = 1", "%s = {a.b = 1}", "%s = [{}]"}).Draw(t, "form"), key)
	})
	property.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(line, 1, 5).Draw(t, "lines"), "\n")
		_, report := parse(text)
		if err := toml.Unmarshal([]byte(text), new(map[string]any)); err != nil && report.Len() == 0 {
			t.Fatalf("%s\nthe library says %v, and Parse %v", text, err, report.Err())
		}
	})
}

func FuzzProblemsHaveALineAndArePrintable(f *testing.F) {
	f.Add("a = 1\n[t.u]\nb = [1.5, {c = 'x'}]\n[[r]]\nd.e = \"\"\"\n\"\"\"\n[broken\nf = 0,5")
	f.Fuzz(func(t *testing.T, text string) {
		root, report := parse(text)
		root.Allow("a")
		for _, p := range report.problems {
			if p.Line < 1 || p.Line > strings.Count(text, "\n")+1 || strings.ContainsFunc(strings.Replace(p.String(), "\n", "", 1), unseen) {
				t.Fatalf("%#v", p)
			}
		}
	})
}
