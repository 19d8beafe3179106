package gate

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/decide/holds"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

// Redated returns the changes that put another member's times of day on this one's clock, which is so far ahead.
// Holds, grants and keepalives then have the time that they had left.
func Redated(kept store.State, ahead time.Duration) []store.Change {
	var e state.Entry
	redate(&e, kept, state.Holds, ahead, func(h *state.Hold) *holds.Instant {
		if h.Open() || h.Status == holds.Rejected {
			return &h.Deadline
		}
		return nil
	})
	redate(&e, kept, state.Grants, ahead, func(g *state.Grant) *holds.Instant { return &g.Deadline })
	redate(&e, kept, state.Points, ahead, func(s *history.Stored) *holds.Instant { return &s.Renewed })
	return e.Changes
}

func redate[V any](e *state.Entry, kept store.State, table store.Table, ahead time.Duration, timeOf func(*V) *holds.Instant) {
	for _, key := range slices.Sorted(maps.Keys(kept.Tables[table])) {
		// Resume reports a row that cannot be read.
		if row := new(V); json.Unmarshal(kept.Tables[table][key], row) == nil {
			if at := timeOf(row); at != nil && !at.Wall.IsZero() {
				at.Wall = at.Wall.Add(ahead)
				state.Put(e, table, key, row)
			}
		}
	}
}
