package replay

import (
	"cmp"
	"slices"

	"reeflexd/decide"
	"reeflexd/mapping"
)

// unproven names the points on which the verdict of a request's repeats rests, and of which the audit has only the first reading.
// A rule that was in force needs none: each repeat has met it.
func (r *replay) unproven(q *request, renewed []*mapping.Point) (names []string) {
	d, then := r.config.Devices[q.Device], cmp.Or(r.InForce, r.config).Devices[q.Device]
	for _, point := range renewed {
		var met []*mapping.Rule
		if q.record.Mapping == d.Pack.Digest {
			met = d.Pack.RulesOn(point.Parameter)
		}
		if old := then.Pack.Point(point.Name); old != nil && old.Keepalive == point.Keepalive && old.Verb == point.Verb {
			met = slices.Concat(met, slices.DeleteFunc(slices.Clone(then.RulesOn(old.Parameter)), func(rule *mapping.Rule) bool {
				return q.record.Mapping != then.Pack.Digest && slices.Contains(then.Pack.Rules, rule)
			}))
		}
		for _, rule := range d.RulesOn(point.Parameter) {
			if slices.ContainsFunc(met, func(old *mapping.Rule) bool { return old.Wants() == rule.Wants() }) {
				continue
			}
			for _, o := range rule.Operands {
				if !slices.ContainsFunc(renewed, func(p *mapping.Point) bool {
					return p.Parameter == o.Point.Parameter && cmp.Or(o.Device, d.Name) == d.Name
				}) {
					names = append(names, o.Ref())
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ofRepeats returns the finding for the repeats of a request, given that for its first reading.
func (q *request) ofRepeats(first *Finding) *Finding {
	if len(q.unproven) == 0 || q.was != decide.Allow || first != nil && (first.Now == nil || !mapping.IsRule(first.Now.Rule)) {
		return first
	}
	f := q.newFinding()
	f.NeverRead, f.Repeats, f.Reason = q.unproven, true, q.record.Reason
	return f
}
