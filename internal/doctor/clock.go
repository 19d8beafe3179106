package doctor

import (
	"os"
	"path/filepath"
	"time"

	"reeflexd/store"
)

const (
	// clockSlack allows for a time server's corrections.
	clockSlack  = time.Minute
	clockRemedy = "set the clock, and keep it right with a time server on the plant's network or a battery-backed clock; records and certificates depend on it, budgets do not"
)

// earliest is before the first release. A box with no battery wakes up long before it.
var earliest = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// lastWritten is zero where there is no store.
func (e *exam) lastWritten() (last time.Time) {
	for _, name := range []string{store.FileName, store.LogName} {
		if info, err := os.Stat(filepath.Join(e.stateDir, name)); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

func (e *exam) checkClock(now time.Time) {
	switch written := e.lastWritten(); {
	case now.Before(earliest):
		e.fail(Clock, clockRemedy, "it says %s, which is before this program was made", stamp(now))
	case written.After(now.Add(clockSlack)):
		e.fail(Clock, clockRemedy, "it says %s, but the store was written at %s", stamp(now), stamp(written))
	case !synchronised():
		e.warn(Clock, clockRemedy, "it says %s, and no time server is known to keep it", stamp(now))
	default:
		e.pass(Clock, "it says %s, and is synchronised", stamp(now))
	}
}
