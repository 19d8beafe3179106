package gate

import (
	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
	"reeflexd/store"
)

// abandon ends a charged write that will not be sent, although its commit may still be under way.
func (p *passage) abandon(c committed, err error) ot.Result {
	g := p.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	p.place.Leave()
	p.remember(ot.NotSent, g.clock().Uptime)
	result := ot.Result{Answer: ot.CannotRecord, Rule: string(price.RuleCannotRecord), Reason: err.Error()}
	if p.ctx.Err() != nil {
		answer, why := p.failure(err)
		result = ot.Result{Answer: answer, Rule: string(price.RuleCancelled), Reason: why.Error()}
	}
	g.whenOver(c.saving, func() {
		if !g.landed(c) {
			g.retract(*c.record, price.RuleCannotRecord, record.Summary(c.record.Writes), c.saving.Err())
			return
		}
		g.count(c.record, price.Allow(c.record.Rule))
		g.tally.Deliveries[record.Delivery{Device: c.record.Device, Outcome: ot.NotSent}]++
		g.recordOutcome(c, ot.NotSent, result.Reason)
	})
	return result
}

// report records what became of a request that was let through.
func (p *passage) report(c committed, outcome ot.Outcome, err error) ot.Result {
	g := p.gate
	g.mu.LockAhead(p.lane != ot.Ordinary)
	defer g.mu.Unlock()
	now := g.clock()
	p.place.Leave()
	p.remember(outcome, now.Uptime)
	g.tally.Count(g.Config(), record.Case{Client: p.Request.Client.Name, Device: p.Device.Name, Verdict: p.Verdict, Observed: p.Observing()})
	g.tally.Deliveries[record.Delivery{Device: p.Device.Name, Outcome: outcome}]++
	g.devices[p.Device.Name].errors.NoteAnswer(p.Request.Writes, outcome, now)
	result := ot.Result{Answer: ot.Forwarded, Rule: string(p.Verdict.Rule), Outcome: outcome}
	switch outcome {
	case ot.Unanswered:
		result.Answer = ot.Silent
	case ot.NotSent:
		answer, why := p.failure(err)
		result.Answer, err = answer, why.Cause
	}
	if err != nil {
		result.Reason = err.Error()
	}
	defer p.followStops(outcome, now.Uptime)
	if c.record == nil {
		p.recordUncharged(outcome, result.Reason, now)
		return result
	}
	if c.saving != nil {
		g.landed(c)
	}
	g.recordOutcome(c, outcome, result.Reason)
	return result
}

// recordOutcome ends a charged write, and gives back the charge of one that was never sent.
func (g *Gate) recordOutcome(c committed, outcome ot.Outcome, why string) {
	e := g.state.NewEntry(g.clock())
	// Without a bound, a client that hangs up each time could fill the disk with records that no budget counts.
	if outcome == ot.NotSent && g.repeats.Take(c.record.Client, record.Refunded, 1, e.Now) {
		e.Charges = budgets.Refunds(c.entry.Charges)
	}
	g.saveHistories(e)
	e.Record(record.Outcome(c.id, state.Write{Client: c.record.Client, Device: c.record.Device}, outcome, why))
	e.Delete(state.Sending, c.id)
	if c.approval != "" {
		noteResult(e, c.approval, state.Result{Outcome: outcome, Problem: why})
	}
	g.write(e, store.Later)
}

// recordUncharged records a request that went to the device without waiting
// for its record: a free one, or any to a twin or an observing device.
func (p *passage) recordUncharged(outcome ot.Outcome, why string, now holds.Instant) {
	g, class, recorded := p.gate, record.Free, false
	if outcome != ot.NotSent && (p.place.Stopping && outcome != ot.DeviceRefused || p.place.Changing) {
		class = record.Change
	}
	key := record.RequestKey(p.Plan, p.found, outcome)
	if p.Observing() && outcome != ot.NotSent && outcome != ot.DeviceRefused {
		e := g.state.NewEntry(now)
		if g.repeats.KeepOrder(e, p.Plan, key); !e.Empty() {
			g.write(e, store.Later)
		}
	}
	p.decisionID = g.recordOnce(key, class, now, func() *audit.Record {
		recorded = true
		return p.record(now)
	})
	if !recorded {
		return
	}
	e, urgency := g.state.NewEntry(now), store.Later
	e.Record(record.Outcome(p.decisionID, state.Write{Client: p.Client.Name, Device: p.Device.Name}, outcome, why))
	// After a crash, a stop that the disk lacks could be undone by a write that looks unchanged.
	if g.saveHistories(e); p.place.Stopping && len(e.Changes) > 0 {
		urgency = store.Soon
	}
	g.write(e, urgency)
}
