package mapping

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/ot"
)

func TestTheNoiseOfArithmeticIsDroppedAndNothingElse(t *testing.T) {
	const (
		single = "type='float32', verb='set', range=[0, 2.3]"
		double = "type='float64', verb='set', range=[0, 0.3]"
		tenths = "type='int16', scale=0.1, verb='set', range=[-10, 60]"
	)
	for _, c := range []struct{ point, value, want string }{
		{single, "2.3000000000000003", "2.3"},
		{single, "1.2000000000000002", "1.2"},
		{single, "0.10000000000002274", "0.1"},
		{single, "2.299999952316284", "2.3"},
		{single, "1.2000000476837160", "1.2"},
		{single, "-5.551115123125783e-17", "0"},
		{single, "2.30000001", "refused"},
		{single, "1.2000000001", "refused"},
		{single, "2.300001", "2.300001 outside"},
		{single, "1e300", "refused"},
		{"type='float32', verb='set', range=[-1, 1]", "1.2345678901234e-16", "0"},
		{"type='float32', verb='set', range=[0, 1e-12]", "3e-13", "3e-13"},
		{double, "0.30000000000000004", "0.3"},
		{double, "-2.7e-17", "0"},
		{double, "0.12345678901234566", "0.12345678901234566"},
		{double, "0.3000000001", "0.3000000001 outside"},
		{"type='float64', verb='set', range=[1e12, 1000000000010]", "1000000000010.5", "1000000000010.5 outside"},
		{tenths, "2.3000000000000003", "2.3"},
		{tenths, "-2.2999999999999994", "-2.3"},
		{tenths, "60.00000000000001", "60"},
		{tenths, "2.299999952316284", "2.3"},
		{tenths, "5.551115123125783e-17", "0"},
		{tenths, "2.3000001", "refused"},
		{tenths, "2.35", "refused"},
		{"type='int16', scale=0.5, offset=-273.15, verb='set', range=[-200, 100]", "20.350000000000023", "20.35"},
		{"type='int32', scale=0.1, verb='set', range=[0, 1e7]", "1048576.125", "refused"},
		{"type='int64', verb='set', range=[0, 1e15]", "100000000000000.5", "refused"},
		{"type='uint16', verb='mode', values={slow=3}", "3.0000000000000004", "3"},
	} {
		p, got := pointOf(t, c.point), "refused"
		if raw, err := p.EncodeExactly(number(c.value), 0); err == nil {
			r := p.Read(raw, 0)
			if got = r.Value.String(); r.Outside {
				got += " outside"
			}
		}
		if got != c.want {
			t.Errorf("%s for {%s} is %s, want %s", c.value, c.point, got, c.want)
		}
	}
}

func TestNoiseIsJudgedByTheLiveScaleFactor(t *testing.T) {
	p := pointOf(t, "type='uint16', verb='set', range=[0, 100], scale_from='sf'")
	if raw, err := p.EncodeExactly(number("2.3000000000000003"), -2); err != nil || raw.Uint() != 230 {
		t.Errorf("in hundredths it is %v: %v", raw, err)
	}
	if raw, err := p.EncodeExactly(number("2.3000000000000003"), 0); err == nil {
		t.Errorf("in whole numbers it is %v", raw)
	}
}

func TestEverySumOfStepsIsHeldAndNoValueMovesByMoreThanNoise(t *testing.T) {
	for _, kind := range []string{"type='int16', scale=0.1", "type='float32'"} {
		p, sum := pointOf(t, kind+", verb='set', range=[0, 100]"), 0.0
		for i := 1; i <= 1000; i++ {
			sum += 0.1
			raw, err := p.EncodeExactly(ot.Real(ot.Float64, sum), 0)
			if r := p.Read(raw, 0); err != nil || r.Outside || r.Value.Float() != float64(i)/10 {
				t.Fatalf("%s: %v became %v: %v", kind, sum, r.Value, err)
			}
		}
		property.Check(t, func(t *rapid.T) {
			value := rapid.Float64().Draw(t, "value")
			if meant := p.withoutNoise(ot.Real(ot.Float64, value), 0).Float(); math.Abs(meant-value) > 1e-7*max(math.Abs(value), 1e-4) {
				t.Fatalf("%v became %v", value, meant)
			}
		})
	}
}

func TestARecipesArgumentsLoseTheirNoise(t *testing.T) {
	for _, c := range []struct {
		kind        ParamType
		value, want string
	}{
		{NumberParam, "2.3000000000000003", "2.3 true"},
		{NumberParam, "7.300000000000001", "7.3 true"},
		{NumberParam, "-1e-17", "0 true"},
		{NumberParam, "7.3000001", "7.3000001 false"},
		{NumberParam, "1.2345678901234567", "1.2345678901234567 true"},
		{IntegerParam, "3.0000000000000004", "3 true"},
		{IntegerParam, "3.0001", "3.0001 false"},
	} {
		param := Param{Type: c.kind, Range: &Interval{zero, number("7.3")}}
		if got := fmt.Sprint(param.read(number(c.value))); got != c.want {
			t.Errorf("%s %s is %s, want %s", c.kind, c.value, got, c.want)
		}
	}
}
