package cluster

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

const (
	// laterDelay is the longest that a Later entry waits for company, and retryDelay how often a lost majority is tried again.
	laterDelay = 200 * time.Millisecond
	retryDelay = 200 * time.Millisecond
	// outcomeDelay is that of a write's outcome, without which an heir must wait. It lets a client's next write share the commit.
	outcomeDelay = 10 * time.Millisecond
	// maxWaiting bounds the bytes of records that wait for a majority. Past it they are counted.
	maxWaiting = 4 << 20
)

// An outbox is the group commit of a member: whatever arrives during one commit makes up the next part.
// It outlives a gate, so that what one has left goes out before anything of the next.
type outbox struct {
	unsent *unsent
	// ready returns why no part can be proposed now. Propose returns nil once the part is applied here.
	ready   func() error
	propose func(part) error

	wake  chan struct{}
	alarm *time.Timer
	// sending is held for each commit, and guards tip, the id that the next part follows.
	sending sync.Mutex
	tip     string

	mu   sync.Mutex
	next *batch
	// due is when the alarm rings for next, if it does.
	due     time.Time
	began   time.Time
	failure error
	// bytes counts those of the records in next.
	bytes int
}

// A batch is a store.Commit.
type batch struct {
	// all has every entry, and kept those that outlast a failure.
	all, kept store.Entry
	lost      uint64
	done      chan struct{}
	err       error
}

func newBatch() *batch { return &batch{done: make(chan struct{})} }

func (b *batch) Done() <-chan struct{} { return b.done }
func (b *batch) Err() error            { return b.err }

func (b *batch) end(err error) *batch {
	b.err = err
	close(b.done)
	return b
}

func newOutbox(u *unsent, ready func() error, propose func(part) error) *outbox {
	o := &outbox{unsent: u, ready: ready, propose: propose, wake: make(chan struct{}, 1), next: newBatch()}
	o.alarm = time.AfterFunc(time.Hour, func() { nudge(o.wake) })
	return o
}

func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func add(sum *store.Entry, e store.Entry) {
	sum.Uptime = max(sum.Uptime, e.Uptime)
	sum.Records, sum.Charges, sum.Changes = append(sum.Records, e.Records...), append(sum.Charges, e.Charges...), append(sum.Changes, e.Changes...)
}

func isEmpty(e store.Entry) bool {
	return e.Uptime == 0 && len(e.Records)+len(e.Charges)+len(e.Changes) == 0
}

func recordBytes(e store.Entry) (n int) {
	for _, record := range e.Records {
		n += len(record)
	}
	return n
}

// append never waits.
func (o *outbox) append(e store.Entry, urgency store.Urgency) store.Commit {
	o.mu.Lock()
	defer o.mu.Unlock()
	b := o.next
	if o.bytes > maxWaiting && urgency != store.Required && !e.Halts() {
		b.lost, e.Records = b.lost+uint64(len(e.Records)), nil
	}
	o.bytes += recordBytes(e)
	if add(&b.all, e); urgency != store.Required {
		add(&b.kept, e)
	}
	if o.bytes > maxWaiting && len(b.all.Changes) > maxWaiting>>6 {
		// A disk that hangs ends no commit.
		b.all, b.kept = b.all.Folded(), b.kept.Folded()
	}
	switch {
	case urgency == store.Later && o.failure == nil && slices.ContainsFunc(e.Changes, endsWrite):
		o.nudgeIn(outcomeDelay)
	case urgency == store.Later, o.failure != nil && urgency == store.Soon && !e.Halts():
		o.nudgeIn(laterDelay)
	default:
		nudge(o.wake)
	}
	return b
}

func endsWrite(c store.Change) bool { return c.Table == state.Sending && c.Value == nil }

func (o *outbox) nudgeIn(delay time.Duration) {
	if due := time.Now().Add(delay); o.due.IsZero() || due.Before(o.due) {
		o.due = due
		o.alarm.Reset(delay)
	}
}

func (o *outbox) flush() store.Commit { return o.append(store.Entry{}, store.Required) }

func (o *outbox) health() store.Health {
	o.mu.Lock()
	defer o.mu.Unlock()
	health := store.Health{Err: o.failure}
	if !o.began.IsZero() {
		health.Busy = time.Since(o.began)
	}
	return health
}

// run makes a last commit when ctx ends.
func (o *outbox) run(ctx context.Context) {
	defer o.alarm.Stop()
	for last := false; !last; {
		select {
		case <-o.wake:
		case <-ctx.Done():
			last = true
		}
		o.sending.Lock()
		o.commit()
		o.sending.Unlock()
	}
}

// commit is called with sending held.
func (o *outbox) commit() {
	o.mu.Lock()
	b := o.next
	o.next, o.bytes, o.due, o.began = newBatch(), 0, time.Time{}, time.Now()
	o.alarm.Stop()
	o.mu.Unlock()

	err := o.sendLine()
	if err == nil && !isEmpty(b.all) {
		p := part{ID: rand.Text(), Follows: o.tip, Entry: entry(b.all), Lost: b.lost}
		if o.tip, err = p.ID, o.propose(p); err != nil {
			// It may yet turn out to be in the log, so it keeps its id, and nothing is added to it.
			p.Entry, p.Sealed = entry(b.kept), true
			o.unsent.push(p)
		}
	} else if err != nil && !isEmpty(b.kept) {
		o.tip = o.unsent.extend(o.tip, b.kept, b.lost)
	}
	if err != nil {
		o.unsent.saveIfDue(b.kept.Halts())
	}

	o.mu.Lock()
	if o.began, o.failure = (time.Time{}), err; err != nil && o.unsent.hasLine() {
		o.nudgeIn(retryDelay)
	}
	o.mu.Unlock()
	b.end(err)
}

// sendLine sends what earlier commits have left.
func (o *outbox) sendLine() error {
	if err := o.ready(); err != nil {
		return err
	}
	line := o.unsent.seal()
	_ = o.unsent.save() // To merge a part twice after a crash is better than no change at all.
	for _, p := range line {
		if err := o.propose(p); err != nil {
			return err
		}
		o.unsent.dropThrough(p.ID)
	}
	_ = o.unsent.save()
	return nil
}

// goOnFrom is called with sending held, when no gate is open. It returns the parts that are still to follow a position.
// If another member has been active since they were made, they are left to be merged.
func (o *outbox) goOnFrom(at position, member string) []part {
	o.unsent.dropThrough(at.Landed[member])
	// After this member's next commit, the position no longer tells which of its strays were applied.
	o.unsent.dropStrays(leadingTo(o.unsent.strays(), at.Landed[member]))
	line := o.unsent.keepLineIf(func(first part) bool { return at.ID != "" && first.Follows == at.ID })
	if o.tip = at.ID; len(line) > 0 {
		o.tip = line[len(line)-1].ID
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failure = nil
	return slices.Clone(line)
}
