package modbus

import (
	"errors"
	"slices"
	"sync"
	"time"

	"reeflexd/ot"
)

// A wide read saves requests: it crosses mapped cells between the points of a write, or serves several writes.
// Some devices refuse or ignore what is too long, or has a register that their model lacks. Those then get narrow reads.

// wideReads has those that a device has answered, and those that it has not.
type wideReads struct {
	mu       sync.Mutex
	answered []block
	failed   []failedRead
}

type failedRead struct {
	block
	// retry is zero for one that got no answer, since each try would cost a write. A refusal costs only a request.
	retry time.Time
}

// joined returns the block from the first cell of two to the last, and the cells between them.
func joined(a, b block) (whole, gap block, fits bool) {
	first, inner := min(a.first, b.first), min(a.end(), b.end())
	whole = block{a.area, first, max(a.end(), b.end()) - first}
	return whole, block{a.area, inner, max(max(a.first, b.first)-inner, 0)}, a.area == b.area && whole.count <= maxRead(a.area)
}

func (d *device) mayCross(gap block) bool {
	if gap.count > 0 && d.Mapped == nil || d.RTU && gap.size() > maxRTUGap {
		return false
	}
	for i := range gap.count {
		if !d.Mapped(ot.Address{Area: gap.area, Index: uint16(gap.first + i)}) {
			return false
		}
	}
	return true
}

// mayWiden tries nothing new for a stop, nor while a failure could have another cause.
func (d *device) mayWiden(whole block, lane ot.Lane) bool {
	w := &d.wide
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.proven(whole) {
		return true
	}
	w.failed = slices.DeleteFunc(w.failed, func(f failedRead) bool { return !f.retry.IsZero() && time.Now().After(f.retry) })
	return lane == ot.Ordinary && d.answers() && max(len(w.answered), len(w.failed)) < maxWideReads &&
		!slices.ContainsFunc(w.failed, func(f failedRead) bool { return f.overlaps(whole) })
}

func (w *wideReads) proven(cells block) bool {
	return slices.ContainsFunc(w.answered, func(known block) bool { return known.contains(cells) })
}

// note takes in what became of a wide read that was sent.
func (w *wideReads) note(x *exchange, reply []byte, err error) {
	data, err := dataIn(x.pdu, reply, err)
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case data == nil && err == nil:
		w.answered = slices.DeleteFunc(w.answered, func(known block) bool { return known.contains(x.wide) })
		w.failed = append(w.failed, failedRead{x.wide, time.Now().Add(x.device.upstream.patience.refused)})
	case w.proven(x.wide):
	case data != nil:
		w.answered = append(slices.DeleteFunc(w.answered, x.wide.contains), x.wide)
	case x.expected && !errors.Is(err, errBusy):
		w.failed = append(w.failed, failedRead{block: x.wide})
	}
}

// answers reports whether the device is connected, and has answered the last request.
func (d *device) answers() bool {
	return d.trouble.Load() == nil && !d.upstream.status.Load().ready.IsZero()
}
