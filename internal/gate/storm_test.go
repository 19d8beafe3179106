package gate

import (
	"fmt"
	"runtime"
	"sync"
	"testing"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/ot"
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
	var raised []string
	for i := range 2 * holds.MaxPending {
		s, err := decide.Parse(fmt.Appendf(nil, `{"agent":{"session_id":"s"},"action":{"verb":"mode"},"target":{"environment":"production","ref":"%d"},"axes":{"externality":"physical","blast_radius":"single"},"magnitude":{"physical":{"envelope_fraction":0}}}`, i))
		check.Must(t, err)
		ruling, err := r.Decide(ot.Client{Name: []string{"tuner", "scada"}[i%2]}, s)
		check.Must(t, err)
		raised = append(raised, ruling.HoldID)
	}
	check.Equal(t, "more are pending than one entry ends", r.PendingHolds() > agedAtOnce, true)
	r.wait(r.Config().HoldTTL)
	check.Equal(t, "the pending holds", r.PendingHolds(), 0)
	var ended []string
	for _, record := range r.records(audit.Hold) {
		if record.Ending == holds.TimedOut {
			ended = append(ended, record.HoldID)
		}
	}
	check.Equal(t, "the holds that timed out", fmt.Sprint(ended), fmt.Sprint(raised))
}
