package price

import (
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
)

// A Breach is a limit that an item exceeds, or a rule that it breaks.
type Breach struct {
	// Excess has the rule of the verdict, and names the limit or rule.
	holds.Excess
	mapping.OnLimit
	// Own says that the client's own writes are enough to cause it. Only then is the client tripped; otherwise the write is denied.
	Own bool
}

// breach turns a limit that is exceeded, or a rule that is broken, into a hold, a denial or a trip.
// The item keeps the worst of its breaches, for the table. No move toward safe is held.
func (p *Plan) breach(it *Item, b Breach) {
	verdict := Deny(b.Rule)
	switch {
	case b.Response == mapping.Hold && it.towardSafe:
		it.exempt[history.TowardSafe] = true
		return
	case b.Response == mapping.Hold:
		verdict = held(b.Rule)
	// A recipe is priced as if its steps came at once, and is refused before it writes anything.
	case b.Response == mapping.Trip && b.Own && !it.Carried && !it.towardSafe && p.Call() == nil && !p.Stranger && p.Tripped == nil:
		if p.Trips == nil || b.Compare(p.Trips.OnLimit) > 0 {
			p.Trips = new(b)
		}
	}
	if p.Exceeds = append(p.Exceeds, b.Excess); it.breached.Rule == "" || verdict.Decision < it.breached.Decision {
		it.breached = verdict
	}
}

func (it *Item) breaches(decision decide.Decision) bool {
	return it.breached.Rule != "" && it.breached.Decision == decision
}

// exceedLimit is breach for a limit of the item's own point, which never refuses a move toward safe.
func (p *Plan) exceedLimit(it *Item, kind *mapping.Limit, over Overrun) {
	if it.towardSafe {
		it.exempt[history.TowardSafe] = true
		return
	}
	b := Breach{Excess: holds.Excess{Rule: RulePointLimit, Of: it.History.Ref + " " + string(over.Dimension)}, OnLimit: it.Point.OnLimit}
	b.Own = b.Response == mapping.Trip && p.exceededAlone(it, kind)
	if _, bounded := kind.On(it.Point.Parameter); bounded && over.Per > 0 && b.Response != mapping.Hold {
		over.Wait = p.View.roomIn(p.View.Fullest(it.History, kind), over)
	}
	over.Item, over.Kind = it, kind
	p.Overruns = append(p.Overruns, over)
	p.breach(it, b)
}

// roomIn is how long it is until an account has room for an overrun's cost, or 0 if it never will.
func (v *View) roomIn(account budgets.Account, over Overrun) time.Duration {
	now, total := v.Now.Uptime.Duration(), over.Used+over.Cost
	for _, c := range v.Ledger.Charges(account, now) {
		if total -= c.Amount; !budgets.Exceeds(total, over.Limit) {
			return c.Until - now
		}
	}
	return 0
}

// markTripped finds what a tripped client may not write. It may write safe values and moves toward them, with neighbours that
// stay as they are. What feeds a watchdog or a revert timer passes only with a stop that the device may not have yet.
func (p *Plan) markTripped() {
	if p.Tripped == nil {
		return
	}
	safer := p.Any(func(it *Item) bool { return it.Counts && it.Stops() || it.towardSafe })
	stops := p.bringsStop()
	for i := range p.Items {
		it := &p.Items[i]
		switch {
		case !it.MayWrite() || it.Kept || it.towardSafe:
		case it.Stops() || it.Carried:
			it.Counts = it.Counts || !safer
		case it.Point.Heartbeat || it.Point.Keepalive && it.idle():
			it.barred = !stops
		default:
			it.barred = !safer || !it.idle()
		}
		it.Counts = it.Counts || it.barred
	}
}

// bringsStop reports whether the request has a stop that the device may not have yet.
func (p *Plan) bringsStop() bool {
	return p.anyStop(func(it *Item) bool {
		return !it.Unchanged && (!history.IsSafe(it.Point.Parameter, it.Known.Current()) || !it.Known.Latest().Acknowledged)
	})
}
