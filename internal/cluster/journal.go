package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

var errEnded = errors.New("the gate has stopped")

// Merge gives a gate what a member has recorded on a state that the cluster has left. The changes go into the same entry.
type Merge func(member string, made store.Entry, along ...store.Change) store.Commit

// Journal is the disk of one gate.
type Journal struct {
	Store
	member *Member

	// Active is unset for a gate that began with no majority. That one never records a charge.
	Active bool
	// State is what the gate goes on from.
	State   store.State
	Sending Sending
	// From is the member that was active before, if any was. Differs is where this one's rules are others, unless an operator has accepted that.
	From    string
	Differs []string

	// base is the id of the part that State ends with.
	base string
	// ending keeps an entry from coming after End.
	ending sync.RWMutex
	ended  bool
	merge  atomic.Pointer[Merge]
	// lastMerge is nil until the gate has merged something.
	lastMerge atomic.Pointer[store.Commit]
}

// Sending has the writes that had no outcome when a gate began, and a time by which they had all been decided.
// A gate that is cut off gives them their outcome, so the member keeps them for the next that is active.
type Sending struct {
	store.State
	Heard time.Time
}

func (s *Sending) note(kept store.State, heard time.Time) {
	for id, row := range kept.Tables[state.Sending] {
		s.Add(store.Entry{Changes: []store.Change{{Table: state.Sending, Key: id, Value: row}}})
		s.Heard = heard
	}
}

// Begin makes the journal for a gate. The one before must have ended.
func (m *Member) Begin() *Journal {
	m.merging.Lock()
	defer m.merging.Unlock()
	m.outbox.sending.Lock()
	defer m.outbox.sending.Unlock()
	j := &Journal{Store: m.Store(), member: m, Active: m.ready() == nil}
	kept, unread := m.replica.state()
	if j.Active && unread != nil {
		j.Active = false
		m.replica.spoil(unread)
	}
	at, heard := positionIn(kept), time.Now()
	if n := m.node.Load(); n != nil {
		// The time since then has passed on this box's own steady clock, so no budget comes back sooner than it should.
		heard = n.log.Received(at.Index)
		kept.Uptime += time.Since(heard)
	}
	m.sending.note(kept, heard)
	if j.Sending = m.sending; j.Active {
		m.sending = Sending{}
	}
	last, differs := m.rules.against(kept.Tables[clusterTable][rulesKey])
	if j.From = last.Member; last.Member != m.Member && last.Accepted != m.Member {
		j.Differs = differs
	}
	for _, p := range m.outbox.goOnFrom(at, m.Member) {
		kept.Add(store.Entry(p.Entry))
	}
	for _, table := range ownTables {
		delete(kept.Tables, table)
	}
	m.syncFiles(nil, false)
	j.State, j.base = kept, at.ID
	m.journal.Store(j)
	return j
}

// spending returns the journal of the active member's gate, or nil.
func (m *Member) spending() *Journal {
	if j := m.journal.Load(); j != nil && j.merge.Load() != nil && j.Health().Err == nil {
		return j
	}
	return nil
}

// Serve says that the gate is there, and merges into it what this member has kept. Call it before any door opens.
func (j *Journal) Serve(merge Merge) {
	m := j.member
	m.merging.Lock()
	defer m.merging.Unlock()
	j.merge.Store(&merge)
	j.take(m.Member, m.unsent.strays())
	if j.Active {
		j.Rule("")
	}
}

// Rule makes this member's rules the cluster's. It may name a member that will take over with other rules, and unfrozen.
func (j *Journal) Rule(accepted string) store.Commit {
	return j.Append(store.Entry{Changes: []store.Change{j.member.rules.change(j.member.Member, accepted)}}, store.Soon)
}

// Append never waits.
func (j *Journal) Append(e store.Entry, urgency store.Urgency) store.Commit {
	j.ending.RLock()
	defer j.ending.RUnlock()
	if slices.ContainsFunc(e.Changes, marksMerge) {
		// A merge that fails is dropped whole. Its parts stay with their member alone, so none can come by two ways.
		urgency = store.Required
	}
	switch {
	case j.ended:
		return newBatch().end(errEnded)
	case !j.Active && urgency == store.Required:
		return newBatch().end(ErrNoMajority)
	}
	return j.member.outbox.append(e, urgency)
}

// Flush is over when what has been appended can be read from this member's store.
func (j *Journal) Flush() store.Commit {
	m, flushed := j.member, newBatch()
	sent := m.outbox.flush()
	go func() { flushed.end(cmp.Or(await(m.ctx, sent), m.replica.flush(m.ctx))) }()
	return flushed
}

// Health never waits.
func (j *Journal) Health() store.Health {
	health := j.member.outbox.health()
	if health.Err = cmp.Or(j.member.ready(), health.Err); health.Err == nil && !j.Active {
		health.Err = ErrNoMajority
	}
	return health
}

// Lapsed returns nil only while no other member can have taken over. It is asked just before a change is sent.
func (j *Journal) Lapsed() error {
	m := j.member
	term := m.led.Load()
	if err := j.Health().Err; err != nil {
		return err
	}
	if j.Superseded() {
		return errSuperseded
	}
	if n := m.node.Load(); !n.transport.holdsLease(n.config.LocalID, term, n.servers()) {
		return errLapsed
	}
	return nil
}

// Superseded reports whether the gate's state is not the cluster's: another member has been active since it began, or it has a merge that has failed.
func (j *Journal) Superseded() bool {
	if _, err := j.mergeResult(); err != nil && j.Active {
		return true
	}
	at, _ := j.member.replica.position()
	return at.ID != j.base && at.ID != at.Landed[j.member.Member] || errors.Is(j.member.outbox.health().Err, errSuperseded)
}

// End sends what the gate has left, or keeps it.
func (j *Journal) End() error {
	j.ending.Lock()
	j.ended = true
	j.ending.Unlock()
	m := j.member
	ctx, cancel := context.WithTimeout(m.ctx, stallPatience)
	defer cancel()
	_ = await(ctx, m.outbox.flush()) // What has not gone out is in unsent.
	m.journal.Store(nil)
	return m.unsent.save()
}
