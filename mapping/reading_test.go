package mapping

import (
	"fmt"
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/ot"
)

func int16Of(n int64) ot.Value { return ot.Integer(ot.Int16, n) }

func TestBoundsAreComparedAsTheTypeHoldsThem(t *testing.T) {
	const tenths, single = "type='int16', scale=0.1, range=[0.1, 0.3]", "type='float32', range=[0.1, 0.3]"
	const wide, reversed = "type='uint64', range=[9007199254740993, 18446744073709551614]", "type='int16', scale=-0.5, offset=10, range=[0, 20.2]"
	for _, c := range []struct {
		keys    string
		raw     ot.Value
		value   string
		outside bool
	}{
		{tenths, int16Of(3), "0.3", false},
		{tenths, int16Of(4), "0.4", true},
		{tenths, int16Of(0), "0", true},
		{single, ot.Real(ot.Float32, 0.3), "0.3", false},
		{single, ot.Real(ot.Float32, 0.1), "0.1", false},
		{single, ot.Real(ot.Float32, float64(math.Nextafter32(0.3, 1))), "0.30000004", true},
		{"type='float32', range=[0, 3.4028235e38]", ot.Real(ot.Float32, math.MaxFloat32), "3.4028235e+38", false},
		{wide, ot.Unsigned(ot.Uint64, 1<<53), "9007199254740992", true},
		{wide, ot.Unsigned(ot.Uint64, 1<<53+1), "9007199254740993", false},
		{wide, ot.Unsigned(ot.Uint64, math.MaxUint64-1), "18446744073709551614", false},
		{wide, ot.Unsigned(ot.Uint64, math.MaxUint64), "18446744073709551615", true},
		{reversed, int16Of(20), "0", false},
		{reversed, int16Of(21), "-0.5", true},
		{reversed, int16Of(-20), "20", false},
		{reversed, int16Of(-21), "20.5", true},
	} {
		if r := pointOf(t, c.keys).Read(c.raw, 0); r.Value.String() != c.value || r.Outside != c.outside || r.Flaw != Sound {
			t.Errorf("%s: raw %v is %v (%+v), want %s, outside %v", c.keys, c.raw, r.Value, r, c.value, c.outside)
		}
	}
}

func TestScaledValuesAgreeWithExactArithmetic(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		// All figures are in thousandths.
		scale := rapid.Int64Range(-5000, 5000).Filter(func(n int64) bool { return n != 0 }).Draw(t, "scale")
		offset, end := rapid.Int64Range(-1e6, 1e6).Draw(t, "offset"), rapid.Int64Range(-100, 100).Draw(t, "end")
		a, b := end*scale+offset, (end+5)*scale+offset+rapid.Int64Range(0, max(scale, -scale)-1).Draw(t, "slack")
		low, high := min(a, b), max(a, b)
		text := func(n int64) string { return big.NewRat(n, 1000).FloatString(3) }
		p := pointOf(t, fmt.Sprintf("type='int16', scale=%s, offset=%s, range=[%s, %s]", text(scale), text(offset), text(low), text(high)))
		for n := end - 2; n < end+8; n++ {
			exact, r := n*scale+offset, p.Read(int16Of(n), 0)
			if !r.Value.Equal(number(text(exact))) || r.Outside != (exact < low || exact > high) {
				t.Fatalf("raw %d is %v, outside %v; want %s in %s", n, r.Value, r.Outside, text(exact), p.Range)
			}
			if raw, err := p.Encode(r.Value, 0); err != nil || raw != int16Of(n) {
				t.Fatalf("%v came back as %v, %v", r.Value, raw, err)
			}
		}
	})
}

func TestAReadingSaysWhatIsSpecialAboutAValue(t *testing.T) {
	const named = "type='int16', verb='mode', values={off=0, on=1, bypass=2}, safe='off', override=['bypass']"
	const banded = "type='int16', verb='set', range=[10, 90], exclude=[[40, 45]], safe=0"
	for _, c := range []struct {
		keys string
		raw  ot.Value
		want Reading
	}{
		{named, int16Of(0), Reading{Safe: true}},
		{named, int16Of(1), Reading{}},
		{named, int16Of(2), Reading{Override: true}},
		{named, int16Of(3), Reading{Flaw: NotListed}},
		{named, ot.Word(1), Reading{Flaw: WrongType}},
		{named, ot.Value{}, Reading{Flaw: WrongType}},
		{banded, int16Of(0), Reading{Safe: true, Outside: true}},
		{banded, int16Of(39), Reading{}},
		{banded, int16Of(40), Reading{Flaw: Excluded}},
		{banded, int16Of(45), Reading{Flaw: Excluded}},
		{banded, int16Of(46), Reading{}},
		{"type='bool'", ot.Unsigned(ot.Bool, 2), Reading{Flaw: WrongType}},
		{"type='float64', scale=10", ot.Real(ot.Float64, math.MaxFloat64), Reading{Flaw: NotFinite}},
	} {
		got := pointOf(t, c.keys).Read(c.raw, 0)
		if got.Value = (ot.Value{}); got != c.want {
			t.Errorf("%s: raw %v is %+v, want %+v", c.keys, c.raw, got, c.want)
		}
	}
}

func TestALiveScaleFactorMovesTheValueAndTheBounds(t *testing.T) {
	for _, c := range []struct {
		key    string
		factor ot.Value
		want   string
	}{
		{"scale_from", int16Of(-2), "50 false"},
		{"scale_from", ot.Word(0xFFFE), "50 false"},
		{"scale_from", int16Of(0), "5000 true"},
		{"scale_from", int16Of(10), "50000000000000 true"},
		{"scale_from", int16Of(11), "unreadable"},
		{"scale_from", int16Of(math.MinInt16), "unreadable"},
		{"scale_from", ot.Word(0x8000), "unreadable"},
		{"scale_from", ot.Value{}, "unreadable"},
		{"decimals_from", int16Of(2), "50 false"},
		{"decimals_from", int16Of(-1), "unreadable"},
	} {
		p, got := pointOf(t, "type='uint16', verb='set', range=[0, 100], "+c.key+"='sf'"), "unreadable"
		if exponent, ok := p.Exponent(c.factor); ok {
			r := p.Read(ot.Word(5000), exponent)
			got = fmt.Sprint(r.Value, r.Outside)
		}
		if got != c.want {
			t.Errorf("%s = %v: %s, want %s", c.key, c.factor, got, c.want)
		}
	}
}

func TestTypedValuesAreParsedAndNeverRounded(t *testing.T) {
	p := pointOf(t, "type='int16', scale=0.1, values={Low=0.5}")
	for text, want := range map[string]string{
		"low": "5", "2.5": "25", "0x10": "160", "true": "10", "-3276.8": "-32768",
		"2.55": "refused", "3276.8": "refused", "2,5": "refused", "nan": "refused", "": "refused",
	} {
		got := "refused"
		if value, err := p.Parse(text); err == nil {
			if raw, err := p.Encode(value, 0); err == nil {
				got = raw.String()
			}
		}
		if got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}
