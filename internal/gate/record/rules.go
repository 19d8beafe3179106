package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// ruleWords is for a write that a rule of a pack denies.
func ruleWords(it *price.Item, what string) (reason, next string) {
	b := &it.Broken[0]
	switch next = "write again once the rule would hold"; {
	case b.Spent:
		next = "moves that only come nearer to the rule have had their one keepalive period: write a value that meets it, or a safe value"
	case !b.Surely && b.Apart:
		next = "a server may take one node of a batch and refuse another: write these points one at a time, in an order that keeps the rule"
	case !b.Surely:
		next = "write again once those values are known"
	}
	return what + " " + brokenWords(b), next
}

// brokenWords follows a write in a sentence. It names the rule, and the values that it rests on.
func brokenWords(b *price.BrokenRule) string {
	verb := "breaks"
	if !b.Surely {
		verb = "may break"
	}
	text := fmt.Sprintf("%s the rule %s (%s), which requires %s", verb, b.Name, b.Place, b.Wants())
	if values := operandWords(b); values != "" {
		text += ": " + values
	}
	if b.Description != "" {
		text += "; " + firstLine(b.Description)
	}
	return text
}

// plainRule is for an operator, who knows a rule by its description if it has one.
func plainRule(b *price.BrokenRule) string {
	text := fmt.Sprintf("it goes against the plant's rule %q", cmp.Or(firstLine(b.Description), b.Wants()))
	if values := operandWords(b); values != "" {
		text += " (" + values + ")"
	}
	return text
}

// withNearest adds the nearest value that would pass to the record of a refusal.
func withNearest(r *audit.Record, p *price.Plan) {
	if value, found := p.NearestPassing(); found {
		it := p.Decisive
		r.Nearest = &audit.Nearest{Point: it.History.Ref, Value: value, Name: it.Point.NameOf(value), Unit: it.Point.Unit}
		r.Next = r.Nearest.After(r.Next)
	}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return strings.TrimSuffix(line, ".")
}

// operandWords names the values of the rule's other points.
func operandWords(b *price.BrokenRule) string {
	var parts []string
	for i, values := range b.Values {
		if o := &b.Operands[i]; values != nil {
			parts = append(parts, o.Ref()+" "+valueWords(o.Point, values))
		} else if b.Beside[i].Known() {
			parts = append(parts, o.Ref()+" would be "+o.Point.Spell(b.Beside[i].Abridged()))
		}
	}
	parts = slices.Compact(parts)
	return listed(parts, len(parts), ", ")
}

func valueWords(point *mapping.Point, values []ot.Value) string {
	switch {
	case slices.ContainsFunc(values, func(v ot.Value) bool { return !v.Known() }):
		return "is not known"
	case len(values) == 1:
		return "is " + point.Spell(values[0].Abridged())
	}
	var parts []string
	for _, value := range values[:min(len(values), maxNamed)] {
		parts = append(parts, point.Spell(value.Abridged()))
	}
	return "may be " + listed(parts, len(values), " or ")
}
