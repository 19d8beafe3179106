package cluster

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/door/view"
	"reeflexd/store"
)

const (
	filesEvery = 500 * time.Millisecond
	// offerAgain is when a change that has not come back through the log is sent again.
	offerAgain = 10 * time.Second
	maxShared  = 8 << 20
)

// shared has what makes the members one gateway, in state_dir, with the mode of its folders: the certificates and the trust list,
// who is signed in to the console, the sessions that OPC UA devices have open, and what has been notified.
var shared = map[string]fs.FileMode{"pki": 0o755, store.ConsoleFolder: 0o700, "sessions": 0o700, "notify.json": 0}

// isShared leaves out drafts, and the rejected certificates, which anyone can add to.
func isShared(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	_, is := shared[top]
	return is && fs.ValidPath(name) && !strings.Contains(name, "/.") && !strings.HasSuffix(name, ".new") && !strings.HasPrefix(name, "pki/rejected")
}

// files keeps those the same as the rows of filesTable. A row is two bytes of mode, and the content.
// Commands change the files on any member, with or without a daemon, so it goes by which side has changed since both agreed.
type files struct {
	stateDir, path string
	trouble        atomic.Bool

	mu sync.Mutex
	// known is nil until it has been read. Saved is what its file has.
	known *agreement
	saved []byte
	// offeredAt has when each offer was last made.
	offeredAt map[string]time.Time
}

// removedMark is no mode. It begins the row of a file that was removed, and the digest of that file follows.
// A member that died just after it had offered the file would otherwise take its offer for lost, and bring back a distrusted certificate.
var removedMark = []byte{0xFF, 0xFF}

// takeRemoved takes those rows out, and returns their digests.
func takeRemoved(rows map[string][]byte) map[string]string {
	removed := map[string]string{}
	for name, row := range rows {
		if digest, is := bytes.CutPrefix(row, removedMark); is {
			removed[name] = string(digest)
			delete(rows, name)
		}
	}
	return removed
}

// An agreement has digests by name: of each file when it was last the same as its row, and of those that are on their way to the log.
type agreement struct {
	Agreed  map[string]string `json:"agreed"`
	Offered map[string]string `json:"offered"`
}

func (f *files) reset() {
	f.known, f.offeredAt = &agreement{map[string]string{}, map[string]string{}}, map[string]time.Time{}
}

func (f *files) save() error {
	content := encode(f.known)
	if bytes.Equal(content, f.saved) {
		return nil
	}
	err := writeFile(f.path, content, 0o600)
	if err == nil {
		f.saved = content
	}
	return err
}

// digestOf is empty for no file.
func digestOf(row []byte) string {
	if row == nil {
		return ""
	}
	sum := sha256.Sum256(row)
	return hex.EncodeToString(sum[:16])
}

// read also returns the folders that are missing as a whole.
func (f *files) read() (rows map[string][]byte, missing []string, err error) {
	rows, root := map[string][]byte{}, os.DirFS(f.stateDir)
	for top := range shared {
		err = errors.Join(err, fs.WalkDir(root, top, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && isShared(name) {
				err = readRow(root, name, rows)
			}
			if errors.Is(err, fs.ErrNotExist) {
				if name == top {
					missing = append(missing, top)
				}
				return nil
			}
			return err
		}))
	}
	return rows, missing, err
}

func readRow(root fs.FS, name string, rows map[string][]byte) error {
	info, err := fs.Stat(root, name)
	if err != nil || !info.Mode().IsRegular() {
		return err
	} else if info.Size() > maxShared {
		return &fs.PathError{Op: "sharing", Path: name, Err: errors.New("it is larger than 8 MiB")}
	}
	content, err := fs.ReadFile(root, name)
	if err == nil {
		rows[name] = append(binary.BigEndian.AppendUint16(nil, uint16(info.Mode().Perm())), content...)
	}
	return err
}

func (f *files) write(name string, row []byte) error {
	path := filepath.Join(f.stateDir, name)
	if len(row) < 2 {
		return removeFile(path)
	}
	top, _, _ := strings.Cut(name, "/")
	if err := os.MkdirAll(filepath.Dir(path), shared[top]); err != nil {
		return err
	}
	return writeFile(path, row[2:], fs.FileMode(binary.BigEndian.Uint16(row)).Perm())
}

// yield has the cluster's files replace those of a member that joins.
func (f *files) yield() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	own, _, err := f.read()
	if err != nil {
		return err
	}
	f.reset()
	for name, row := range own {
		f.known.Agreed[name] = digestOf(row)
	}
	return f.save()
}

// sync writes the rows that have changed, and returns the files that have, if it may offer them. Where both have, the active member's counts.
func (f *files) sync(rows func() map[string][]byte, mayOffer, active bool) (changes []store.Change, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.known == nil {
		f.reset()
		f.saved, _ = os.ReadFile(f.path) // Without it, only files that differ are in doubt.
		if read := new(agreement); json.Unmarshal(f.saved, read, anyText) == nil && read.Offered != nil {
			f.known = read
		}
	}
	own, missing, err := f.read()
	if err != nil {
		return nil, err
	}
	theirs, agreed := rows(), map[string]string{}
	removed, names := takeRemoved(theirs), maps.Clone(own)
	maps.Copy(names, theirs)
	for name := range names {
		here, there, before := digestOf(own[name]), digestOf(theirs[name]), f.known.Agreed[name]
		last, offered := f.known.Offered[name]
		if offered && (last == there || last != "" && last == removed[name]) {
			before, offered = last, false
			delete(f.known.Offered, name)
		}
		top, _, _ := strings.Cut(name, "/")
		switch agreed[name] = before; {
		case here == there, !isShared(name):
			agreed[name] = there
		case here == before, slices.Contains(missing, top), there != before && !active:
			writeErr := f.write(name, theirs[name])
			if err = errors.Join(err, writeErr); writeErr == nil {
				agreed[name] = there
			}
		case mayOffer && (!offered || last != here || time.Since(f.offeredAt[name]) > offerAgain):
			f.known.Offered[name], f.offeredAt[name] = here, time.Now()
			row := own[name]
			if row == nil {
				row = slices.Concat(removedMark, []byte(there))
			}
			changes = append(changes, store.Change{Table: filesTable, Key: name, Value: row})
		}
	}
	// A removal that has arrived leaves its name on neither side.
	maps.DeleteFunc(f.known.Offered, func(name, digest string) bool { return digest == "" && theirs[name] == nil })
	maps.DeleteFunc(f.offeredAt, func(_ string, at time.Time) bool { return time.Since(at) > offerAgain })
	f.known.Agreed = agreed
	return changes, errors.Join(err, f.save())
}

// shareFiles leaves the files alone while the rows may be out of date.
func (m *Member) shareFiles() {
	if j := m.spending(); j != nil {
		m.syncFiles(func(e store.Entry) { j.Append(e, store.Soon) }, true)
	} else if m.Role() == view.Standby && m.Active() != "" && len(m.unsent.strays()) == 0 {
		m.syncFiles(m.unsent.addStray, false)
	}
}

// syncFiles offers this member's changes, unless offer is nil.
func (m *Member) syncFiles(offer func(store.Entry), active bool) {
	if _, unsound := m.replica.position(); unsound != nil {
		return
	}
	changes, err := m.files.sync(m.replica.files, offer != nil, active)
	if len(changes) > 0 {
		offer(store.Entry{Changes: changes})
	}
	if !m.files.trouble.Swap(err != nil) && err != nil {
		m.log.Error("the certificates and sign-ins cannot be kept the same as the other members'", "cause", err)
	}
}
