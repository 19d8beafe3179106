package console

import (
	"sync"
	"time"

	"reeflexd/internal/config"
	"reeflexd/internal/door/view"
)

const (
	// beat is the longest that a page waits for an answer, and so how it knows that the daemon is there.
	beat = 2 * time.Second
	// shareFor is how long one look at the gate serves every page.
	shareFor = 200 * time.Millisecond
)

// shared keeps the gate's work for the console the same however many pages are open.
type shared[T any] struct {
	mu    sync.Mutex
	value T
	until time.Time
}

// get also rests for ten times as long as the look took, should there be very much to look at.
func (s *shared[T]) get(keep time.Duration, look func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	if start := time.Now(); start.After(s.until) {
		s.value = look()
		s.until = time.Now().Add(min(max(keep, 10*time.Since(start)), beat))
	}
	return s.value
}

// overview is what every view shows.
type overview struct {
	Version int         `json:"version"`
	Status  view.Status `json:"status"`
	// Holds is left out for a page that has them.
	Holds *holdList `json:"holds,omitzero"`

	Now      time.Time `json:"now"`
	Person   string    `json:"person"`
	Operator bool      `json:"operator"`
	// FailedRuns are the person's own, until they dismiss them.
	FailedRuns []runReport `json:"failed_runs"`
}

// showState waits while the page has the newest version, for a beat at most.
func (c *Console) showState(v *visit) {
	if version, changed := c.history.news(); version == v.number("after") {
		select {
		case <-changed:
		case <-time.After(beat):
		case <-c.ended:
		case <-v.r.Context().Done():
		}
		if !c.admit(v) {
			return
		}
	}
	s := c.state.get(shareFor, c.look)
	s.Now, s.Person, s.Operator = time.Now().UTC(), v.person.Name, v.person.Is(config.Operator)
	s.FailedRuns = c.runs.of(v.person.Name, func(r *runReport) bool { return r.Unseen })
	if s.Holds.Mark == v.query("holds") {
		s.Holds = nil
	}
	answer(v.w, s)
}

func (c *Console) look() (s overview) {
	s.Version, _ = c.history.news()
	s.Status, s.Holds = c.gateway.Status(), c.lister.listOf(c.gate.Holds())
	return s
}
