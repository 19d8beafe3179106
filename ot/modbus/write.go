package modbus

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"reeflexd/ot"
)

const writeAbility = "modbus/write"

// write is a request on its way through the gate, and that request's ot.Link.
type write struct {
	reader
	// from is nil for a write that the gateway composed.
	from    *connection
	request ot.Request
	ctx     context.Context
	// withdraw ends ctx.
	withdraw context.CancelCauseFunc
	passage  ot.Passage
	// like is the function as which a vendor function was read, or 0.
	like uint8
	lane ot.Lane
	// awaited is set if Drain waits for it.
	awaited bool

	// early is the read that was queued as the write arrived, until the gate asks for it.
	early *earlyRead

	used  bool
	reply []byte
}

// enter gives a write that has just been read its place at the gate.
func (c *connection) enter(d *device, client ot.Client, pdu []byte, asked request) *write {
	w := &write{reader: reader{device: d, client: client}, from: c, like: asked.like}
	w.request = ot.Request{Client: client, Device: d.Name, Ability: writeAbility, Writes: asked.writes, Raw: slices.Clone(pdu), Link: w}
	w.request.Unanswering = d.trouble.Load() != nil
	timed, cancel := ot.SendWithin(c.present, c.arrived(), d.Timeout)
	ctx, withdraw := context.WithCancelCause(timed)
	w.ctx, w.withdraw = ctx, func(why error) {
		withdraw(why)
		cancel()
	}
	w.passage = c.relay.gate.Enter(w.ctx, &w.request)
	w.lane = w.passage.Lane()
	if w.awaited = c.relay.writing.TryRLock(); !w.awaited && w.lane == ot.Ordinary {
		w.withdraw(ot.ErrStopping)
	}
	return w
}

// finish returns the PDU for the client.
func (w *write) finish() []byte {
	defer w.withdraw(nil)
	if w.awaited {
		defer w.from.relay.writing.RUnlock()
	}
	w.noticeDeparture()
	answer := w.passage.Finish().Answer
	w.leaveEarlyRead()
	if w.reply != nil {
		return w.reply
	}
	return exceptionFor(answer).replyTo(w.request.Raw[0])
}

// noticeDeparture asks the kernel, since the connection's reader may not yet have come to the end.
func (w *write) noticeDeparture() {
	if w.from != nil && w.from.socket.hungUp() {
		w.withdraw(nil)
	}
}

// Read implements ot.Reader.
func (w *write) Read(ctx context.Context, lane ot.Lane, spans []ot.Span, values []ot.Value) error {
	if len(spans) > 0 {
		if answered, err := w.takeEarlyRead(ctx, spans, values); answered || err != nil {
			return err
		}
		w.begin(ctx)
	}
	return w.reader.Read(ctx, lane, spans, values)
}

// begin comes before each read for the write.
func (w *write) begin(ctx context.Context) {
	w.sendBy, _ = ctx.Deadline()
	if w.from != nil {
		ctx = w.ctx // A read's own may end before the write is sent.
	}
	w.device.upstream.keepClear(ctx, w.device)
}

var errSentBefore = errors.New("a request is sent at most once")

// Send implements ot.Link.
func (w *write) Send(ctx context.Context, lane ot.Lane, claim func() bool) (ot.Outcome, error) {
	if w.used {
		return ot.NotSent, errSentBefore
	}
	w.used = true
	w.sendBy, _ = ctx.Deadline()
	x := &exchange{lane: lane, pdu: w.request.Raw, claim: func() error { return w.lastCheck(ctx, claim) }}
	var err error
	switch w.reply, err = w.ask(ctx, x); {
	case !x.sent:
		return ot.NotSent, err
	case err != nil:
		return ot.Unanswered, err
	}
	code, refused := exceptionIn(w.reply)
	switch doubt := code.doubt(); {
	case !refused && fitOf(as(w.like, w.request.Raw), as(w.like, w.reply)) == odd:
		return ot.Unanswered, fmt.Errorf("the device replied % X, which does not confirm the write", w.reply[:min(len(w.reply), maxQuoted)])
	case !refused:
		return ot.Acknowledged, nil
	case doubt != nil:
		return ot.Unanswered, doubt
	}
	return ot.DeviceRefused, nil
}

// lastCheck runs just before the first byte leaves.
func (w *write) lastCheck(ctx context.Context, claim func() bool) error {
	w.noticeDeparture()
	for _, life := range [...]context.Context{w.ctx, ctx} {
		if ot.Over(life) {
			return w.whyEnded(life)
		}
	}
	if !claim() {
		return ot.ErrWithdrawn
	}
	return nil
}
