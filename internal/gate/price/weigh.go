package price

import (
	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
)

// weigh adds up the charges of a request that nothing denies, and finds what rows 9 to 11 ask of each item.
func (p *Plan) weigh() {
	var cost budgets.Cost
	for i := range p.Items {
		if it := &p.Items[i]; it.costs() {
			cost.Move(it.facts.Count, it.move.Fraction)
		}
	}
	exceeded, overrun := len(p.Exceeds), len(p.Overruns)
	overspent := p.spend(p.Client, p.Session, &cost)
	if p.Any(func(it *Item) bool { return it.towardSafe }) && !p.Any(func(it *Item) bool { return it.Charged() && !it.Carried && !it.towardSafe }) {
		p.Exceeds, p.Overruns = p.Exceeds[:exceeded], p.Overruns[:overrun]
	}
	for i := range p.Items {
		it := &p.Items[i]
		if !it.Charged() {
			continue
		}
		exceeds, overruns := len(p.Exceeds), len(p.Overruns)
		p.applyHoldRules(it, overspent)
		p.applyRules(it)
		p.applyLimits(it)
		p.applyOverTime(it)
		p.applyIrreversible(it)
		p.applyApprovals(it)
		if it.Carried {
			// Nothing holds it now. The next start is judged for it instead.
			it.Unjudged = it.policy.Decision != decide.Allow || len(p.Exceeds) > exceeds || it.Interlock != nil || p.halted(it) ||
				p.rejection(it, false) != nil || DiskTrouble(p.View.Disk, p.Device.Timeout) != nil
			p.Exceeds, p.Overruns = p.Exceeds[:exceeds], p.Overruns[:overruns]
		}
		if it.towardSafe && !it.breaches(decide.Deny) && (it.policy.Decision != decide.Allow || len(p.Exceeds) > exceeds) {
			p.Exceeds, p.Overruns = p.Exceeds[:exceeds], p.Overruns[:overruns]
			it.policy, it.irreversible, it.exempt[history.TowardSafe] = Allow(decide.DefaultAllow), false, true
		}
		p.lookUp(it, live)
	}
}

// costs leaves out a carried point that is not known to move.
func (it *Item) costs() bool { return it.Charged() && (!it.Carried || it.move.Step > 0) }

func (p *Plan) standing(it *Item) bool {
	return p.Client.Standing.Has(p.Device.Name, it.Point.Parameter)
}

// applyHoldRules leaves the item with the first rule that holds it, and that no standing approval lifts.
func (p *Plan) applyHoldRules(it *Item, overspent decide.Overspent) {
	_, p.holding = p.Config.Policy.Decide(it.facts, overspent, p.holding[:0])
	for _, rule := range p.holding {
		switch {
		case isBudget(rule):
		case p.standing(it) && rule != decide.AuthorityChange:
			it.waived = true
			continue
		default:
			p.Exceeds = append(p.Exceeds, holds.Excess{Rule: rule, Of: it.History.Ref})
		}
		if it.policy.Decision == decide.Allow {
			it.policy = held(rule)
		}
	}
}

// applyLimits sets an item against each bound that the pack puts on its point.
func (p *Plan) applyLimits(it *Item) {
	it.uncounted = !it.wears && p.repeatsUnread(it)
	for _, kind := range mapping.Limits {
		bound, limited := kind.On(it.Point.Parameter)
		if !limited {
			continue
		}
		amount := kind.Counts(it)
		bound.Amount += p.View.Granted(p.Client.Name, it.History, kind)
		if over, exceeded := p.chargePoint(it.History, kind, amount, bound); exceeded {
			p.exceedLimit(it, kind, over)
		}
	}
}

// Step implements mapping.Write.
func (it *Item) Step() float64 { return it.move.Step }

// Count implements mapping.Write.
func (it *Item) Count() float64 {
	if it.uncounted {
		return 0
	}
	return 1
}

// chargePoint charges each address of a point, and sets the fullest against the bound. A bound with no period keeps no account.
func (p *Price) chargePoint(point *history.Point, kind *mapping.Limit, amount float64, bound budgets.Limit) (Overrun, bool) {
	if bound.Per == 0 || amount == 0 {
		return Overrun{Dimension: kind.Dimension(), Cost: amount, Limit: bound.Amount}, budgets.Exceeds(amount, bound.Amount)
	}
	fullest := p.View.Fullest(point, kind)
	for _, scope := range point.Physical {
		if scope != fullest.Scope {
			p.charge(budgets.Account{Scope: scope, Dimension: fullest.Dimension}, amount, bound)
		}
	}
	return p.charge(fullest, amount, bound)
}

// applyIrreversible leaves out an actuate or a flash, which has a rule of the envelope to hold it.
func (p *Plan) applyIrreversible(it *Item) {
	switch point := it.Point; {
	case !p.inProduction() || point.Reversibility != decide.Irreversible || point.Verb == decide.Actuate || point.Verb == decide.Flash:
	case p.standing(it):
		it.waived = true
	default:
		it.irreversible, p.Exceeds = true, append(p.Exceeds, holds.Excess{Rule: RuleIrreversible, Of: it.History.Ref})
	}
}
