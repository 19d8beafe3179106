package index

import (
	"context"
	"sync"
	"time"
)

const (
	// Long work rests after each stint. While records come fast, it rests restPerWork times as long as it has worked.
	stint, shortRest      = time.Millisecond, 250 * time.Microsecond
	restPerWork, mostRest = 12, 48 * time.Millisecond
	// Records come fast if there are busyRecords in a busyPeriod.
	busyRecords, busyPeriod = 10, 50 * time.Millisecond
	// The clock is read after some steps, of which a large record is several.
	stepsPerLook, bytesPerStep = 16, 1 << 10
)

// A traffic knows whether records are coming fast.
type traffic struct {
	store Store

	mu      sync.Mutex
	fast    bool
	head    uint64
	counted time.Time
}

func (t *traffic) busy() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if since := time.Since(t.counted); since >= busyPeriod {
		span, _ := t.store.Span() // The work itself meets a store that fails.
		t.fast = span.Head.Seq >= t.head+busyRecords*uint64(since/busyPeriod)
		t.head, t.counted = span.Head.Seq, time.Now()
	}
	return t.fast
}

// A pace keeps long work from slowing the gate. A nil one never rests.
type pace struct {
	*traffic
	steps int
	began time.Time
}

func (x *Index) newPace() *pace {
	if x.borrowed {
		return nil
	}
	return &pace{traffic: &x.traffic, began: time.Now()}
}

func (p *pace) step(ctx context.Context) error { return p.stepOver(ctx, 0) }

// stepOver is the step of some bytes.
func (p *pace) stepOver(ctx context.Context, bytes int) error {
	if p == nil {
		return ctx.Err()
	}
	if p.steps += 1 + bytes/bytesPerStep; p.steps < stepsPerLook {
		return nil
	}
	p.steps = 0
	switch worked := time.Since(p.began); {
	case worked < stint:
		return nil
	case p.busy():
		time.Sleep(restAfter(worked))
	default:
		time.Sleep(shortRest)
	}
	p.began = time.Now()
	return ctx.Err()
}

func restAfter(worked time.Duration) time.Duration { return min(restPerWork*worked, mostRest) }

// A turn admits one caller at a time. It holds when the next may begin.
type turn chan time.Time

func newTurn() turn {
	t := make(turn, 1)
	t <- time.Time{}
	return t
}

// take spaces callers out while records come fast, as a pace does the stints of one.
func (t turn) take(ctx context.Context, gate *traffic) (end func(), _ error) {
	select {
	case free := <-t:
		if gate.busy() {
			time.Sleep(time.Until(free))
		}
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	began := time.Now()
	return func() { t <- time.Now().Add(restAfter(time.Since(began))) }, nil
}
