package doctor

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"reeflexd/store"
)

func TestACommitIsJudgedByTheDevicesTimeout(t *testing.T) {
	const ms = time.Millisecond
	for want, commits := range map[Grade][]time.Duration{OK: {ms, 250 * ms, ms}, Warning: {ms, 900 * ms, ms}, Failure: {800 * ms, ms, 800 * ms}} {
		var e exam
		if e.judgeCommits(commits, time.Second); e.Findings[0].Grade != want {
			t.Errorf("got %+v, want %s", e.Findings, want)
		}
	}
}

func TestAClockFailsBeforeTheReleaseAndBehindTheStore(t *testing.T) {
	dir, written := t.TempDir(), earliest.AddDate(2, 0, 0)
	for name, changed := range map[string]time.Time{store.FileName: earliest, store.LogName: written} {
		path := filepath.Join(dir, name)
		if os.WriteFile(path, nil, 0o600) != nil || os.Chtimes(path, changed, changed) != nil {
			t.Fatal("cannot make the store")
		}
	}
	for now, failures := range map[time.Time]int{time.Unix(0, 0): 1, written.Add(-time.Hour): 1, written.Add(-time.Second): 0} {
		e := exam{stateDir: dir}
		if e.checkClock(now); e.Failures != failures {
			t.Errorf("at %v: %+v", now, e.Findings)
		}
	}
}
