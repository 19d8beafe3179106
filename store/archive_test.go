package store

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"reeflexd/budgets"
	"reeflexd/internal/check/property"
)

// small makes an archive of about 125 of grow's records.
var small = Policy{ArchiveSize: leastTrim}

func padded(seq uint64) string { return fmt.Sprintf("record %d %s", seq, strings.Repeat(".", 1000)) }

// grow adds records that say which seq they should get, each with a charge.
func grow(t testing.TB, s *Store, n int) {
	t.Helper()
	head, err := s.Head()
	must(t, err)
	for i := range uint64(n) {
		e := note(padded(head.Seq + i + 1))
		e.Charges = []budgets.Charge{charge(time.Hour + time.Duration(head.Seq+i))}
		s.Append(e, Later)
	}
	must(t, wait(s.Flush()))
}

// tidy does all the work of the background, in the foreground.
func tidy(s *Store, policy Policy) (err error) {
	for _, step := range []func() (bool, error){
		func() (bool, error) { return s.archiveOne(policy.ArchiveSize) }, s.trimOnce, func() (bool, error) { return s.deleteOne(policy) },
	} {
		for done := true; done; {
			if done, err = step(); err != nil {
				return err
			}
		}
	}
	return nil
}

func growTidily(t testing.TB, s *Store, n int, policy Policy) {
	t.Helper()
	for ; n > 0; n -= 50 {
		grow(t, s, min(n, 50))
		must(t, tidy(s, policy))
	}
}

// shelved returns a closed store of 700 records, of which some are only archived, some in both places and some only stored.
func shelved(t *testing.T) (dir string, list []archive, at extents) {
	dir = t.TempDir()
	s, _ := open(t, dir, nil)
	policy := Policy{ArchiveSize: 200 << 10}
	growTidily(t, s, 550, policy)
	grow(t, s, 150)
	_, err := s.archiveOne(policy.ArchiveSize)
	must(t, err)
	at, _, err = s.ends()
	must(t, errors.Join(err, s.Close()))
	list, err = listArchives(dir)
	if must(t, err); len(list) != 3 || at.Anchor.Seq < list[1].last || at.Archived.Seq-at.Anchor.Seq < 10 {
		t.Fatalf("%d archives, and the shelf is %+v", len(list), at)
	}
	return dir, list, at
}

func reader(t testing.TB, dir string) *Reader {
	t.Helper()
	r, err := OpenReader(dir)
	must(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

// whole checks that each record that the proof does not account for is read once, in its place.
func whole(t testing.TB, r *Reader) Proof {
	t.Helper()
	proof, err := r.Verify()
	must(t, err)
	next, absent := uint64(1), proof.Absent
	for record, err := range r.Records(0, proof.Seq) {
		if must(t, err); len(absent) > 0 && absent[0].First == next {
			next, absent = absent[0].Last.Seq+1, absent[1:]
		}
		if record.Seq != next || bytes.Contains(record.Body, []byte(`"note":"record`)) && !bytes.Contains(record.Body, []byte(padded(next))) {
			t.Fatalf("in the place of record %d stands %.60s", next, record.Body)
		}
		next++
	}
	if next != proof.Seq+1 {
		t.Fatalf("the records end before %d, and the head is %d", next, proof.Seq)
	}
	return proof
}

// unzipped reads with another gzip than the store's.
func unzipped(t testing.TB, a archive) []byte {
	zipped, err := os.ReadFile(a.path())
	must(t, err)
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	must(t, err)
	text, err := io.ReadAll(r)
	must(t, err)
	return text
}

func rewrite(t testing.TB, a archive, change func(lines [][]byte) [][]byte) {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write(bytes.Join(change(slices.Collect(bytes.Lines(unzipped(t, a)))), nil))
	must(t, errors.Join(err, w.Close(), os.WriteFile(a.path(), b.Bytes(), 0o600)))
}

func TestAnyStretchReadsTheSameFromArchivesAndStore(t *testing.T) {
	t.Parallel()
	dir, list, at := shelved(t)
	r := reader(t, dir)
	var exported, archived []byte
	for record, err := range r.Records(0, at.Archived.Seq) {
		must(t, err)
		exported = record.AppendLine(exported)
	}
	for _, a := range list {
		archived = append(archived, unzipped(t, a)...)
	}
	if whole(t, r).Seq != 700 || !bytes.Equal(exported, archived) {
		t.Fatal("the archives are not the exported lines")
	}
	edges := rapid.SampledFrom([]uint64{1, list[0].last, list[1].last, at.Anchor.Seq, at.Archived.Seq, 700})
	property.Check(t, func(rt *rapid.T) {
		after := edges.Draw(rt, "after") + rapid.Uint64Range(0, 2).Draw(rt, "by") - 1
		last := edges.Draw(rt, "last") + rapid.Uint64Range(0, 2).Draw(rt, "by") - 1
		seq := after
		for record, err := range r.Records(after, last) {
			if seq++; err != nil || record.Seq != seq {
				rt.Fatalf("got record %d for %d, %v", record.Seq, seq, err)
			}
		}
		if seq != max(after, min(last, 700)) {
			rt.Fatalf("the records end at %d", seq)
		}
	})
}

func TestTheStoreStaysSmallAndItsFreePagesFitOnePageAfterABacklog(t *testing.T) {
	t.Parallel()
	s, _ := open(t, t.TempDir(), nil)
	defer s.Close()
	measure := func() (size int64, free int) {
		must(t, s.db.View(func(tx *bolt.Tx) error {
			size = tx.Size()
			for id := range int(size) / s.db.Info().PageSize {
				if page, _ := tx.Page(id); page.Type == "free" {
					free++
				}
			}
			return nil
		}))
		return size, free
	}
	grow(t, s, 3000)
	_, err := s.trimOnce()
	must(t, err)
	growTidily(t, s, 500, small)
	before, _ := measure()
	growTidily(t, s, 4000, small)
	if after, free := measure(); after > before+before/5 || free > 250 {
		t.Errorf("the store grew from %d to %d bytes, and has %d free pages", before, after, free)
	}
	whole(t, s.Reader)
}

func TestAKillAtAnyBoundaryOfArchivingLosesAndDoublesNoRecord(t *testing.T) {
	t.Parallel()
	dir, policy := t.TempDir(), Policy{ArchiveSize: leastTrim, KeepSize: 20_000}
	killed := map[Boundary]string{}
	s, _, err := Open(dir, Options{ArchiveFailpoint: func(b Boundary) error {
		// The files as they are now are what a kill would leave.
		killed[b] = t.TempDir()
		return os.CopyFS(killed[b], os.DirFS(dir))
	}})
	must(t, err)
	growTidily(t, s, 700, policy)
	must(t, s.Close())
	for _, b := range []Boundary{Drafted, Renamed, Marked, Trimmed, Recorded, Removed} {
		t.Run(string(b), func(t *testing.T) {
			r := reader(t, killed[b])
			before := whole(t, r)
			must(t, r.Close())
			s, _ := open(t, killed[b], nil)
			defer s.Close()
			must(t, s.has(before.Link))
			growTidily(t, s, 300, policy)
			after := whole(t, s.Reader)
			files, _ := os.ReadDir(filepath.Join(killed[b], ArchiveFolder))
			at, _, _ := s.ends()
			list, _ := listArchives(killed[b])
			if after.Seq < before.Seq+300 || at.Archived.Seq <= before.Seq || len(at.among(list)) != len(files) {
				t.Errorf("the head went from %d to %d, the shelf is %+v, and the files are %v", before.Seq, after.Seq, at, files)
			}
		})
	}
}

func TestAnArchiveThatDoesNotReadBackIsWrittenAgainBeforeAnyRecordLeaves(t *testing.T) {
	t.Parallel()
	dir, spoiled := t.TempDir(), false
	s, _, err := Open(dir, Options{ArchiveFailpoint: func(b Boundary) error {
		if b == Drafted && !spoiled {
			spoiled = true
			flip(2000)(t, draftPath(dir))
		}
		return nil
	}})
	must(t, err)
	defer s.Close()
	grow(t, s, 300)
	failure := tidy(s, small)
	_, err = s.trimOnce()
	if at, _, _ := s.ends(); failure == nil || err != nil || at.Anchor.Seq != 0 {
		t.Fatalf("got %v, %v and %+v", failure, err, at)
	}
	growTidily(t, s, 200, small)
	whole(t, s.Reader)
}

func TestTheChainReadsWholeWhileItIsArchivedAndDeleted(t *testing.T) {
	t.Parallel()
	for _, policy := range []Policy{small, {ArchiveSize: leastTrim, KeepSize: 20_000}} {
		s, _ := open(t, t.TempDir(), nil)
		s.StartArchiving(func() Policy { return policy })
		for deadline, rounds := time.Now().Add(time.Minute), 0; ; rounds++ {
			for range 60 {
				s.Append(note(strings.Repeat(".", 1000)), Soon)
			}
			proof, err := s.Verify()
			must(t, errors.Join(err, s.ArchiveTrouble()))
			var seq uint64
			for record, err := range s.Records(0, proof.Seq) {
				if must(t, err); record.Seq != seq+1 && !s.deleted(record.Seq-1) || record.Seq <= seq {
					t.Fatalf("record %d follows %d", record.Seq, seq)
				}
				seq = record.Seq
			}
			must(t, wait(s.Flush()))
			if at, _, _ := s.ends(); at.Anchor.Seq > 600 && (policy.KeepSize == 0) == (at.Floor.Seq == 0) {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("after %d rounds the shelf is %+v", rounds, at)
			}
		}
		must(t, s.Close())
	}
}

func TestChangingRemovingOrReorderingInAnArchiveBreaksTheChain(t *testing.T) {
	t.Parallel()
	clean, list, at := shelved(t)
	inLines := func(change func([][]byte) [][]byte) func(*testing.T, archive) {
		return func(t *testing.T, a archive) { rewrite(t, a, change) }
	}
	for name, spoil := range map[string]func(*testing.T, archive){
		"changed":      inLines(func(l [][]byte) [][]byte { l[9][40] ^= 1; return l }),
		"line removed": inLines(func(l [][]byte) [][]byte { return slices.Delete(l, 9, 10) }),
		"last removed": inLines(func(l [][]byte) [][]byte { return l[:len(l)-1] }),
		"doubled":      inLines(func(l [][]byte) [][]byte { return append(l, l[len(l)-1]) }),
		"swapped":      inLines(func(l [][]byte) [][]byte { l[8], l[9] = l[9], l[8]; return l }),
		"bit flipped":  func(t *testing.T, a archive) { flip(2000)(t, a.path()) },
		"cut":          func(t *testing.T, a archive) { must(t, os.Truncate(a.path(), 2000)) },
		"removed":      func(t *testing.T, a archive) { must(t, os.Remove(a.path())) },
		"called lost": func(t *testing.T, a archive) {
			lines := slices.Collect(bytes.Lines(unzipped(t, a)))
			last, _ := parseLine(bytes.Clone(bytes.TrimSpace(lines[len(lines)-1])))
			must(t, os.Remove(a.path()))
			a.lost = true
			must(t, os.WriteFile(a.path(), []byte(last.Hash.String()), 0o600))
		},
		"its copy in the store": func(t *testing.T, a archive) {
			inBolt(func(tx *bolt.Tx) error { return tx.Bucket(auditBucket).Delete(number(at.Anchor.Seq + 2)) })(t, filepath.Join(a.dir, FileName))
		},
	} {
		for _, a := range list {
			a.dir = t.TempDir()
			must(t, os.CopyFS(a.dir, os.DirFS(clean)))
			spoil(t, a)
			if _, err := reader(t, a.dir).Verify(); !errors.Is(err, ErrBroken) {
				t.Errorf("%s, in %s: got %v", name, a.name(), err)
			}
		}
	}
}

func TestARemovedArchiveIsNoDeletionEvenWithTheFloorMoved(t *testing.T) {
	t.Parallel()
	dir, list, at := shelved(t)
	var err error
	at.Floor, err = list[0].follow(Link{}, func(Record) {})
	must(t, errors.Join(err, os.Remove(list[0].path())))

	s, _ := open(t, dir, nil)
	if _, err := s.deleteOne(Policy{KeepSize: 1}); !errors.Is(err, ErrBroken) {
		t.Errorf("deleting past a removed archive gave %v", err)
	}
	var read, failures int
	for _, err := range s.Records(0, math.MaxUint64) {
		if read++; err != nil {
			read, failures = read-1, failures+1
		}
	}
	if must(t, s.Close()); read != 700-int(list[0].last) || failures != 1 {
		t.Errorf("read %d records, with %d failures", read, failures)
	}
	inBolt(func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(extentsKey, at.encode()) })(t, filepath.Join(dir, FileName))
	if _, err := reader(t, dir).Verify(); err == nil || !strings.Contains(err.Error(), "no deletion of it is recorded") {
		t.Errorf("got %v", err)
	}
}

func TestArchivesAgeByTheUptimeAndTheirDeletionIsRecorded(t *testing.T) {
	t.Parallel()
	dir, list, _ := shelved(t)
	s, _ := open(t, dir, nil)
	defer s.Close()
	deleteOld := func() {
		for range list {
			_, err := s.deleteOne(Policy{KeepFor: 24 * time.Hour})
			must(t, err)
		}
	}
	must(t, os.Chtimes(list[0].path(), time.Unix(1, 0), time.Unix(1, 0)))
	if deleteOld(); len(whole(t, s.Reader).Absent) > 0 {
		t.Fatal("a young archive was deleted")
	}
	s.uptime = func() time.Duration { return 25 * time.Hour }
	deleteOld()
	absent := whole(t, s.Reader).Absent
	if left, _ := listArchives(dir); len(left) != 1 || len(absent) != 1 || absent[0].Last.Seq != list[1].last || absent[0].Kind != DeletionKind {
		t.Errorf("left are %v, and absent %+v", left, absent)
	}
}

func TestADiskIsFillingBelowATenthWithinBounds(t *testing.T) {
	t.Parallel()
	for space, want := range map[Space]bool{
		{700 << 20, 8 << 30}: true, {900 << 20, 8 << 30}: false, {3 << 30, 1 << 40}: false, {30 << 20, 100 << 20}: true, {}: false,
	} {
		if space.Filling() != want {
			t.Errorf("%+v: want %v", space, want)
		}
	}
}

func FuzzALineIsReadOnlyAsItWasWritten(f *testing.F) {
	f.Add(bytes.TrimSpace(Record{Link{Seq: 7}, []byte(`{"seq":7,"kind":"start"}`)}.AppendLine(nil)))
	f.Fuzz(func(t *testing.T, line []byte) {
		if record, ok := parseLine(bytes.Clone(line)); ok && string(record.AppendLine(nil)) != string(line)+"\n" {
			t.Errorf("%q was read as %+v", line, record)
		}
	})
}
