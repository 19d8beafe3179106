package modbus

import (
	"bytes"
	"slices"
)

// transactions tells by its transaction id which request a reply is for.
//
// Some devices send back only the id's low byte. Until a device has shown that it
// does not, no two requests that may still be answered have the same low byte.
type transactions struct {
	inflight []*exchange
	lastID   uint16
	// abandoned has the requests that got no proper reply, which may yet come.
	abandoned map[uint16]frame
	// wholeIDs is set once an id above 255 has come back.
	wholeIDs bool
}

const (
	lowByteIDs = 256
	// noID is given to no request. It stands for one of an earlier connection to an RTU line.
	noID = 0
)

// names reports whether a reply with one id can be for the request with another.
func (t *transactions) names(reply, request uint16) bool {
	return reply == request || !t.wholeIDs && reply == request%lowByteIDs
}

func (t *transactions) hasFreeID() bool {
	return t.wholeIDs || len(t.inflight)+len(t.abandoned) < lowByteIDs
}

// freshID needs hasFreeID.
func (t *transactions) freshID() uint16 {
	for {
		t.lastID++
		echo := t.lastID
		if !t.wholeIDs {
			echo %= lowByteIDs
		}
		if _, awaited := t.findAbandoned(echo); !awaited && t.find(echo) == nil && t.lastID != noID {
			return t.lastID
		}
	}
}

func (t *transactions) find(reply uint16) *exchange {
	if i := slices.IndexFunc(t.inflight, func(x *exchange) bool { return t.names(reply, x.id) }); i >= 0 {
		return t.inflight[i]
	}
	return nil
}

func (t *transactions) findAbandoned(reply uint16) (id uint16, found bool) {
	if _, found = t.abandoned[reply]; found || t.wholeIDs {
		return reply, found
	}
	for id := range t.abandoned {
		if t.names(reply, id) {
			return id, true
		}
	}
	return 0, false
}

func (t *transactions) giveUp(x *exchange) {
	if len(t.abandoned) >= maxAbandoned {
		clear(t.abandoned)
	}
	t.abandoned[x.id] = frame{x.id, x.device.UpstreamUnit, bytes.Clone(x.pdu)}
}

// answersAbandoned finds a late reply to which a serial converter has given the id of the
// current request. Each request explains one reply at most, and its id stays out of use.
func (t *transactions) answersAbandoned(reply frame) bool {
	for id, request := range t.abandoned {
		if request.pdu != nil && request.fit(reply) >= padded {
			t.abandoned[id] = frame{}
			return true
		}
	}
	return false
}
