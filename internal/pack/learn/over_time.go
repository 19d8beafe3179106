package learn

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/pack/draft"
	"reeflexd/mapping"
	"reeflexd/ot"
)

const (
	// ratePeriod is that of the rates and reversals that are proposed.
	ratePeriod = time.Minute
	// jitter is the share of the range that is proposed as a deadband.
	jitter = 0.02
)

// A move is a write that gave its point another value, be it a safe one.
type move struct {
	at       time.Time
	from, to ot.Value
	free     bool
}

// overTime proposes the tightest limits over time that would have let a point's moves pass. They need the moves in their order.
func (l *Traffic) overTime(t *track) (rules []string) {
	if t.unordered || len(t.course) < 2 || t.example.IsArray() {
		return nil
	}
	if !t.ranged() {
		return t.changesAndDwell(l.Window)
	}
	open, per := budgets.Limit{Amount: budgets.Unlimited, Per: ratePeriod}, audit.Period(ratePeriod)
	deadband := roundUp(t.span()*jitter, 1000)
	return []string{
		fmt.Sprintf("max_rate = { amount = %s, per = %q }", spell(t.mostUsed(&mapping.Parameter{MaxRate: &open})), per),
		fmt.Sprintf("max_reversals = { amount = %s, per = %q, deadband = %s }",
			spell(max(t.mostUsed(&mapping.Parameter{MaxReversals: &mapping.Reversals{Limit: open, Deadband: deadband}}), 1)), per, spell(deadband)),
	}
}

// mostUsed plays the moves as the gate would count them, for a parameter with one limit.
func (t *track) mostUsed(p *mapping.Parameter) (most float64) {
	var played mapping.Track
	for _, m := range t.course {
		s := mapping.Shift{From: p.LevelOf(m.from), To: p.LevelOf(m.to), At: holds.Span(m.at.Sub(t.course[0].at))}
		if math.IsNaN(s.To) {
			continue
		}
		played = played.After(p, s)
		for _, limit := range mapping.Limits {
			x, _ := limit.Gauge(p, played, s.At)
			most = max(most, x.Used)
		}
	}
	return roundUp(most, 1000)
}

// changesAndDwell counts the changes to the one value that starts something, if there is just one, and else all.
func (t *track) changesAndDwell(window time.Duration) []string {
	if len(t.values) > fewValues || t.example.Type() == ot.Opaque {
		return nil
	}
	starts := slices.DeleteFunc(slices.Clone(t.values), func(v ot.Value) bool {
		if t.point != nil && len(t.point.Safe) > 0 {
			return slices.ContainsFunc(t.point.Safe, v.Equal)
		}
		return v.IsNumber() && v.Float() == 0
	})
	var counted []charge
	shortest := map[string]time.Duration{}
	for i, m := range t.course {
		if len(starts) != 1 || m.to.Equal(starts[0]) {
			counted = append(counted, charge{m.at, 1})
		}
		// Only a stay with both ends seen says how short one can be, and a safe value may end it at any time.
		if i == 0 || m.free || !m.from.Equal(t.course[i-1].to) {
			continue
		}
		name, stay := t.nameOf(m.from), m.at.Sub(t.course[i-1].at)
		if before, seen := shortest[name]; !seen || stay < before {
			shortest[name] = stay
		}
	}
	to := ""
	if len(starts) == 1 {
		to = "to = " + draft.Quote(t.nameOf(starts[0])) + ", "
	}
	rules := []string{fmt.Sprintf("max_changes = { %samount = %s, per = %q }", to, spell(max(peak(counted, window), 1)), audit.Period(window))}
	var stays []string
	for _, name := range slices.Sorted(maps.Keys(shortest)) {
		key := name
		if draft.Plain(name) != name {
			key = draft.Quote(name)
		}
		if stay := shortest[name].Truncate(time.Second); stay > 0 {
			stays = append(stays, fmt.Sprintf("%s = %q", key, audit.Period(stay)))
		}
	}
	if len(stays) > 0 {
		rules = append(rules, "min_dwell = { "+strings.Join(stays, ", ")+" }")
	}
	return rules
}
