package price

import (
	"cmp"
	"slices"

	"reeflexd/decide"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A Row is a place in the table of the manual's "How a write is decided".
type Row uint8

// The rows, numbered as in the manual.
const (
	RowUnmapped Row = iota + 1
	RowNotPermitted
	RowBadValue
	RowSafe
	RowDenyRule
	RowUnchanged
	RowHalted
	RowInterlock
	RowHoldRule
	RowPointLimit
	RowCharged
)

// The devices to which a case of the table applies. Live is production or staging. On a twin, nothing real moves.
const (
	live = 1 << iota
	twin
)

// byPolicy stands for the verdict that the rules of the envelope have given the item.
var byPolicy decide.Verdict

// byBreach stands for the verdict that on_limit has given it.
var byBreach = decide.Verdict{Rule: RulePointLimit}

// byRule stands for a denial by the first rule of a pack that it breaks.
var byRule = Deny((&mapping.Rule{Name: "NAME"}).ID())

// table gives an item the first case that applies. Those of RowHoldRule and RowPointLimit
// ask what weigh has found, so they apply only once nothing in the request is denied.
// What operators, the disk and an unknown client make of the verdict follows in Judge.
var table = [...]struct {
	row     Row
	devices int
	verdict decide.Verdict
	when    func(*Plan, *Item) bool
}{
	// A client outside its valid time writes nothing at all.
	{RowNotPermitted, live | twin, Deny(RuleNotValid), func(p *Plan, _ *Item) bool { return p.NotValid }},

	// Bits that the request must keep, and cannot, come first: its client did not aim at them.
	{RowBadValue, live, Deny(RuleUnreadable), func(_ *Plan, it *Item) bool { return it.Spare() && it.Unreadable != "" }},
	{RowBadValue, live, Deny(RuleInDoubt), func(_ *Plan, it *Item) bool { return it.Kept && it.inDoubt }},
	// So does a structure whose members cannot be told apart.
	{RowBadValue, live, Deny(RuleBadValue), func(_ *Plan, it *Item) bool { return it.Point == nil && it.Problem != nil }},

	// 1. It is not mapped, or is read only.
	{RowUnmapped, live, Deny(decide.IrreversibleSystemic), func(p *Plan, it *Item) bool { return !it.Writable() && p.inProduction() }},
	{RowUnmapped, live, Deny(RuleUnmapped), func(_ *Plan, it *Item) bool { return !it.Writable() }},

	// 2. The client's write list lacks it.
	{RowNotPermitted, live | twin, Deny(RuleNotPermitted), func(_ *Plan, it *Item) bool { return !it.permitted }},

	// 3. Its value is no good, or cannot be worked out.
	{RowBadValue, live, Deny(RuleInDoubt), func(_ *Plan, it *Item) bool { return it.inDoubt }},
	{RowBadValue, live, Deny(RuleUnreadable), func(_ *Plan, it *Item) bool { return it.Unreadable != "" }},
	{RowBadValue, live, Deny(RuleBadValue), func(_ *Plan, it *Item) bool { return !it.sound() }},

	// A tripped client may not even feed a watchdog.
	{RowBadValue, live, Deny(RuleTripped), func(_ *Plan, it *Item) bool { return it.barred }},

	// 4. It is a safe value or a heartbeat.
	{RowSafe, live | twin, Allow(RuleSafeValue), func(_ *Plan, it *Item) bool { return it.Stops() }},
	{RowSafe, twin, Allow(RuleSafeValue), func(_ *Plan, it *Item) bool { return it.Carried }},
	{RowSafe, live | twin, Allow(RuleHeartbeat), func(_ *Plan, it *Item) bool { return it.Beats() }},

	// 5. A rule of the envelope denies it, or it is a safety function.
	{RowDenyRule, live, byPolicy, func(_ *Plan, it *Item) bool { return it.policy.Decision == decide.Deny }},
	{RowDenyRule, live, Deny(decide.SafetyFunctionOverride), func(_ *Plan, it *Item) bool { return it.Point.SafetyFunction }},

	// 6. It changes nothing. A mode must still meet its interlocks, and a mode or a keepalive its rules.
	{RowUnchanged, live | twin, Allow(RuleUnchanged), func(p *Plan, it *Item) bool {
		return it.idle() && (it.Point.Verb == decide.Set || it.Interlock == nil) && !p.heldToRules(it, it.Broken)
	}},

	// What a stop carries passes with it. It is charged, unless it is a repeat.
	{RowSafe, live, Allow(RuleSafeValue), func(_ *Plan, it *Item) bool { return it.Carried && it.Repeats }},
	{RowCharged, live, Allow(RuleSafeValue), func(_ *Plan, it *Item) bool { return it.Carried }},

	// 7. The gateway or the device is frozen, or the point is disabled or in a running recipe.
	{RowHalted, live | twin, Deny(decide.Frozen), func(p *Plan, it *Item) bool { return p.View.Frozen && !it.towardSafe }},
	{RowHalted, live | twin, Deny(RuleDisabled), (*Plan).disabled},
	{RowHalted, live | twin, Deny(RuleReserved), (*Plan).reserved},

	// 8. An interlock is not met, or a rule of a pack denies it. Otherwise, its client's repeat is free while the device catches up.
	{RowInterlock, live, Deny(RuleInterlock), func(_ *Plan, it *Item) bool { return it.Interlock != nil }},
	{RowInterlock, live, byRule, func(_ *Plan, it *Item) bool { return it.deniedByRule() }},
	{RowInterlock, live, Allow(RuleRepeated), func(_ *Plan, it *Item) bool { return it.Repeats && (it.Broken == nil || !it.Point.Keepalive) }},

	// A limit that denies comes before whatever would hold.
	{RowPointLimit, live, byBreach, func(_ *Plan, it *Item) bool { return it.breaches(decide.Deny) }},

	// 9. A rule of the envelope, or a budget, holds it.
	{RowHoldRule, live, byPolicy, func(_ *Plan, it *Item) bool { return it.policy.Decision == decide.RequireApproval }},

	// 10. It exceeds a limit of its point, breaks a rule that holds, or cannot be undone.
	{RowPointLimit, live, byBreach, func(_ *Plan, it *Item) bool { return it.breaches(decide.RequireApproval) }},
	{RowPointLimit, live, held(RuleIrreversible), func(_ *Plan, it *Item) bool { return it.irreversible }},

	// 11. It passes, and is charged.
	{RowCharged, live | twin, Allow(RuleTowardSafe), func(_ *Plan, it *Item) bool { return it.exempt[history.TowardSafe] }},
	{RowCharged, live, Allow(RuleStanding), func(_ *Plan, it *Item) bool { return it.waived }},
	{RowCharged, live | twin, Allow(decide.DefaultAllow), func(*Plan, *Item) bool { return true }},
}

func (p *Plan) lookUp(it *Item, devices int) {
	for i := range table {
		if c := &table[i]; c.devices&devices != 0 && c.when(p, it) {
			switch it.Row, it.Verdict = c.row, cmp.Or(c.verdict, it.policy); c.verdict {
			case byBreach:
				it.Verdict = it.breached
			case byRule:
				it.Verdict = Deny(it.Broken[0].ID())
			}
			return
		}
	}
}

// judgeItem looks up an item that is not weighed yet, with what its interlocks and rules make of the other points.
func (p *Plan) judgeItem(it *Item) {
	if it.Writable() && p.Device.Environment.Live() {
		it.Interlock, it.Broken, it.countsFor = p.unmetInterlock(it), it.countsFor, nil
		// A value that a stop has carried counts only from here on.
		if it.Broken == nil || p.Any(func(other *Item) bool { return other.JudgedAtStart }) {
			it.Broken = p.brokenRules(it)
		}
	}
	if p.lookUpUnweighed(it); mapping.IsRule(it.Verdict.Rule) {
		p.applyRules(it)
	}
}

func (p *Plan) lookUpUnweighed(it *Item) {
	if !p.Device.Environment.Live() {
		p.lookUp(it, twin)
		return
	}
	if it.Writable() {
		// A rule of the envelope that holds counts only in weigh, together with the budgets.
		if it.policy, p.holding = p.Config.Policy.Decide(it.facts, decide.Overspent{}, p.holding[:0]); it.policy.Decision != decide.Deny {
			it.policy = Allow(decide.DefaultAllow)
		}
	}
	p.lookUp(it, live)
}

func (p *Plan) inProduction() bool { return p.Device.Environment == decide.Production }

func (p *Plan) disabled(it *Item) bool { return it.Meets(p.View.Disabled[p.Device.Name]) }

// Meets reports whether the item writes any of some disabled bits.
func (it *Item) Meets(disabled state.DisabledBits) bool {
	return len(disabled) > 0 && slices.ContainsFunc(it.Writes, func(w ot.Write) bool { return disabled.Meets(mapping.Bits{Address: w.Address, Mask: it.Mask}) })
}

// reserved reports whether an item's point is in the hands of a run that the request is no part of.
func (p *Plan) reserved(it *Item) bool {
	return it.Point != nil && slices.ContainsFunc(p.View.Runs, func(run *Call) bool { return run != p.Call() && run.Writes(it.History.Ref) })
}

// halted is row 7, or a trip of the client.
func (p *Plan) halted(it *Item) bool {
	return p.View.Frozen || p.Tripped != nil || p.disabled(it) || p.reserved(it)
}
