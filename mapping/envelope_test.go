package mapping

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/decide"
	"reeflexd/internal/check/property"
	"reeflexd/ot"
)

func TestAMoveIsMeasuredAgainstTheRange(t *testing.T) {
	const oven = "type='int16', scale=0.1, range=[20, 90]"
	for _, c := range []struct {
		keys, from, to string
		want           Move
	}{
		{oven, "55", "62", Move{7, 0.1}},
		{oven, "85", "92", Move{7, 1 + 2.0/70}},
		{oven, "200", "60", Move{140, 1}},
		{oven, "unknown", "62", Move{42, 0.6}},
		{oven, "20", "20", Move{}},
		{"type='int16', scale=-0.1, range=[20, 90]", "62", "55", Move{7, 0.1}},
		{"type='float64', range=[1000000, 1000001]", "1000000.1", "1000000.3", Move{0.2, 0.2}},
		{"type='float64', range=[0, 1e20]", "0", "-1e-300", Move{1e-300, math.Nextafter(1, 2)}},
		{"type='float64', range=[10000000000000.002, 10000000000000.004]", "unknown", "10000000000000.002", Move{0x1p-9, 1}},
		{"type='float64', range=[0, 1.7e308]", "-1.7e308", "1.7e308", Move{math.MaxFloat64, 1}},
		{"type='int64', range=[9007199254740992, 9007199254740996]", "9007199254740992", "9007199254740993", Move{1, 0.25}},
		{"type='uint16', values={a=1, b=4, c=9}", "unknown", "4", Move{Step: 5}},
	} {
		p, from := pointOf(t, c.keys), number(c.from)
		if c.from == "unknown" {
			from = ot.Value{}
		}
		if got := p.Move(from, readingOf(t, p, c.to)); got != c.want {
			t.Errorf("%s: %s to %s is %+v, want %+v", c.keys, c.from, c.to, got, c.want)
		}
	}
}

// checkMove holds a move against what budgets and the audit rely on.
func checkMove(t failer, p *Point, from ot.Value, to Reading) {
	t.Helper()
	m := p.Move(from, to)
	finite := m.Step >= 0 && m.Step <= math.MaxFloat64 && m.Fraction >= 0 && m.Fraction <= math.MaxFloat64
	if !finite || (m.Fraction > 1) != to.Outside {
		t.Fatal(fmt.Sprintf("%v to %v (outside: %v) in %v is %+v", from, to.Value, to.Outside, p.Range, m))
	}
}

func TestAMoveIsAlwaysFiniteAndAboveOneOnlyOutside(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		keys := fmt.Sprintf("type=%q, scale=%s, offset=%s", rapid.SampledFrom(registerTypes[1:]).Draw(t, "type"),
			rapid.SampledFrom([]string{"1", "0.1", "-3.7", "1e-18", "1e18"}).Draw(t, "scale"),
			rapid.SampledFrom([]string{"0", "-273.15", "1e13"}).Draw(t, "offset"))
		p := pointOf(t, keys)
		raws := []ot.Value{p.Raw(drawCells(t, p)), p.Raw(drawCells(t, p)), p.Raw(drawCells(t, p)), {}}
		low, high := p.Read(raws[0], 0).Value.Float(), p.Read(raws[1], 0).Value.Float()
		if rapid.Bool().Draw(t, "narrow") {
			high = math.Nextafter(low, math.Inf(1))
		}
		ranged, err := loadText(fmt.Sprintf("%s[points]\np={holding=0, %s, range=[%.17e, %.17e]}", header, keys, min(low, high), max(low, high)))
		if err == nil {
			p = ranged.Point("p")
		}
		for _, from := range raws {
			for _, to := range raws {
				checkMove(t, p, p.Read(from, 0).Value, p.Read(to, 0))
			}
		}
	})
}

func TestAnEnvelopeHasThePointsVerbAxesAndRange(t *testing.T) {
	for _, c := range []struct{ keys, to, want string }{
		{"verb='set', unit='degC', range=[20, 90]", "48", "set false recoverable single 0.4 48 degC [20 90]"},
		{"verb='mode', values={on=1, bypass=2}, override='bypass'", "2", "override false recoverable single 0 0  [0 0]"},
		{"verb='actuate', safety_function=true, blast_radius='broad'", "1", "actuate true irreversible broad 0 0  [0 0]"},
		{"verb='flash', reversibility='reversible'", "1", "flash false reversible single 0 0  [0 0]"},
		{"heartbeat=true", "7", "update false recoverable single 0 0  [0 0]"},
	} {
		p := pointOf(t, "type='int16', "+c.keys)
		to := readingOf(t, p, c.to)
		var e decide.Envelope
		p.Describe(&e, to, p.Move(number("20"), to))
		m := e.Magnitude.Physical
		got := fmt.Sprintf("%v %v %v %v %v %v %v %v", e.Action.Verb, e.Target.SafetyFunction, e.Axes.Reversibility, e.Axes.BlastRadius,
			m.EnvelopeFraction, m.Requested, m.Unit, m.Range)
		if got != c.want || e.Axes.Externality != "physical" {
			t.Errorf("%s: %s, want %s", c.keys, got, c.want)
		}
	}
}

func TestJudgingAnOrdinaryValueAllocatesNothing(t *testing.T) {
	for keys, cells := range map[string][]ot.Value{
		"type='int16', scale=0.1, exclude=[[1, 2]], safe=0": words(555),
		"type='uint16', scale_from='sf'":                    words(55),
		"type='uint16', bits=[4,7], values={a=1, b=2}":      words(0x20),
		"type='float32'": words(0x3E99, 0x999A),
		"type='float64'": words(0x3FF8, 0, 0, 1),
		"type='int64'":   words(0, 0, 0, 9),
	} {
		p, from := pointOf(t, "verb='set', range=[0, 15], "+keys), number("3.3")
		var e decide.Envelope
		if n := testing.AllocsPerRun(20, func() {
			to := p.Read(p.Raw(cells), 0)
			p.Describe(&e, to, p.Move(from, to))
		}); n != 0 {
			t.Errorf("%s: %v allocations", keys, n)
		}
	}
}
