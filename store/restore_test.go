package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func backUp(t testing.TB, r *Reader) string {
	t.Helper()
	var stream bytes.Buffer
	must(t, r.SendBackup(&stream))
	dir := filepath.Join(t.TempDir(), "backup")
	_, err := SaveBackup(dir, r.dir, &stream)
	must(t, err)
	return dir
}

func TestABackupThatNobodyReadsStallsNoCommitAndStaysAsItBegan(t *testing.T) {
	t.Parallel()
	dir, _, _ := shelved(t)
	s, _ := open(t, dir, nil)
	defer s.Close()
	from, to := io.Pipe()
	go func() { to.CloseWithError(s.SendBackup(to)) }()
	first := make([]byte, 1)
	_, err := from.Read(first)
	must(t, err)
	// Enough for bbolt to map its file anew, which waits for every open transaction.
	grow(t, s, 3000)
	growTidily(t, s, 500, small)

	backup := filepath.Join(t.TempDir(), "backup")
	_, err = SaveBackup(backup, dir, io.MultiReader(bytes.NewReader(first), from))
	must(t, err)
	if state, proof, err := check(backup); err != nil || proof.Seq != 700 || len(state.Charges) != 700 {
		t.Errorf("got %d records, %d charges, %v", proof.Seq, len(state.Charges), err)
	}
	if _, _, err := Open(backup, Options{}); !errors.Is(err, ErrBackup) {
		t.Errorf("starting from the backup gave %v", err)
	}
}

func TestABackupThatIsCutOrDoesNotVerifyLeavesNothing(t *testing.T) {
	t.Parallel()
	dir, list, _ := shelved(t)
	var good, bad bytes.Buffer
	must(t, reader(t, dir).SendBackup(&good))
	flip(2000)(t, list[0].path())
	must(t, reader(t, dir).SendBackup(&bad))
	for _, stream := range [][]byte{nil, good.Bytes()[:good.Len()/9], good.Bytes()[:good.Len()-1], bad.Bytes()} {
		parent := t.TempDir()
		_, err := SaveBackup(filepath.Join(parent, "backup"), dir, bytes.NewReader(stream))
		if left, _ := os.ReadDir(parent); err == nil || len(left) > 0 {
			t.Errorf("%d bytes gave %v, and left %v", len(stream), err, left)
		}
	}
}

func amended(State) Entry { return note("amended") }

func TestARestoreKeepsEveryRecordThatIsLeftAndAccountsForTheRest(t *testing.T) {
	t.Parallel()
	clean := t.TempDir()
	s, _ := open(t, clean, nil)
	growTidily(t, s, 300, small)
	backup := backUp(t, s.Reader)
	growTidily(t, s, 400, small)
	at, _, err := s.ends()
	must(t, errors.Join(err, s.Close(), os.Remove(s.log.path)))
	list, _ := listArchives(clean)
	inStore := func(spoil func(*testing.T, string)) func(*testing.T, string) {
		return func(t *testing.T, dir string) { spoil(t, filepath.Join(dir, FileName)) }
	}
	replace := func(old, text string) func(*testing.T, string) {
		return inStore(inBytes(func(b []byte) []byte { return bytes.ReplaceAll(b, []byte(old), []byte(text)) }))
	}
	remove := func(name string) func(*testing.T, string) {
		return func(t *testing.T, dir string) { must(t, os.RemoveAll(filepath.Join(dir, name))) }
	}
	second := filepath.Join(ArchiveFolder, list[1].name())
	zeroed := inStore(inBytes(func(b []byte) []byte { clear(b); return b }))
	for name, c := range map[string]struct {
		spoil         func(*testing.T, string)
		backup        string
		last, missing uint64
		charges       int
	}{
		"a charge":                {replace("tuner", "tunes"), "", 700, 0, 0},
		"a charge, with a backup": {replace("tuner", "tunes"), backup, 700, 0, 300},
		"a record":                {replace("record 690 ", "record 096 "), "", 700, 1, 700},
		"zeroed":                  {zeroed, "", at.Archived.Seq, 0, 0},
		"zeroed, with a backup":   {zeroed, backup, at.Archived.Seq, 0, 300},
		"no store":                {remove(FileName), "", at.Archived.Seq, 0, 0},
		"nothing but a backup":    {remove(""), backup, 300, 0, 300},
		"no archive":              {remove(second), "", 700, list[1].last - list[0].last, 700},
		"no archives":             {remove(ArchiveFolder), "", 700, at.Anchor.Seq, 700},
		"no archives, but backup": {remove(ArchiveFolder), backup, 700, at.Anchor.Seq - 300, 700},
		"a bad archive, backup":   {func(t *testing.T, dir string) { flip(2000)(t, filepath.Join(dir, second)) }, backup, 700, 0, 700},
		"an old copy": {inStore(inBytes(func([]byte) []byte {
			b, _ := os.ReadFile(filepath.Join(backup, FileName))
			return b
		})), backup, at.Archived.Seq, 0, 300},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, os.CopyFS(dir, os.DirFS(clean)))
			c.spoil(t, dir)
			before, _ := os.ReadFile(filepath.Join(dir, FileName))
			result, err := Restore(dir, c.backup, amended)
			must(t, err)
			if kept, _ := os.ReadFile(filepath.Join(result.Kept, FileName)); !bytes.Equal(kept, before) {
				t.Error("the old store was not kept")
			}
			s, state := open(t, dir, nil)
			defer s.Close()
			growTidily(t, s, 300, small)
			var missing uint64
			for _, a := range whole(t, s.Reader).Absent {
				missing += a.Last.Seq - a.First + 1
			}
			if result.Seq != c.last+2 || missing != c.missing || len(state.Charges) != c.charges {
				t.Errorf("got %+v, with %d missing and %d charges; want %+v", result, missing, len(state.Charges), c)
			}
			growTidily(t, s, 300, Policy{ArchiveSize: leastTrim, KeepSize: 1})
			whole(t, s.Reader)
		})
	}
}

func TestARestoreSurvivesAnyOnePageOfTheStoreBeingLost(t *testing.T) {
	t.Parallel()
	clean, _, at := shelved(t)
	info, err := os.Stat(filepath.Join(clean, FileName))
	must(t, err)
	for page, size := 0, os.Getpagesize(); page*size < int(info.Size()); page += 1 + page/3 {
		dir := t.TempDir()
		must(t, os.CopyFS(dir, os.DirFS(clean)))
		inBytes(func(b []byte) []byte { clear(b[page*size:][:size]); return b })(t, filepath.Join(dir, FileName))
		if _, err := Restore(dir, "", amended); !errors.Is(err, ErrSound) {
			must(t, err)
		}
		if proof := whole(t, reader(t, dir)); proof.Seq < at.Archived.Seq {
			t.Errorf("page %d: got %+v", page, proof)
		}
	}
}

func TestARestoreThatStoppedBeforeItsLastStepCanBeRunAgain(t *testing.T) {
	t.Parallel()
	dir, list, _ := shelved(t)
	path := filepath.Join(dir, FileName)
	must(t, os.Remove(list[1].path()))
	first, err := Restore(dir, "", amended)
	must(t, err)
	must(t, os.Rename(filepath.Join(first.Kept, FileName), path))
	_, err = Restore(dir, "", amended)
	must(t, err)
	if again := whole(t, reader(t, dir)); again.Seq != 702 || !slices.Equal(again.Absent, first.Absent) {
		t.Errorf("got %+v after %+v", again, first)
	}
}

func TestARestoreRefusesWhatWouldDoHarm(t *testing.T) {
	t.Parallel()
	dir, _, _ := shelved(t)
	path, foreign := filepath.Join(dir, FileName), backUp(t, reader(t, filled(t)))
	refuses := func(dir, backup string, want error) {
		t.Helper()
		if _, err := Restore(dir, backup, amended); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	s, _ := open(t, dir, nil)
	refuses(dir, "", ErrInUse)
	must(t, s.Close())
	refuses(dir, "", ErrSound)
	refuses(t.TempDir(), "", ErrNothing)
	must(t, os.Remove(path))
	refuses(dir, foreign, ErrForeign)
	if _, err := Restore(dir, t.TempDir(), amended); err == nil || !strings.Contains(err.Error(), "no sound backup") {
		t.Errorf("an empty folder as the backup gave %v", err)
	}
	if _, _, err := Open(dir, Options{}); !errors.Is(err, ErrDamaged) {
		t.Errorf("archives without their store gave %v", err)
	}
}
