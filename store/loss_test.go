package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reeflexd/budgets"
)

func halting(table Table, key, by string) Entry {
	e := note("halt")
	e.Changes = []Change{{table, key, nil}}
	if by != "" {
		e.Changes[0].Value = encode(Freeze{By: by})
	}
	return e
}

func freezing() Entry   { return halting(FreezeTable, FreezeKey, "ann") }
func unfreezing() Entry { return halting(FreezeTable, FreezeKey, "") }

func charging() Entry {
	e := note("charge")
	e.Charges = []budgets.Charge{charge(time.Hour)}
	return e
}

func commit(t testing.TB, s *Store, entries ...Entry) {
	t.Helper()
	for _, e := range entries {
		must(t, wait(s.Append(e, Soon)))
	}
}

// frozenBy returns who has frozen a state, or "".
func frozenBy(state State) string {
	_, rest, _ := strings.Cut(string(state.Tables[FreezeTable][FreezeKey]), `"by":"`)
	by, _, _ := strings.Cut(rest, `"`)
	return by
}

// restarted opens a store twice, and returns the first state and its gaps. The second start must find nothing new.
func restarted(t *testing.T, dir string) (State, []Gap) {
	t.Helper()
	s, state := open(t, dir, nil)
	defer s.Close()
	commit(t, s, note("start"))
	proof, err := s.Verify()
	if must(t, err); state.Gap != nil && !strings.Contains(s.Warning(), state.Gap.Reason) {
		t.Errorf("the warning is %q", s.Warning())
	}
	again, err := Inspect(killed(t, s))
	if must(t, err); again.Gap != nil || !again.halts().same(state.halts()) {
		t.Errorf("the second start found %+v and %s, after %s", again.Gap, again.Tables, state.Tables)
	}
	return state, proof.Gaps
}

// afterCommits returns a killed store with one commit in bbolt, and then one in each block of the log.
func afterCommits(t *testing.T, entries ...Entry) string {
	s, _ := open(t, t.TempDir(), nil)
	defer s.Close()
	commit(t, s, append([]Entry{note("start")}, entries...)...)
	return killed(t, s)
}

func zeroFrom(block int) func(*testing.T, string) {
	return inBytes(func(b []byte) []byte { clear(b[block*blockSize:]); return b })
}

func TestALostEndOfTheLogIsRecordedAndLiftsNoHalt(t *testing.T) {
	t.Parallel()
	point, recipe := halting(DisabledPointsTable, "fan", "ann"), halting(DisabledRecipesTable, "preheat", "ann")
	for name, c := range map[string]struct {
		entries  []Entry
		spoil    func(*testing.T, string)
		lost     uint64
		frozenBy string
		halts    int
	}{
		"a freeze, zeroed":         {[]Entry{charging(), freezing()}, zeroFrom(1), 2, "ann", 1},
		"a freeze, spoiled":        {[]Entry{charging(), freezing()}, flip(2*blockSize + 40), 1, "ann", 1},
		"a freeze, spoiled header": {[]Entry{charging(), freezing()}, flip(2*blockSize + 5), 1, "ann", 1},
		"a point and a recipe":     {[]Entry{point, recipe}, zeroFrom(1), 2, "reeflexd", 3},
		"an unfreeze":              {[]Entry{freezing(), unfreezing()}, zeroFrom(2), 1, "ann", 1},
		"a charge":                 {[]Entry{charging(), note("b")}, zeroFrom(1), 2, "reeflexd", 1},
		"records alone":            {[]Entry{charging(), note("b"), note("c")}, zeroFrom(2), 2, "", 0},
		"records after a thaw":     {[]Entry{freezing(), unfreezing(), note("c")}, zeroFrom(3), 1, "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			dir := afterCommits(t, c.entries...)
			c.spoil(t, filepath.Join(dir, LogName))
			r := reader(t, dir)
			if _, err := r.Verify(); err == nil || !strings.Contains(err.Error(), "are gone") {
				t.Errorf("before the start, verifying gave %v", err)
			}
			must(t, r.Close())
			state, gaps := restarted(t, dir)
			if frozenBy(state) != c.frozenBy || len(state.halts().values) != c.halts || len(gaps) != 1 || gaps[0].Count != c.lost {
				t.Errorf("got %s and %+v", state.Tables, gaps)
			}
		})
	}
}

func TestACommitThatAPowerCutToreIsLeftOutWholeAndFreezesNothing(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir(), nil)
	defer s.Close()
	commitEach(t, s, 5)
	before := killed(t, s)
	commitEach(t, s, 1)
	for _, at := range []int{0, frameHeader - 1, 600} {
		dir := killed(t, s)
		flip(5*blockSize+at)(t, filepath.Join(dir, LogName))
		must(t, writeFile(filepath.Join(dir, FreezeName), func(w io.Writer) error { return copyFile(w, filepath.Join(before, FreezeName)) }))
		if state, gaps := restarted(t, dir); len(state.Charges) != 5 || frozenBy(state) != "" || len(gaps) != 1 || !strings.Contains(gaps[0].Reason, "torn") {
			t.Errorf("got %d charges, %s and %+v", len(state.Charges), state.Tables, gaps)
		}
	}
}

func TestWithNoFreezeFileOnlyADoubtFreezes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		file     string
		at       int
		frozenBy string
	}{
		"no damage":   {LogName, 9 * blockSize, ""},
		"last commit": {LogName, blockSize + 40, "reeflexd"},
		"a meta page": {FileName, 50, "reeflexd"},
	} {
		dir := afterCommits(t, charging())
		must(t, os.Remove(filepath.Join(dir, FreezeName)))
		flip(c.at)(t, filepath.Join(dir, c.file))
		if state, gaps := restarted(t, dir); frozenBy(state) != c.frozenBy || (len(gaps) > 0) != (c.frozenBy != "") {
			t.Errorf("%s: got %s and %+v", name, state.Tables, gaps)
		}
	}
}

// faulty opens a store whose files fail their syncs while a pattern matches their names.
func faulty(t *testing.T, dir string) (s *Store, fail func(pattern string)) {
	var failing atomic.Value
	failing.Store("")
	s, _, err := Open(dir, Options{SyncFailpoint: func(path string) error {
		if match, _ := filepath.Match(failing.Load().(string), filepath.Base(path)); match {
			return errors.New("I/O error")
		}
		return nil
	}})
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s, func(pattern string) { failing.Store(pattern) }
}

// refuseWrites makes the log, and perhaps the freeze file, take nothing more.
func refuseWrites(t *testing.T, s *Store, freezeFileToo bool) {
	s.writing.Lock()
	defer s.writing.Unlock()
	must(t, s.log.file.Close())
	if freezeFileToo {
		must(t, s.freeze.file.Close())
	}
}

func TestWhatAFullDiskHasNotTakenIsAGapAndLiftsNoHalt(t *testing.T) {
	t.Parallel()
	many := halting(DisabledPointsTable, "fan", strings.Repeat("x", slotSize))
	for name, c := range map[string]struct {
		entry         Entry
		freezeFileToo bool
		frozenBy      string
		halts         int
	}{
		"a freeze":                    {freezing(), false, "ann", 1},
		"a point":                     {halting(DisabledPointsTable, "fan", "ann"), false, "", 1},
		"more than fits":              {many, false, "reeflexd", 1},
		"a charge":                    {charging(), false, "reeflexd", 1},
		"a record":                    {note("a"), false, "", 0},
		"a freeze, with no overwrite": {freezing(), true, "reeflexd", 1},
		"a charge, with no overwrite": {charging(), true, "reeflexd", 1},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := open(t, t.TempDir(), nil)
			commitEach(t, s, 2)
			refuseWrites(t, s, c.freezeFileToo)
			if wait(s.Append(c.entry, Soon)) == nil || s.Close() == nil {
				t.Fatal("the disk took it")
			}
			// A start on the disk that is still failing forgets nothing.
			s, _, err := Open(s.dir, Options{})
			must(t, err)
			s.log.path = s.dir
			if wait(s.Append(note("start"), Soon)) == nil || s.Close() == nil {
				t.Fatal("the disk took the start")
			}
			state, gaps := restarted(t, s.dir)
			if frozenBy(state) != c.frozenBy || len(state.halts().values) != c.halts || len(gaps) != 1 || gaps[0].Count < 2 {
				t.Errorf("got %.300s and %+v", state.Tables, gaps)
			}
		})
	}
}

func TestADiskThatRecoversLeavesNoGap(t *testing.T) {
	t.Parallel()
	s, fail := faulty(t, t.TempDir())
	commitEach(t, s, 2)
	fail("*")
	if wait(s.Append(freezing(), Soon)) == nil {
		t.Fatal("the commit did not fail")
	}
	fail("")
	commit(t, s, unfreezing())
	if state, gaps := restarted(t, killed(t, s)); frozenBy(state) != "" || len(gaps) > 0 || s.Warning() != "" {
		t.Errorf("got %s, %+v and %q", state.Tables, gaps, s.Warning())
	}
}

func TestAnUnfreezeStandsWhateverBecomesOfTheFreezeFile(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir(), nil)
	defer s.Close()
	commit(t, s, freezing())
	must(t, s.freeze.file.Close())
	commit(t, s, unfreezing())
	if !strings.Contains(s.Warning(), "one place only") {
		t.Errorf("the warning is %q", s.Warning())
	}
	for _, spoil := range []func(*testing.T, string){func(*testing.T, string) {}, zeroFrom(0), inBytes(func(b []byte) []byte { return b[:100] })} {
		dir := killed(t, s)
		spoil(t, filepath.Join(dir, FreezeName))
		if state, gaps := restarted(t, dir); frozenBy(state) != "" || len(gaps) > 0 {
			t.Errorf("got %s and %+v", state.Tables, gaps)
		}
	}
}

func TestAChargedCommitCostsOneSync(t *testing.T) {
	t.Parallel()
	var syncs atomic.Int32
	s, _, err := Open(t.TempDir(), Options{SyncFailpoint: func(string) error { syncs.Add(1); return nil }})
	must(t, err)
	defer s.Close()
	commit(t, s, freezing(), unfreezing())
	syncs.Store(0)
	if commitEach(t, s, 50); syncs.Load() != 50 {
		t.Errorf("50 commits took %d syncs", syncs.Load())
	}
}

func TestEitherMetaPageIsEnoughForAStartAndForARestore(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir(), nil)
	// These end in a first checkpoint, in the log, in a later checkpoint and after it, and at a clean stop.
	stores, charges := map[string]int{}, 0
	for _, n := range []int{1, 3, logSize/blockSize - 3, 2} {
		commitEach(t, s, n)
		charges += n
		stores[killed(t, s)] = charges
	}
	must(t, s.Close())
	stores[s.dir] = charges
	for clean, charges := range stores {
		for page := range 2 {
			spoiled := func() string {
				dir := t.TempDir()
				must(t, os.CopyFS(dir, os.DirFS(clean)))
				inBytes(func(b []byte) []byte { clear(b[page*os.Getpagesize():][:512]); return b })(t, filepath.Join(dir, FileName))
				return dir
			}
			dir := spoiled()
			if state, gaps := restarted(t, dir); len(state.Charges) != charges || frozenBy(state) != "" || len(gaps) > 0 {
				t.Errorf("page %d: got %d of %d charges, %s and %+v", page, len(state.Charges), charges, state.Tables, gaps)
			}
			// The start has mended it.
			flip((1-page)*os.Getpagesize()+50)(t, filepath.Join(dir, FileName))
			restarted(t, dir)

			dir = spoiled()
			inBytes(func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("record 1 "), []byte("record I ")) })(t, filepath.Join(dir, FileName))
			_, err := Restore(dir, "", amended)
			if state, _ := Inspect(dir); err != nil || len(state.Charges) != charges {
				t.Errorf("page %d: a restore kept %d of %d charges: %v", page, len(state.Charges), charges, err)
			}
		}
	}
}

func TestARestoreTakesChargesAndHaltsFromTheLogWhenBoltsFileIsLost(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir(), nil)
	defer s.Close()
	commit(t, s, halting(DisabledPointsTable, "fan", "ann"))
	commitEach(t, s, 2)
	backup := backUp(t, s.Reader)
	commitEach(t, s, 3)
	for _, from := range []string{"", backup} {
		dir := killed(t, s)
		zeroFrom(0)(t, filepath.Join(dir, FileName))
		_, err := Restore(dir, from, amended)
		must(t, err)
		if state, gaps := restarted(t, dir); len(state.Charges) != 5 || state.Tables[DisabledPointsTable]["fan"] == nil || len(gaps) > 0 {
			t.Errorf("got %d charges, %s and %+v", len(state.Charges), state.Tables, gaps)
		}
	}
}

func FuzzNoFreezeFileGivesHaltsThatWereNotWritten(f *testing.F) {
	s, _ := open(f, f.TempDir(), nil)
	commit(f, s, halting(DisabledPointsTable, "fan", "ann"), freezing())
	clean, err := os.ReadFile(filepath.Join(s.dir, FreezeName))
	must(f, errors.Join(err, s.Close()))
	f.Add(uint32(blockSize+frameHeader-4), []byte{0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, at uint32, damage []byte) {
		content := bytes.Clone(clean)
		copy(content[at%freezeSize:], damage)
		if c := decodeFreezeFile(content); uint64(len(c.values)) != c.serial || c.seq != 0 && c.seq != 2 {
			t.Fatalf("got %+v", c)
		}
	})
}
