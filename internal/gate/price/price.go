package price

import (
	"slices"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A Price is the verdict on a request of any kind, and what letting it through would cost.
type Price struct {
	// View is the one under which it was judged.
	View    View
	Verdict decide.Verdict
	// Decisive is the item whose row gave the verdict.
	Decisive *Item
	Charges  []budgets.Charge
	// Governed is a request that needs its charge on disk, and that a freeze cancels.
	Governed bool

	// Exceeds has every reason for a hold, and Overruns the figures of those that are budgets or limits.
	Exceeds  []holds.Excess
	Overruns []Overrun
	// Broken has the rules of packs among those reasons.
	Broken []BrokenRule
	noted  map[*mapping.Rule]bool
	// Question is what an operator would be asked. Hold is the one that the Fate is about, or the approval or rejection that decides.
	Question holds.Question
	Fate     holds.Fate
	Hold     *state.Hold
	// Tripped is the trip that the client is under at the device, and Trips the breach that begins one.
	Tripped *state.Trip
	Trips   *Breach
	// Swings says that the trip is for reversals that denied writes have made, and asked is the client's track after such a write.
	Swings bool
	asked  *mapping.Track
	// nearest is what NearestPassing has found.
	nearest *ot.Value
	// Trouble is what is wrong with the disk, and Undecided why the request ended outside the table.
	Trouble   error
	Undecided *Undecided

	holding []decide.Rule
}

// reset keeps the room of the lists.
func (p *Price) reset(v View) {
	*p = Price{View: v, Charges: p.Charges[:0], Exceeds: p.Exceeds[:0], Overruns: p.Overruns[:0], holding: p.holding[:0]}
}

// GiveUp replaces whatever verdict there is.
func (p *Price) GiveUp(why *Undecided) {
	p.reset(p.View)
	p.Verdict, p.Undecided = Deny(why.Rule), why
}

// Judge gives a plan that has been read for its price. It allocates nothing when it allows.
func (p *Plan) Judge(v View) {
	v.Frozen = v.Frozen || p.Device.Frozen
	p.reset(v)
	p.work = 0
	p.compareWithInForce(v.Now.Uptime)
	p.chooseWritten()
	if p.Device.Protected() {
		p.Tripped = v.State.Trip(p.Client.Name, p.Device, v.Now)
		for _, name := range p.Renamed {
			if p.Tripped == nil {
				p.Tripped = v.State.Trip(name, p.Device, v.Now)
			}
		}
	}
	p.markTowardSafe()
	p.markTripped()
	for i := range p.Items {
		if it := &p.Items[i]; it.Counts {
			it.countFromJudged()
			p.describe(it)
			p.judgeItem(it)
		}
	}
	if p.conclude(); p.Verdict.Decision == decide.Allow && p.Device.Environment.Live() {
		p.bringInCarried()
		if p.conclude(); p.Verdict.Decision == decide.Allow {
			p.weigh()
			p.conclude()
		}
	}
	if p.Verdict.Decision != decide.Deny || p.Observing() {
		p.Trips = nil
	}
	p.countDenied()
	switch {
	case p.Stranger:
		p.Verdict = Deny(decide.Rule(ot.UnknownClient))
	case p.Encoded != nil && p.Observing() && p.Verdict.Decision == decide.RequireApproval:
		p.Verdict = Deny(RuleObserving)
	case p.Call() != nil:
		p.consultRun()
	case p.Device.Protected() && p.Governed:
		p.consultHolds()
	}
	if p.Device.Protected() && p.Governed && !p.forecast {
		p.consultDisk(p.Device.Timeout, RuleCannotRecord)
	}
}

// conclude gives the request the worst verdict of its items.
func (p *Plan) conclude() {
	p.Verdict, p.Decisive, p.Governed = Allow(RuleUnchanged), nil, false
	for i := range p.Items {
		it := &p.Items[i]
		if !it.Counts {
			continue
		}
		p.Governed = p.Governed || it.Charged() && !it.Carried
		if p.Decisive == nil || it.outranks(p.Decisive) {
			p.Verdict, p.Decisive = it.Verdict, it
		}
	}
}

// outranks prefers the worse decision; among refusals the earlier row, and among allows the more telling rule.
func (it *Item) outranks(other *Item) bool {
	switch {
	case it.Verdict.Decision != other.Verdict.Decision:
		return it.Verdict.Decision < other.Verdict.Decision
	case it.Verdict.Decision != decide.Allow:
		return it.Row < other.Row
	}
	return allowRank[it.Verdict.Rule] > allowRank[other.Verdict.Rule]
}

// allowRank puts first the rule that says most about a request.
var allowRank = map[decide.Rule]int{
	RuleUnchanged: 1, RuleRepeated: 2, RuleHeartbeat: 3, RuleSafeValue: 4, decide.DefaultAllow: 5, RuleStanding: 6, RuleTowardSafe: 7,
}

// DeniedByValue leaves out a point that might have been a neighbour, had it been read.
func (p *Plan) DeniedByValue() bool {
	it := p.Decisive
	return p.Stranger || it != nil && it.Row <= RowDenyRule && it.Row != RowSafe && it.Unreadable == "" && !it.inDoubt &&
		(len(p.Items) == 1 || beyondReading(it) || p.Cells(it.Writes[0].Address) != nil)
}

// consultDisk refuses at once what could not be recorded, so that nothing queues behind a failing disk.
func (p *Price) consultDisk(patience time.Duration, rule decide.Rule) {
	if p.Verdict.Decision == decide.Allow || p.Raises() {
		if p.Trouble = DiskTrouble(p.View.Disk, patience); p.Trouble != nil {
			p.Verdict = Deny(rule)
		}
	}
}

// DenyIfHalted is for a judged request to an observing device, which only a freeze or a disabled
// point stops. Such a device admits everyone, so permission plays no part.
func (p *Plan) DenyIfHalted() (denied bool) {
	if !p.Any(p.halted) {
		return false
	}
	judged := slices.Clone(p.Items)
	for i := range p.Items {
		p.Items[i].permitted, p.Items[i].Interlock, p.Items[i].Broken = true, nil, nil
	}
	p.chooseWritten()
	halted := p.First(func(it *Item) bool {
		p.lookUp(it, twin)
		return it.Counts && it.Row == RowHalted
	})
	if halted == nil {
		copy(p.Items, judged)
		return false
	}
	p.Verdict, p.Decisive = halted.Verdict, halted
	for i := range p.Items {
		if it := &p.Items[i]; it.Counts {
			it.Verdict = p.Verdict
			p.describe(it)
		}
	}
	return true
}

// GiveUp also lets the record show all that was asked for.
func (p *Plan) GiveUp(why *Undecided) {
	p.Price.GiveUp(why)
	for i := range p.Items {
		if it := &p.Items[i]; !it.Spare() && !it.Implied {
			it.Counts = true
			p.describe(it)
		}
	}
}
