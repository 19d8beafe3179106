package store

import (
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// laterDelay is the longest that a Later entry waits for company.
	laterDelay = 200 * time.Millisecond
	// retryDelay is how often a failing disk is tried again, and is added for each MiB that each try has to write.
	retryDelay = 200 * time.Millisecond
	// leastCrowd callers at once are worth waiting for, and no longer than longestGather.
	leastCrowd    = 4
	longestGather = 2 * time.Millisecond
	// usualEntries bounds the room that a batch begins with.
	usualEntries = 256
)

var errClosed = errors.New("the store is closed")

// A queue is the group commit: whatever arrives during one commit makes up the next.
type queue struct {
	wake, gathered chan struct{}
	alarm          *time.Timer
	stopped        chan struct{}

	mu   sync.Mutex
	next *batch
	// taken are the entries of the commit under way, and stored the keys of those that are over.
	taken  []queued
	stored keySet
	// backlog is the size of the entries that are not yet written, and folded what it was when last folded.
	backlog, folded int

	alarmed bool
	closing bool
	began   time.Time
	failure error
	// crowd is how many callers were waiting when the last commit ended.
	crowd     int
	gathering bool
}

type batch struct {
	entries []queued
	// lost counts the records that did not fit the backlog.
	lost uint64
	// waiting counts the callers that act only after this commit.
	waiting int
	done    chan struct{}
	err     error
}

type queued struct {
	Entry
	required bool
}

func newBatch() *batch { return &batch{done: make(chan struct{})} }

func (b *batch) Done() <-chan struct{} { return b.done }
func (b *batch) Err() error            { return b.err }

// start begins with an entry, if it has records, which is written with the first that is appended.
func (s *Store) start(first Entry) {
	s.wake, s.stopped, s.next = make(chan struct{}, 1), make(chan struct{}), newBatch()
	s.gathered = make(chan struct{}, 1)
	s.alarm = time.AfterFunc(time.Hour, s.nudge)
	s.alarm.Stop()
	if len(first.Records) > 0 {
		s.keep(queued{Entry: first})
	}
	go s.commitLoop()
}

// Append queues an entry, and never waits for the disk. The store keeps the entry's slices.
func (q *queue) Append(entry Entry, urgency Urgency) Commit {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closing {
		refused := &batch{done: make(chan struct{}), err: errClosed}
		close(refused.done)
		return refused
	}
	q.keep(queued{entry, urgency == Required})
	if urgency == Required {
		if q.next.waiting++; q.gathering && q.next.waiting >= q.crowd {
			q.gathering = false
			nudge(q.gathered)
		}
	}
	switch {
	case q.failure != nil && !entry.Halts():
		q.retry()
	case urgency == Later:
		q.nudgeIn(laterDelay)
	default:
		q.nudge()
	}
	return q.next
}

// Flush starts a commit of whatever is queued.
func (q *queue) Flush() Commit {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.nudge()
	return q.next
}

// Health never waits for the disk.
func (q *queue) Health() Health {
	q.mu.Lock()
	defer q.mu.Unlock()
	health := Health{Err: q.failure}
	if !q.began.IsZero() {
		health.Busy = time.Since(q.began)
	}
	return health
}

func (q *queue) nudge() { nudge(q.wake) }

func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// nudgeIn lets a running alarm run: moving it for each entry would cost more than an early commit.
func (q *queue) nudgeIn(delay time.Duration) {
	if !q.alarmed {
		q.alarmed = true
		q.alarm.Reset(delay)
	}
}

func (q *queue) retry() { q.nudgeIn(retryDelay * time.Duration(1+min(q.backlog, maxBacklog)>>20)) }

func (s *Store) commitLoop() {
	defer close(s.stopped)
	for last := false; !last; {
		<-s.wake
		s.gather()
		var b *batch
		b, last = s.take()
		landed := true
		if len(b.entries) > 0 || b.lost > 0 || s.Health().Err != nil {
			landed, b.err = s.commit(b)
		}
		s.settle(b, landed)
		close(b.done)
	}
}

// gather lets the callers of the last commit come back, for a moment. Without it a crowd
// splits into groups that take turns, and each caller waits for two commits.
func (q *queue) gather() {
	q.mu.Lock()
	q.gathering = q.crowd >= leastCrowd && q.next.waiting < q.crowd && !q.closing
	gathering := q.gathering
	q.mu.Unlock()
	if !gathering {
		return
	}
	timer := time.NewTimer(longestGather)
	defer timer.Stop()
	select {
	case <-q.gathered:
	case <-timer.C:
	}
}

func (q *queue) take() (b *batch, last bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	b, q.began, q.alarmed, q.gathering = q.next, time.Now(), false, false
	q.taken = b.entries
	// What asked for a commit so far is in this one.
	for _, signal := range [...]chan struct{}{q.wake, q.gathered} {
		select {
		case <-signal:
		default:
		}
	}
	if !q.closing {
		q.next = newBatch()
		q.next.entries = make([]queued, 0, min(len(b.entries), usualEntries))
	}
	return b, q.closing
}

// settle puts what a failed commit must not lose back at the front of the queue.
func (q *queue) settle(b *batch, landed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.crowd = b.waiting + q.next.waiting
	q.began, q.failure, q.taken = time.Time{}, b.err, nil
	kept := slices.DeleteFunc(b.entries, func(e queued) bool {
		if landed {
			q.stored.follow(e.Changes)
		}
		if landed || e.required {
			q.backlog -= e.size()
		}
		return landed || e.required
	})
	b.entries, q.folded = nil, min(q.folded, q.backlog)
	if !landed && b != q.next {
		q.next.entries = append(kept, q.next.entries...)
		q.next.lost += b.lost
	}
	if b.err != nil {
		q.retry()
	}
}

func (q *queue) stop() error {
	q.mu.Lock()
	q.closing = true
	q.nudge()
	q.mu.Unlock()
	defer q.alarm.Stop()
	return patiently(func() error {
		<-q.stopped
		return q.Health().Err
	})
}
