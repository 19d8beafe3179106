package modbus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"reeflexd/ot"
)

// connection is one socket of a client, or the serial port of one.
type connection struct {
	relay    *Relay
	listener *listener
	socket   clientEnd
	// tunnel is nil without TLS.
	tunnel   *tunnel
	incoming frameReader
	// rtu is nil for a client that speaks Modbus TCP.
	rtu    *rtuClient
	caller caller
	// client is who connected. Each request is identified anew.
	client ot.Client
	// present ends when the client leaves, and with it every write not yet sent.
	present context.Context
	leave   context.CancelFunc

	lastActive atomic.Int64 // Unix nanoseconds
	closed     atomic.Bool

	mu sync.Mutex
	// changed is signalled when a job ends, the outbox empties or the socket closes.
	changed sync.Cond
	pipeline
	parked
	outbox
}

func newConnection(r *Relay, l *listener, s clientEnd, t *tunnel, who caller, client ot.Client) *connection {
	c := &connection{relay: r, listener: l, socket: s, tunnel: t, caller: who, client: client}
	c.present, c.leave = context.WithCancel(context.Background())
	if l.rtu {
		c.rtu = newRTUClient(l)
	}
	c.nextWrite = make(chan *job)
	c.changed.L = &c.mu
	c.lastActive.Store(time.Now().Add(-muteHandicap).UnixNano())
	return c
}

// serve takes requests until there can be no more, and then answers those that it has.
func (c *connection) serve() {
	if c.rtu != nil {
		c.serveRTU()
	} else {
		c.serveMBAP()
	}
	c.leave()
	c.awaitAnswers()
	c.awaitRoom()
	c.close()
}

func (c *connection) serveMBAP() {
	c.incoming.stream, c.incoming.halfFrame = c.tunnel.over(c.socket), c.relay.patience.halfFrame
	for {
		f, err := c.incoming.next()
		if errors.Is(err, errFraming) {
			c.refuse(ot.Malformed, err.Error(), c.incoming.unread[:min(len(c.incoming.unread), headerSize+maxPDU)])
		}
		if err != nil || !c.awaitRoom() || !c.take(f) {
			return
		}
	}
}

// take deals with one request, and reports whether the client may stay.
func (c *connection) take(f frame) bool {
	c.lastActive.Store(c.socket.earliest().UnixNano())
	d := c.listener.byUnit[f.unit]
	if d == nil {
		c.relay.gate.Refused(ot.Refusal{
			Client: c.client, Cause: ot.UnknownUnit, Raw: f.pdu,
			Reason: fmt.Sprintf("no device has unit %d on %s", f.unit, c.listener.Addr()),
		})
		c.reject(f, noPath)
		return true
	}
	client, known := c.listener.name(c.relay.gate, d.Name, c.caller)
	if !known {
		c.relay.gate.Refused(c.caller.unknown(d.Name, f.pdu))
		return false
	}
	asked, flaw := parseLike(f.pdu, d.Like)
	if flaw != nil {
		c.relay.gate.Refused(ot.Refusal{
			Client: client, Device: d.Name, Cause: ot.Malformed, Raw: f.pdu,
			Reason: fmt.Sprintf("function %d: %s", f.pdu[0], flaw.reason),
		})
		c.reject(f, flaw.code)
	} else if code := c.add(f, d, client, asked); code != 0 {
		if code == busy {
			c.relay.gate.Refused(ot.Refusal{Client: client, Device: d.Name, Cause: ot.OverLimit, Reason: errFarAhead.Error()})
		}
		c.reject(f, code)
	}
	return true
}

// arrived is the earliest time at which the request that is being taken can have come in.
func (c *connection) arrived() time.Time {
	if c.rtu != nil {
		return c.rtu.arrived
	}
	// TLS does not tell whether it holds a later request.
	if c.tunnel == nil && len(c.incoming.unread) == 0 {
		return c.socket.ofLast()
	}
	return c.socket.earliest()
}

// refuse records something about the connection as a whole.
func (c *connection) refuse(cause ot.Cause, reason string, raw []byte) {
	c.relay.gate.Refused(ot.Refusal{Client: c.client, Device: c.listener.soleDevice(), Cause: cause, Reason: reason, Raw: raw})
}

func (c *connection) reject(f frame, code exception) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.post(frame{f.id, f.unit, code.replyTo(f.pdu[0])})
}

// awaitRoom holds back a client that does not take its replies, and reports whether it is still there.
func (c *connection) awaitRoom() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.closed.Load() && len(c.backlog) > 0 {
		c.changed.Wait()
	}
	return !c.closed.Load()
}

func (c *connection) awaitAnswers() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.jobs) > 0 || len(c.frames) > 0 {
		c.changed.Wait()
	}
}

func (c *connection) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeLocked()
}

func (c *connection) closeLocked() {
	if !c.closed.Swap(true) && c.tunnel != nil && len(c.backlog) == 0 {
		c.tunnel.sayGoodbye()
	}
	c.leave()
	c.socket.Close()
	c.changed.Broadcast()
}
