package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reeflexd/budgets"
)

func TestWhatWaitsForAFailingDiskIsBoundedAndGivesNoBudgetBack(t *testing.T) {
	t.Parallel()
	for _, hangs := range []bool{false, true} {
		var broken atomic.Bool
		repaired := make(chan struct{})
		s, _ := open(t, t.TempDir(), func() error {
			if !broken.Load() {
				return nil
			} else if hangs {
				<-repaired
				return nil
			}
			return errors.New("no space")
		})
		random, table := rand.New(rand.NewPCG(1, 2)), map[string][]byte{}
		change := func(key string, value []byte) Change {
			if table[key] = value; value == nil {
				delete(table, key)
			}
			return Change{"t", key, value}
		}
		commit(t, s, Entry{Changes: []Change{change("old", []byte("on disk"))}})
		broken.Store(true)

		const writes, window, pace = 40_000, 30 * time.Minute, 100 * time.Millisecond
		record, largest := note(strings.Repeat("x", 1000)).Records, 0
		for i := range writes {
			now, id := time.Duration(i)*pace, fmt.Sprint("write ", i)
			s.Append(Entry{now, record, []budgets.Charge{charge(now + window)}, []Change{change(id, []byte("sending"))}}, Soon)
			value := [][]byte{nil, []byte(id)}[random.IntN(2)]
			s.Append(Entry{now, record, nil, []Change{change(fmt.Sprint("point ", random.IntN(20)), value), change(fmt.Sprint("write ", i-3), nil)}}, Later)
			s.Append(Entry{Charges: []budgets.Charge{{Account: budgets.Account{Scope: id}, Until: now + window}}}, Later)
			s.mu.Lock()
			largest = max(largest, s.backlog)
			s.mu.Unlock()
		}
		s.Append(Entry{Changes: []Change{change("old", nil)}}, Later)
		s.Append(freezing(), Soon)
		broken.Store(false)
		close(repaired)
		for wait(s.Flush()) != nil {
		}
		proof, err := s.Verify()
		must(t, errors.Join(err, s.Close()))

		state, err := Inspect(s.dir)
		must(t, err)
		if largest > maxBacklog+2*foldStep || s.backlog != 0 || !maps.EqualFunc(state.Tables["t"], table, bytes.Equal) || frozenBy(state) != "ann" {
			t.Errorf("%d bytes waited, and %d still do; got %s, want %s", largest, s.backlog, state.Tables, table)
		}
		if len(proof.Gaps) != 1 || proof.Seq-1+proof.Gaps[0].Count != 2*writes+1 || s.Warning() != proof.Gaps[0].Reason {
			t.Errorf("got %+v, and the warning %q", proof, s.Warning())
		}
		var ledger budgets.Ledger
		ledger.Add(state.Charges)
		for later := time.Duration(0); later < window; later += 77 * time.Second {
			due := float64((window - later) / pace)
			if used := ledger.Used(charge(0).Account, state.Uptime+later); used < due || used > due+float64(foldedGrain/pace) {
				t.Errorf("after %s, %v is used, want %v", later, used, due)
			}
		}
	}
}
