package price

import (
	"slices"

	"reeflexd/decide/holds"
	"reeflexd/internal/gate/history"
	"reeflexd/ot"
)

// mayBeExempt reports whether an exemption is still open to an item. On a keepalive point it lasts one period from its first use,
// or tiny steps could renew a value for ever. Whoever lets the item pass for it sets it in Item.exempt.
func (p *Plan) mayBeExempt(it *Item, why history.Exemption) bool {
	until := p.courseOf(it).Copy().ExemptUntil[why]
	return it.Point.Lapse == 0 || until == 0 || p.View.Now.Uptime < until
}

// noteExemptions begins the period of each exemption that a sent item has used. A write that needed none makes it whole again.
func (p *Plan) noteExemptions(it *Item, c *history.Course) (news bool) {
	before := c.ExemptUntil
	for why, used := range it.exempt {
		switch {
		case used && c.ExemptUntil[why] == 0 && it.Point.Lapse > 0:
			c.ExemptUntil[why] = p.View.Now.Uptime + holds.Span(it.Point.Lapse)
		case slices.Contains(it.exempt[:], true):
		// A repeat has met the rules, but not the limits or a freeze.
		case it.To.Safe || it.Charged() && !it.Carried || history.Exemption(why) == history.NearerToHolding && (it.Counts || !it.Carried):
			c.ExemptUntil[why] = 0
		}
	}
	return c.ExemptUntil != before
}

// movesTowardSafe reports whether an item lies between a safe value and every value that may be in force, and is nearer than one of those.
func (p *Plan) movesTowardSafe(it *Item) bool {
	if !it.Reaches() || !it.Point.TowardSafe || !it.permitted || !it.sound() || it.To.Safe || it.Carried || it.Point.Beyond(it.To.Value) || !p.mayBeExempt(it, history.TowardSafe) {
		return false
	}
	inForce := append(slices.Clip(it.inForce), it.From)
	if history.ShownBy(it.Point) == nil {
		inForce = []ot.Value{ot.Real(ot.Float64, p.shiftOf(it, p.courseSeen(it).Copy().Track).From)}
	}
	// A named value outside the range is a code, which may mean "off".
	if slices.ContainsFunc(inForce, it.Point.Beyond) {
		return false
	}
	to := it.To.Value
	return slices.ContainsFunc(inForce, func(v ot.Value) bool { return !v.Equal(to) }) &&
		slices.ContainsFunc(it.Point.Safe, func(safe ot.Value) bool {
			return !slices.ContainsFunc(inForce, func(v ot.Value) bool { return !history.Between(to, safe, v, 0) })
		})
}

// markTowardSafe finds the moves that no freeze, trip, budget or limit keeps back.
func (p *Plan) markTowardSafe() {
	for i := range p.Items {
		it := &p.Items[i]
		it.towardSafe = it.Counts && !it.idle() && p.movesTowardSafe(it)
		it.exempt[history.TowardSafe] = it.towardSafe && (p.View.Frozen || p.Tripped != nil)
	}
}

// OnlyTowardSafe reports whether all that a judged request changes is moved toward its safe value.
func (p *Plan) OnlyTowardSafe() bool {
	return p.Any(func(it *Item) bool { return it.towardSafe }) && !p.Any(func(it *Item) bool { return it.Changes() && !it.towardSafe })
}
