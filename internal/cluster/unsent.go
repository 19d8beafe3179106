package cluster

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/store"
)

// saveEvery is how many seconds of records a member without a majority may lose in a crash. It loses no freeze.
const saveEvery = 5 * time.Second

// A part is some entries of one gate, as one.
type part struct {
	ID string `json:"id"`
	// Follows is the id of the part whose state it was decided on. It is applied only right after that one.
	Follows string `json:"follows"`
	Entry   entry  `json:"entry"`
	// Lost counts the records that had no room.
	Lost uint64 `json:"lost,omitzero"`
	// Sealed is set once another member may have seen it.
	Sealed bool `json:"sealed,omitzero"`
}

// whole has the count of lost records as a record.
func (p part) whole() store.Entry {
	e := store.Entry(p.Entry)
	if p.Lost > 0 {
		e.Records = append(slices.Clip(e.Records), store.GapRecord(p.Lost))
	}
	return e
}

// An entry is a store.Entry within JSON.
type entry store.Entry

func (e entry) MarshalJSONTo(out *jsontext.Encoder) error {
	b, _ := store.Entry(e).MarshalBinary() // It never fails.
	return json.MarshalEncode(out, b)
}

func (e *entry) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	var b []byte
	if err := json.UnmarshalDecode(in, &b); err != nil {
		return err
	}
	return (*store.Entry)(e).UnmarshalBinary(b)
}

// unsent is what only this member has, in memory and in a file.
//
// The cluster remembers only a member's last part. So the file is saved before anything is sent: after a crash, it must
// not have older parts without that one, or they would be merged again.
type unsent struct {
	path string
	// saving is held while the file is written, and guards saved.
	saving sync.Mutex
	saved  time.Time

	mu sync.Mutex
	unsentParts
	// dirty is set while the file has something else.
	dirty   bool
	trouble error
}

type unsentParts struct {
	// Line follows the cluster's state, each part after the one before.
	Line []part `json:"line"`
	// Strays follow a state that the cluster has left. The active member merges them.
	Strays []part `json:"strays"`
}

// readUnsent takes a file that it cannot read for one that had a freeze.
func readUnsent(dir string) *unsent {
	u := &unsent{path: filepath.Join(dir, "unmerged")}
	content, err := os.ReadFile(u.path)
	if err == nil {
		err = json.Unmarshal(content, &u.unsentParts)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		u.unsentParts = unsentParts{}
		u.addStray(freezing("reeflexd", "a member could not read what it had recorded while it was cut off"))
	}
	// The file may be older than the last attempt to send.
	u.seal()
	return u
}

func (u *unsent) change(do func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	do()
	u.dirty = true
}

func (u *unsent) push(p part) { u.change(func() { u.Line = append(u.Line, p) }) }

func (u *unsent) addStray(e store.Entry) {
	u.change(func() { u.Strays = append(u.Strays, part{ID: rand.Text(), Entry: entry(e), Sealed: true}) })
}

// extend adds to the end of the line, and returns the id of its last part.
func (u *unsent) extend(tip string, e store.Entry, lost uint64) (id string) {
	u.change(func() {
		if n := len(u.Line); n == 0 || u.Line[n-1].Sealed {
			u.Line = append(u.Line, part{ID: rand.Text(), Follows: tip})
		}
		if u.recordBytes() > maxWaiting && !e.Halts() {
			lost, e.Records = lost+uint64(len(e.Records)), nil
		}
		last := &u.Line[len(u.Line)-1]
		sum := store.Entry(last.Entry)
		add(&sum, e)
		last.Entry, last.Lost, id = entry(sum.Folded()), last.Lost+lost, last.ID
	})
	return id
}

func (u *unsent) recordBytes() (n int) {
	for _, p := range slices.Concat(u.Strays, u.Line) {
		n += recordBytes(store.Entry(p.Entry))
	}
	return n
}

func (u *unsent) hasLine() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return len(u.Line) > 0
}

// seal returns the line, to be sent.
func (u *unsent) seal() []part {
	u.mu.Lock()
	defer u.mu.Unlock()
	for i := range u.Line {
		u.Line[i].Sealed = true
	}
	return slices.Clone(u.Line)
}

func (u *unsent) strays() []part {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.Strays)
}

// after returns the parts after the one with an id, or all if there is none.
func after(parts []part, id string) []part {
	return parts[slices.IndexFunc(parts, func(p part) bool { return p.ID == id })+1:]
}

// dropThrough forgets a part that the cluster has, and those before it in the line.
func (u *unsent) dropThrough(id string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if rest := after(u.Line, id); len(rest) < len(u.Line) {
		u.Line, u.dirty = slices.Clone(rest), true
	}
}

func (u *unsent) dropStrays(done []part) {
	if len(done) > 0 {
		u.change(func() { u.Strays = without(u.Strays, done) })
	}
}

func without(parts, others []part) []part {
	return slices.DeleteFunc(slices.Clone(parts), func(p part) bool {
		return slices.ContainsFunc(others, func(other part) bool { return other.ID == p.ID })
	})
}

// keepLineIf returns the line, or makes strays of it.
func (u *unsent) keepLineIf(follows func(first part) bool) []part {
	u.mu.Lock()
	defer u.mu.Unlock()
	if len(u.Line) > 0 && !follows(u.Line[0]) {
		u.Strays, u.Line, u.dirty = append(u.Strays, u.Line...), nil, true
	}
	return u.Line
}

// summary counts the records, and finds the last freeze.
func (u *unsent) summary() (records int, freeze []byte, trouble error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, p := range slices.Concat(u.Strays, u.Line) {
		records += len(p.Entry.Records) + int(p.Lost)
		for _, c := range p.Entry.Changes {
			if c.Table == store.FreezeTable && c.Value != nil {
				freeze = c.Value
			}
		}
	}
	return records, freeze, u.trouble
}

func (u *unsent) saveIfDue(now bool) {
	u.saving.Lock()
	due := now || time.Since(u.saved) > saveEvery
	u.saving.Unlock()
	if due {
		_ = u.save() // The status has the cause.
	}
}

func (u *unsent) save() (err error) {
	u.saving.Lock()
	defer u.saving.Unlock()
	u.mu.Lock()
	parts, dirty := unsentParts{slices.Clone(u.Line), slices.Clone(u.Strays)}, u.dirty
	u.dirty = false
	u.mu.Unlock()
	switch {
	case !dirty:
		return nil
	case len(parts.Line)+len(parts.Strays) > 0:
		err = writeFile(u.path, encode(parts), 0o600)
	default:
		err = removeFile(u.path)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.saved, u.dirty, u.trouble = time.Now(), u.dirty || err != nil, err
	return err
}
