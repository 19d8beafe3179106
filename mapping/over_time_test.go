package mapping

import (
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/check/property"
)

// The model keeps every value with the time at which it was left.
func TestMaxRateIsTheDistanceFromEveryValueOfThePeriod(t *testing.T) {
	const per = holds.Span(time.Minute)
	p := &Parameter{MaxRate: &budgets.Limit{Amount: 100, Per: per.Duration()}}
	property.Check(t, func(t *rapid.T) {
		type left struct {
			level Level
			at    holds.Span
		}
		var past []left
		var track Track
		var level Level
		var now holds.Span
		within := func(to Level, period holds.Span) bool {
			for _, v := range append(past, left{level, now}) {
				if v.at+period > now && (to-v.level)*math.Copysign(1, to-level) > 100 {
					return false
				}
			}
			return true
		}
		stride, pause := rapid.SampledFrom([]int{3, 120}).Draw(t, "stride"), rapid.SampledFrom([]int{1, 30}).Draw(t, "pause")
		for range 300 {
			now += holds.Span(rapid.IntRange(0, pause*1000).Draw(t, "ms")) * holds.Span(time.Millisecond)
			s := Shift{From: level, To: level + float64(rapid.IntRange(-stride/2, stride).Draw(t, "step")), At: now}
			x, refused := maxRate.Check(p, track, s)
			switch {
			case s.To == s.From:
			case !refused && !within(s.To, per):
				t.Fatalf("%+v passed", s)
			case refused && within(s.To, per+per*6/100):
				t.Fatalf("%+v was refused", s)
			case refused && x.Wait > 0:
				s.At += holds.Span(x.Wait)
				if _, still := maxRate.Check(p, track, s); still {
					t.Fatalf("%+v is still refused after %s", s, x.Wait)
				}
			case !refused:
				past, track, level = append(past, left{level, now}), track.After(p, s), s.To
			}
		}
	})
}

func TestALimitOverTimeThatCannotWorkIsAnError(t *testing.T) {
	const set, mode = "verb = 'set'\nrange = [0, 9]\n", "verb = 'mode'\nvalues = { off = 0, on = 1 }\nsafe = 'off'\n"
	for keys, want := range map[string]string{
		mode + "max_rate = { amount = 1, per = '1m' }":                    "needs a range",
		set + "max_rate = 5":                                              "needs an amount and a period",
		set + "max_reversals = { amount = 1, per = '1m', deadband = -1 }": "must be 0 or more",
		set + "max_changes = { to = 10, amount = 1, per = '1m' }":         "can never be written",
		mode + "max_changes = { to = 'off', amount = 1, per = '1m' }":     "is a safe value",
		mode + "max_changes = { to = 'of', amount = 1, per = '1m' }":      "not among the values",
		mode + "min_dwell = { of = '1m' }":                                "not among the values",
		mode + "min_dwell = '1m'":                                         "needs a value's name and a time",
		mode + "min_dwell = { off = 60 }":                                 "a duration with a unit",
		"verb = 'actuate'\nmax_changes = { amount = 1, per = '1m' }":      "only for a set or a mode",
		set + "on_limit = 'deny'":                                         "there is none",
		set + "max_step = 1\non_limit = 'stop'":                           "must be one of",
		set + "max_step = 1\ntrip_for = '1m'":                             "nothing trips here",
		set + "toward_safe = true":                                        "with a range and a safe value",
		"max_rate = { amount = 1, per = '1m' }":                           "without a verb",
		"heartbeat = true\nmax_changes = { amount = 1, per = '1m' }":      "a heartbeat",
	} {
		if _, err := loadFiles(map[string]string{MainFile: header + "[points.p]\nholding = 0\ntype = 'int16'\n" + keys}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, and not %q", keys, err, want)
		}
	}
}
