package cluster

import (
	"time"

	"reeflexd/store"
)

// clockKey names the member on whose clock the state's times of day are.
const clockKey = "clock"

// aheadOf is how far this box's time of day is ahead of a member's. It is 0 if that is little, or not known.
func (m *Member) aheadOf(name string) time.Duration {
	r := m.peers[name].last()
	if r == nil {
		return 0
	}
	// The other's clock has run on since, whatever was done to this one. It was read at some time between the question and the answer.
	ahead := time.Now().Round(0).Sub(r.Time) - time.Since(r.asked)
	if ahead.Abs() <= maxClockGap*time.Second+r.took {
		return 0
	}
	return ahead.Truncate(time.Millisecond)
}

// Redate puts the state on this box's clock. Call it before the gate begins.
func (j *Journal) Redate(by func(kept store.State, ahead time.Duration) []store.Change) {
	m, last := j.member, string(j.member.replica.row(clockKey))
	if last == m.Member {
		return
	}
	var e store.Entry
	if ahead := m.aheadOf(last); ahead != 0 {
		e.Changes = by(j.State, ahead)
	}
	// A member that is cut off keeps this to itself: a merge would take the rows for news.
	if j.State.Add(e); j.Active {
		e.Changes = append(e.Changes, store.Change{Table: clusterTable, Key: clockKey, Value: []byte(m.Member)})
		j.Append(e, store.Soon)
	}
}
