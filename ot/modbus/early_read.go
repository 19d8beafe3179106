package modbus

import (
	"context"
	"slices"
	"time"

	"reeflexd/ot"
)

// An earlyRead has the present values of setpoints that are about to be written. It is queued as the first of those writes arrives.
// Writes to neighbouring cells join it for as long as it waits there, so none gets a value from before it arrived.
type earlyRead struct {
	exchange
	// The upstream keeps these, under its lock. They stay as they are once the read has left the queue.
	cells  block
	writes int

	// over is closed once data and failure are set.
	over    chan struct{}
	data    []byte
	failure error
}

// sharedBlock returns the block with which one request could read two others.
func (d *device) sharedBlock(a, b block) (whole block, possible bool) {
	whole, gap, fits := joined(a, b)
	return whole, fits && d.mayCross(gap) && d.mayWiden(whole, ot.Ordinary)
}

// readEarly queues the read of a write's own cells, or joins one that is queued.
func (w *write) readEarly(cells block) {
	w.begin(w.ctx)
	d, u, now := w.device, w.device.upstream, time.Now()
	u.mu.Lock()
	defer u.unlock()
	d.early = slices.DeleteFunc(d.early, func(e *earlyRead) bool { return e.sent || e.err != nil || e.writes == 0 })
	for _, e := range d.early {
		// Another client's read will do only if it is next in that client's line.
		if party(e.client) != party(w.client) && u.queue.lineMates(&e.exchange)[0] != &e.exchange {
			continue
		}
		if whole, possible := d.sharedBlock(e.cells, cells); possible {
			e.cells, e.wide, e.pdu, e.deadline, w.early = whole, whole, d.readPDU(whole), now.Add(d.Timeout), e
			e.writes++
			return
		}
	}
	e := &earlyRead{cells: cells, writes: 1, over: make(chan struct{})}
	e.exchange = exchange{device: d, client: w.client, pdu: d.readPDU(cells), deadline: now.Add(d.Timeout), sendBy: w.sendBy}
	e.done = func(reply []byte, err error) {
		e.data, e.failure = e.dataIn(slices.Clone(reply), err)
		close(e.over)
	}
	if e.pdu != nil {
		d.early, w.early = append(d.early, e), e
		u.enqueue(&e.exchange, now)
	}
}

// takeEarlyRead reports whether the early read has answered for the spans. If not, and with no error, they need a read of their own.
func (w *write) takeEarlyRead(ctx context.Context, spans []ot.Span, values []ot.Value) (answered bool, _ error) {
	e := w.early
	if e == nil {
		return false, nil
	}
	select {
	case <-e.over:
	case <-ctx.Done():
		w.leaveEarlyRead()
		return false, w.whyEnded(ctx)
	}
	w.early = nil
	switch {
	case e.failure != nil:
		return false, e.failure
	case slices.ContainsFunc(spans, func(s ot.Span) bool { return !e.cells.contains(blockOf(s)) }):
		return false, nil
	case e.data != nil:
		e.cells.decode(e.data, spans, values)
		return true, nil
	}
	// The device has refused it, which says nothing yet of a part.
	clear(values)
	return e.wide.count == 0 && len(spans) == 1, nil
}

// leaveEarlyRead is for a write that no longer needs it. A read that none waits for is not sent.
func (w *write) leaveEarlyRead() {
	if e, u := w.early, w.device.upstream; e != nil {
		w.early = nil
		u.mu.Lock()
		defer u.unlock()
		if e.writes--; e.writes == 0 {
			u.queue.remove(&e.exchange)
		}
	}
}
