package price

import (
	"slices"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/mapping/expression"
	"reeflexd/ot"
)

// A BrokenRule is one that the state after a request may not meet.
type BrokenRule struct {
	*mapping.Rule
	// Values has those that each operand may have. It is nil for one that the request writes.
	Values [][]ot.Value
	// Beside has the value of each operand that the request writes beside the item.
	Beside []ot.Value
	// Surely is set if none of those values meet the rule. Spent says that the write was nearer to holding, but that its period is over.
	Surely, Spent bool
	// Apart says that the request writes another of its points, which the device may refuse alone.
	Apart bool
}

// Owns reports whether an operand is a point of the request's own device.
func (p *Plan) Owns(o *mapping.Operand) bool { return o.Device == "" || o.Device == p.Device.Name }

// needRules asks for what the rules on a point name, once for all items that share a rule. A stop waits for no other device.
func (p *Plan) needRules(point *mapping.Point, everywhere bool) {
	for _, rule := range p.Device.RulesOn(point.Parameter) {
		if wasEverywhere, asked := p.rulesNeeded[rule]; asked && (wasEverywhere || !everywhere) {
			continue
		}
		p.rulesNeeded[rule] = everywhere
		for i := range rule.Operands {
			switch o := &rule.Operands[i]; {
			case p.Owns(o):
				p.NeedInForce(o.Point)
			case everywhere && p.Device.Environment.Live():
				if p.Others == nil {
					p.Others = &Others{}
				}
				p.Others.need(p.Config.Devices[o.Device], o.Point)
			}
		}
	}
}

// MayDoWithoutOthers reports whether the read of its own device may show that a request needs no other.
func (p *Plan) MayDoWithoutOthers() bool {
	return p.Any((*Item).WritesStop) || p.Any(p.MayStop) || !p.Any(func(it *Item) bool {
		return it.Moves() && p.Device.SiteRulesName(it.Point.Parameter) &&
			(it.Point.Verb != decide.Set || it.Point.Keepalive || it.Resolved && !it.History.Current().Equal(it.To.Value))
	})
}

// NeedsOthers tries a request that has been read for, with the other devices unread.
func (p *Plan) NeedsOthers(v View) bool {
	trial := p.again()
	defer trial.Recycle()
	trial.Judge(v)
	return len(trial.Unread) > 0 && !trial.DeniedByValue()
}

// boundByRules leaves out what must never be kept from a plant: a safe value, and a value that stays as it is. But a keepalive
// is renewed by that, and a mode may start anew, unless that would cost the stop that comes with it.
func (p *Plan) boundByRules(it *Item) bool {
	switch {
	case !it.Tracked() || it.Kept || it.To.Safe || !it.Resolved || it.Twice:
		return false
	case !it.Unchanged || it.wears:
		return true
	case it.Carried:
		return false
	}
	return it.Point.Keepalive || it.Point.Verb == decide.Mode && !p.anyStop(func(stop *Item) bool { return !stop.Unchanged })
}

// brokenRules returns those that an item breaks, from the one with the hardest response.
func (p *Plan) brokenRules(it *Item) (broken []BrokenRule) {
	if it.Point == nil || len(p.Device.RulesOn(it.Point.Parameter)) == 0 || !p.Device.Environment.Live() || !p.boundByRules(it) {
		return nil
	}
	s := p.situationOf(it)
	for _, rule := range p.Device.RulesOn(it.Point.Parameter) {
		if s.under(rule); p.work.CanFail(rule.Formula, s.after) == expression.No {
			continue
		}
		// A keepalive that stays as it is must not cost the stop in its block, nor make that wait for another device.
		if it.idle() && p.mayBeExempt(it, history.NearerToHolding) && p.bringsStop() {
			it.exempt[history.NearerToHolding] = true
			continue
		}
		for _, o := range s.operands {
			if o.unread && !it.Carried {
				p.Unread = append(p.Unread, o.Ref())
			}
		}
		nearer := rule.Formula.Nearer(s.before, s.after)
		if (nearer || it.Unchanged || it.Repeats) && p.lapseIsWorse(rule, it, s.after) {
			continue
		}
		if nearer && p.mayBeExempt(it, history.NearerToHolding) {
			it.exempt[history.NearerToHolding] = true
			continue
		}
		b := BrokenRule{Rule: rule, Surely: p.work.CanHold(rule.Formula, s.after) == expression.No, Spent: nearer}
		for _, o := range s.operands {
			b.Values, b.Beside, b.Apart = append(b.Values, o.values), append(b.Beside, o.beside), b.Apart || o.apart
		}
		broken = append(broken, b)
	}
	slices.SortStableFunc(broken, func(a, b BrokenRule) int { return b.OnLimit.Compare(a.OnLimit) })
	return broken
}

// lapseIsWorse reports whether a keepalive is nearer to meeting a rule than each safe value to which it could fall back.
// To refuse it would only break the rule further, as when a battery stops charging under an export limit.
func (p *Plan) lapseIsWorse(rule *mapping.Rule, it *Item, after expression.State) bool {
	if !it.Point.Keepalive || len(it.Point.Safe) == 0 {
		return false
	}
	return !slices.ContainsFunc(it.Point.Safe, func(safe ot.Value) bool {
		lapsed := make(expression.State, len(after))
		for i := range rule.Operands {
			if o := &rule.Operands[i]; p.writerOf(o, it) == it {
				lapsed[i] = o.Count(safe)
			}
		}
		return !rule.Formula.Nearer(lapsed, after)
	})
}

// mayFailBeside reports whether a device can take one change of a request without another. A server takes or refuses
// each node of a batch by itself, in any order, so a rule must hold whichever it takes.
func (it *Item) mayFailBeside(judged *Item) bool {
	return it != judged && !it.Unchanged && !judged.idle() && !judged.Implied && separate(it.Writes[0].Address, judged.Writes[0].Address)
}

// writerOf returns the item that gives an operand its value, or nil.
func (p *Plan) writerOf(o *mapping.Operand, judged *Item) *Item {
	if !p.Owns(o) {
		return nil
	}
	if o.Point.Parameter == judged.Point.Parameter {
		return judged
	}
	if it := p.byParameter[o.Point.Parameter]; it != nil && it.Reaches() && it.Resolved {
		return it
	}
	return nil
}

func (p *Plan) appendValuesBefore(values []ot.Value, it *Item) []ot.Value {
	if value, alive := it.Known.KeptAliveUnread(it.Point.Parameter, p.View.Now.Uptime); alive && !it.JudgedAtStart {
		return append(values, value)
	}
	return append(append(values, it.inForce...), it.From)
}

// heldToRules reports whether an item that changes nothing must be judged all the same.
func (p *Plan) heldToRules(it *Item, broken []BrokenRule) bool {
	return len(broken) > 0 || p.Device.LacksRules && it.Point.Keepalive && p.boundByRules(it)
}

// deniedByRule reports whether an item breaks a rule that no operator is asked about.
func (it *Item) deniedByRule() bool {
	return len(it.Broken) > 0 && it.Broken[0].OnLimit.Response != mapping.Hold
}

// applyRules turns an item's broken rules into holds, denials or a trip. Doubt about a value trips nobody.
func (p *Plan) applyRules(it *Item) {
	for _, b := range it.Broken {
		p.breach(it, Breach{Excess: holds.Excess{Rule: b.ID(), Of: it.History.Ref + " " + b.Name}, OnLimit: b.OnLimit, Own: b.Surely})
	}
	if !it.Carried && !it.towardSafe {
		p.noteBroken(it.Broken)
	}
}

func (p *Price) noteBroken(broken []BrokenRule) {
	for _, b := range broken {
		if p.noted == nil {
			p.noted = map[*mapping.Rule]bool{}
		}
		if !p.noted[b.Rule] {
			p.noted[b.Rule], p.Broken = true, append(p.Broken, b)
		}
	}
}

// ruleEdges lists the values of an item's point at which one of its rules may change its answer.
func (p *Plan) ruleEdges(it *Item) (edges []float64) {
	s := p.situationOf(it)
	for _, rule := range p.Device.RulesOn(it.Point.Parameter) {
		s.under(rule)
		for i := range rule.Operands {
			if p.writerOf(&rule.Operands[i], it) == it {
				edges = append(edges, rule.Formula.Edges(i, s.after)...)
			}
		}
	}
	return edges
}
