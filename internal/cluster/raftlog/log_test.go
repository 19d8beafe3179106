package raftlog

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"pgregory.net/rapid"

	"reeflexd/internal/check"
	"reeflexd/internal/check/property"
)

func noSync(*os.File) error { return nil }

func TestTheLogHasWhatRaftStoredThroughOverwritesDeletionsFailuresAndRestarts(t *testing.T) {
	base := t.TempDir()
	property.Check(t, func(r *rapid.T) {
		dir, err := os.MkdirTemp(base, "")
		check.Must(t, err)
		defer os.RemoveAll(dir)
		var failure error
		sync := func(*os.File) error { return failure }
		l, err := OpenLog(dir, sync)
		check.Must(t, err)
		var want []*raft.Log
		next, term := uint64(1), uint64(1)
		store := func(r *rapid.T) {
			var logs []*raft.Log
			for range rapid.IntRange(1, 3).Draw(r, "entries") {
				size := rapid.SampledFrom([]int{0, 1, 100, 100, 100, 100, 100, segmentSize / 8}).Draw(r, "size")
				logs, next = append(logs, &raft.Log{Index: next, Term: term, Data: bytes.Repeat([]byte{byte(next + term)}, size)}), next+1
			}
			if failure = syscall.EIO; rapid.Bool().Draw(r, "fails first") && l.StoreLogs(append(logs, &raft.Log{Index: next, Term: term})) == nil {
				r.Fatal("a failed sync has counted")
			}
			failure = nil
			check.Must(t, l.StoreLogs(logs))
			want = append(want, logs...)
		}
		r.Repeat(map[string]func(*rapid.T){
			"store": store,
			"overwrite": func(r *rapid.T) {
				if len(want) > 0 {
					at := rapid.IntRange(0, len(want)-1).Draw(r, "from")
					check.Must(t, l.DeleteRange(want[at].Index, next-1))
					next, term, want = want[at].Index, term+1, want[:at]
				}
				store(r)
			},
			"compact": func(r *rapid.T) {
				if n := rapid.IntRange(0, len(want)).Draw(r, "entries"); n > 0 {
					first, _ := l.FirstIndex()
					check.Must(t, l.DeleteRange(first, want[n-1].Index))
					want = want[n:]
				}
			},
			"go on after a snapshot": func(r *rapid.T) {
				next, want = next+5, nil
				store(r)
			},
			"restart": func(*rapid.T) {
				check.Must(t, l.Close())
				l, err = OpenLog(dir, sync)
				check.Must(t, err)
			},
			"": func(r *rapid.T) {
				for _, log := range want {
					var got raft.Log
					if err := l.GetLog(log.Index, &got); err != nil || got.Term != log.Term || !bytes.Equal(got.Data, log.Data) {
						r.Fatalf("entry %d has the term %d for %d, and %d bytes for %d: %v", log.Index, got.Term, log.Term, len(got.Data), len(log.Data), err)
					}
				}
				if last, _ := l.LastIndex(); len(want) > 0 && last != next-1 {
					r.Fatalf("the log ends at %d, want %d", last, next-1)
				}
			},
		})
		check.Must(t, l.Close())
	})
}

func TestEntriesThatAFailingDiskCouldNotReplaceAreStillThere(t *testing.T) {
	var failure error
	l, err := OpenLog(t.TempDir(), func(*os.File) error { return failure })
	check.Must(t, err)
	defer l.Close()
	check.Must(t, l.StoreLogs([]*raft.Log{{Index: 1, Term: 1}, {Index: 2, Term: 1}}))
	failure = syscall.ENOSPC
	check.Must(t, l.DeleteRange(2, 2))
	check.Equal(t, "that the store has failed", l.StoreLog(&raft.Log{Index: 2, Term: 2}) != nil, true)
	check.Must(t, l.GetLog(2, new(raft.Log)))
}

// threeEntries returns a segment with a frame for each, and the size of one.
func threeEntries(t testing.TB) (content []byte, frame int) {
	dir := t.TempDir()
	l, err := OpenLog(dir, noSync)
	check.Must(t, err)
	for index := range uint64(3) {
		check.Must(t, l.StoreLog(&raft.Log{Index: index + 1, Term: 1, Data: []byte("a charge")}))
	}
	content, err = os.ReadFile(l.segments[0].Name())
	check.Must(t, errors.Join(err, l.Close()))
	return content, len(content) / 3
}

func openWith(t testing.TB, dir string, content []byte) (last uint64, _ error) {
	check.Must(t, os.WriteFile(filepath.Join(dir, segmentPrefix+"000000000000"), content, 0o600))
	l, err := OpenLog(dir, noSync)
	if err != nil {
		return 0, err
	}
	defer l.Close()
	return l.LastIndex()
}

func TestOnlyTheLastFrameMayBeSpoiled(t *testing.T) {
	content, frame := threeEntries(t)
	dir := t.TempDir()
	for at := range content {
		spoiled := bytes.Clone(content)
		spoiled[at] ^= 1
		if last, err := openWith(t, dir, spoiled); errors.Is(err, ErrDamaged) != (at < 2*frame) || err == nil && last != 2 {
			t.Fatalf("with byte %d changed, the log ends at %d: %v", at, last, err)
		}
		if last, err := openWith(t, dir, content[:at]); err != nil || last != uint64(at/frame) {
			t.Fatalf("cut at byte %d, the log ends at %d: %v", at, last, err)
		}
	}
}

func FuzzAFrameOfAnyContentIsReadOrRefused(f *testing.F) {
	content, frame := threeEntries(f)
	f.Add(content[frameHeader:frame])
	f.Fuzz(func(t *testing.T, body []byte) {
		l := &Log{}
		if l.take(&segment{}, body, 0) != nil {
			return
		}
		for i, e := range l.entries {
			if e.at+int64(e.length) > int64(len(body)) || i > 0 && e.index != l.entries[i-1].index+1 {
				t.Fatalf("entry %d is %+v", i, e)
			}
		}
	})
}

func TestAVoteWaitsForAFailingDiskAndOutlastsARestart(t *testing.T) {
	dir, failures := t.TempDir(), 2
	v, err := OpenVotes(dir, func(*os.File) error {
		if failures--; failures >= 0 {
			return syscall.ENOSPC
		}
		return nil
	})
	check.Must(t, err)
	began := time.Now()
	check.Must(t, errors.Join(v.SetUint64([]byte("term"), 7), v.Trouble(), v.Close()))
	check.Equal(t, "it has waited", time.Since(began) >= 2*retryEvery, true)
	v, err = OpenVotes(dir, noSync)
	check.Must(t, err)
	defer v.Close()
	term, _ := v.GetUint64([]byte("term"))
	check.Equal(t, "the term", term, 7)
}
