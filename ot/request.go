package ot

import (
	"context"
	"errors"
	"net/netip"
	"time"
)

// Gate is what a protocol asks before anything may change a device.
type Gate interface {
	// Identify names the client at an address, where the protocol carries no
	// identity. It is cheap, and is asked for each request, so that a change of
	// configuration applies to open connections. False means: disconnect.
	Identify(device string, from netip.Addr) (Client, bool)

	// Enter gives a request its place in line, and never blocks. A protocol
	// calls it as each write arrives, in that order, so that a stop finds every
	// earlier write. ctx ends when the client leaves, and has the deadline by
	// which the request must have been sent.
	Enter(ctx context.Context, request *Request) Passage

	// Refused records what a protocol turned away by itself. It never blocks.
	Refused(Refusal)
}

// Passage is one request on its way through the gate.
type Passage interface {
	// Lane is the lane that the request will use, as far as is known before
	// any read. A request outside the Ordinary lane need not wait for earlier
	// requests of its connection.
	Lane() Lane

	// MayShareRead reports whether the gate will read only the cells that the request writes,
	// and no earlier request writes those. Any read of them that is sent from now on will then do.
	MayShareRead() bool

	// Finish decides, records and, if allowed, sends. It must be called exactly
	// once, even after the client has left. The gate then keeps nothing of the request.
	Finish() Result
}

// Client is who sent a request.
type Client struct {
	// Name is empty for an unknown client, which only an observing device admits.
	Name string
	From netip.Addr
}

// Request is one message that would change a device. It passes whole or not at all.
type Request struct {
	Client Client
	Device string
	// Ability names the service in the envelope, such as "modbus/write".
	Ability string
	// Writes has one entry for each cell. The cells of a block are in ascending order.
	Writes []Write
	// Raw is the message as it came, for the record.
	Raw  []byte
	Link Link
	// Unanswering is set if the device is known not to have answered its last request.
	Unanswering bool
}

// Write is what a request puts in one cell: a Word in a register, a Bit in a
// coil, a node's value, an array of a method's arguments, or nothing in a function.
type Write struct {
	Address
	Value Value
	// Keep has the bits of a register that stay as the device has them. A member of a structure stays whole, or not at all.
	Keep uint16
}

// Lane is a request's place in a device's queue.
type Lane uint8

const (
	Ordinary Lane = iota // shared fairly between clients
	Reserved             // heartbeats and repeated safe values: room of its own, ahead of Ordinary
	Urgent               // stops: the next frame to be sent
)

// Reader reads a device afresh.
type Reader interface {
	// Read fills values with one entry for each cell of each span, in order.
	// The spans are sorted and distinct. Cells that the device refuses to give,
	// or gives without good quality, are left unknown. An error means that the
	// device did not answer, or that ctx ended. With no spans nothing is sent,
	// and it fails only if the device is known to be down.
	Read(ctx context.Context, lane Lane, spans []Span, values []Value) error
}

// Link is a request's own way to its device.
type Link interface {
	Reader

	// Send forwards the request as it came, at most once. At the last moment
	// before its first byte leaves, and only while ctx lasts, Send calls claim,
	// and sends nothing if that returns false. Once it has sent, it waits for
	// the answer for the device's timeout, whatever becomes of ctx. The error
	// says why the outcome is NotSent or Unanswered.
	Send(ctx context.Context, lane Lane, claim func() bool) (Outcome, error)
}

// Why a Link could not read or send.
var (
	ErrUnreachable = errors.New("the device is not connected")
	ErrSilent      = errors.New("the device did not answer in time")
	ErrQueueFull   = errors.New("the device's queue is full")
	ErrStopping    = errors.New("the gateway is stopping")
	ErrWithdrawn   = errors.New("the write was withdrawn")
	ErrRedefined   = errors.New("the device has just changed the definition of that structure, so nothing was sent")
)

// Outcome is what became of a write that the gate let through.
type Outcome string

const (
	Acknowledged  Outcome = "acknowledged"   // the device accepted all of it
	DeviceRefused Outcome = "device_refused" // the device refused some or all of it
	NotSent       Outcome = "not_sent"
	Unanswered    Outcome = "unknown" // it may or may not have been carried out
)

// Health is the state of the connection to a device.
type Health struct {
	Connected bool `json:"connected"`
	// Problem says why the device is not connected, or is not answering.
	Problem string `json:"problem,omitempty"`
	// Checked is when that was last found out. It is zero for a device that has not been asked anything yet.
	Checked time.Time `json:"checked_ts,omitzero"`
}

// Up reports whether the other end is connected, and answers.
func (h Health) Up() bool { return h.Connected && h.Problem == "" }

// Result returns what a write leaves in a cell, whose bits matter only where it keeps some.
func (w Write) Result(bits uint16) Value {
	if w.Keep == 0 {
		return w.Value
	}
	return Word(bits&w.Keep | uint16(w.Value.Uint())&^w.Keep)
}

// Within returns what a write says of some bits of its cell. A cell that is not made of bits counts whole.
func (w Write) Within(mask uint16) Value {
	if w.Area != Holding {
		return w.Value
	}
	return Word(uint16(w.Value.Uint()) & mask)
}
