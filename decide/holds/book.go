package holds

import (
	"cmp"
	"slices"
	"time"
)

const (
	// MaxPending is the most holds that one client can have waiting on devices, and again for envelopes.
	MaxPending = 20
	// SupersedeGap is the least time for which an operator sees a hold before another replaces it.
	SupersedeGap = 10 * time.Second
	// maxStopped bounds a client that raises holds and voids them itself, for one hold's lifetime.
	maxStopped = 100
	// keptEnded is how many holds that have no force any more are kept for look-up.
	keptEnded = 1000
	// keptBytes bounds those by their Size too, but never to fewer than maxStopped needs.
	keptBytes = 16 << 20
)

// Book has every hold that is in force, and the latest that have ended. A hold in it never
// changes: a Draft makes the next version, and Put replaces it. The zero Book is empty and ready.
//
// It has an index for each question that a write or a stop asks, so that neither takes longer for the holds of others.
type Book[D any] struct {
	byID map[string]*Hold[D]
	all  list[D]
	// inForce has each client's open holds, and its rejections until their time is up.
	inForce map[string]list[D]
	// openOn has the open holds of each point.
	openOn map[string]list[D]
	// earliest is, on each clock, no later than the deadline of any hold in force.
	earliest Instant
	pending  int
	// ended is in the order in which they ended, and endedSize adds up their Size.
	ended     []*Hold[D]
	endedSize int
	number    uint64
}

// A list has holds from the oldest.
type list[D any] []*Hold[D]

func (l list[D]) with(h *Hold[D]) list[D] {
	at, _ := slices.BinarySearchFunc(l, h, byNumber)
	return slices.Insert(l, at, h)
}

func (l list[D]) without(h *Hold[D]) list[D] {
	if at, found := slices.BinarySearchFunc(l, h, byNumber); found {
		return slices.Delete(l, at, at+1)
	}
	return l
}

// Put adds a hold, or replaces its earlier version.
func (b *Book[D]) Put(h *Hold[D]) {
	if b.byID == nil {
		b.byID, b.inForce, b.openOn = map[string]*Hold[D]{}, map[string]list[D]{}, map[string]list[D]{}
	}
	endedAt := len(b.ended)
	if old := b.byID[h.ID]; old != nil {
		endedAt = b.remove(old)
	}
	b.byID[h.ID], b.all, b.number = h, b.all.with(h), max(b.number, h.Number)
	if !h.inForce() {
		b.ended, b.endedSize = slices.Insert(b.ended, endedAt, h), b.endedSize+h.Size
		return
	}
	b.inForce[h.Client], b.earliest = b.inForce[h.Client].with(h), b.earliest.orEarlier(h.Deadline)
	if h.Status == Pending {
		b.pending++
	}
	if h.Open() {
		for _, point := range h.Points {
			b.openOn[point] = b.openOn[point].with(h)
		}
	}
}

// Delete forgets a hold, if it is there.
func (b *Book[D]) Delete(id string) {
	if h := b.byID[id]; h != nil {
		b.remove(h)
	}
}

// remove returns the hold's place among those that have ended, which is the last if it had none.
func (b *Book[D]) remove(h *Hold[D]) (endedAt int) {
	delete(b.byID, h.ID)
	b.all, b.inForce[h.Client] = b.all.without(h), b.inForce[h.Client].without(h)
	if h.Status == Pending {
		b.pending--
	}
	if h.Open() {
		for _, point := range h.Points {
			if b.openOn[point] = b.openOn[point].without(h); len(b.openOn[point]) == 0 {
				delete(b.openOn, point)
			}
		}
	} else if at := slices.Index(b.ended, h); at >= 0 {
		b.ended, b.endedSize = slices.Delete(b.ended, at, at+1), b.endedSize-h.Size
		return at
	}
	return len(b.ended)
}

// Due returns the oldest open holds that have reached their deadline, up to some number.
func (b *Book[D]) Due(now Instant, most int) (due []*Hold[D]) {
	if !now.Reached(b.earliest) {
		return nil
	}
	for _, h := range b.all {
		if h.Open() && now.Reached(h.Deadline) {
			if due = append(due, h); len(due) == most {
				break
			}
		}
	}
	return due
}

// Sweep counts the rejections whose time is up among the holds that have ended.
func (b *Book[D]) Sweep(now Instant) {
	if !now.Reached(b.earliest) {
		return
	}
	b.earliest = now.Add(24 * time.Hour)
	for client, list := range b.inForce {
		b.inForce[client] = slices.DeleteFunc(list, func(h *Hold[D]) bool {
			over := h.Status == Rejected && now.Reached(h.Deadline)
			if over {
				b.ended, b.endedSize = append(b.ended, h), b.endedSize+h.Size
			} else {
				b.earliest = b.earliest.orEarlier(h.Deadline)
			}
			return over
		})
	}
}

// Fate is what becomes of a request that the rules would hold.
type Fate uint8

const (
	Ask      Fate = iota // it needs a new hold
	Release              // the approval returned lets it through
	Wait                 // the hold returned is already asking
	TooSoon              // the hold returned is about the same points, and too young to replace
	Overflow             // the client has too many holds
)

// Consider says what the open holds make of a question.
func (b *Book[D]) Consider(q *Question, now Instant) (Fate, *Hold[D]) {
	var same, rival *Hold[D]
	pending := 0
	for _, h := range b.inForce[q.Client] {
		switch {
		case h.Open() && h.Subject == q.Subject:
			same = h
		case h.Status == Pending && h.Rivals(q):
			rival = h
		case h.Status == Pending && !h.envelope():
			pending++
		}
	}
	switch {
	case same != nil && same.Status == Pending:
		return Wait, same
	case same != nil && same.Covers(q.Exceeds):
		return Release, same
	case rival != nil && now.Uptime-rival.Created.Uptime < Span(SupersedeGap):
		return TooSoon, rival
	case !q.envelope() && (pending >= MaxPending || b.stopped(q.Client, now) >= maxStopped):
		return Overflow, nil
	}
	return Ask, nil
}

func (b *Book[D]) stopped(client string, now Instant) (n int) {
	for _, h := range b.ended {
		if h.Ending == Stopped && h.Client == client && !now.Reached(h.Deadline) {
			n++
		}
	}
	return n
}

// Get returns a hold, or nil.
func (b *Book[D]) Get(id string) *Hold[D] { return b.byID[id] }

// InForce returns a client's open holds and its rejections, from the oldest. The next change to the book spoils the list.
func (b *Book[D]) InForce(client string) []*Hold[D] { return b.inForce[client] }

// All returns every hold, from the oldest.
func (b *Book[D]) All() []*Hold[D] { return slices.Clone(b.all) }

// Pending counts the holds that wait for an answer.
func (b *Book[D]) Pending() int { return b.pending }

func byNumber[D any](a, b *Hold[D]) int {
	if a.Number == b.Number {
		return cmp.Compare(a.ID, b.ID)
	}
	return cmp.Compare(a.Number, b.Number)
}
