package learn

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/pack/draft"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// comments says what was seen, and then which keys would just have let it through.
func (l *Traffic) comments(t *track, header *draft.Modbus) []string {
	notes := t.seen()
	switch {
	case t.block != nil:
		notes = append(notes, blockNote(t.block, header))
	case t.point == nil && t.address.Area == ot.Holding && t.high.Float() > math.MaxInt16:
		notes = append(notes, fmt.Sprintf("if it is an int16, %s is %d", t.high, int16(t.high.Uint())))
	case t.point != nil && t.point != t.point.Primary:
		notes = append(notes, "a second address: same_as = "+draft.Quote(t.point.Primary.Name))
	}
	if t.unordered {
		notes = append(notes, "the order of repeated values is not recorded, so there may have been more changes, and no limit over time is proposed")
	}
	if t.point != nil && (t.point.SafetyFunction || t.point.Verb == decide.Override) {
		return append(notes, "the device's pack marks it as a protection, so no client should write it")
	}
	if notes = append(notes, l.rules(t)...); t.point != nil && (t.point.Heartbeat || t.point.Verb == decide.Actuate || t.point.Verb == decide.Flash) {
		return notes
	}
	return append(notes, l.overTime(t)...)
}

func (l *Traffic) rules(t *track) []string {
	verb := decide.Mode
	if t.ranged() {
		verb = decide.Set
	}
	if t.point != nil {
		verb = cmp.Or(t.point.Verb, verb)
	}
	rules := []string{"verb = " + draft.Quote(string(verb))}
	switch largest, travel := t.moves(l.Window); {
	case t.point != nil && t.point.Heartbeat:
		return []string{"heartbeat = true"}
	case !t.ranged():
		return append(rules, t.choices()...)
	case largest > 0:
		rules = append(rules, "range = "+mapping.Interval{Min: t.low, Max: t.high}.String(), "max_step = "+spell(largest))
		return append(rules, fmt.Sprintf("max_travel = { amount = %s, per = %q }", spell(travel), audit.Period(l.Window)))
	}
	return append(rules, "range = "+mapping.Interval{Min: t.low, Max: t.high}.String())
}

func (t *track) choices() []string {
	var choices []string
	if t.example.Type() == ot.String && t.lengths == nil && len(t.values) <= fewValues {
		for _, value := range t.values {
			choices = append(choices, draft.Quote(value.Text()))
		}
		return []string{"values = [" + strings.Join(choices, ", ") + "]"}
	}
	for _, value := range t.values {
		if value.IsNumber() {
			choices = append(choices, t.nameOf(value)+" = "+value.String())
		}
	}
	if len(choices) == 0 {
		return nil
	}
	return []string{"values = { " + strings.Join(choices, ", ") + " }"}
}

// nameOf is a value's name in the values that are proposed.
func (t *track) nameOf(value ot.Value) string {
	if value.Type() == ot.String {
		return value.Text()
	}
	name := "is_" + draft.Plain(strings.ReplaceAll(value.String(), "-", "minus_"))
	if t.point != nil {
		return cmp.Or(t.point.NameOf(value), name)
	}
	return name
}

// seen has a line for each client.
func (t *track) seen() (lines []string) {
	changes := map[*client]int{}
	for _, c := range t.changes {
		changes[c.client] += c.times
	}
	for _, c := range slices.SortedFunc(maps.Keys(t.byClient), func(a, b *client) int { return cmp.Compare(a.name, b.name) }) {
		u := t.byClient[c]
		lines = append(lines, fmt.Sprintf("seen from %s: writes %d, charged %d%s", c.name, u.writes, changes[c], u.spell()))
	}
	return lines
}

func (u *usage) spell() string {
	if len(u.values) > fewValues && u.low.Known() {
		return fmt.Sprintf(", values from %s to %s", u.low, u.high)
	}
	if len(u.values) == 0 {
		return ""
	}
	words := make([]string, len(u.values))
	for i, value := range u.values {
		words[i] = value.Abridged().String()
	}
	if len(words) > fewValues {
		words[fewValues] = "and more"
	}
	return ", values " + strings.Join(words, ", ")
}

// blockNote reads registers that always came together as the one value that they may be.
func blockNote(block []ot.Value, header *draft.Modbus) string {
	p := mapping.Point{Span: ot.Span{Address: ot.Address{Area: ot.Holding}, Cells: len(block)}, LowWordFirst: header.WordOrder == order(true)}
	var readings []string
	for _, p.Type = range map[int][]ot.Type{2: {ot.Float32, ot.Int32}, 4: {ot.Float64, ot.Int64}}[len(block)] {
		readings = append(readings, fmt.Sprintf("the %s %s", p.Type, p.Raw(block)))
	}
	return fmt.Sprintf("always the first of %d registers in one write, last %s", len(block), strings.Join(readings, " or "))
}
