package price

import (
	"slices"

	"reeflexd/mapping"
	"reeflexd/mapping/expression"
	"reeflexd/ot"
)

// A situation is what the rules on one item find, one rule at a time.
type situation struct {
	plan   *Plan
	judged *Item
	// counted has each point once, however many of the rules name it.
	counted map[otherKey]*operand

	// These have the operands of the rule at hand.
	operands      []*operand
	before, after expression.State
}

// An operand is a point after a request, and before it where the request moves it.
type operand struct {
	*mapping.Operand
	before, after expression.Values
	// values are those of one that the request does not surely write, and beside that of one which it writes beside the item.
	values []ot.Value
	beside ot.Value
	// unread is of a device that was not asked. Apart is written by a part of the request that the device may refuse alone.
	unread, apart bool
}

func (p *Plan) situationOf(judged *Item) *situation {
	return &situation{plan: p, judged: judged, counted: map[otherKey]*operand{}}
}

// under takes up the next rule.
func (s *situation) under(rule *mapping.Rule) {
	s.plan.looked += len(rule.Operands) + rule.Formula.Terms()
	s.operands, s.before, s.after = s.operands[:0], s.before[:0], s.after[:0]
	for i := range rule.Operands {
		named := &rule.Operands[i]
		key := otherKey{named.Device, named.Point.Parameter}
		o := s.counted[key]
		if o == nil || !o.Same(named) {
			o = s.plan.count(named, s.judged)
			s.counted[key] = o
		}
		s.operands, s.before, s.after = append(s.operands, o), append(s.before, o.before), append(s.after, o.after)
	}
}

func (p *Plan) count(named *mapping.Operand, judged *Item) *operand {
	o := &operand{Operand: named}
	switch it := p.writerOf(named, judged); {
	case it != nil && it.mayFailBeside(judged):
		o.values, o.apart = append(slices.Clip(p.valuesBefore(it)), it.To.Value), true
	case it != nil:
		if o.after = o.Count(it.To.Value); !it.Unchanged {
			o.before = o.Count(p.valuesBefore(it)...)
		}
		if it != judged {
			o.beside = it.To.Value
		}
		return o
	case p.Owns(named):
		o.values = p.inForceOf(o.Point, true)
	default:
		values, read := p.Others.valuesOf(named)
		o.values, o.unread = values, !read
	}
	o.values = appendNew(nil, o.values...)
	o.after = o.Count(o.values...)
	return o
}
