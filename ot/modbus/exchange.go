package modbus

import (
	"bytes"
	"time"

	"reeflexd/ot"
)

// exchange is one request to a device, from the queue to its reply.
type exchange struct {
	device *device
	client ot.Client
	lane   ot.Lane
	pdu    []byte
	// deadline ends the wait for a turn and, once the request is sent, for the reply.
	deadline time.Time
	// sendBy is set for a write and for the reads that it needs: it is when the write's time is up.
	sendBy time.Time
	// forRule is set for a read that a write to another device waits for.
	forRule bool
	// origin is the connection of a read that is passed through, and nil for all else.
	origin *connection
	// claim is set for a write. An error from it keeps the write from being sent.
	claim func() error
	// wide has the cells of a wide read.
	wide block
	// done is called once, with no lock held. The reply lasts only for the call.
	done func(reply []byte, err error)

	// The upstream keeps these, under its lock.
	sent   bool
	sentAt time.Time
	// hopeless is set if the unit was silent when this was sent, and trial if it is given its time all the same.
	hopeless, trial bool
	// expected is set if the device had answered the request before.
	expected bool
	// overtaken is set once it has given up its slot.
	overtaken bool

	id      uint16
	mark    int64
	sharers []*exchange // reads that share this one's reply
	err     error
	next    *exchange // in upstream.failed
}

// conclude hands the result to all who wait for it. Each may reuse its exchange at once.
func (x *exchange) conclude(reply []byte, err error) {
	if x.wide.count > 0 && x.sent {
		x.device.wide.note(x, reply, err)
	}
	for _, sharer := range x.sharers {
		sharer.done(reply, err)
	}
	x.done(reply, err)
}

// shareable leaves out the rarer reads, as reading a queue or a log may consume it.
func (x *exchange) shareable() bool {
	return x.device.ShareReads && x.origin != nil && x.pdu[0] <= readInputs
}

func (x *exchange) canShareWith(sharer *exchange) bool {
	return sharer.origin != nil && sharer.origin != x.origin && sharer.device == x.device && bytes.Equal(sharer.pdu, x.pdu)
}

// party is what limits and turns are counted by: a client's name or, with none, its address.
func party(client ot.Client) ot.Client {
	if client.Name != "" {
		return ot.Client{Name: client.Name}
	}
	return client
}
