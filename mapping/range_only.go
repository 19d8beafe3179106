package mapping

import (
	"slices"

	"reeflexd/decide"
)

// RangeOnly reports whether a point is a setpoint on whose present value nothing in the pack depends:
// no key of its own, and no interlock, stop or recipe that names it. Rules are left to the caller, who knows the site's too.
func (p *Pack) RangeOnly(point *Point) bool {
	return point.Setpoint() && len(point.Safe) == 0 && !point.Keepalive && !point.HasTrack() && !p.dependedOn[point.Parameter] &&
		!slices.ContainsFunc(Limits, func(limit *Limit) bool {
			_, limited := limit.On(point.Parameter)
			return limited
		})
}

// Setpoint reports whether a point is a set of one number, and its own cells are all that its keys need read.
func (p *Point) Setpoint() bool {
	return p.Verb == decide.Set && p.scalar() && !p.Shared() && !p.WriteOnly && !p.SafetyFunction &&
		p.ScaleFrom == nil && p.CurrentFrom == nil && len(p.Conditions()) == 0 && len(p.StartsWith) == 0
}

// indexDependedOn finds the parameters whose values in force count for more than their own writes.
func (p *Pack) indexDependedOn() {
	p.dependedOn = map[*Parameter]bool{}
	for _, point := range p.Points {
		named := point.Carries
		if point.NamesStops {
			named = slices.Concat(named, point.Stops)
		}
		for _, parameter := range named {
			p.dependedOn[parameter] = true
		}
		for _, condition := range point.Conditions() {
			p.dependedOn[condition.Point.Parameter] = true
		}
	}
	for _, recipe := range p.Recipes {
		for i := range recipe.Steps {
			if step := &recipe.Steps[i]; step.Waits() {
				p.dependedOn[p.Point(step.Point).Parameter] = true
			}
		}
	}
}
