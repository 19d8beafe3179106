package mapping

import (
	"fmt"
	"math"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/tomlfile"
)

// Reversals is how often the written values may turn back by more than a deadband.
type Reversals struct {
	budgets.Limit
	Deadband float64
}

const reversals budgets.Dimension = "max_reversals"

// maxReversals bounds how often the values that are written change direction.
var maxReversals = Limit{
	aspect: aspect{what: string(reversals), spell: spellReversals, judge: (*revision).judgeReversals},
	overTime: overTime{
		has: func(p *Parameter) bool { return p.MaxReversals != nil },
		check: func(p *Parameter, t Track, s Shift) (Excess, bool) {
			cost := 0.0
			if _, turned := t.Heading.after(s, p.deadbandFor(s)); turned {
				cost = 1
			} else if !t.Heading.Unchecked || (s.To-t.Level())*float64(t.Heading.Way) <= 0 {
				return Excess{}, false
			}
			return t.Counted[reversals].against(p.MaxReversals.Limit, cost, s.At)
		},
		note: func(p *Parameter, t *Track, s Shift) {
			var turned bool
			if t.Heading, turned = t.Heading.after(s, p.deadbandFor(s)); turned {
				t.count(reversals, 1, s.At, p.MaxReversals.Per)
			}
		},
		gauge: func(p *Parameter, t Track, _ holds.Span) (window, budgets.Limit) {
			return t.Counted[reversals], p.MaxReversals.Limit
		},
		edges: func(p *Parameter, t Track, _ holds.Span) []Level {
			return []Level{t.Heading.High - p.MaxReversals.Deadband, t.Heading.Low + p.MaxReversals.Deadband}
		},
		says: func(_ *Parameter, x Excess) string {
			return fmt.Sprintf("is %s, with %.0f made, and this move is against the one before", spellLimit(&x.Limit, ""), x.Used)
		},
	},
}

// AfterAsked takes in a write, sent or not, for max_reversals alone. It reports a reversal beyond the limit.
func (t Track) AfterAsked(p *Parameter, to Level, at holds.Span) (_ Track, exceeded bool) {
	s := Shift{From: t.Level(), To: to, At: at}
	t = Track{At: &to, Heading: t.Heading, Counted: map[budgets.Dimension]window{reversals: t.Counted[reversals]}}
	way := t.Heading.Way
	maxReversals.note(p, &t, s)
	return t, t.Heading.Way != way && beyond(t.Counted[reversals].used(at), p.MaxReversals.Amount)
}

// deadbandFor has no slack for a leap, which is across all of the range however near its numbers are.
func (p *Parameter) deadbandFor(s Shift) float64 {
	if !math.IsNaN(s.From) && p.leaps(s.From, s.To) {
		return 0
	}
	return p.MaxReversals.Deadband
}

// A heading is the way that the written values go, and how far they have come.
type heading struct {
	Begun bool `json:"begun,omitzero"`
	// Way is 1 for up, -1 for down, and 0 until they have left the deadband.
	Way  int   `json:"way,omitzero"`
	Low  Level `json:"low,omitzero"`
	High Level `json:"high,omitzero"`
	// Unchecked is set after a turn that no limit could refuse. The next move that way answers for it,
	// or a swing that stops at the safe value each time would never be refused.
	Unchecked bool `json:"unchecked,omitzero"`
}

func (h heading) after(s Shift, deadband float64) (_ heading, turned bool) {
	if !h.Begun {
		if h = (heading{Begun: true, Low: s.From, High: s.From}); math.IsNaN(s.From) {
			h.Low, h.High = s.To, s.To
		}
	}
	// A step back within the deadband answers for nothing.
	way, goesOn := h.Way, h.Way > 0 && s.To > h.High || h.Way < 0 && s.To < h.Low
	switch {
	case way <= 0 && beyond(s.To-h.Low, deadband):
		h.Way, h.High = 1, s.To
	case way >= 0 && beyond(h.High-s.To, deadband):
		h.Way, h.Low = -1, s.To
	}
	if turned = way != 0 && h.Way != way; turned || goesOn && !s.Unchecked {
		h.Unchecked = s.Unchecked
	}
	h.Low, h.High = min(h.Low, s.To), max(h.High, s.To)
	return h, turned
}

func readReversals(field tomlfile.Field) *Reversals {
	limit := readLimit(field, count, "deadband")
	if limit == nil {
		return nil
	}
	r, deadband := &Reversals{Limit: *limit}, tomlfile.Table{Field: field}.Get("deadband")
	if number, ok := deadband.Number(); ok && number.Float() < 0 {
		deadband.Problemf("write how far a value may turn back and not count", "must be 0 or more, not %s", number)
	} else if ok {
		r.Deadband = number.Float()
	}
	return r
}

func spellReversals(p *Point) string {
	if p.MaxReversals == nil {
		return ""
	}
	return spellLimit(&p.MaxReversals.Limit, "") + when(p.MaxReversals.Deadband > 0, ", deadband "+p.spellAmount(p.MaxReversals.Deadband))
}

func (r *revision) judgeReversals(c Change) {
	switch was, is := r.was.MaxReversals, r.is.MaxReversals; {
	case was == nil || is == nil:
		r.note(c, looserIf(is == nil))
	case is.Deadband > was.Deadband:
		r.note(c, looser)
	case is.Deadband < was.Deadband:
		r.note(c, unclear("a turn is counted sooner, so its count also ends sooner"))
	default:
		r.note(c, limitEffect(&was.Limit, &is.Limit))
	}
}
