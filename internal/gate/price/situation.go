package price

import (
	"slices"

	"reeflexd/mapping"
	"reeflexd/mapping/expression"
	"reeflexd/ot"
)

// A situation is what the rules on one item find, one rule at a time. The items of a request take it up in turn.
type situation struct {
	plan   *Plan
	judged *Item
	turn   int
	// counted has each point as it was last counted, however many rules and items name it.
	counted map[otherKey]*operand
	scratch []ot.Value

	// These have the operands of the rule at hand.
	operands      []*operand
	before, after expression.State
}

// An operand is a point after a request, and before it where the request moves it.
type operand struct {
	*mapping.Operand
	// It was counted from role and inForce, which were still so in turn.
	role
	inForce []ot.Value
	turn    int

	before, after expression.Values
	// values are those of one that the request does not surely write.
	values []ot.Value
}

// A role is what a request does to an operand, as one of its items sees it.
type role struct {
	// to is the value of one that is written, and beside is the same unless the item itself writes it.
	to, beside ot.Value
	// surely is written together with the item. Apart is written by a part of the request that the device may refuse alone.
	surely, apart bool
	// unread is of a device that was not asked.
	unread bool
}

// situationOf ends the turn of the item before.
func (p *Plan) situationOf(judged *Item) *situation {
	if p.situation == nil {
		p.situation = &situation{plan: p, counted: map[otherKey]*operand{}}
	}
	p.situation.judged = judged
	p.situation.turn++
	return p.situation
}

// under takes up the next rule.
func (s *situation) under(rule *mapping.Rule) {
	s.plan.looked += len(rule.Operands) + rule.Formula.Terms()
	s.operands, s.before, s.after = s.operands[:0], s.before[:0], s.after[:0]
	for i := range rule.Operands {
		o := s.operand(&rule.Operands[i])
		s.operands, s.before, s.after = append(s.operands, o), append(s.before, o.before), append(s.after, o.after)
	}
}

// operand counts a point again only if this item finds it otherwise than an earlier one did.
func (s *situation) operand(named *mapping.Operand) *operand {
	key := otherKey{named.Device, named.Point.Parameter}
	o := s.counted[key]
	same := o != nil && o.Same(named)
	if same && o.turn == s.turn {
		return o
	}
	if r, inForce := s.find(named); !same || r != o.role || !slices.Equal(inForce, o.inForce) {
		o = count(named, r, slices.Clone(inForce))
		s.counted[key] = o
	}
	o.turn = s.turn
	return o
}

// find leaves out the values in force of a point that is surely written and stays as it is. The next call reuses the list.
func (s *situation) find(named *mapping.Operand) (r role, inForce []ot.Value) {
	p := s.plan
	it := p.writerOf(named, s.judged)
	switch {
	case it == nil && p.Owns(named):
		return r, p.inForceOf(named.Point, true)
	case it == nil:
		values, read := p.Others.valuesOf(named)
		return role{unread: !read}, values
	}
	r.to, r.apart = it.To.Value, it.mayFailBeside(s.judged)
	if r.surely = !r.apart; r.surely && it != s.judged {
		r.beside = r.to
	}
	if s.scratch = s.scratch[:0]; !it.Unchanged {
		s.scratch = p.appendValuesBefore(s.scratch, it)
	}
	return r, s.scratch
}

func count(named *mapping.Operand, r role, inForce []ot.Value) *operand {
	o := &operand{Operand: named, role: r, inForce: inForce}
	if r.surely {
		o.before, o.after = o.Count(inForce...), o.Count(r.to)
		return o
	}
	if o.values = appendNew(nil, inForce...); r.apart {
		o.values = appendNew(o.values, r.to)
	}
	o.after = o.Count(o.values...)
	return o
}
