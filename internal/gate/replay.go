package gate

import (
	"cmp"
	"context"
	"slices"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
	"reeflexd/ot"
	"reeflexd/store"
)

// Redecision is the verdict that a recorded request gets when it is priced again.
type Redecision struct {
	decide.Verdict
	// Charges are what it drew from budgets and limits, for Refund. A device that observes gives nothing back.
	Charges []budgets.Charge
	// ByValue marks a denial that rests on what the request carries, and not on what else was read.
	ByValue bool
	// Timed says that a repeat of it is charged too, or renews a keepalive.
	Timed bool
	// Renewed has its keepalives and modes, whose free repeats must meet their rules each time.
	Renewed []*mapping.Point
	// Unread names the points of other devices that it rests on, and that the audit lacks.
	Unread []string
	// Record is made only if the decision is not the one that the audit has.
	Record *audit.Record
}

// Priced returns what the rules made of a recorded request, before any operator had a say.
// It returns false for a record that pricing did not decide, or whose values were too long to keep.
func Priced(r *audit.Record) (decide.Decision, bool) {
	if len(r.Cells) == 0 || slices.ContainsFunc(slices.Concat(r.Cells, r.Read), func(c audit.Cells) bool { return c.Abridged }) {
		return decide.Deny, false
	}
	switch r.Rule {
	case price.RuleRateLimit, price.RuleNoAnswer, price.RuleCancelled, price.RuleCannotRecord, price.RuleDisabled, price.RuleInDoubt, price.RuleReserved, price.RuleOffCard:
		return decide.Deny, false
	case price.RuleRejected:
		return decide.RequireApproval, len(r.Exceeds) > 0
	case price.RuleApproved, price.RuleTooManyHolds, price.RuleRecipeStep, price.RuleOutgrown, price.RuleObserving:
		return decide.RequireApproval, true
	}
	if r.Decision == nil {
		return decide.Deny, false
	}
	return *r.Decision, true
}

// Redecide prices a recorded request, and charges it if it passes or was approved. It
// sends nothing and raises no hold, so it is for a gate that serves no door.
func (g *Gate) Redecide(request *ot.Request, reader ot.Reader, recorded *audit.Record) (Redecision, error) {
	p := &passage{Plan: price.NewPlan(g.Config(), request), gate: g}
	defer p.Recycle()
	// Whether a stop was a fresh one shows in whether it waited for a read.
	p.MarkUnread(len(recorded.Read) == 0)
	p.ListReadings()
	if err := fill(context.Background(), reader, p.Snapshot); err != nil {
		return Redecision{}, err
	}
	p.Interpret()

	g.mu.Lock()
	defer g.mu.Unlock()
	p.UseHistory(g.history, g.clock())
	now, reserved, err := record.AssumeBasis(p.Plan, recorded.Basis, g.clock())
	if err != nil {
		return Redecision{}, err
	}
	v := g.view(now, p.Observing())
	if v.Frozen = v.Frozen && !precedesFreeze(recorded); !p.Observing() {
		v.Reserved = reserved
	}
	p.Judge(v)
	if p.learnFromRead(); p.Trips != nil {
		e := g.state.NewEntry(now)
		g.trip(e, p.Plan, p.record(now))
		g.apply(e)
	}
	again := Redecision{Verdict: p.Verdict, ByValue: p.DeniedByValue(), Unread: slices.Compact(slices.Sorted(slices.Values(p.Unread)))}
	again.Timed = len(p.Charges) > 0 || p.Any(func(it *price.Item) bool { return it.Reaches() && it.Point.Keepalive })
	for i := range p.Items {
		if it := &p.Items[i]; it.Moves() && (it.Point.Keepalive || it.Point.Verb == decide.Mode) {
			again.Renewed = append(again.Renewed, it.Point)
		}
	}
	if was, _ := Priced(recorded); was != p.Verdict.Decision || wasUnmapped(recorded) && p.Verdict.Rule != recorded.Rule {
		again.Record = p.record(now)
	}
	approved := recorded.Rule == price.RuleApproved || recorded.Rule == price.RuleRecipeStep
	passes := p.Verdict.Decision == decide.Allow || p.Verdict.Decision == decide.RequireApproval && approved
	if passes && len(p.Charges) > 0 {
		if p.Observing() {
			g.observed.Add(p.Charges)
		} else {
			again.Charges = slices.Clone(p.Charges)
			g.assumeCharges(p.Charges)
		}
	}
	if passes || p.Observing() {
		p.remember(ot.Acknowledged, now.Uptime)
	}
	return again, nil
}

// wasUnmapped reports whether a write went to an observing device with no pack to judge it. Another reason to deny it is then news.
func wasUnmapped(r *audit.Record) bool {
	return r.Observed && (r.Rule == price.RuleUnmapped || r.Rule == decide.IrreversibleSystemic)
}

func (g *Gate) assumeCharges(charges []budgets.Charge) {
	e := g.state.NewEntry(g.clock())
	e.Charges = charges
	g.apply(e)
}

// precedesFreeze reports whether a record has an allow that no frozen gate gives. An uncharged
// write is recorded when it is over, so its record can follow that of a freeze which came after its verdict.
func precedesFreeze(r *audit.Record) bool {
	return r.Rule == price.RuleRepeated || r.Rule == decide.DefaultAllow
}

// Refund takes back the charges of a write that the audit has as not sent.
func (g *Gate) Refund(client string, charges []budgets.Charge) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.repeats.Take(client, record.Refunded, 1, g.clock()) {
		g.assumeCharges(budgets.Refunds(charges))
	}
}

// Follow does to a gate that decides again what a record says happened to the real one.
func (g *Gate) Follow(r *audit.Record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	e, cfg := g.state.NewEntry(g.clock()), g.Config()
	switch {
	case r.Envelope != nil && r.Decision != nil && *r.Decision == decide.Allow:
		// An adapter's action draws on the same budgets as its client's writes.
		if s, err := decide.Parse(r.Envelope); err == nil && cfg.Clients[r.Client] != nil {
			p := price.Envelope{Submission: s, Config: cfg, Client: cfg.Clients[r.Client], Facts: s.Canonical()}
			p.Weigh(g.view(e.Now, false))
			e.Charges = p.Charges
		}
	case r.Kind == audit.Freeze:
		freeze(e, g.state.Freeze(), r.By, r.Reason)
	case r.Kind == audit.Unfreeze:
		e.Delete(state.Freezes, store.FreezeKey)
	case r.Kind == audit.Grant && r.Grant != nil:
		id := cmp.Or(r.GrantID, record.NewID())
		state.Put(e, state.Grants, id, state.Grant{ID: id, TopUp: *r.Grant, By: r.By, Deadline: e.Now.Add(r.Grant.Lasts())})
	case r.Kind == audit.Withdrawal && r.Grant != nil:
		// The record of a grant from release 0.2 has no id.
		grants := g.state.Grants()
		if g.grant(r.GrantID) != nil {
			e.Delete(state.Grants, r.GrantID)
		} else if i := slices.IndexFunc(grants, func(grant *state.Grant) bool { return grant.TopUp.String() == r.Grant.String() }); i >= 0 {
			e.Delete(state.Grants, grants[i].ID)
		}
	case r.Kind == audit.TripEnded && r.By != "":
		e.Delete(state.Trips, (&state.Trip{Client: r.Client, Device: r.Device}).Key())
	case r.Kind == audit.Start:
		g.observed, g.repeats = budgets.Ledger{}, record.NewRepeats()
		g.history.ForgetStoppers()
	}
	g.apply(e)
}
