package opcua

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
)

const (
	// A request in the gate weighs its bytes twice, as they came and as values, and
	// this much for itself, for each operation and for each element decoded.
	requestWeight   = 16 << 10
	operationWeight = 2 << 10
	elementWeight   = 96
	// None weighs more than maxWeight, so that each that is within the limits fits when it is alone.
	maxWeight = maxInFlight - maxRequest
	// A request up to smallRequest decodes to so little that it needs no turn.
	smallRequest = 8 << 10
)

// line keeps a session's ordinary writes in the order in which they came.
type line struct {
	// last is closed when the latest ordinary write has been answered.
	last    atomic.Pointer[chan struct{}]
	backlog allocation
}

// change serves a Write or a Call.
func (s *session) change(x *exchange) error {
	if len(x.Raw) > smallRequest {
		s.account.decoding.Lock()
		defer s.account.decoding.Unlock()
		// What would not fit even undecoded is not decoded.
		if !s.line.backlog.Take(weigh(x, 0, 0)) {
			return errNoRoom
		}
		s.line.backlog.Give(weigh(x, 0, 0))
	}
	if x.Service == id.CallRequest_Encoding_DefaultBinary {
		return s.call(x)
	}
	return s.write(x)
}

func weigh(x *exchange, operations, inStructures int) int {
	return min(requestWeight+2*len(x.Raw)+operationWeight*operations+elementWeight*(x.Elements()+inStructures), maxWeight)
}

func (s *session) write(x *exchange) error {
	operations, err := x.Writes()
	if err != nil {
		return err
	}
	table := s.up.table.Load()
	writes := make([]ot.Write, len(operations))
	for i, w := range operations {
		writes[i] = ot.Write{Address: ot.Address{Area: ot.Node, Name: table.Spell(w.Node), Member: w.String()}, Value: w.Value}
	}
	// Taking structures apart may wait for the device, and that time counts.
	arrived := x.conn.arrived()
	return s.govern(x, "opcua/write", s.takeApart(x, operations, writes), arrived)
}

func (s *session) call(x *exchange) error {
	calls, err := x.Calls()
	if err != nil {
		return err
	}
	table, onlyRefresh, arrived := s.up.table.Load(), true, x.conn.arrived()
	writes := make([]ot.Write, len(calls))
	for i, call := range calls {
		if err := s.subscriptions.checkCall(call); err != nil {
			return err
		}
		onlyRefresh = onlyRefresh && isRefresh(call)
		address := ot.Address{Area: ot.Method, Name: table.Spell(call.Object), Member: table.Spell(call.Method)}
		if call.Structures != nil {
			s.settleArguments(x, address, call)
		}
		writes[i] = ot.Write{Address: address, Value: ot.Array(ot.Mixed, call.Arguments)}
	}
	if onlyRefresh {
		return s.pass(x, nil)
	}
	return s.govern(x, "opcua/call", cells{writes: writes, operations: len(writes)}, arrived)
}

// govern takes a request through the gate, and answers it in the background.
func (s *session) govern(x *exchange, ability string, cells cells, arrived time.Time) error {
	c, weight := x.conn, weigh(x, len(cells.writes), cells.items)
	// Only the gate knows a stop, so a small request is shown to it even when there is no room.
	hasRoom := s.line.backlog.Take(weight)
	if !hasRoom && (len(x.Raw) > smallRequest || !s.line.backlog.takeUpTo(maxOverdraft, weight)) {
		return errNoRoom
	}
	if !c.open.TryRLock() {
		s.line.backlog.Give(weight)
		x.fault(ua.StatusBadShutdown, "the gateway is stopping")
		return nil
	}
	timed, cancel := ot.SendWithin(c.ctx, arrived, x.patience())
	ctx, withdraw := context.WithCancelCause(timed)
	link := &link{upstream: s.up, request: &x.Request, cells: cells, timeout: c.Timeout, guard: c.Guard, cutOff: c.front.ctx}
	passage := c.gate.Enter(ctx, &ot.Request{
		Client: ot.Client{Name: x.client, From: c.from}, Device: c.Name, Ability: ability, Writes: cells.writes, Raw: x.Raw, Link: link,
	})
	awaited := c.writing.TryRLock()
	switch {
	case passage.Lane() != ot.Ordinary:
	case !hasRoom:
		withdraw(ot.ErrQueueFull)
	case !awaited:
		withdraw(ot.ErrStopping)
	}
	unwatch := context.AfterFunc(s.ctx, cancel)
	done := make(chan struct{})
	var earlier *chan struct{}
	withdrawn := passage.Lane() == ot.Ordinary && ctx.Err() != nil
	if passage.Lane() == ot.Ordinary && !withdrawn {
		earlier = s.line.last.Swap(&done)
	}
	finish := func() {
		defer c.open.RUnlock()
		if awaited {
			defer c.writing.RUnlock()
		}
		if earlier != nil {
			<-*earlier
		}
		result := passage.Finish()
		close(done)
		unwatch()
		withdraw(nil)
		cancel()
		s.line.backlog.Give(weight)
		link.tell(x, result)
	}
	if withdrawn {
		finish() // It waits for nothing, and so never piles up.
	} else {
		c.tasks.Go(finish)
	}
	return nil
}

// arrived is the earliest time at which the request that is being served can have come in.
func (c *connection) arrived() time.Time {
	if c.channel.ReadAhead() {
		return c.socket.Arrival.Earliest
	}
	return c.socket.Arrival.OfLast(c.socket.Raw)
}

// patience is how long a write may wait to be sent. It is never sent after its client has given up.
func (x *exchange) patience() time.Duration {
	if x.TimeoutHint > 0 {
		return min(x.TimeoutHint, x.conn.Timeout)
	}
	return x.conn.Timeout
}
