// Package line keeps the requests to one device in order. Those that touch the same bits take
// turns, from their read to the device's answer, and a stop cancels or follows what would undo it.
//
// A line has no lock of its own: its caller holds the gate's mutex, except for Wait and Claim.
package line

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ErrStopped withdraws a request that a stop has overtaken.
var ErrStopped = errors.New("a stop that concerns it came before it was sent")

// Line has the requests that have entered and not left, from the oldest. T is what a request is to the gate.
type Line[T any] struct{ Places []*Place[T] }

// Place is one request's place in a line.
type Place[T any] struct {
	Owner T
	Footprint
	Traits
	// Left is closed when the request has left the line.
	Left chan struct{}
	// Cancel ends what the request is waiting for, and Withdrawal says why it was called.
	Cancel     context.CancelFunc
	Withdrawal error

	line *Line[T]
	// ahead is closed when the nearest request that this one waits for has left.
	ahead chan struct{}
	state atomic.Int32
}

// Traits are what decides, besides its footprint, whether a request cancels another or is cancelled.
type Traits struct {
	// Fresh has a stop that stops something, or that the device has never confirmed.
	Fresh bool
	// Stopping stops something, as far as is known now.
	Stopping bool
	// Cyclic has only stops that come again and again.
	Cyclic bool
	// Unread needs no read, and Ordinary has no right of way at its device.
	Unread, Ordinary bool
	// Changing has been allowed to change something, which a freeze would cancel.
	Changing bool
	// Observed goes to a device that only observes, and so cancels nothing.
	Observed bool
}

// Join puts a request at the end of the line. It will wait for each earlier
// one that it follows, unless it may cancel that one, and is in time to.
func (l *Line[T]) Join(p *Place[T]) {
	for _, earlier := range l.Places {
		if !p.follows(earlier) {
			continue
		}
		if p.cancels(earlier) {
			earlier.Withdraw(ErrStopped)
		}
		if earlier.state.Load() != withdrawn {
			p.ahead = earlier.Left
		}
	}
	l.Places, p.line = append(l.Places, p), l
}

// HasTurn reports whether a request that has just joined waits for no other.
func (p *Place[T]) HasTurn() bool { return p.ahead == nil }

// follows reports whether a request must not overtake an earlier one. A fresh stop that needs no read overtakes repeated stops.
func (p *Place[T]) follows(earlier *Place[T]) bool {
	if p.Fresh && p.Unread && !earlier.Stopping && earlier.HasStops() && !earlier.HasMoves() {
		return false
	}
	return p.conflicts(&earlier.Footprint) || p.concernsMoveOf(&earlier.Footprint) || earlier.concernsMoveOf(&p.Footprint)
}

// cancels says what a stop does not wait for. Any stop cancels what would undo it, and a fresh one also
// whatever might keep it waiting for a read or the disk. None cancels a safe value that may stop something.
func (p *Place[T]) cancels(earlier *Place[T]) bool {
	if p.Observed || !p.HasStops() || earlier.Stopping || earlier.HasStops() && !earlier.Changing {
		return false
	}
	return meet(p.stops, earlier.moves) || !p.Cyclic && p.concernsMoveOf(&earlier.Footprint) || p.Fresh && !p.Cyclic && p.conflicts(&earlier.Footprint)
}

// WouldUndo reports whether some request in line would undo a stop.
func (l *Line[T]) WouldUndo(stop *Footprint) bool {
	return stop.HasStops() && slices.ContainsFunc(l.Places, func(p *Place[T]) bool {
		return p.state.Load() != withdrawn && meet(stop.stops, p.moves)
	})
}

// CancelAhead is for a stop that only its read has revealed.
func (p *Place[T]) CancelAhead(found Footprint) {
	p.stops, p.Concerns = found.stops, found.Concerns
	for _, earlier := range p.earlier() {
		if p.cancels(earlier) {
			earlier.Withdraw(ErrStopped)
		}
	}
}

func (p *Place[T]) earlier() []*Place[T] { return p.line.Places[:slices.Index(p.line.Places, p)] }

// Wait returns when it is the request's turn. A stop that has waited for half of its timeout clears its way.
//
// It looks again after each wait, since a request can give up before its own turn.
// A list of all those ahead would make a line's memory grow with the square of its length.
func (p *Place[T]) Wait(ctx context.Context, mu sync.Locker, timeout time.Duration) error {
	var impatient <-chan time.Time
	if p.ahead != nil && p.HasStops() && !p.Observed {
		timer := time.NewTimer(timeout / 2)
		defer timer.Stop()
		impatient = timer.C
	}
	for p.ahead != nil {
		clearWay := false
		select {
		case <-p.ahead:
		case <-impatient:
			clearWay = true
		case <-ctx.Done():
			return ctx.Err()
		}
		mu.Lock()
		p.ahead = p.nearestAhead(clearWay)
		mu.Unlock()
	}
	return nil
}

func (p *Place[T]) nearestAhead(clearWay bool) (left chan struct{}) {
	for _, earlier := range slices.Backward(p.earlier()) {
		if !p.follows(earlier) {
			continue
		}
		if clearWay && !earlier.Stopping && (!earlier.HasStops() || earlier.Ordinary) {
			earlier.Withdraw(ErrStopped)
		}
		if left == nil && earlier.state.Load() != withdrawn {
			if left = earlier.Left; !clearWay {
				break
			}
		}
	}
	return left
}

// A request's state changes once: whichever comes first of sending and withdrawing wins.
const (
	unsent int32 = iota
	sent
	withdrawn
)

// Claim is asked just before a request's first byte leaves, and reports whether it may.
func (p *Place[T]) Claim() bool { return p.state.CompareAndSwap(unsent, sent) }

// Withdraw keeps a request from being sent, if it is in time to.
func (p *Place[T]) Withdraw(why error) {
	if p.state.CompareAndSwap(unsent, withdrawn) {
		p.Withdrawal = why
		p.Cancel()
	}
}

// Leave ends the request's turn, if it has a place.
func (p *Place[T]) Leave() {
	if l := p.line; l != nil {
		i := slices.Index(l.Places, p)
		l.Places, p.line = slices.Delete(l.Places, i, i+1), nil
		close(p.Left)
	}
}
