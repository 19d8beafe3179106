package gate

import (
	"cmp"
	"slices"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
)

// decide prices a request that has had its turn, and commits to the price. It returns no refusal for one that goes on to the device.
func (p *passage) decide(readErr error) (_ committed, refused *ot.Result) {
	g := p.gate
	g.mu.LockAhead(p.lane != ot.Ordinary)
	defer g.mu.Unlock()
	defer func() { p.tellWatchers(refused == nil) }()
	now := g.clock()
	if p.answered {
		g.devices[p.Device.Name].errors.NoteRead(p.Snapshot, now)
	}
	if p.tooFast {
		readErr = tooFast(p.Client)
	}
	if err := cmp.Or(readErr, p.ctx.Err()); err != nil {
		return p.giveUp(err, now)
	}
	if p.run != nil {
		p.Encoded.Step.Reserved = nil
	}
	// Only now are all values known, and the requests ahead over.
	p.ListConcerned()
	g.ageHoldsOf(p.Client.Name, now)
	p.Judge(g.viewOn(p.Device, now, p.Observing()))
	if err := p.lostAnswer(now); err != nil {
		return p.giveUp(err, now)
	}
	p.found.Basis = record.BasisOf(p.Plan)
	return p.carryOut(now)
}

// decideUnread is decide for a request that may need no read. If it does need one, nothing is decided.
func (p *passage) decideUnread() (_ committed, refused *ot.Result, decided bool) {
	g := p.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.clock()
	if p.ctx.Err() != nil || !p.PassUnread(g.viewOn(p.Device, now, false)) {
		return committed{}, nil, false
	}
	c, refused := p.carryOut(now)
	p.tellWatchers(refused == nil)
	return c, refused, true
}

// carryOut does what a request's price says, in the same hold of the mutex.
func (p *passage) carryOut(now holds.Instant) (committed, *ot.Result) {
	g := p.gate
	if p.learnFromRead(); len(p.found.Elsewhere) > 0 {
		g.tally.ChangedElsewhere[p.Device.Name] += uint64(len(p.found.Elsewhere))
	}
	stopped, stopping := p.Stopped()
	passes := p.Verdict.Decision == decide.Allow
	if p.place.Stopping = stopping; p.overRate && (!stopping || !passes) || p.unrated && !passes && !g.withinRate(p.Plan, false, now) {
		return p.giveUp(tooFast(p.Client), now)
	}
	forgetOwnStops(p.Plan)
	// A write in units is no traffic that was there before the gateway, so its verdict binds even where the device only observes.
	if p.Observing() && !p.NotValid && (p.Encoded == nil || passes) {
		return p.observe(now)
	}
	if !passes {
		return p.refuse(now)
	}

	p.place.Changing = p.Governed || p.Any(func(it *price.Item) bool { return it.Verdict.Rule == price.RuleRepeated })
	p.place.Changing = p.place.Changing && !p.OnlyTowardSafe()
	if p.void(stopped, now); stopping && !p.place.HasStops() {
		p.place.Cyclic = p.StopsCyclically()
		p.place.CancelAhead(footprintOf(p.Plan))
	}
	if len(p.Charges) == 0 {
		// It is recorded when it is over.
		return committed{}, nil
	}
	c := g.commit(p, &p.Price, now)
	p.decisionID = c.id
	return c, nil
}

// observe lets everything through but what a freeze or a disabled point stops.
func (p *passage) observe(now holds.Instant) (committed, *ot.Result) {
	if p.DenyIfHalted() {
		return p.refuse(now)
	}
	if p.Verdict.Decision == decide.Allow || p.Stranger && len(p.Exceeds) == 0 {
		p.gate.observed.Add(p.Charges)
	}
	p.place.Changing = !p.View.Frozen && p.Any((*price.Item).Changes)
	return committed{}, nil
}

func (p *passage) giveUp(err error, now holds.Instant) (committed, *ot.Result) {
	answer, why := p.failure(err)
	p.GiveUp(why)
	c, result := p.refuse(now)
	result.Answer = answer
	return c, result
}

func (p *passage) refuse(now holds.Instant) (committed, *ot.Result) {
	p.place.Leave()
	if p.Raises() && p.overtaken(&p.Question) {
		p.Fate = holds.Wait
	}
	if p.Trips != nil {
		c := p.commitTrip(now)
		return c, refusal(p.Plan, c.record)
	}
	c := p.gate.commit(p, &p.Price, now)
	p.decisionID, p.nearest = c.id, c.record.Nearest
	return c, refusal(p.Plan, c.record)
}

// void ends the holds, approvals and running recipes of points that are stopped. A recipe of safe values goes on.
func (p *passage) void(stopped []string, now holds.Instant) {
	if len(stopped) == 0 {
		return
	}
	p.gate.changeHolds(now, func(d *holds.Draft[state.Detail]) {
		d.EndOn(stopped, holds.Stopped, func(h *state.Hold) bool { return h != p.Hold })
	})
	p.gate.stopRuns(errRunStopped, func(r *Run) bool { return r != p.run && r.Moves && slices.ContainsFunc(stopped, r.Writes) })
}

func (p *passage) record(now holds.Instant) *audit.Record {
	return record.Request(p.Plan, p.found, now)
}

func (p *passage) repeatKey(*audit.Record) record.Key { return record.RequestKey(p.Plan, p.found, "") }

func (p *passage) holdDetail() state.Detail {
	return state.Detail{Base: p.Device.Pack.Base, SitePacks: p.Config.SitePacksDigest, Request: p.FunctionRequest(), Offer: p.Offer(p.Client, p.Session)}
}

func (p *passage) alongside(e *state.Entry, r *audit.Record) {
	p.saveAsSent(e)
	state.Put(e, state.Sending, r.DecisionID, state.Write{Client: r.Client, Device: r.Device})
}
