package cluster

import (
	"testing"
	"time"

	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/store"
)

func TestAnHeirRedatesTheStateOnceByTheClockOfTheMemberBefore(t *testing.T) {
	all := startBoxes(t, config.Audit{})
	var shifts []time.Duration
	redate := func() *box {
		active, j := all.active()
		j.Redate(func(_ store.State, ahead time.Duration) []store.Change {
			shifts = append(shifts, ahead.Round(time.Minute))
			return nil
		})
		check.Must(t, await(t.Context(), j.Flush()))
		check.Must(t, j.End())
		return active
	}
	old := redate()
	heir, name := all.other(old), old.Member.Member
	old.shut()
	check.Eventually(t, "the old member is not heard", func() bool { return heir.peers[name].fresh() == nil })
	behind := *heir.peers[name].last()
	behind.Time = behind.Time.Add(-time.Hour)
	heir.peers[name].report.Store(&behind)
	redate()
	redate()
	check.Equal(t, "the times that it was redated", len(shifts), 1)
	check.Equal(t, "by how much", shifts[0], time.Hour)
}
