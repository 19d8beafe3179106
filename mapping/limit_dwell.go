package mapping

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/tomlfile"
	"reeflexd/ot"
)

// Dwell is how long a point must stay at one of its values.
type Dwell struct {
	Value ot.Value
	For   time.Duration
}

// minDwell keeps a point at a value for some time, as a motor that must cool before its next start.
var minDwell = Limit{
	aspect: aspect{
		what: "min_dwell",
		spell: func(p *Point) string {
			return spellAll(p.MinDwell, func(d Dwell) string { return spellPeriod(d.For) + " at " + p.spellExactly(d.Value) })
		},
		judge: (*revision).judgeDwell,
	},
	overTime: overTime{
		has: func(p *Parameter) bool { return len(p.MinDwell) > 0 },
		check: func(p *Parameter, t Track, s Shift) (Excess, bool) {
			// Of a dwell time there is nothing to use up, so Used says which value it is about.
			x := Excess{Used: t.dwelling(), Limit: budgets.Limit{Per: p.dwellAt(t.dwelling()).For}, Wait: (t.Stays - s.At).Duration()}
			return x, x.Per > 0 && x.Wait > 0 && s.To != t.Level()
		},
		note: func(p *Parameter, t *Track, s Shift) {
			if s.To != t.Level() || s.Anew {
				t.arrive(p, s.To, s.At)
			}
		},
		says: func(p *Parameter, x Excess) string {
			return fmt.Sprintf("keeps it at %s for %s", p.Spell(p.dwellAt(x.Used).Value), spellPeriod(x.Per))
		},
	},
}

func (p *Parameter) dwellAt(level Level) Dwell {
	if i := slices.IndexFunc(p.MinDwell, func(d Dwell) bool { return p.LevelOf(d.Value) == level }); i >= 0 {
		return p.MinDwell[i]
	}
	return Dwell{}
}

// dwelling is the level whose dwell time Stays is.
func (t Track) dwelling() Level {
	if t.Left != nil {
		return *t.Left
	}
	return t.Level()
}

// arrive begins the dwell time of the point's next level. No limit refuses a safe value, so a change from one to another cuts no time short.
func (t *Track) arrive(p *Parameter, level Level, at holds.Span) {
	safe := func(level Level) bool {
		return slices.ContainsFunc(p.Safe, func(v ot.Value) bool { return p.LevelOf(v) == level })
	}
	switch dwell := holds.Span(p.dwellAt(level).For); {
	case safe(t.Level()) && safe(level) && t.Stays > at+dwell:
		t.Left = new(t.dwelling())
	case dwell > 0:
		t.Stays, t.Left = at+dwell, nil
	default:
		t.Stays, t.Left = 0, nil
	}
}

// DwellingAnew begins the dwell time of the track's level again.
func (t Track) DwellingAnew(p *Parameter, at holds.Span) Track {
	t.arrive(p, t.Level(), at)
	return t
}

func (d *draft) readDwell(field tomlfile.Field) (list []Dwell) {
	const hint = `write it as { stopped = "5m" }, with names from the point's values`
	if field.Present() && !field.IsTable() {
		field.Problemf(hint, "needs a value's name and a time")
		return nil
	}
	t, ok := field.Table()
	if ok && len(t.Fields()) == 0 {
		field.Problemf(hint, "is empty")
	}
	named := map[string]ot.Value{}
	for _, choice := range d.Values {
		named[choice.Name] = choice.Value
	}
	for _, entry := range t.Fields() {
		period, _ := entry.Period()
		if value, found := named[entry.Key()]; found {
			list = append(list, Dwell{value, period})
		} else {
			entry.Problemf(entry.Suggest(entry.Key(), maps.Keys(named), hint), "%q is not among the values of %s", entry.Key(), d.Name)
		}
	}
	return list
}

func (r *revision) judgeDwell(c Change) {
	shortened := func(from, to []Dwell) bool {
		return slices.ContainsFunc(from, func(was Dwell) bool {
			return !slices.ContainsFunc(to, func(is Dwell) bool { return is.Value.Equal(was.Value) && is.For >= was.For })
		})
	}
	switch {
	case shortened(r.was.MinDwell, r.is.MinDwell):
		r.note(c, looser)
	case shortened(r.is.MinDwell, r.was.MinDwell):
		r.note(c, tighter)
	default:
		r.note(c, neutral)
	}
}
