package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"reeflexd/budgets"
)

const sectorSize = 512

// A medium knows what of a store's files is on disk. At each sync it may note what a power cut would leave.
type medium struct {
	t      *testing.T
	random *rand.Rand
	dir    string
	synced map[string][]byte
	// confirmed counts the commits that have ended, and begun those that have started.
	confirmed, begun int
	cuts             []cut
}

// A cut is a state folder after a power cut, and the least and the most commits that it may have.
type cut struct {
	dir, during string
	least, most int
}

func (m *medium) read(name string) []byte {
	content, err := os.ReadFile(filepath.Join(m.dir, name))
	if !errors.Is(err, fs.ErrNotExist) {
		must(m.t, err)
	}
	return content
}

// crumble gives each page that is not yet synced a fate of its own: written, lost, torn between sectors, or left as noise.
func (m *medium) crumble(synced, written []byte, pageSize int) []byte {
	left := append(bytes.Clone(synced), make([]byte, max(len(written)-len(synced), 0))...)
	for at := 0; at < len(written); at += pageSize {
		page, fresh := left[at:min(at+pageSize, len(written))], written[at:min(at+pageSize, len(written))]
		if bytes.Equal(page, fresh) {
			continue
		}
		switch m.random.IntN(5) {
		case 0, 1:
			copy(page, fresh)
		case 2:
			for sector := 0; sector < len(page); sector += sectorSize {
				if m.random.IntN(2) == 0 {
					copy(page[sector:], fresh[sector:min(sector+sectorSize, len(page))])
				}
			}
		case 3:
			for i := m.random.IntN(100); i < len(page); i++ {
				page[i] = byte(m.random.Uint32())
			}
		}
	}
	return left
}

// cutPower saves a folder in which each file has lost or torn what is not synced.
func (m *medium) cutPower(during string) {
	dir, pageSize := m.t.TempDir(), os.Getpagesize()
	for _, name := range []string{FileName, LogName, FreezeName} {
		synced, written := m.synced[name], m.read(name)
		if synced == nil && (written == nil || m.random.IntN(3) == 0) {
			continue
		}
		size := blockSize
		if metas := 2 * pageSize; name == FileName {
			// bbolt syncs its other pages before it writes a meta page.
			if size = pageSize; m.random.IntN(2) == 0 {
				written = append(bytes.Clone(synced[:metas]), written[metas:]...)
			} else {
				synced = append(bytes.Clone(synced[:metas]), written[metas:]...)
			}
		}
		must(m.t, os.WriteFile(filepath.Join(dir, name), m.crumble(synced, written, size), 0o600))
	}
	if archives := filepath.Join(m.dir, ArchiveFolder); exists(archives) {
		must(m.t, os.CopyFS(filepath.Join(dir, ArchiveFolder), os.DirFS(archives)))
	}
	m.cuts = append(m.cuts, cut{dir, during, m.confirmed, m.begun})
}

func (m *medium) sync(path string) error {
	name := filepath.Base(path)
	if m.random.IntN(3) == 0 {
		m.cutPower(name)
	}
	m.synced[name] = m.read(name)
	return nil
}

// Commit n has the record n and a charge, and sets a key to n. Of each seven, the third freezes and the fifth unfreezes.
func numbered(n, size int) Entry {
	e := note(fmt.Sprintf("commit %d %s", n, strings.Repeat(".", size)))
	e.Charges, e.Changes = []budgets.Charge{charge(time.Hour)}, []Change{{"t", "last", fmt.Append(nil, n)}}
	switch n % 7 {
	case 3:
		e.Changes = append(e.Changes, freezing().Changes...)
	case 5:
		e.Changes = append(e.Changes, unfreezing().Changes...)
	}
	return e
}

func frozenAfter(n int) bool { return n%7 == 3 || n%7 == 4 }

// run opens the store, commits, archives and stops, with a power cut at some of the syncs.
func (m *medium) run(commits int) {
	s, _, err := Open(m.dir, Options{SyncFailpoint: m.sync})
	must(m.t, err)
	m.synced = map[string][]byte{FileName: m.read(FileName), LogName: m.read(LogName), FreezeName: m.read(FreezeName)}
	for range commits {
		// The sizes are of one block, of several, and of so many that checkpoints are frequent.
		size := []int{100, 100, 3 * blockSize, logSize / 3}[m.random.IntN(4)]
		m.begun++
		must(m.t, wait(s.Append(numbered(m.begun, size), Required)))
		if m.confirmed++; m.random.IntN(8) == 0 {
			m.cutPower("a pause")
			must(m.t, tidy(s, small))
		}
	}
	must(m.t, s.Close())
}

// check returns how many commits a cut has left.
func (c cut) check(t *testing.T) int {
	state, err := Inspect(c.dir)
	if err != nil {
		t.Fatalf("%+v: %v", c, err)
	}
	n, frozen := len(state.Charges), frozenBy(state)
	r := reader(t, c.dir)
	defer r.Close()
	commits := 0
	for _, body := range bodies(t, r) {
		if strings.Contains(body[:min(len(body), 40)], fmt.Sprintf(`"commit %d `, commits+1)) {
			commits++
		}
	}
	switch {
	case n < c.least, n > c.most, commits != n, n > 0 && string(state.Tables["t"]["last"]) != fmt.Sprint(n):
		t.Errorf("%+v has %d charges, %d records and %s", c, n, commits, state.Tables)
	case frozen == "" && frozenAfter(n), frozen != "" && (frozen != "ann" || !frozenAfter(n) && !frozenAfter(c.most)):
		t.Errorf("%+v is frozen by %q after %d commits: %+v", c, frozen, n, state.Gap)
	}
	return n
}

func TestAPowerCutAtAnySyncLosesNothingThatWasConfirmed(t *testing.T) {
	t.Parallel()
	during := map[string]int{}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &medium{t: t, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir()}
			for range 3 {
				m.run(10)
				// The next run goes on from the clean stop, or from a cut that has not frozen ahead of its commits.
				for _, c := range m.cuts {
					during[c.during]++
					n := c.check(t)
					if m.random.IntN(4) == 0 && (n == c.most || !frozenAfter(c.most)) {
						m.dir, m.confirmed, m.begun = c.dir, n, n
					}
				}
				m.cuts = nil
			}
		})
	}
	for _, name := range []string{FileName, LogName, FreezeName, "a pause"} {
		if during[name] < 5 {
			t.Errorf("the cuts came during %v", during)
		}
	}
}
