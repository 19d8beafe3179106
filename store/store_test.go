package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.uber.org/goleak"

	"reeflexd/budgets"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, failpoint func() error) (*Store, State) {
	t.Helper()
	s, state, err := Open(dir, Options{Failpoint: failpoint})
	must(t, err)
	return s, state
}

func wait(c Commit) error {
	<-c.Done()
	return c.Err()
}

func note(text string) Entry { return Entry{Records: [][]byte{fmt.Appendf(nil, `{"note":%q}`, text)}} }

func charge(until time.Duration) budgets.Charge {
	return budgets.Charge{Account: budgets.Account{Client: "tuner", Scope: "tuner/production", Dimension: budgets.PhysicalWrites}, Amount: 1, Until: until}
}

func bodies(t testing.TB, r *Reader) (list []string) {
	t.Helper()
	_, err := r.Verify()
	must(t, err)
	for record, err := range r.Records(0, math.MaxUint64) {
		must(t, err)
		list = append(list, string(record.Body))
	}
	return list
}

// filled returns the folder of a closed store with something of every kind in it.
func filled(t *testing.T) string {
	dir := t.TempDir()
	s, _ := open(t, dir, nil)
	for i := range 100 {
		e := note(fmt.Sprint("record ", i))
		e.Uptime, e.Charges = time.Duration(i), []budgets.Charge{charge(time.Duration(i + 10))}
		e.Changes = []Change{{"holds", fmt.Sprint(i), []byte("pending")}, {"holds", fmt.Sprint(i - 2), nil}}
		must(t, wait(s.Append(e, Required)))
	}
	must(t, s.Close())
	return dir
}

func TestAStoreGivesBackWhatStillCounts(t *testing.T) {
	t.Parallel()
	s, state := open(t, filled(t), nil)
	defer s.Close()
	var want []budgets.Charge
	for until := time.Duration(100); until < 110; until++ {
		want = append(want, charge(until))
	}
	if state.Uptime != 99 || !slices.Equal(state.Charges, want) || fmt.Sprintf("%s", state.Tables) != "map[holds:map[98:pending 99:pending]]" {
		t.Errorf("got %+v", state)
	}
	must(t, s.db.View(func(tx *bolt.Tx) error {
		if n := tx.Bucket(chargesBucket).Stats().KeyN; n > 2 {
			t.Errorf("%d batches of charges are kept", n)
		}
		return <-tx.Check()
	}))
}

func TestAnExportedLineCanBeCheckedWithNothingButSHA256(t *testing.T) {
	t.Parallel()
	r, err := OpenReader(filled(t))
	must(t, err)
	defer r.Close()
	var hash [32]byte
	for record, err := range r.Records(0, 100) {
		must(t, err)
		body, rest, _ := bytes.Cut(record.AppendLine(nil), []byte(`,"hash":"`))
		hash = sha256.Sum256(slices.Concat(hash[:], body, []byte("}")))
		if want := fmt.Sprintf("%x\"}\n", hash); string(rest) != want {
			t.Fatalf("record %d ends in %s, want %s", record.Seq, rest, want)
		}
	}
	if head, err := r.Head(); err != nil || head != (Link{100, hash}) {
		t.Errorf("the head is %v, %v", head, err)
	}
}

func TestWhatArrivesDuringACommitSharesTheNext(t *testing.T) {
	t.Parallel()
	var commits atomic.Int32
	entered, release := make(chan struct{}), make(chan struct{})
	s, _ := open(t, t.TempDir(), func() error {
		if commits.Add(1) == 1 {
			close(entered)
			<-release
		}
		return nil
	})
	defer s.Close()
	s.Append(note("first"), Required)
	<-entered
	var appended, done sync.WaitGroup
	for range 50 {
		appended.Add(1)
		done.Go(func() {
			commit := s.Append(note("more"), Required)
			appended.Done()
			if err := wait(commit); err != nil {
				t.Error(err)
			}
		})
	}
	appended.Wait()
	close(release)
	done.Wait()
	if n := len(bodies(t, s.Reader)); n != 51 || commits.Load() != 2 {
		t.Errorf("%d records took %d commits", n, commits.Load())
	}
}

func failing(t *testing.T) (s *Store, repair func()) {
	var repaired atomic.Bool
	s, _ = open(t, t.TempDir(), func() error {
		if repaired.Load() {
			return nil
		}
		return errors.New("no space")
	})
	t.Cleanup(func() { must(t, s.Close()) })
	return s, func() {
		repaired.Store(true)
		for deadline := time.Now().Add(30 * time.Second); s.Health().Err != nil; time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the store did not recover by itself")
			}
		}
	}
}

func TestAFailedCommitDropsWhatWasRequiredAndKeepsTheRestInOrder(t *testing.T) {
	t.Parallel()
	s, repair := failing(t)
	s.Append(note("a"), Later)
	if wait(s.Append(note("dropped"), Required)) == nil {
		t.Fatal("the commit did not fail")
	}
	s.Append(note("b"), Soon)
	repair()
	must(t, wait(s.Flush()))
	if got := strings.Join(bodies(t, s.Reader), ""); got != `{"seq":1,"note":"a"}{"seq":2,"note":"b"}` {
		t.Errorf("got %s", got)
	}
}

func TestRecordsBeyondTheBacklogAreCounted(t *testing.T) {
	t.Parallel()
	s, repair := failing(t)
	_ = wait(s.Append(note("first"), Soon))
	const notes = 20
	for range notes {
		s.Append(note(strings.Repeat("x", maxBacklog/8)), Soon)
	}
	repair()
	must(t, wait(s.Flush()))
	got := bodies(t, s.Reader)
	if want := fmt.Sprintf(`"count":%d}`, notes-8); len(got) != 10 || !strings.HasSuffix(got[9], want) {
		t.Errorf("%d records, of which the last is %.100s", len(got), got[len(got)-1])
	}
}

func TestASecondDaemonIsToldThatTheStoreIsInUse(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s, _ := open(t, dir, nil)
	defer s.Close()
	if _, _, err := Open(dir, Options{}); !errors.Is(err, ErrInUse) {
		t.Errorf("got %v", err)
	}
}

func inBolt(change func(*bolt.Tx) error) func(*testing.T, string) {
	return func(t *testing.T, path string) {
		db, err := bolt.Open(path, 0o600, nil)
		must(t, err)
		must(t, errors.Join(db.Update(change), db.Close()))
	}
}

func inAudit(change func(*bolt.Bucket) error) func(*testing.T, string) {
	return inBolt(func(tx *bolt.Tx) error { return change(tx.Bucket(auditBucket)) })
}

func inBytes(change func([]byte) []byte) func(*testing.T, string) {
	return func(t *testing.T, path string) {
		b, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, change(b), 0o600))
	}
}

func flip(at int) func(*testing.T, string) {
	return inBytes(func(b []byte) []byte {
		b[at] ^= 1
		return b
	})
}

func TestANewerOrDamagedStoreIsRefusedAndLeftAsItIs(t *testing.T) {
	t.Parallel()
	page := os.Getpagesize()
	for name, c := range map[string]struct {
		spoil func(*testing.T, string)
		want  error
	}{
		"newer":        {inBolt(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, number(Format+1)) }), ErrNewer},
		"empty":        {inBytes(func([]byte) []byte { return nil }), ErrDamaged},
		"no database":  {inBytes(func([]byte) []byte { return bytes.Repeat([]byte("text"), 9000) }), ErrDamaged},
		"cut":          {inBytes(func(b []byte) []byte { return b[:4*page] }), ErrDamaged},
		"cut to a bit": {inBytes(func(b []byte) []byte { return b[:100] }), ErrDamaged},
		"zeroed":       {inBytes(func(b []byte) []byte { clear(b[2*page:]); return b }), ErrDamaged},
		"meta pages":   {inBytes(func(b []byte) []byte { b[50], b[page+50] = ^b[50], ^b[page+50]; return b }), ErrDamaged},
		"a hold":       {inBytes(func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("pending"), []byte("pendinG")) }), ErrDamaged},
		"a charge":     {inBytes(func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("tuner"), []byte("tunes")) }), ErrDamaged},
		"no holds":     {inBolt(func(tx *bolt.Tx) error { return tx.DeleteBucket([]byte("table/holds")) }), ErrDamaged},
		"last record":  {inAudit(func(audit *bolt.Bucket) error { return audit.Delete(number(100)) }), ErrDamaged},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filled(t)
			path := filepath.Join(dir, FileName)
			c.spoil(t, path)
			before, _ := os.ReadFile(path)
			_, _, err := Open(dir, Options{})
			if after, _ := os.ReadFile(path); !errors.Is(err, c.want) || !bytes.Equal(before, after) {
				t.Errorf("got %v; the file is the same: %v", err, bytes.Equal(before, after))
			}
		})
	}
}

func TestChangingRemovingOrReorderingARecordBreaksTheChain(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*testing.T, string){
		"changed":       inBytes(func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("record 42"), []byte("record 24")) }),
		"last changed":  inBytes(func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("record 99"), []byte("record 66")) }),
		"removed":       inAudit(func(audit *bolt.Bucket) error { return audit.Delete(number(42)) }),
		"first removed": inAudit(func(audit *bolt.Bucket) error { return audit.Delete(number(1)) }),
		"last removed":  inAudit(func(audit *bolt.Bucket) error { return audit.Delete(number(100)) }),
		"swapped": inAudit(func(audit *bolt.Bucket) error {
			a, b := bytes.Clone(audit.Get(number(7))), bytes.Clone(audit.Get(number(8)))
			return errors.Join(audit.Put(number(7), b), audit.Put(number(8), a))
		}),
	} {
		dir := filled(t)
		spoil(t, filepath.Join(dir, FileName))
		r, err := OpenReader(dir)
		must(t, err)
		if _, err := r.Verify(); err == nil {
			t.Errorf("%s: the chain verifies", name)
		}
		must(t, r.Close())
	}
}

func FuzzChargesAreReadAsTheyWereWritten(f *testing.F) {
	f.Add(appendCharges(nil, []budgets.Charge{charge(1), charge(2), {Amount: 0.5}}))
	f.Fuzz(func(t *testing.T, b []byte) {
		read := func(b []byte) (charges []budgets.Charge, err error) {
			err = eachCharge(b, func(c budgets.Charge) { charges = append(charges, c) })
			return charges, err
		}
		first, _ := read(b)
		if again, err := read(appendCharges(nil, first)); err != nil || fmt.Sprint(again) != fmt.Sprint(first) {
			t.Errorf("%v was read back as %v, %v", first, again, err)
		}
	})
}
