package store

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"reeflexd/budgets"
	"reeflexd/internal/check/property"
)

// killed returns a folder with what a kill would leave of an open store.
func killed(t testing.TB, s *Store) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(s.dir)))
	return dir
}

// commitEach gives each of some records, with a charge, a commit of its own.
func commitEach(t testing.TB, s *Store, n int) {
	t.Helper()
	for range n {
		grow(t, s, 1)
	}
}

// logged returns a killed store of 6 records. The first is in bbolt, and each other in a block of the log.
func logged(t *testing.T) string {
	s, _ := open(t, t.TempDir(), nil)
	defer s.Close()
	commitEach(t, s, 6)
	return killed(t, s)
}

func holds(t *testing.T, dir string, records uint64, charges int) {
	t.Helper()
	s, state := open(t, dir, nil)
	defer s.Close()
	commitEach(t, s, 2)
	if seq := whole(t, s.Reader).Seq - 2; seq != records || len(state.Charges) != charges {
		t.Errorf("got %d records and %d charges, want %d and %d", seq, len(state.Charges), records, charges)
	}
}

func TestAKillAfterAnyCommitsLosesNoneOfThem(t *testing.T) {
	t.Parallel()
	property.Check(t, func(rt *rapid.T) {
		s, _ := open(t, t.TempDir(), nil)
		defer func() { s.Close() }()
		var records, charges int
		table := map[string][]byte{}
		for range rapid.IntRange(1, 8).Draw(rt, "commits") {
			// The sizes fill a block, a generation, and more than the log.
			size := rapid.SampledFrom([]int{1, blockSize - 120, logSize / 3, logSize}).Draw(rt, "size") + rapid.IntRange(0, 60).Draw(rt, "more")
			e := note(strings.Repeat("x", size))
			c := Change{"holds", rapid.SampledFrom([]string{"a", "b"}).Draw(rt, "key"), rapid.SampledFrom([][]byte{nil, []byte("1"), []byte("2")}).Draw(rt, "value")}
			e.Charges, e.Changes = []budgets.Charge{charge(time.Hour)}, []Change{c}
			must(t, wait(s.Append(e, Required)))
			if records, charges, table[c.Key] = records+1, charges+1, c.Value; c.Value == nil {
				delete(table, c.Key)
			}
			if !rapid.Bool().Draw(rt, "kill") {
				continue
			}
			dir := killed(t, s)
			must(t, s.Close())
			var state State
			s, state = open(t, dir, nil)
			if len(bodies(t, s.Reader)) != records || len(state.Charges) != charges || !maps.EqualFunc(state.Tables["holds"], table, bytes.Equal) {
				rt.Fatalf("after %d commits, with the table %s: got %d charges and %s", records, table, len(state.Charges), state.Tables)
			}
		}
	})
}

func TestFramesOfAnEarlierGenerationAreNotReadAgain(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir(), nil)
	defer s.Close()
	const commits = logSize/blockSize + 10
	commitEach(t, s, commits)
	holds(t, killed(t, s), commits, commits)
}

func TestAClosedStoreNeedsNoLog(t *testing.T) {
	t.Parallel()
	dir := logged(t)
	s, _ := open(t, dir, nil)
	must(t, errors.Join(s.Close(), os.Remove(filepath.Join(dir, LogName))))
	holds(t, dir, 6, 6)
}

func TestADamagedLogStopsTheStartAndARestoreSavesWhatIsLeft(t *testing.T) {
	t.Parallel()
	other := logged(t)
	for name, c := range map[string]struct {
		spoil   func(*testing.T, string)
		says    string
		saved   uint64
		charges int
	}{
		"missing":     {func(t *testing.T, path string) { must(t, os.Remove(path)) }, "cannot be read", 1, 1},
		"cut":         {inBytes(func(b []byte) []byte { return b[:logSize/2] }), "bytes", 1, 1},
		"zeroed":      {inBytes(func(b []byte) []byte { clear(b); return b }), "first block", 1, 1},
		"a commit":    {flip(2*blockSize + 600), "lost the commit in block 2", 6, 5},
		"another run": {func(t *testing.T, path string) { must(t, os.Rename(filepath.Join(other, LogName), path)) }, "another", 1, 1},
		"the last two": {inBytes(func(b []byte) []byte {
			b[4*blockSize+600], b[5*blockSize+600] = 0, 0
			return b
		}), "lost the commit in block 4", 4, 4},
	} {
		t.Run(name, func(t *testing.T) {
			dir := logged(t)
			c.spoil(t, filepath.Join(dir, LogName))
			if _, _, err := Open(dir, Options{}); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), c.says) {
				t.Fatalf("got %v", err)
			}
			r := reader(t, dir)
			if _, err := r.Verify(); err == nil {
				t.Error("the chain verifies")
			}
			must(t, r.Close())
			result, err := Restore(dir, "", amended)
			if must(t, err); result.Seq != c.saved+2 || !strings.Contains(result.Summary, "but for any that its log has lost") {
				t.Errorf("got %+v", result)
			}
			holds(t, dir, result.Seq, c.charges)
		})
	}
}

func TestTheLogShowsThatBoltsFileIsMissingOrOld(t *testing.T) {
	t.Parallel()
	home := filled(t)
	closed := t.TempDir()
	must(t, os.CopyFS(closed, os.DirFS(home)))
	s, _ := open(t, home, nil)
	defer s.Close()
	commitEach(t, s, 3)
	early := killed(t, s)
	commitEach(t, s, logSize/blockSize)
	dir := killed(t, s)
	path := filepath.Join(dir, FileName)
	for _, spoil := range []func() error{
		func() error { return os.Rename(filepath.Join(early, FileName), path) },
		func() error { return os.Rename(filepath.Join(closed, FileName), path) },
		func() error { return os.Remove(path) },
	} {
		must(t, spoil())
		if _, _, err := Open(dir, Options{}); !errors.Is(err, ErrDamaged) {
			t.Errorf("got %v", err)
		}
	}
}

func TestACommitThatTheLogRefusesLeavesNoTrace(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir(), nil)
	defer s.Close()
	commitEach(t, s, 3)
	readOnly, err := os.Open(s.log.path)
	must(t, err)
	defer readOnly.Close()
	swap := func() {
		s.writing.Lock()
		defer s.writing.Unlock()
		s.log.file, readOnly = readOnly, s.log.file
	}
	swap()
	if wait(s.Append(Entry{Charges: []budgets.Charge{charge(time.Hour)}}, Required)) == nil {
		t.Fatal("the commit did not fail")
	}
	swap()
	commitEach(t, s, 2)
	holds(t, killed(t, s), 5, 5)
}

func TestALogThatCannotBeOpenedAfterAKillLosesNothing(t *testing.T) {
	t.Parallel()
	s, _ := open(t, logged(t), nil)
	defer s.Close()
	path := s.log.path
	s.log.path = s.dir
	if landed, err := s.checkpoint(delta{}, nil); landed || err == nil {
		t.Fatalf("got %v, %v", landed, err)
	}
	s.log.path = path
	commitEach(t, s, 2)
	holds(t, killed(t, s), 8, 8)
}

func TestAFailedCheckpointKeepsTheLogUntilOneSucceeds(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir(), nil)
	defer s.Close()
	commitEach(t, s, 3)
	failure := errors.New("no space")
	if err := s.changeExtents(func(*writer, *extents) error { return failure }); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
	holds(t, killed(t, s), 3, 3)
	commitEach(t, s, 2)
	holds(t, killed(t, s), 5, 5)
}

func TestAfterAFailedTransactionTheNextWaitsForOpenViews(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir(), nil)
	defer s.Close()
	commitEach(t, s, 3)
	var next atomic.Bool
	done := make(chan error)
	must(t, s.view(func(moment) error {
		if s.transact(func(*writer) error { return errors.New("I/O error") }) == nil {
			t.Error("the transaction did not fail")
		}
		go func() { done <- s.transact(func(*writer) error { next.Store(true); return nil }) }()
		for s.viewing.TryRLock() {
			if s.viewing.RUnlock(); next.Load() {
				return errors.New("it began beside an open view")
			}
			runtime.Gosched()
		}
		return nil
	}))
	must(t, <-done)
}

func TestAKeyThatBoltWouldRefuseStaysOutOfTheLog(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir(), nil)
	commitEach(t, s, 2)
	if wait(s.Append(Entry{Changes: []Change{{"holds", "", []byte("pending")}}}, Required)) == nil {
		t.Error("the commit did not fail")
	}
	commitEach(t, s, 1)
	must(t, s.Close())
}

func TestABackupHasTheCommitsThatOnlyTheLogHas(t *testing.T) {
	t.Parallel()
	if state, proof, err := check(backUp(t, reader(t, logged(t)))); err != nil || proof.Seq != 6 || len(state.Charges) != 6 {
		t.Errorf("got %d records, %d charges, %v", proof.Seq, len(state.Charges), err)
	}
}

func FuzzACommitIsReadAsItWasWritten(f *testing.F) {
	b := batch{entries: []queued{{Entry: Entry{time.Hour, note("a").Records, []budgets.Charge{charge(1)}, []Change{{"holds", "a", nil}, {"holds", "b", []byte{}}}}}}}
	d, err := b.delta(Link{})
	must(f, err)
	f.Add(d.appendTo(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		first, _ := decodeDelta(b)
		if again, err := decodeDelta(first.appendTo(nil)); err != nil || fmt.Sprintf("%#v", again) != fmt.Sprintf("%#v", first) {
			t.Errorf("%v was read back as %v, %v", first, again, err)
		}
	})
}

func FuzzNoDamageToALogGivesAHoleWithoutAnError(f *testing.F) {
	s, _ := open(f, f.TempDir(), nil)
	commitEach(f, s, 9)
	clean, err := os.ReadFile(s.log.path)
	must(f, errors.Join(err, s.Close()))
	f.Add(uint16(3*blockSize+frameHeader-4), []byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, at uint16, damage []byte) {
		log := bytes.Clone(clean)
		copy(log[at:], damage)
		read, err := decodeLog(log)
		for i, record := range read.records {
			if err == nil && record.seq != uint64(i+2) || !bytes.Contains(record.stored, []byte(padded(record.seq))) {
				t.Fatalf("record %d stands at place %d", record.seq, i)
			}
		}
	})
}
