package packdir

import (
	"bytes"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/config"
	"reeflexd/internal/disk"
	"reeflexd/internal/pack/review"
	"reeflexd/mapping"
)

// indexName is the file among the copies that says which of them each device had. The store
// says so too, and has the last word; the file is for a start that has no store.
const indexName = "devices.json"

// Copy names a kept pack, at a device's base.
type Copy struct {
	Digest string `json:"mapping"`
	Base   int    `json:"base,omitzero"`
}

func (k Kept) index() (copies map[string]Copy, text []byte) {
	text, _ = os.ReadFile(k.path(indexName))
	if json.Unmarshal(text, &copies) != nil {
		return nil, nil
	}
	return copies, text
}

// Settle notes which copy each device and site pack of a configuration in force has, and removes all others.
// A device that is frozen without a pack keeps the copy that it had.
func (k Kept) Settle(cfg *config.Config) error {
	before, text := k.index()
	copies, wanted := map[string]Copy{}, map[string]bool{indexName: true}
	for name, d := range cfg.PacksInUse() {
		c := Copy{d.Pack.Digest, d.Pack.Base}
		if d.Frozen && c.Digest == "" {
			c = before[name]
		}
		if c.Digest != "" {
			copies[name], wanted[c.Digest] = c, true
		}
	}
	removeAll(string(k), func(name string) bool { return !wanted[name] })
	next, err := json.Marshal(copies, json.Deterministic(true))
	if err != nil || bytes.Equal(next, text) || len(copies)+len(before) == 0 {
		return err
	}
	return change(string(k), func(scratch string) error {
		draft := filepath.Join(scratch, indexName)
		if err := writeFile(draft, next); err != nil {
			return err
		}
		if err := disk.Sync(draft); err != nil {
			return err
		}
		return os.Rename(draft, k.path(indexName))
	})
}

// LastGood finds devices' last good packs among the copies. recorded returns what a store says of a device, if it can be read.
func LastGood(recorded func(stateDir, device string) Copy) config.LastGood {
	// Devices that shared a pack share it again, since a large one takes much time and memory.
	loaded := map[string]*mapping.Pack{}
	return func(stateDir, device string) (*mapping.Pack, []review.File) {
		k, c := KeptIn(stateDir), recorded(stateDir, device)
		if c.Digest == "" {
			copies, _ := k.index()
			c = copies[device]
		}
		if c.Digest == "" {
			return nil, nil
		}
		if _, tried := loaded[c.Digest]; !tried {
			loaded[c.Digest] = k.load(c.Digest)
		}
		return at(loaded[c.Digest], c.Base), review.Read(os.DirFS(k.path(c.Digest)))
	}
}
