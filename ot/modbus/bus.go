package modbus

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"reeflexd/ot"
)

// bus works out which request a reply on an RTU line belongs to, since the
// frames do not say. It outlasts connections, as a late reply does, and is
// given the time. Its users hold mu.
type bus struct {
	mu sync.Mutex
	// pause is the silence that ends a frame.
	pause time.Duration

	asked *question
	// owed has the requests that got no answer, and whose reply may yet come.
	owed []*question
	// doubted has the units that may be a reply behind. Until it is inStep, any may be, from before the start.
	doubted [256]bool
	inStep  bool

	// oddEcho has the units that have echoed a write wrongly. Their echo does not say which write it is for.
	oddEcho [256]bool

	// echoes is set for an adapter that hears itself, as the echo of some writes would pass for their reply.
	echoes bool

	heard bursts
	// The line has had no time to recover from noisySince to lastHeard.
	noisySince, lastHeard time.Time
	// unjudged is set while the last bytes wait for the pause that makes them a frame.
	unjudged bool
	// freeAt is when the line will have been silent for long enough to send.
	freeAt time.Time
}

// question is a request that was put on the line.
type question struct {
	frame
	sent   []byte
	echoed bool
	// deadline ends its timeout, and after lapses no reply to it is expected.
	deadline, lapses time.Time
	// confirm is how long the line must stay silent after the reply of a doubted unit.
	confirm time.Duration
	// cyclic is set for a heartbeat or a repeated safe value.
	cyclic bool
}

// spoiled says that a request will get no answer, though the line still works.
type spoiled struct {
	id uint16
	error
}

func (s spoiled) Unwrap() error { return s.error }

var (
	errBadCRC    = fmt.Errorf("%w: its reply had a wrong CRC", ot.ErrSilent)
	errAmbiguous = fmt.Errorf("%w: its reply could be a late one to an earlier request", ot.ErrSilent)
	errBarred    = fmt.Errorf("%w: a late reply to an earlier request is still awaited, for up to late_reply", ot.ErrSilent)
	errJammed    = fmt.Errorf("%w: the line is never silent; look for another master, or missing bias resistors", ot.ErrSilent)
	errNoFrame   = errors.New("no reply has come")
)

// ask notes a request, and forgets all that was heard before it. One that it overtakes is owed its reply.
func (b *bus) ask(x *exchange) {
	if q := b.asked; q != nil {
		b.owed, b.doubted[q.unit] = append(b.owed, q), true
	}
	b.heard.clear()
	b.unjudged = false
	b.asked = &question{
		frame:    frame{x.id, x.device.UpstreamUnit, bytes.Clone(x.pdu)},
		deadline: x.deadline, lapses: x.deadline.Add(x.device.LateReply),
		cyclic: x.claim != nil && x.lane == ot.Reserved,
	}
	b.asked.sent = b.asked.inRTU()
	if !b.inStep || b.doubted[b.asked.unit] {
		b.asked.confirm = min(x.device.Timeout/4, maxConfirm)
	}
}

// blocks reports whether x must wait because a late reply could pass for its own.
// Stops and heartbeats go regardless, and their replies are then not believed.
func (b *bus) blocks(x *exchange) bool {
	return (x.claim == nil || x.lane == ot.Ordinary) && b.expects(x.device.UpstreamUnit, x.pdu)
}

// expects reports whether a unit owes a reply that could pass for the one to a request.
func (b *bus) expects(unit uint8, pdu []byte) bool {
	return slices.ContainsFunc(b.owed, func(q *question) bool {
		return q.unit == unit && (sameShape(q.pdu, pdu) || b.oddEcho[unit] && q.pdu[0] == pdu[0] && !givesValues(pdu[0]))
	})
}

func (b *bus) owes(unit uint8) bool {
	return slices.ContainsFunc(b.owed, func(q *question) bool { return q.unit == unit })
}

// expireOwed drops the replies that are no longer expected, and returns when the next one lapses.
func (b *bus) expireOwed(now time.Time) (next time.Time) {
	b.owed = slices.DeleteFunc(b.owed, func(q *question) bool { return !now.Before(q.lapses) })
	for _, q := range b.owed {
		if next.IsZero() || q.lapses.Before(next) {
			next = q.lapses
		}
	}
	return next
}

func (b *bus) hear(data []byte, now time.Time) {
	if now.After(b.freeAt) || b.noisySince.IsZero() {
		b.noisySince = now
	}
	b.heard.add(data, now.Sub(b.lastHeard) >= b.pause)
	b.lastHeard, b.unjudged, b.freeAt = now, true, now.Add(b.pause+recovery)
	q := b.asked
	if q == nil || q.echoed || !b.echoes && answers(q.pdu, q.pdu) {
		return
	}
	if rest, found := bytes.CutPrefix(b.heard.bytes, q.sent); found {
		q.echoed, b.echoes = true, true
		b.heard.clear()
		b.heard.add(rest, true)
	}
}

// judgeAt is when what was heard has ended, unless more comes. A unit that is
// a reply behind sends two, so a doubted one is given time for the second.
func (b *bus) judgeAt() time.Time {
	switch {
	case !b.unjudged:
		return time.Time{}
	case b.asked != nil:
		return b.lastHeard.Add(b.pause + b.asked.confirm)
	}
	return b.lastHeard.Add(b.pause)
}

// judge returns a reply with the id of its request, a spoiled, or errNoFrame.
func (b *bus) judge(now time.Time) (frame, error) {
	b.unjudged = false
	asked := b.asked
	reply, intact := b.heard.last()
	if !intact {
		if asked != nil && asked.confirm == 0 && b.heard.resembles(asked.frame) && !b.owes(asked.unit) {
			return frame{}, b.spoil(errBadCRC, false, now)
		}
		return frame{}, errNoFrame
	}
	fit := unfit
	if asked != nil {
		reply = b.heard.withoutZeros(asked.frame, reply)
		fit = asked.fit(reply)
	}
	late := b.owedFor(reply, padded)
	if fit == odd && len(late) > 0 && !b.oddEcho[reply.unit] {
		fit = unfit
	} else if fit == odd || b.oddEcho[reply.unit] {
		late = b.owedFor(reply, odd)
	}
	switch wanted := fit != unfit; {
	case wanted && len(late) > 0:
		// If each heartbeat left a reply owed, none would be believed again.
		return frame{}, b.spoil(errAmbiguous, !asked.cyclic || !b.expects(asked.unit, asked.pdu), now)
	case fit == odd:
		// It does not show that the unit is in step.
		reply.id, b.asked, b.freeAt = asked.id, nil, now
		b.oddEcho[reply.unit] = b.oddEcho[reply.unit] || tellsLength(reply.pdu[0])
	case wanted:
		reply.id, b.asked, b.doubted[reply.unit], b.inStep, b.freeAt = asked.id, nil, false, true, now
		b.echoes = asked.echoed
	case len(late) == 1:
		reply.id, b.owed = late[0].id, without(b.owed, late[0])
	default:
		b.doubted[reply.unit] = true
		return frame{}, errNoFrame
	}
	reply.pdu = bytes.Clone(reply.pdu)
	b.heard.clear()
	return reply, nil
}

// owedFor lists the unanswered requests with which a reply goes at least so well.
func (b *bus) owedFor(reply frame, least fit) []*question {
	return slices.DeleteFunc(slices.Clone(b.owed), func(q *question) bool { return q.fit(reply) < least })
}

func (b *bus) spoil(why error, replyOwed bool, now time.Time) spoiled {
	q := b.asked
	if replyOwed {
		b.owed = append(b.owed, q)
	}
	b.asked, b.doubted[q.unit], b.freeAt = nil, true, now.Add(b.pause+recovery)
	return spoiled{q.id, why}
}

// giveUp ends the wait for a reply, and says what came in its place.
func (b *bus) giveUp(now time.Time) error {
	why := ot.ErrSilent
	if n := len(b.heard.bytes); n > 0 {
		why = fmt.Errorf("%w: the line carried % X, which is not its reply; check the baud rate, parity and wiring",
			why, b.heard.bytes[:min(n, maxQuoted)])
	}
	if b.asked == nil {
		return why
	}
	return b.spoil(why, true, now).error
}
