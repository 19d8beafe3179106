package daemon

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/internal/disk"
	"reeflexd/ot"
	"reeflexd/store"
)

// haltsName is the file that has what operators froze and disabled while there was no store, until a store has it.
const haltsName = "reeflexd.halts"

type haltRows map[store.Table]map[string]jsontext.Value

func readHalts(path string) (changes []store.Change, _ error) {
	content, err := os.ReadFile(path)
	var rows haltRows
	if err == nil {
		err = json.Unmarshal(content, &rows)
	}
	for _, table := range slices.Sorted(maps.Keys(rows)) {
		for _, key := range slices.Sorted(maps.Keys(rows[table])) {
			changes = append(changes, store.Change{Table: table, Key: key, Value: rows[table][key]})
		}
	}
	return changes, err
}

// takeHalts puts the file's halts in force. It comes before any door opens.
func (d *Daemon) takeHalts(stateDir string) {
	path := filepath.Join(stateDir, haltsName)
	changes, err := readHalts(path)
	_, storeless := d.store.(*haltsOnly)
	switch {
	case errors.Is(err, fs.ErrNotExist), storeless && !isThere(path):
		return
	case err != nil:
		d.Gate.FreezeUntilSeen("what was frozen or disabled while the store could not be used cannot be read from " + haltsName)
	default:
		d.Gate.MergeHalts(changes)
	}
	if storeless || d.journal != nil && !d.journal.Active {
		return
	}
	d.run(func(ctx context.Context) {
		for {
			commit := d.store.Flush()
			select {
			case <-ctx.Done():
				return
			case <-commit.Done():
			}
			if commit.Err() == nil {
				break
			} else if !ot.Pause(ctx, time.Second) {
				return
			}
		}
		if err := errors.Join(os.Remove(path), disk.Sync(stateDir)); err != nil {
			d.log.Warn("each start will freeze or disable again what this file has", "file", path, "error", err)
		}
	})
}

// isThere is false too where the folder cannot be searched, which the store's own fault explains.
func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// haltsOnly is a noStore that keeps the halts in a file of their own. With no store, none can be ended.
type haltsOnly struct {
	noStore
	path string
	// mu guards rows, and writing puts the writes of the file in order.
	mu, writing sync.Mutex
	rows        haltRows
}

func (h *haltsOnly) Append(e store.Entry, urgency store.Urgency) store.Commit {
	if !h.add(e.Changes) {
		return h.noStore.Append(e, urgency)
	}
	saving := &fileCommit{done: make(chan struct{})}
	go func() {
		defer close(saving.done)
		if h.save() != nil {
			saving.err = h.err // That says what to mend.
		}
	}()
	return saving
}

func (h *haltsOnly) add(changes []store.Change) (found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range changes {
		if c.IsHalt() && c.Value != nil {
			if found = true; h.rows[c.Table] == nil {
				h.rows[c.Table] = map[string]jsontext.Value{}
			}
			h.rows[c.Table][c.Key] = c.Value
		}
	}
	return found
}

func (h *haltsOnly) save() error {
	h.writing.Lock()
	defer h.writing.Unlock()
	h.mu.Lock()
	content, err := json.Marshal(h.rows, json.Deterministic(true))
	h.mu.Unlock()
	if err != nil {
		return err
	}
	return disk.Replace(h.path, content)
}

type fileCommit struct {
	done chan struct{}
	err  error
}

func (c *fileCommit) Done() <-chan struct{} { return c.done }
func (c *fileCommit) Err() error            { return c.err }
