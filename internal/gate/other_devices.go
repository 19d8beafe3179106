package gate

import (
	"context"
	"slices"
	"sync"
	"time"

	"reeflexd/internal/gate/price"
	"reeflexd/ot"
)

// A rule of a site pack names points of other devices. They are read side by side, in the request's turn:
//
//	wait for earlier requests that write them ──▶ recall what is known ──▶ read ──▶ verdict
//	                                              └─ each value let through from here on counts too ─┘
//
// A request waits only for earlier ones, so none can deadlock. It also waits only for so long, since a device that is
// isolated must not stop the others. The rule holds all the same, by the values let through.

// Devices reads any device of the configuration in a client's turn.
type Devices func(device string, client ot.Client) ot.Reader

// ReadThrough lets the gate read other devices than a request's own. Until then none of their points can be read.
func (g *Gate) ReadThrough(devices Devices) { g.others.Store(&devices) }

// readingOthers begins to read other devices beside the request's own, unless that one may show that it needs none.
// What it returns ends the reading, and comes once the request's own read is interpreted or has failed.
func (p *passage) readingOthers(inTurn bool) (finish func(ownRead bool)) {
	switch {
	case p.Others == nil || p.tooFast || !inTurn:
		return func(bool) {}
	case p.othersLater:
		return func(ownRead bool) {
			if ownRead && p.needsOthers() {
				p.readOthersInTurn(p.ctx)
			}
		}
	}
	ctx, cancel := context.WithCancel(p.ctx)
	var reading sync.WaitGroup
	reading.Go(func() { p.readOthersInTurn(ctx) })
	return func(ownRead bool) {
		defer cancel()
		if !ownRead {
			cancel()
		}
		reading.Wait()
	}
}

func (p *passage) needsOthers() bool {
	g := p.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	return p.NeedsOthers(g.view(g.clock(), p.Observing()))
}

func (p *passage) readOthersInTurn(ctx context.Context) {
	turn, cancel := withShareOfTime(ctx, p.Device.Timeout, 4)
	defer cancel()
	for ahead := p.recallOthers(true); ahead != nil; ahead = p.recallOthers(turn.Err() == nil) {
		select {
		case <-ahead:
		case <-turn.Done():
		}
	}
	p.gate.fillOthers(ctx, p.Plan)
}

// recallOthers returns what the request should wait for first, or else has it watch the other devices from now on.
func (p *passage) recallOthers(patient bool) (ahead <-chan struct{}) {
	g := p.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	p.Others.Recall(g.history, g.clock())
	var passed []*passage
	for _, s := range p.Others.Snapshots {
		for _, place := range slices.Backward(g.devices[s.Device.Name].line.Places) {
			switch q := place.Owner; {
			case patient && q.number < p.number && !q.looksRepeated && p.Others.WrittenBy(q.Plan):
				return place.Left
			case q.letThrough:
				passed = append(passed, q)
			}
		}
	}
	for _, q := range passed {
		p.Others.NoteLetThrough(q.Plan)
	}
	g.watching[p] = true
	return nil
}

// tellWatchers comes with a request's verdict.
func (p *passage) tellWatchers(letThrough bool) {
	delete(p.gate.watching, p)
	if p.letThrough = letThrough; letThrough {
		for q := range p.gate.watching {
			q.Others.NoteLetThrough(p.Plan)
		}
	}
}

// fillAll reads a snapshot, and beside it a plan's other devices. It is for a price that sends nothing, and so needs no turn.
func (g *Gate) fillAll(ctx context.Context, reader ot.Reader, own *price.Snapshot, p *price.Plan) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	if p.Others != nil {
		g.mu.Lock()
		p.Others.Recall(g.history, g.clock())
		g.mu.Unlock()
		reading.Go(func() { g.fillOthers(ctx, p) })
	}
	return fill(ctx, reader, own)
}

// fillOthers leaves the points of a device unknown if it does not answer in half of the time that the request has left.
func (g *Gate) fillOthers(ctx context.Context, p *price.Plan) {
	ctx, cancel := withShareOfTime(ot.ForRule(ctx), p.Device.Timeout, 2)
	defer cancel()
	var reading sync.WaitGroup
	p.Others.ReadErrors = make([]error, len(p.Others.Snapshots))
	for i, s := range p.Others.Snapshots {
		s.LaySpans()
		if devices := g.others.Load(); devices != nil {
			reading.Go(func() {
				// A list of repairs is for one goroutine.
				if err := fill(ot.NoteRepairs(ctx, new(ot.Repairs)), (*devices)(s.Device.Name, p.Request.Client), s); err != nil {
					p.Others.ReadErrors[i] = err
					clear(s.Values)
				}
			})
		}
	}
	reading.Wait()
	p.Others.Interpret()
}

func withShareOfTime(ctx context.Context, left time.Duration, parts time.Duration) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		left = time.Until(deadline)
	}
	return context.WithTimeout(ctx, left/parts)
}
