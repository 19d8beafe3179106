package gate

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

// write applies an entry to the state, and hands it to the journal.
// A Required entry may yet be dropped, so its caller publishes it, or takes it back.
func (g *Gate) write(e *state.Entry, urgency store.Urgency) store.Commit {
	g.apply(e)
	g.tally.Holds.Count(e)
	if urgency != store.Required {
		g.feed.Publish(e.Audit)
	}
	return g.journal.Append(e.Entry, urgency)
}

// apply alone is for what the disk must not have.
func (g *Gate) apply(e *state.Entry) {
	if err := g.state.Apply(e.Seal(), e.Holds.Changed...); err != nil {
		panic(fmt.Errorf("the gate cannot read what it has encoded: %w", err))
	}
}

func (g *Gate) writeRecord(r *audit.Record, urgency store.Urgency, now holds.Instant) {
	e := g.state.NewEntry(now)
	e.Record(r)
	g.write(e, urgency)
}

// changeHolds writes what has happened to holds, if anything has.
func (g *Gate) changeHolds(now holds.Instant, change func(*holds.Draft[state.Detail])) {
	e := g.state.NewEntry(now)
	if change(&e.Holds); !e.Empty() {
		g.write(e, store.Soon)
	}
}

// agedAtOnce is about a millisecond's work.
const agedAtOnce = 32

// lockToAge takes the mutex once few holds are left to age, and none that a reload has outdated.
// Those of a storm end together, and stops must pass in between.
func (g *Gate) lockToAge() {
	for {
		g.mu.Lock()
		now := g.clock()
		if len(g.remapped) > 0 {
			g.changeHolds(now, g.endSomeRemapped)
		} else if due := g.state.Holds().Due(now, agedAtOnce); len(due) >= agedAtOnce {
			g.changeHolds(now, func(d *holds.Draft[state.Detail]) { d.AgeAmong(due) })
		} else {
			return
		}
		g.mu.Unlock()
		runtime.Gosched()
	}
}

func (g *Gate) ageHolds(now holds.Instant) {
	g.changeHolds(now, (*holds.Draft[state.Detail]).Age)
	g.state.SweepHolds(now)
}

// ageHoldsOf comes before pricing, which takes each of a client's holds for what its status says.
func (g *Gate) ageHoldsOf(client string, now holds.Instant) {
	if own := g.state.Holds().InForce(client); slices.ContainsFunc(own, func(h *state.Hold) bool { return now.Reached(h.Deadline) }) {
		g.changeHolds(now, func(d *holds.Draft[state.Detail]) { d.AgeAmong(own) })
		g.state.SweepHolds(now)
	}
}

func (g *Gate) saveHistories(e *state.Entry) {
	g.history.SaveDue(func(h *history.History) { state.Put(e, state.Points, h.Key, &h.Stored) })
}

// whenOver settles a commit that was given up on, without waiting for it. The mutex is held, also for settle.
func (g *Gate) whenOver(commit store.Commit, settle func()) {
	select {
	case <-commit.Done():
		settle()
	default:
		go func() {
			<-commit.Done()
			g.mu.Lock()
			defer g.mu.Unlock()
			settle()
		}()
	}
}

var errSlowDisk = errors.New("the disk did not take the record in time")

func await(ctx context.Context, commit store.Commit, patience time.Duration) error {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-commit.Done():
		return commit.Err()
	case <-timer.C:
		return errSlowDisk
	case <-ctx.Done():
		return ctx.Err()
	}
}
