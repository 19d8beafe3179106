package gate

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"reeflexd/decide/holds"
	"reeflexd/internal/check"
)

func TestAStopGetsTheMutexBeforeAllWhoWaitForIt(t *testing.T) {
	t.Parallel()
	var m mutex
	var order []bool
	var all sync.WaitGroup
	take := func(ahead bool) {
		m.LockAhead(ahead)
		defer m.Unlock()
		order = append(order, ahead)
	}
	m.Lock()
	for range 100 {
		all.Go(func() { take(false) })
	}
	runtime.Gosched()
	all.Go(func() { take(true) })
	for m.turn.TryRLock() {
		m.turn.RUnlock()
		runtime.Gosched()
	}
	m.Unlock()
	all.Wait()
	check.Equal(t, "the stop was first", order[0], true)
	check.Equal(t, "those who had it", len(order), 101)
}

func TestHoldsThatRunOutTogetherAllEndOnceFromTheOldest(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	raised := r.raiseMany("tuner", "scada")
	r.wait(r.Config().HoldTTL)
	check.Equal(t, "the pending holds", r.PendingHolds(), 0)
	ended := r.endedBy(holds.TimedOut)
	check.Equal(t, "the holds that timed out", fmt.Sprint(ended), fmt.Sprint(raised))
}
