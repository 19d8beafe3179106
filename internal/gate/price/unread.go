package price

import (
	"slices"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/gate/state"
)

// OnlyNewSetpoints reports whether no reading could have a part in the verdict, as far as the configuration and the histories tell.
// A value that may be a repeat is read for, since it is free only if the device has it.
// So is one for a silent unit: its read fails at once, where a write would keep the line and its connection for a whole timeout.
func (p *Plan) OnlyNewSetpoints() bool {
	return p.unlimited() && !p.Request.Unanswering && p.Device.Protected() && !p.DeniedUnread && p.Call() == nil && p.Any((*Item).Reaches) &&
		!p.Any(func(it *Item) bool { return !p.isNewSetpoint(it) && (!it.Beats() || it.shared()) })
}

func (p *Plan) unlimited() bool {
	return p.Client.Budgets.PhysicalWrites == budgets.Unlimited && p.Client.Budgets.PhysicalEnvelope == budgets.Unlimited
}

// isNewSetpoint wants the write before it acknowledged, since the record counts from that value.
func (p *Plan) isNewSetpoint(it *Item) bool {
	if !p.isSetpoint(it) || !p.rangeOnly(it) || it.History.Outdated() {
		return false
	}
	known := it.History.Current()
	return known.IsNumber() && !it.History.Same(known, it.To.Value) && (len(it.History.Unseen) == 0 || it.History.Latest().Acknowledged)
}

func (p *Plan) isSetpoint(it *Item) bool {
	return it.MayWrite() && it.sound() && !it.To.Safe && !it.shared() && it.Point.Setpoint() && !p.inRule(it)
}

func (p *Plan) inRule(it *Item) bool { return len(p.Device.RulesOn(it.Point.Parameter)) > 0 }

// rangeOnly reports whether nothing in any pack depends on the value of an item's point.
func (p *Plan) rangeOnly(it *Item) bool {
	return p.Device.Pack.RangeOnly(it.Point) && !p.inRule(it)
}

// ReadsOnlyOwnValues reports whether the request has only setpoints, and its read has their cells and no other.
func (p *Plan) ReadsOnlyOwnValues() bool {
	return len(p.Spans) > 0 && !p.Any(func(it *Item) bool { return !p.isSetpoint(it) })
}

// PassUnread judges a request that has had its turn, and reports whether it passes whatever a read would say.
// If not, the plan is as it was, and waits for its read.
func (p *Plan) PassUnread(v View) bool {
	if !p.OnlyNewSetpoints() || p.answerMayApply(v) {
		return false
	}
	spans := p.Spans
	p.Spans, p.PassesUnread = spans[:0], true
	p.Interpret()
	if p.Judge(v); p.Verdict.Decision == decide.Allow {
		return true
	}
	p.Spans, p.PassesUnread, p.Items = spans, false, p.Items[:0]
	p.reset(View{})
	p.split()
	p.UseHistory(p.known, p.Entered)
	return false
}

// answerMayApply reports whether the client has a hold or a rejection on one of the points. Those go by the direction and the size of a step.
func (p *Plan) answerMayApply(v View) bool {
	return slices.ContainsFunc(v.State.Holds().InForce(p.Client.Name), func(h *state.Hold) bool {
		return p.Any(func(it *Item) bool { return h.Touches([]string{it.History.Ref}) })
	})
}
