package ot

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// A process can stand still: stopped by a signal, frozen with its container, or starved of
// memory or CPU. The kernel goes on taking requests, and afterwards they all look new.
const (
	standstillTick = 50 * time.Millisecond
	// Two ticks further apart than minStandstill have a standstill between them.
	minStandstill = 3 * standstillTick
	// catchUpTicks is how long the process is given to read what came meanwhile.
	catchUpTicks = 4
	// longStandstill is less than it takes another gateway to take over.
	longStandstill = 500 * time.Millisecond
)

// ErrStale is why a write is not sent whose time was up before the gateway could look at it.
var ErrStale = errors.New("it may have waited longer than the device's timeout before the gateway could read it")

var standstills struct {
	// ticked is the last tick, and stoodFrom the last before a standstill that is not yet caught up with. Either may be nil.
	ticked, stoodFrom atomic.Pointer[time.Time]
	// woke is the first tick after the last long standstill, or nil.
	woke atomic.Pointer[time.Time]

	mu       sync.Mutex
	watchers int
	quit     chan struct{}
}

// WatchStandstills makes Earliest allow for them, until stop is called.
func WatchStandstills() (stop func()) {
	s := &standstills
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchers++; s.watchers == 1 {
		s.quit = make(chan struct{})
		s.ticked.Store(new(time.Now()))
		go tick(s.quit)
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.watchers--; s.watchers == 0 {
			s.quit <- struct{}{}
			s.ticked.Store(nil)
			s.stoodFrom.Store(nil)
		}
	}
}

func tick(quit <-chan struct{}) {
	ticks := []time.Time{*standstills.ticked.Load()}
	for timer := time.NewTimer(standstillTick); ; timer.Reset(standstillTick) {
		select {
		case <-quit:
			return
		case <-timer.C:
		}
		now := time.Now()
		if now.Sub(ticks[len(ticks)-1]) > longStandstill {
			standstills.woke.Store(&now)
		}
		ticks = append(ticks[max(len(ticks)-catchUpTicks, 0):], now)
		standstills.stoodFrom.Store(beforeFirstGap(ticks))
		standstills.ticked.Store(&now)
	}
}

func beforeFirstGap(ticks []time.Time) *time.Time {
	for i := range len(ticks) - 1 {
		if ticks[i+1].Sub(ticks[i]) > minStandstill {
			return new(ticks[i])
		}
	}
	return nil
}

// Earliest is when a request that wakes its reader now can have come in: now,
// unless the process has just stood still, and then the time at which that began.
func Earliest(now time.Time) time.Time {
	ticked := standstills.ticked.Load()
	if from := standstills.stoodFrom.Load(); from != nil {
		return *from
	}
	if ticked != nil && now.Sub(*ticked) > minStandstill {
		return *ticked
	}
	return now
}

// StoodStillWithin reports whether a long standstill has ended within some time before now.
func StoodStillWithin(last time.Duration) bool {
	ticked, woke := standstills.ticked.Load(), standstills.woke.Load()
	return ticked != nil && time.Since(*ticked) > longStandstill || woke != nil && time.Since(*woke) < last
}

// SendWithin returns the context of a write that came in at a time. Its cause is ErrStale if no time is left.
func SendWithin(ctx context.Context, arrived time.Time, timeout time.Duration) (context.Context, context.CancelFunc) {
	deadline := arrived.Add(timeout)
	if !time.Now().Before(deadline) {
		return context.WithDeadlineCause(ctx, deadline, ErrStale)
	}
	return context.WithDeadline(ctx, deadline)
}

// Over reports whether ctx has ended. It asks the clock too, since the timer of a context can run late.
func Over(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}
