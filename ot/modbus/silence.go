package modbus

import (
	"context"
	"fmt"
	"slices"
	"time"

	"reeflexd/ot"
)

// answering is how a unit has lately answered one kind of request. Reads and writes
// are kept apart, since some devices carry out every write and answer none.
type answering struct {
	// misses counts the requests in a row that got no answer.
	misses int
	// reported is set if the last miss was a gateway's exception, which frees the line by itself.
	reported bool
	// slowest is the longest that a recent answer took.
	slowest time.Duration
	// nextTrial is when a silent unit is again given its full time to answer.
	nextTrial time.Time
	// triedEarly is set once an answer to a write has brought a trial forward. The unit may answer only writes.
	triedEarly bool
}

func (a *answering) silent() bool { return a.misses >= silentAfter }

func (x *exchange) answering() *answering {
	if x.claim != nil {
		return &x.device.writes
	}
	return &x.device.reads
}

var errBackingOff = fmt.Errorf("%w: it has been silent, and is asked only now and then, so that the other units on its line are served", ot.ErrSilent)

// answered notes a reply that fits its request.
func (u *upstream) answered(x *exchange, reply []byte, now time.Time) {
	a, took := x.answering(), now.Sub(x.sentAt)
	a.slowest = max(took, a.slowest-a.slowest/16)
	if code, _ := exceptionIn(reply); code == noPath || code == noResponse {
		x.device.note(code.doubt(), now)
		if took > minTurn {
			u.missed(x, true, now)
		}
		return
	}
	switch reads := &x.device.reads; {
	case !reads.silent():
	case a == reads:
		x.device.writes.misses = 0
	case !reads.triedEarly:
		reads.nextTrial, reads.triedEarly = now, true
	}
	a.misses, a.triedEarly = 0, false
	x.device.note(nil, now)
}

func (u *upstream) missed(x *exchange, reported bool, now time.Time) {
	a := x.answering()
	a.misses, a.reported = a.misses+1, reported
	if a.misses == silentAfter || x.trial {
		a.nextTrial = now.Add(u.rest(x))
	}
}

// rest is the pause between two trials. It grows with the silent units, so that together they leave the line mostly free.
func (u *upstream) rest(x *exchange) time.Duration {
	rest := min(x.device.Timeout<<min(max(x.answering().misses-silentAfter, 0), 2), maxRest)
	for _, other := range u.devices {
		if other != x.device && other.reads.silent() {
			rest += 2 * other.Timeout
		}
	}
	return rest
}

// backsOff reports whether a read is refused unsent. With no other unit to serve, none is.
func (u *upstream) backsOff(x *exchange, now time.Time) bool {
	return x.device.reads.silent() && x.claim == nil && x.lane == ot.Ordinary && now.Before(x.device.reads.nextTrial) &&
		slices.ContainsFunc(u.devices, func(d *device) bool { return !d.reads.silent() })
}

// sending notes what is expected of a request that goes out now.
func (x *exchange) sending(now time.Time) {
	a := x.answering()
	x.sentAt, x.hopeless, x.trial = now, a.silent() && !a.reported, a.silent() && !now.Before(a.nextTrial)
	if x.expected = x.device.trouble.Load() == nil; x.trial {
		a.nextTrial = now.Add(x.device.Timeout)
	}
	if x.claim == nil {
		x.device.keptOffSince = time.Time{}
	}
}

// keepClear keeps the reads of units that may be silent off the line, until the write that has ctx is over.
func (u *upstream) keepClear(ctx context.Context, d *device) {
	if len(u.devices) < 2 {
		return
	}
	u.mu.Lock()
	defer u.unlock()
	if u.inDoubt(d) {
		return
	}
	u.writing = append(u.writing, d)
	context.AfterFunc(ctx, func() {
		u.mu.Lock()
		defer u.unlock()
		u.writing = without(u.writing, d)
		u.pump(time.Now())
	})
}

func (u *upstream) inDoubt(d *device) bool {
	return d.reads.misses > 0 || u.session != nil && u.session.overtaken > 0 &&
		slices.ContainsFunc(u.session.inflight, func(x *exchange) bool { return x.overtaken && x.device == d && x.claim == nil })
}

// keptOff is the blocker of keepClear. It lets a read by at last, or writes that overlap for ever would hide a unit that is back.
func (u *upstream) keptOff(now time.Time) blocker {
	if len(u.writing) == 0 {
		return nil
	}
	return func(x *exchange) bool {
		d := x.device
		if x.claim != nil || x.lane != ot.Ordinary || !u.inDoubt(d) || slices.Contains(u.writing, d) || x.forRule && !d.reads.silent() {
			return false
		}
		if d.keptOffSince.IsZero() {
			d.keptOffSince = now
		}
		return now.Sub(d.keptOffSince) < maxKeptOff
	}
}

// overtake sends, though no slot is free, a request that cannot wait for an answer which is unlikely to come.
// The request that is overtaken gives up its slot, and still takes its answer.
func (u *upstream) overtake(s *session, now time.Time) (sent bool) {
	if len(u.devices) < 2 && u.queue.lanes[ot.Urgent].waiting+u.queue.lanes[ot.Reserved].waiting == 0 {
		return false
	}
	slow := s.leastHopeful()
	earliest := slow.sentAt.Add(slow.device.leastTurn(slow.pdu))
	if now.Before(earliest) {
		u.pace.setBy(earliest)
		return false
	}
	x, retry := s.wire.next(&u.queue, either(u.keptOff(now), func(x *exchange) bool {
		at, may := x.mayOvertake(slow)
		if may && now.Before(at) {
			u.pace.setBy(at)
		}
		return !may || now.Before(at)
	}), now)
	if x == nil {
		u.pace.setBy(retry)
		return false
	}
	if u.cleared(x, now) {
		slow.overtaken = true
		s.overtaken++
		u.send(s, x, now)
	}
	return true
}

// leastHopeful is the request in a slot that is least likely to be answered.
func (s *session) leastHopeful() (oldest *exchange) {
	for _, x := range s.inflight {
		switch {
		case x.overtaken:
		case x.hopeless:
			return x
		case oldest == nil:
			oldest = x
		}
	}
	return oldest
}

// leastTurn is how long a request has the line whatever waits. On an RTU line, two that speak at once spoil both frames.
func (d *device) leastTurn(pdu []byte) time.Duration {
	if !d.RTU {
		return minTurn
	}
	return minRTUTurn + d.Serial.pause()*time.Duration(len(pdu)+3)/3
}

// mayOvertake says whether x may take the slot of a request that is still unanswered, and from when.
func (x *exchange) mayOvertake(slow *exchange) (at time.Time, may bool) {
	stop := x.lane == ot.Urgent
	switch {
	case x.lane == ot.Reserved && slow.hopeless && slow.claim == nil:
		// It may be a stop too. But these come often, and on an RTU line must leave a trial the time to be answered.
		if slow.trial && x.device.RTU {
			return slow.sentAt.Add(x.device.Timeout / 4), true
		}
		return slow.sentAt, true
	case !stop && (x.device == slow.device || x.lane == ot.Ordinary && x.device.reads.silent()):
		return at, false
	case slow.hopeless && (stop || !slow.trial):
		return slow.sentAt, true
	case !slow.hopeless && x.sendBy.IsZero():
		return at, false
	}
	due := x.deadline
	if !x.sendBy.IsZero() {
		due = x.sendBy
	}
	at = due.Add(-x.device.Timeout / 2)
	if usual := slow.sentAt.Add(2 * slow.answering().slowest); usual.After(at) {
		at = usual
	}
	if last := due.Add(-x.device.Timeout / 4); stop && last.Before(at) {
		at = last
	}
	return at, true
}
