package gate

import (
	"context"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/internal/gate/line"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/ot"
	"reeflexd/store"
)

// A passage is one request on its way through the gate. Its methods stand in the order that it travels.
type passage struct {
	*price.Plan
	gate  *Gate
	ctx   context.Context
	place line.Place[*passage]
	lane  ot.Lane
	// run is set for a step of a recipe.
	run *Run

	// tooFast is refused for its rate. OverRate will be, unless the read shows it to be a stop.
	// Unrated is a stop, which counts in the rate only if it is refused.
	tooFast, overRate, unrated bool
	// number counts the requests as they enter. LooksRepeated is what was known then, and letThrough is set with the verdict.
	number                    uint64
	looksRepeated, letThrough bool
	// othersLater reads other devices only if the read of its own shows that it must.
	othersLater bool
	// looksNew may pass with no read, and mayShareRead may have its read before Finish.
	looksNew, mayShareRead bool
	// answered is set once the device has answered the read.
	answered bool
	found    record.Findings
	// savedAsSent has the items whose values are on disk with the charge.
	savedAsSent []int
	// alone has the client's name, for all of its values to share.
	alone      []string
	decisionID string
	nearest    *audit.Nearest
}

func (g *Gate) newPassage(ctx context.Context, plan *price.Plan) *passage {
	p := &passage{Plan: plan, gate: g}
	p.place.Owner, p.place.Left = p, make(chan struct{})
	p.ctx, p.place.Cancel = context.WithCancel(ctx)
	return p
}

// Enter implements ot.Gate.
func (g *Gate) Enter(ctx context.Context, request *ot.Request) ot.Passage {
	return g.enter(ctx, request, nil, nil)
}

func (g *Gate) enter(ctx context.Context, request *ot.Request, encoded *price.Encoded, run *Run) *passage {
	p := g.newPassage(ctx, price.NewPlan(g.Config(), request))

	g.mu.LockAhead(p.Any(func(it *price.Item) bool { return it.Stops() || it.Beats() }))
	defer g.mu.Unlock()
	if cfg := g.Config(); cfg != p.Config {
		// A reload came between the plan and the mutex, and will not wait for this request.
		p.Recycle()
		p.Plan = price.NewPlan(cfg, request)
	}
	p.Encoded, p.run = encoded, run
	p.UseHistory(g.history, g.clock())
	fresh := !p.DeniedUnread && p.StopsAfresh()
	p.MarkUnread(fresh)
	repeat := p.LooksRepeated()
	g.entered++
	p.number, p.looksRepeated = g.entered, repeat && !fresh
	switch {
	case p.Observing():
	case fresh:
		p.lane = ot.Urgent
	case p.OnlyStops() || repeat && p.Any((*price.Item).WritesStop):
		p.lane = ot.Reserved
	}
	p.place.Traits = line.Traits{
		Fresh: fresh, Stopping: fresh && p.StopsSomething(), Cyclic: p.StopsCyclically(),
		Unread: p.PassesUnread, Ordinary: p.lane == ot.Ordinary, Observed: p.Observing(),
	}
	if !p.DeniedUnread {
		p.ListReadings()
		p.place.Footprint, p.othersLater = footprintOf(p.Plan), p.Others != nil && p.MayDoWithoutOthers()
	}

	// A recipe counts against the rate once, as it is priced, so that the rate cannot leave it half done.
	exempt := p.Observing() && encoded == nil || p.Stranger || run != nil
	queue := &g.devices[p.Device.Name].line
	p.unrated = !exempt && (p.place.Stopping || queue.WouldUndo(&p.place.Footprint))
	p.overRate = !exempt && !p.unrated && !g.withinRate(p.Plan, repeat, p.Entered)
	if p.tooFast = p.overRate && (p.DeniedUnread || !p.Any(p.MayStop)); p.tooFast || p.DeniedUnread {
		return p
	}
	if !p.unrated && !p.overRate {
		forgetOwnStops(p.Plan)
	}
	queue.Join(&p.place)
	p.looksNew = p.OnlyNewSetpoints()
	p.mayShareRead = !p.looksNew && p.place.HasTurn() && p.ReadsOnlyOwnValues()
	return p
}

func (p *passage) Lane() ot.Lane { return p.lane }

func (p *passage) MayShareRead() bool { return p.mayShareRead }

func (p *passage) Finish() ot.Result {
	defer p.Recycle()
	return p.finish()
}

func (p *passage) finish() ot.Result {
	defer p.place.Cancel()
	c, refusal := p.readAndDecide(p.place.Wait(p.ctx, &p.gate.mu, p.Device.Timeout))
	if c.saving != nil {
		// A hold is in force, and will be on disk if the disk allows; its client is told to try again either way.
		if err := p.awaitDisk(c.saving); err != nil && refusal == nil {
			return p.abandon(c, err)
		}
	}
	if refusal != nil {
		return *refusal
	}
	p.Compose()
	outcome, err := p.Request.Link.Send(p.ctx, p.sendLane(), p.claim)
	return p.report(c, outcome, err)
}

// readAndDecide is given why the request did not get its turn, if it did not.
func (p *passage) readAndDecide(err error) (committed, *ot.Result) {
	// A read of nothing finds a device that is down.
	if err == nil && p.looksNew && p.Request.Link.Read(p.ctx, p.lane, nil, nil) == nil && p.Scale() == nil {
		if c, refusal, decided := p.decideUnread(); decided {
			return c, refusal
		}
	}
	finishOthers := p.readingOthers(err == nil)
	if err == nil {
		err = p.read()
	}
	if err == nil {
		err = p.Scale()
	}
	if err == nil || p.Encoded == nil || len(p.Encoded.Unscaled) == 0 {
		p.Interpret()
	}
	finishOthers(err == nil)
	return p.decide(err)
}

// read fails only where the verdict needs it. A twin or an observing device
// forwards without one, so it keeps half of its time for that. So does a repeated
// stop in whole registers, which is read only to price what it carries.
func (p *passage) read() error {
	// A read of nothing still finds a device that is down, before a charge or an approval is spent on it.
	if p.DeniedUnread || p.PassesUnread || p.tooFast {
		return nil
	}
	ctx, needed := p.ctx, (p.Device.Protected() || p.Encoded != nil) && (!p.OnlyStops() || !p.InWholeCells())
	if !needed {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Device.Timeout/2)
		defer cancel()
	}
	err := p.Request.Link.Read(ctx, p.lane, p.Spans, p.Values)
	if p.answered = err == nil; err != nil {
		clear(p.Values)
	}
	if needed {
		return err
	}
	return nil
}

// awaitDisk leaves a quarter of the timeout for the device, and for free writes that wait their turn.
func (p *passage) awaitDisk(commit store.Commit) error {
	patience := p.Device.Timeout
	if deadline, ok := p.ctx.Deadline(); ok {
		patience = time.Until(deadline)
	}
	return await(p.ctx, commit, patience-min(p.Device.Timeout/4, patience/2))
}

// sendLane takes the right of way from a request that turned out to be more than a stop.
func (p *passage) sendLane() ot.Lane {
	if p.Governed {
		return ot.Ordinary
	}
	return p.lane
}

func (p *passage) claim() bool {
	return p.mayStillSend() && (p.run == nil || p.run.begin()) && p.place.Claim()
}
