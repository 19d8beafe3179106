package modbus

import (
	"errors"
	"os"
	"time"
)

// broadcast is the unit that every slave on a line obeys, and none answers.
const broadcast = 0

// rtuClient is the state of a connection whose client speaks RTU. It needs the connection's lock.
//
// RTU has no transaction ids, so each request is given one here. Replies go out in the
// order of these, and none after the client has spoken again: it would pass for the reply to that.
type rtuClient struct {
	// serial is nil over TCP.
	serial    *Serial
	splitter  rtuSplitter
	echo      ownEcho
	lastHeard time.Time
	// arrived is the time of the request that is being taken. Only the goroutine that reads uses it.
	arrived time.Time
	// since counts the bytes that were heard after the last request.
	since int

	// The requests from due up to nextID are awaited, and early has those of their replies that must wait.
	due, nextID uint16
	early       map[uint16][]byte
}

func newRTUClient(l *listener) *rtuClient {
	return &rtuClient{
		serial: l.serial, early: map[uint16][]byte{},
		splitter: rtuSplitter{ours: func(unit uint8) bool { return l.byUnit[unit] != nil }},
	}
}

// serveRTU takes requests until there can be no more.
func (c *connection) serveRTU() {
	var buffer [maxRTUFrame]byte
	for silent := true; ; {
		var until time.Time
		if !silent {
			until = c.rtu.lastHeard.Add(c.rtu.serial.pause() + recovery)
		}
		if c.socket.SetReadDeadline(until) != nil {
			return
		}
		n, err := c.socket.Read(buffer[:])
		if silent = errors.Is(err, os.ErrDeadlineExceeded); err != nil && !silent {
			return
		}
		for _, f := range c.hear(buffer[:n], silent) {
			// A slave leaves the line silent before it answers.
			if c.rtu.serial != nil {
				time.Sleep(time.Until(c.rtu.lastHeard.Add(c.rtu.serial.pause())))
			}
			// A port stays open to a master that is not known, since a reload may name it.
			if c.rtu.arrived = f.arrived; !c.awaitRoom() || !c.take(f.frame) && c.rtu.serial == nil {
				return
			}
		}
	}
}

// hear returns the requests that some bytes, or a silence, complete.
func (c *connection) hear(b []byte, silent bool) (requests []heardFrame) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r, now := c.rtu, time.Now()
	if len(b) > 0 {
		if now.Sub(r.lastHeard) > c.relay.patience.halfFrame {
			r.splitter.drop(len(r.splitter.bytes))
		}
		r.splitter.add(b, now.Sub(r.lastHeard) >= r.serial.pause(), c.socket.earliest())
		r.echo.hear(now)
		r.lastHeard = now
		r.spoke(r.since + len(b))
	}
	echoed, more := r.echo.in(r.splitter.bytes)
	if r.splitter.drop(echoed); more && !silent {
		return nil
	}
	for f, found := r.splitter.next(silent); found; f, found = r.splitter.next(silent) {
		requests = c.address(requests, f)
		if r.since = 0; r.serial != nil {
			r.spoke(len(r.splitter.bytes))
		}
	}
	return requests
}

// spoke notes how many bytes have followed the last request. One alone comes from a driver that lets go of the line.
func (r *rtuClient) spoke(since int) {
	if r.since = since; since > 1 {
		r.awaitNone()
	}
}

func (r *rtuClient) awaitNone() {
	r.due = r.nextID
	clear(r.early)
}

// address adds a request once for each device that it is for.
func (c *connection) address(requests []heardFrame, f heardFrame) []heardFrame {
	r := c.rtu
	f.id = r.nextID
	r.nextID++
	if c.listener.byUnit[f.unit] != nil {
		return append(requests, f)
	}
	r.awaitNone()
	if f.unit != broadcast {
		// Over TCP it is more likely a mistake than a request for another slave, and so is recorded.
		if r.serial == nil {
			requests = append(requests, f)
		}
		return requests
	}
	if asked, _ := parseRequest(f.pdu); asked.writes != nil {
		for _, d := range c.listener.devices {
			requests = append(requests, heardFrame{frame{f.id, d.Unit, f.pdu}, f.arrived})
		}
	}
	return requests
}

// reply appends what may be sent now that a request is answered.
func (r *rtuClient) reply(b []byte, f frame) []byte {
	if f.id-r.due >= r.nextID-r.due {
		return b
	}
	for r.early[f.id] = f.inRTU(); r.early[r.due] != nil; r.due++ {
		b = append(b, r.early[r.due]...)
		delete(r.early, r.due)
	}
	if r.serial != nil && len(b) > 0 {
		// What came before the reply is neither its echo nor the start of a request.
		r.splitter.drop(len(r.splitter.bytes))
		r.echo.send(b, time.Now().Add(r.serial.pause()+recovery))
	}
	return b
}
