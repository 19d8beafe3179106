package modbus

import (
	"slices"
	"sync"
	"time"

	"reeflexd/ot"
)

// A wide read saves requests: it crosses mapped cells between the points of a write, or serves several writes.
// Some devices refuse or ignore a read that is too long, or that has a register that their model lacks. Those then get narrow reads.

// wideReads has those that a device has answered, and those that it has not.
type wideReads struct {
	mu       sync.Mutex
	answered []block
	failed   []failedRead
	// doubted is when one that had been answered was last not.
	doubted time.Time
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
	data, err := x.dataIn(reply, err)
	w.mu.Lock()
	defer w.mu.Unlock()
	proven := w.proven(x.wide)
	if data == nil {
		w.answered = slices.DeleteFunc(w.answered, func(known block) bool { return known.contains(x.wide) })
	}
	switch {
	case data == nil && err == nil:
		w.failed = append(w.failed, failedRead{x.wide, time.Now().Add(x.device.upstream.patience.refused)})
	case data != nil && proven:
	case data != nil:
		w.answered = append(slices.DeleteFunc(w.answered, x.wide.contains), x.wide)
	case proven:
		// It may be an outage, so the read gets one more try, once the device has answered another.
		w.doubted = time.Now()
	case x.expected && x.sentAt.After(w.doubted):
		w.failed = append(w.failed, failedRead{block: x.wide})
	}
}

// answers reports whether the device is connected, and has answered the last request.
func (d *device) answers() bool {
	return d.trouble.Load() == nil && !d.upstream.status.Load().ready.IsZero()
}
