package modbus

import (
	"errors"
	"runtime"
	"time"

	"reeflexd/ot"
)

// submit queues an exchange, and sends it from this goroutine if a slot is free.
func (u *upstream) submit(x *exchange, now time.Time) {
	u.mu.Lock()
	defer u.unlock()
	u.enqueue(x, now)
}

func (u *upstream) enqueue(x *exchange, now time.Time) {
	switch {
	case u.down != nil:
		u.fail(x, u.down)
	case u.backsOff(x, now):
		u.fail(x, errBackingOff)
	case !u.queue.push(x):
		u.fail(x, ot.ErrQueueFull)
	default:
		u.sweep.setBy(x.deadline)
		switch {
		case x.lane != ot.Ordinary || !u.crowded():
			u.pump(now)
		case !u.gathering:
			u.gather()
		}
	}
}

// crowded reports whether others are using the device, and there are slots for more than one.
func (u *upstream) crowded() bool {
	return u.session != nil && len(u.session.inflight) > 0 && len(u.session.inflight)+1 < u.maxInflight
}

// gather lets goroutines that are ready to run add their requests to the same system call.
// They wait in the queue, so that a write is still claimed at the last moment.
func (u *upstream) gather() {
	u.gathering = true
	u.unlock()
	runtime.Gosched()
	u.mu.Lock()
	u.gathering = false
	u.pump(time.Now())
}

// withdraw takes an exchange out of the queue, if it is still there.
func (u *upstream) withdraw(x *exchange) bool {
	u.mu.Lock()
	defer u.unlock()
	return u.queue.remove(x)
}

func (u *upstream) pump(now time.Time) {
	u.fill(now)
	u.flush()
}

func (u *upstream) flush() {
	if s := u.session; s != nil {
		if err := s.wire.flush(); err != nil {
			u.drop(s, err)
		}
	}
}

var errNoFreeID = errors.New("too many transaction ids are kept for late replies")

// fill uses the free slots. Claims and writes share the lock, and so their order.
func (u *upstream) fill(now time.Time) {
	for s := u.session; u.session != nil && !u.queue.empty(); {
		if now.Before(s.notBefore) {
			u.pace.setBy(s.notBefore)
			return
		}
		if !s.hasFreeID() {
			// No late reply comes on a new connection, and what is queued waits for that.
			if len(s.abandoned) >= lowByteIDs/2 {
				u.drop(s, errNoFreeID)
			}
			return
		}
		if len(s.inflight)-s.overtaken >= u.maxInflight {
			if !u.overtake(s, now) {
				return
			}
			continue
		}
		x, retry := s.wire.next(&u.queue, u.keptOff(now), now)
		if x == nil {
			u.pace.setBy(retry)
			return
		}
		if u.cleared(x, now) {
			u.send(s, x, now)
		}
	}
}

// cleared fails an exchange whose turn has come, if it must not be sent.
func (u *upstream) cleared(x *exchange, now time.Time) bool {
	var err error
	switch {
	case !now.Before(x.deadline):
		err = ot.ErrSilent
	case x.origin != nil && x.origin.closed.Load():
		err = ot.ErrWithdrawn
	case u.backsOff(x, now):
		err = errBackingOff
	case x.claim != nil:
		if err = x.device.Guard.Check(u.session.peer); err == nil {
			err = x.claim()
		}
	}
	if err != nil {
		u.fail(x, err)
	}
	return err == nil
}

func (u *upstream) send(s *session, x *exchange, now time.Time) {
	x.sent, x.id, x.deadline = true, s.freshID(), now.Add(x.device.Timeout)
	x.sending(now)
	s.inflight = append(s.inflight, x)
	if x.shareable() {
		u.addSharers(x)
	}
	s.wire.put(x)
	if u.gap > 0 { // the gap counts from the system call
		u.flush()
	}
	u.sweep.setBy(x.deadline)
	u.leaveGap(s)
}

// addSharers runs just before x is sent, so that no sharer gets a value older than its request.
func (u *upstream) addSharers(x *exchange) {
	u.queue.removeIf(func(other *exchange) bool {
		joins := x.canShareWith(other)
		if joins {
			x.sharers = append(x.sharers, other)
		}
		return joins
	})
}

func (u *upstream) leaveGap(s *session) {
	if u.gap > 0 {
		s.notBefore = time.Now().Add(u.gap)
	}
}

func (u *upstream) fail(x *exchange, err error) {
	x.err, x.next, u.failed = err, u.failed, x
}

// unlock releases mu before it concludes failed exchanges, since they may submit others.
func (u *upstream) unlock() {
	var oldest *exchange
	for x := u.failed; x != nil; x = u.failed {
		u.failed, x.next, oldest = x.next, oldest, x
	}
	u.mu.Unlock()
	for x := oldest; x != nil; x = oldest {
		oldest = x.next
		x.conclude(nil, x.err)
	}
}
