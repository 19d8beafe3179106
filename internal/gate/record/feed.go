package record

import (
	"slices"
	"sync"
	"sync/atomic"

	"reeflexd/internal/audit"
)

// feedDepth is how far a subscriber may fall behind before it misses records.
const feedDepth = 4096

// Feed hands the gate's records to its subscribers, and never waits for one. It is safe for concurrent use.
type Feed struct {
	mu          sync.Mutex
	subscribers []*Subscription
}

// Subscription follows a feed.
type Subscription struct {
	feed    *Feed
	wanted  func(*audit.Record) bool
	records chan *audit.Record
	missed  atomic.Int64
}

// Subscribe starts a subscription to the records that are wanted, or with nil to all.
func (f *Feed) Subscribe(wanted func(*audit.Record) bool) *Subscription {
	s := &Subscription{feed: f, wanted: wanted, records: make(chan *audit.Record, feedDepth)}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.subscribers = append(f.subscribers, s)
	return s
}

// Publish hands some records to each subscriber that has room.
func (f *Feed) Publish(records []*audit.Record) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range f.subscribers {
		for _, record := range records {
			if s.wanted != nil && !s.wanted(record) {
				continue
			}
			select {
			case s.records <- record:
			default:
				s.missed.Add(1)
			}
		}
	}
}

// Records is closed by Close. Its records are shared, and must not be changed.
func (s *Subscription) Records() <-chan *audit.Record { return s.records }

// Missed returns how many records found no room since it was last called.
func (s *Subscription) Missed() int64 { return s.missed.Swap(0) }

// Close ends the subscription.
func (s *Subscription) Close() {
	f := s.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.Index(f.subscribers, s); i >= 0 {
		f.subscribers = slices.Delete(f.subscribers, i, i+1)
		close(s.records)
	}
}
