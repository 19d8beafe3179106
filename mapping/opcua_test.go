package mapping_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/internal/tomlfile"
	"reeflexd/mapping"
	"reeflexd/ot"
)

func loadNodes(text string) (*mapping.Pack, error) {
	text = "format = 1\npack = 'line'\nversion = '1'\n" + strings.ReplaceAll(text, "@", "nsu=urn:line;s=")
	return mapping.LoadFS(fstest.MapFS{"line/pack.toml": {Data: []byte(text)}}, "line")
}

const nodePack = `
[points]
trim = { node = "@Trim", type = "int8", scale = 0.5, verb = "set", range = [-10, 10] }
product = { node = "@Product", type = "string", verb = "set", values = ["resin", "off", "bypass"], safe = "off", override = "bypass" }
zones = { node = "@Zones", type = "float32", length = [2, 3], verb = "set", range = [0, 0.3], exclude = [[0.11, 0.12]] }
third = { node = "@Table", index_range = "2", type = "uint8", verb = "set", range = [0, 9] }
rest = { node = "@Table", index_range = "3:4", type = "uint8" }
note = { node = "@Trim", attribute = "description", type = "structure", verb = "mode", interlocks = { point = "product", equals = "off" } }
[methods]
stop = { object = "@Mill", method = "@Stop", verb = "mode", safe = true }
[methods.dose]
object = "@Mill"
method = "@Dose"
verb = "actuate"
args = [
  { name = "litres", type = "float64", range = [0, 5] },
  { name = "pump", type = "int32", values = { main = 1, unguarded = 2 }, override = "unguarded" },
  { name = "batch", type = "string", any = true },
]
`

func nodePoint(t testing.TB, name string) *mapping.Point {
	pack, err := loadNodes(nodePack)
	if err != nil {
		t.Fatal(err)
	}
	return pack.Point(name)
}

func TestEachPartOfANodeAndEachMethodHasItsOwnAddress(t *testing.T) {
	for name, want := range map[string]string{
		"trim": "node @Trim", "note": "node @Trim Description", "third": "node @Table Value[2]", "stop": "method @Mill @Stop",
	} {
		if got := nodePoint(t, name).String(); got != strings.ReplaceAll(want, "@", "nsu=urn:line;s=") {
			t.Errorf("%s is at %s, want %s", name, got, want)
		}
	}
}

func TestEveryElementAndArgumentIsHeldAgainstItsBounds(t *testing.T) {
	for _, c := range []struct {
		point, value string
		want         mapping.Reading
		fraction     float64
	}{
		{"trim", "-2.5", mapping.Reading{}, 0.625},
		{"product", "resin", mapping.Reading{}, 0},
		{"product", "Resin", mapping.Reading{Flaw: mapping.NotListed}, 0},
		{"product", "off", mapping.Reading{Safe: true}, 0},
		{"product", "bypass", mapping.Reading{Override: true}, 0},
		{"zones", "0.15, 0.3", mapping.Reading{}, 1},
		{"zones", "0.15, 0.15, 0.06", mapping.Reading{}, 0.8},
		{"zones", "0, 0.6, 0", mapping.Reading{Outside: true, Culprit: 1}, 2},
		{"zones", "0.15, 0.115", mapping.Reading{Flaw: mapping.Excluded, Culprit: 1}, 0.185 / 0.3},
		{"zones", "0.1", mapping.Reading{Flaw: mapping.WrongType}, 0},
		{"zones", "0, 0, 0, 0", mapping.Reading{Flaw: mapping.WrongType}, 0},
		{"third", "[9]", mapping.Reading{}, 1},
		{"third", "1, 2", mapping.Reading{Flaw: mapping.WrongType}, 0},
		{"note", "0x01", mapping.Reading{}, 0},
		{"stop", "", mapping.Reading{Safe: true}, 0},
		{"dose", "1.5, main, B7", mapping.Reading{}, 0.7},
		{"dose", "10, main, B7", mapping.Reading{Outside: true}, 2},
		{"dose", "2.5, 3, B7", mapping.Reading{Flaw: mapping.NotListed, Culprit: 1}, 0.5},
		{"dose", "2.5, unguarded, B7", mapping.Reading{Override: true}, 0.5},
	} {
		point := nodePoint(t, c.point)
		value, err := point.Parse(c.value)
		if err == nil {
			value, err = point.Encode(value, 0)
		}
		got := point.Read(value, 0)
		fraction := point.Move(ot.Value{}, got).Fraction
		if got.Value = (ot.Value{}); err != nil || got != c.want || math.Abs(fraction-c.fraction) > 1e-9 {
			t.Errorf("%s = %s reads as %+v at %v, %v; want %+v at %v", c.point, c.value, got, fraction, err, c.want, c.fraction)
		}
	}
}

func floats(numbers ...float64) ot.Value {
	items := make([]ot.Value, len(numbers))
	for i, number := range numbers {
		items[i] = ot.Real(ot.Float32, number)
	}
	return ot.Array(ot.Float32, items)
}

func TestAValueOfAnotherTypeOrShapeIsNeverSound(t *testing.T) {
	litres, pump := ot.Real(ot.Float64, 1), ot.Integer(ot.Int32, 1)
	for name, values := range map[string][]ot.Value{
		"trim":    {ot.Integer(ot.Int16, 1), ot.Array(ot.Int8, []ot.Value{ot.Integer(ot.Int8, 1)}), {}},
		"product": {ot.Bytes([]byte("resin")), ot.Array(ot.String, []ot.Value{ot.Text("resin")})},
		"zones":   {ot.Real(ot.Float32, 0), floats(0, math.NaN()), ot.Array(ot.Mixed, floats(0, 0).Items())},
		"stop":    {ot.Array(ot.Mixed, []ot.Value{litres})},
		"dose": {
			ot.Array(ot.Mixed, []ot.Value{litres, pump}), ot.Array(ot.Mixed, []ot.Value{pump, pump, ot.Text("")}),
			ot.Array(ot.Mixed, []ot.Value{litres, pump, {}}),
		},
	} {
		point := nodePoint(t, name)
		for _, value := range values {
			r := point.Read(value, 0)
			if point.Move(ot.Value{}, r); r.Flaw == mapping.Sound {
				t.Errorf("%s takes %s", name, value)
			}
		}
	}
}

func TestAnArrayMovesAsFarAsItsFurthestElement(t *testing.T) {
	zones := nodePoint(t, "zones")
	three := rapid.SliceOfN(rapid.Float64Range(0.13, 0.3), 3, 3)
	property.Check(t, func(t *rapid.T) {
		from, to, want := three.Draw(t, "from"), three.Draw(t, "to"), 0.0
		for i := range to {
			want = max(want, math.Abs(to[i]-from[i]))
		}
		if got := zones.Move(floats(from...), zones.Read(floats(to...), 0)); math.Abs(got.Step-want) > 1e-6 || math.Abs(got.Fraction-want/0.3) > 1e-6 {
			t.Fatalf("got %+v, want a step of %v", got, want)
		}
	})
}

var faultyNodePacks = map[string]string{
	`points.a = { node = "ns=2;s=A", type = "bool" }`:                                                                                            "by its URI",
	`points.a = { node = "@A" }`:                                                                                                                 "type",
	`points.a = { node = "@A", type = "bool", holding = 1 }`:                                                                                     "holding",
	`points.a = { node = "@A", type = "bool", attribute = "Colour" }`:                                                                            "not an attribute",
	`points.a = { node = "@A", type = "bool", index_range = "3:3" }`:                                                                             "not a range",
	`points.a = { node = "@A", type = "bool", length = [3, 2] }`:                                                                                 "length",
	`points.a = { node = "@A", type = "structure", verb = "set" }`:                                                                               "cannot be a set",
	`points.a = { node = "@A", type = "string", verb = "mode", range = [0, 1] }`:                                                                 "is for numbers",
	`points.a = { node = "@A", type = "int8", verb = "set", range = [0, 200] }`:                                                                  "cannot reach",
	`points.a = { node = "@A", type = "int8", length = 2, scale = 2 }`:                                                                           "can be scaled",
	`points.a = { node = "@A", type = "int8", length = 2, verb = "mode", safe = 0 }`:                                                             "single number",
	`points.a = { node = "@A", type = "string", verb = "mode", values = ["x"], safe = "y" }`:                                                     "not among",
	`points.a = { node = "@A", type = "string", verb = "mode", values = ["x"], safe = "x", override = "x" }`:                                     "both safe",
	`points = { a = { node = "@A", type = "int8", length = 9 }, b = { node = "@A", type = "int8", index_range = "1" } }`:                         "overlaps a",
	`points = { a = { node = "i=7", type = "bool" }, b = { node = "ns=0;i=07", type = "bool" } }`:                                                "overlaps a",
	`points = { a = { node = "@A", type = "string" }, b = { node = "@B", type = "bool", same_as = "a" } }`:                                       "holds one string",
	`points = { a = { node = "@A", type = "bytes" }, b = { node = "@B", type = "bool", verb = "mode", interlocks = { point = "a", min = 1 } } }`: "holds one structure",
	`methods.m = { object = "@O", method = "@M" }`:                                                                                               "verb",
	`methods.m = { object = "@O", method = "@M", verb = "set" }`:                                                                                 "needs arguments",
	`methods.m = { object = "@O", method = "@M", verb = "flash", safe = true }`:                                                                  "no safe value",
	`methods.m = { object = "@O", method = "@M", verb = "mode", safe = true, args = [{ name = "x", type = "bool" }] }`:                           "no arguments",
	`methods.m = { object = "@O", method = "@M", verb = "actuate", args = [{ name = "x", type = "int32" }] }`:                                    "nothing bounds",
	"modbus = { addressing = 'wire', word_order = 'low-first' }\npoints.a = { node = '@A', type = 'bool' }":                                      "has no nodes",
}

func TestEachMistakeInAnOPCUAPackIsOneProblemThatNamesIt(t *testing.T) {
	for text, want := range faultyNodePacks {
		_, err := loadNodes(text)
		if problems, _ := errors.AsType[tomlfile.Problems](err); len(problems) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
}

func FuzzEveryPointOfAnOPCUAPackCanBePriced(f *testing.F) {
	f.Add(nodePack, "1, main, x")
	for text := range faultyNodePacks {
		f.Add(text, "1")
	}
	f.Fuzz(func(t *testing.T, text, typed string) {
		pack, err := loadNodes(text)
		if err != nil {
			return
		}
		for _, point := range pack.Points {
			value, _ := point.Parse(typed)
			raw, _ := point.Encode(value, 0)
			if move := point.Move(value, point.Read(raw, 0)); !(move.Fraction >= 0) {
				t.Fatalf("%s moves by %v", point.Name, move)
			}
		}
	})
}

func TestADiffSeesIntoArgumentsAndLists(t *testing.T) {
	old, _ := loadNodes(nodePack)
	for want, edit := range map[string][2]string{
		"dose.litres: upper limit 5 → 6, LOOSER":                            {"[0, 5]", "[0, 6]"},
		"dose.pump: value unguarded = 2 (override) → unguarded = 2, LOOSER": {`, override = "unguarded"`, ""},
		"dose.batch: values added: \"B7\", tighter":                         {"any = true", `values = ["B7"]`},
		"product: value added: \"acid\", LOOSER":                            {`"resin",`, `"resin", "acid",`},
		"zones: length 2 to 3 → 2 to 4, LOOSER (unclear)":                   {"[2, 3]", "[2, 4]"},
	} {
		changed, err := loadNodes(strings.Replace(nodePack, edit[0], edit[1], 1))
		if err != nil {
			t.Fatal(err)
		}
		if changes := mapping.Diff(old, changed).Changes; len(changes) != 1 || changes[0].String() != want {
			t.Errorf("got %v, want %s", changes, want)
		}
	}
}
