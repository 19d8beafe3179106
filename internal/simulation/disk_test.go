package simulation

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/budgets"
	"reeflexd/internal/check"
	"reeflexd/store"
)

type diskState string

const (
	sound   diskState = "sound"
	flaky   diskState = "flaky"
	full    diskState = "full"
	stalled diskState = "stalled"
)

var errKilled = errors.New("the daemon was killed")

// A disk is the real store, for one life of the daemon, with two places to stop
// at: before a commit writes, and between its end and the gate's hearing of it.
type disk struct {
	t     *testing.T
	store *store.Store
	state diskState

	parked  atomic.Bool
	verdict chan error
	killed  chan struct{}

	mu sync.Mutex
	// open gathers the entries of one event. They are committed together, whichever goroutine came first.
	open   *group
	untold []*group
	// outcome is the commit that has the latest entries which nobody waits for.
	outcome store.Commit

	// opened is what the store had at the start, and history all that it was given since.
	opened  store.State
	history []*group

	read   uint64
	allows map[string]bool
	// pending has the commits of what was forwarded, from the oldest, until they are over.
	pending []forwarded
}

type forwarded struct {
	store.Commit
	at time.Duration
}

// A group is a store.Commit whose end the world announces when it chooses to.
type group struct {
	entries   []store.Entry
	urgencies []store.Urgency
	real      store.Commit
	done      chan struct{}
	err       error
}

func (g *group) Done() <-chan struct{} { return g.done }
func (g *group) Err() error            { return g.err }

func openDisk(t *testing.T, dir string) (*disk, store.State) {
	d := &disk{t: t, state: sound, verdict: make(chan error), killed: make(chan struct{}), allows: map[string]bool{}}
	s, state, err := store.Open(dir, store.Options{Failpoint: d.park})
	check.Must(t, err)
	head, err := s.Head()
	check.Must(t, err)
	d.store, d.read, d.opened = s, head.Seq, state
	return d, state
}

func (d *disk) park() error {
	d.parked.Store(true)
	defer d.parked.Store(false)
	select {
	case err := <-d.verdict:
		return err
	case <-d.killed:
		return errKilled
	}
}

func (d *disk) Health() store.Health { return d.store.Health() }

func (d *disk) Append(entry store.Entry, urgency store.Urgency) store.Commit {
	if over(d.killed) {
		return &group{done: d.killed, err: errKilled}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open == nil {
		d.open = &group{done: make(chan struct{})}
	}
	d.open.entries, d.open.urgencies = append(d.open.entries, entry), append(d.open.urgencies, urgency)
	return d.open
}

func (d *disk) take() (g *group) {
	d.mu.Lock()
	defer d.mu.Unlock()
	g, d.open = d.open, nil
	return g
}

func (w *world) forward() {
	w.store(w.audit, func(upTo time.Duration) { w.saved(upTo, len(w.disk.pending)+len(w.disk.untold) == 0) })
}

// store hands the entries of the last event to the store, and shows them to the model.
func (b *box) store(show func(store.Entry), saved func(upTo time.Duration)) {
	d := b.disk
	if g := d.take(); g != nil {
		for _, entry := range g.entries {
			show(entry)
		}
		d.forward(g)
		d.pending = append(d.pending, forwarded{g.real, b.events.now.running})
	}
	// What a failed commit had goes with the next.
	for i, f := range slices.Backward(d.pending) {
		if over(f.Done()) && f.Err() == nil {
			saved(f.at)
			d.pending = d.pending[i+1:]
			break
		}
	}
	if len(d.pending) == 0 {
		saved(b.events.now.running)
	}
}

// audit finds the request or the run that each decision of an entry is about.
func (w *world) audit(entry store.Entry) {
	for _, text := range entry.Records {
		if !bytes.Contains(text, allow) && !bytes.Contains(text, []byte(`"changed_elsewhere"`)) {
			continue
		}
		found := new(record)
		check.Must(w.t, json.Unmarshal(text, found))
		for _, change := range found.Changes {
			w.changedElsewhere(pointNamed(change.Point))
		}
		tag := cmp.Or(found.Request, found.Stated)
		if i := slices.IndexFunc(w.requests, func(r *request) bool { return r.tag == tag }); i >= 0 && found.Verdict == "allow" {
			w.recorded(w.requests[i], found, entry.Charges)
		} else if i := slices.IndexFunc(w.runs, func(r *run) bool { return tagOf(r.id) == tag && !r.allowed }); i >= 0 {
			w.runs[i].record = found
		}
	}
}

func (w *world) recorded(r *request, found *record, charges []budgets.Charge) {
	b := &bill{record: found, client: r.client, amounts: map[string]float64{}}
	for _, c := range charges {
		if b.amounts[string(c.Dimension)] += c.Amount; c.Client != "" {
			b.until = c.Until
		}
	}
	if r.recorded = true; len(charges) > 0 {
		w.billed(r.attempt, b)
	}
}

func (d *disk) forward(g *group) {
	d.history = append(d.history, g)
	awaited := slices.Max(g.urgencies) > store.Later
	// An idle store would race us for the first entry, so it is given an empty commit to be busy with.
	occupy := awaited && len(g.entries) > 1 && !d.parked.Load() && d.Health().Err == nil
	if occupy {
		d.store.Append(store.Entry{}, store.Soon)
		synctest.Wait()
	}
	for i, entry := range g.entries {
		g.real = d.store.Append(entry, g.urgencies[i])
	}
	if occupy {
		d.verdict <- nil
	}
	if synctest.Wait(); awaited {
		d.untold = append(d.untold, g)
	} else if len(g.entries[0].Changes) > 0 {
		d.outcome = g.real
	}
}

func (d *disk) lacksOutcome() bool { return d.outcome != nil && !over(d.outcome.Done()) }

func (d *disk) cut() {
	close(d.killed)
	synctest.Wait()
	for _, g := range append(d.untold, d.take()) {
		if g != nil {
			g.err = errKilled
			close(g.done)
		}
	}
	if err := d.store.Close(); !errors.Is(err, errKilled) {
		check.Must(d.t, err)
	}
}

var allow = []byte(`"decision":"allow"`)

// has looks in the store for the record that allows something.
func (d *disk) has(decisionID string) bool {
	for stored, err := range d.store.Records(d.read, math.MaxUint64) {
		check.Must(d.t, err)
		if d.read++; bytes.Contains(stored.Body, allow) {
			var found record
			check.Must(d.t, json.Unmarshal(stored.Body, &found))
			d.allows[found.ID] = true
		}
	}
	return d.allows[decisionID]
}

func over(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (b *box) changeDisk() {
	b.disk.state = pick(b, []diskState{sound, sound, sound, sound, flaky, full, stalled})
	b.events.note("disk: "+string(b.disk.state), "")
}

func (b *box) diskSteps() (steps []func()) {
	d := b.disk
	if d.parked.Load() && d.state != stalled {
		steps = append(steps, b.commit)
	}
	if len(d.untold) > 0 && over(d.untold[0].real.Done()) {
		steps = append(steps, func() {
			g := d.untold[0]
			d.untold, g.err = d.untold[1:], g.real.Err()
			b.events.log("the gate hears of a commit: %v", g.err)
			close(g.done)
		})
	}
	return steps
}

func (b *box) commit() {
	switch {
	case b.disk.state == full:
		b.events.note("commit: no space", "")
		b.disk.verdict <- syscall.ENOSPC
	case b.disk.state == flaky && b.oneIn(2):
		b.events.note("commit: I/O error", "")
		b.disk.verdict <- syscall.EIO
	default:
		b.events.note("commit: written", "")
		b.disk.verdict <- nil
	}
}
