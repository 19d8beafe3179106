package modbus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"reeflexd/ot"
)

// reader reads a device for the gate, in a client's turn.
type reader struct {
	device *device
	client ot.Client
	// sendBy is set if the reads are for a write.
	sendBy time.Time
}

var errBusy = fmt.Errorf("%w: it answered that it is busy (exception 06)", ot.ErrQueueFull)

// Read implements ot.Reader.
func (r reader) Read(ctx context.Context, lane ot.Lane, spans []ot.Span, values []ot.Value) error {
	if len(spans) == 0 {
		return r.awaitConnection(ctx)
	}
	clear(values)
	wasDown := r.device.upstream.status.Load().ready.IsZero() && r.device.upstream.wasUp.Load()
	if err := r.readSpans(ctx, lane, spans, values, true); err != nil {
		return err
	}
	if wasDown {
		ot.Repaired(ctx, ot.Reconnected)
	}
	return nil
}

// awaitConnection fails where a read would for want of a connection, so that no charge or approval is spent on a device that is down.
func (r reader) awaitConnection(ctx context.Context) error {
	for {
		dialled, err := r.device.upstream.whyDown()
		if dialled == nil {
			return err
		}
		select {
		case <-dialled:
		case <-ctx.Done():
			return r.whyEnded(ctx)
		}
	}
}

func blockOf(span ot.Span) block { return block{span.Area, int(span.Index), span.Cells} }

// A run is some spans that one request reads. It is wide if it has cells between them.
type run struct {
	block
	spans []ot.Span
	// values counts the cells of the spans.
	values int
	wide   bool
}

// runOf takes as many of the first spans as one request can read.
func (d *device) runOf(spans []ot.Span, lane ot.Lane, widen bool) run {
	r := run{block: blockOf(spans[0])}
	for i, span := range spans {
		whole, gap, fits := joined(r.block, blockOf(span))
		if i > 0 && (!fits || gap.count > 0 && (!widen || !d.mayCross(gap)) || (r.wide || gap.count > 0) && !d.mayWiden(whole, lane)) {
			break
		}
		r = run{whole, spans[:i+1], r.values + span.Cells, r.wide || gap.count > 0}
	}
	return r
}

// readSpans goes from the widest request to the narrowest, while the device refuses.
func (r reader) readSpans(ctx context.Context, lane ot.Lane, spans []ot.Span, values []ot.Value, widen bool) error {
	for len(spans) > 0 {
		next := r.device.runOf(spans, lane, widen)
		data, err := r.readRun(ctx, lane, next)
		switch {
		case err != nil:
		case data != nil:
			next.decode(data, next.spans, values)
		case next.wide:
			err = r.readSpans(ctx, lane, next.spans, values, false)
		case len(next.spans) > 1:
			ot.Repaired(ctx, "read points one by one, since the device refused them as a block")
			for i, at := 0, 0; i < len(next.spans) && err == nil; i, at = i+1, at+spans[i].Cells {
				err = r.readSpans(ctx, lane, spans[i:i+1], values[at:], false)
			}
		}
		if err != nil {
			return err
		}
		spans, values = spans[len(next.spans):], values[next.values:]
	}
	return nil
}

// decode gives some spans their values, from those of a block that has them all.
func (b block) decode(data []byte, spans []ot.Span, values []ot.Value) {
	for _, span := range spans {
		for cell := range span.Cells {
			values[cell] = b.value(data, int(span.Index)-b.first+cell)
		}
		values = values[span.Cells:]
	}
}

// readRun returns no data for cells that the device refuses or gives with a wrong byte count, or that no request can name.
func (r reader) readRun(ctx context.Context, lane ot.Lane, cells run) ([]byte, error) {
	x := &exchange{lane: lane, pdu: r.device.readPDU(cells.block)}
	if x.pdu == nil {
		return nil, nil
	}
	if cells.wide {
		x.wide = cells.block
	}
	reply, err := r.ask(ctx, x)
	return x.dataIn(reply, err)
}

func (d *device) readPDU(cells block) []byte {
	function := slices.Index(tables[:], cells.area)
	if function < readCoils || checkQuantity(cells, maxRead(cells.area)) != nil || checkEnd(cells) != nil {
		return nil
	}
	pdu := appendWords([]byte{byte(function)}, cells.first, cells.count)
	if function == readHoldings && d.ReadWith == readWrite {
		// The write half is empty. The specification wants a register there, but that would be a write.
		pdu[0] = readWrite
		pdu = append(appendWords(pdu, cells.first, 0), 0)
	}
	return pdu
}

// dataIn takes any exception to a wide read for a refusal, since a cell that nobody asks for may be the cause.
func (x *exchange) dataIn(reply []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	switch code, refused := exceptionIn(reply); {
	case !refused && fitOf(x.pdu, reply) == odd:
		return nil, nil
	case !refused:
		return reply[2:], nil
	case x.wide.count > 0:
		return nil, nil
	case code == busy:
		return nil, errBusy
	default:
		return nil, code.doubt()
	}
}

// ask puts x to the device and waits. Only a write that has been sent outlasts ctx.
func (r reader) ask(ctx context.Context, x *exchange) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, r.whyEnded(ctx)
	}
	type result struct {
		reply []byte
		err   error
	}
	concluded, now := make(chan result, 1), time.Now()
	x.device, x.client, x.deadline = r.device, r.client, now.Add(r.device.Timeout)
	x.sendBy, x.forRule = r.sendBy, ot.IsForRule(ctx)
	x.done = func(reply []byte, err error) { concluded <- result{slices.Clone(reply), err} }
	r.device.upstream.submit(x, now)
	select {
	case got := <-concluded:
		return got.reply, got.err
	case <-ctx.Done():
	}
	if r.device.upstream.withdraw(x) || x.claim == nil {
		return nil, r.whyEnded(ctx)
	}
	got := <-concluded
	return got.reply, got.err
}

// whyEnded wraps the error of ctx together with what that means for the request.
func (r reader) whyEnded(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return fmt.Errorf("%w: %w", ot.ErrWithdrawn, context.Canceled)
	}
	return fmt.Errorf("%w: %w", r.device.upstream.whyLate(), context.DeadlineExceeded)
}
