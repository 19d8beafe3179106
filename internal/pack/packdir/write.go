// Package packdir keeps packs in folders: those that are installed in
// packs_dir, and the daemon's copies of those in force.
package packdir

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"reeflexd/internal/disk"
	"reeflexd/internal/pack/review"
	"reeflexd/mapping"
)

// scratchPrefix starts the name of a folder that is being built or taken apart. No pack has such a name.
const scratchPrefix = ".reeflexd-"

// contents has the bytes that a pack was loaded from, and those of its signatures, by their names in its folder.
func contents(pack *mapping.Pack, signatures []review.Signature) map[string][]byte {
	files := maps.Collect(pack.Files())
	for _, s := range signatures {
		files[s.FileName()] = s.Encode()
	}
	return files
}

// write makes a folder of some files, and puts it on disk.
func write(dir string, files map[string][]byte) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := writeFile(filepath.Join(dir, name), files[name]); err != nil {
			return err
		}
	}
	// The modes are set whatever the umask, since the daemon is seldom the user who installs.
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		mode := fs.FileMode(0o644)
		if err != nil {
			return err
		} else if entry.IsDir() {
			mode = 0o755
		}
		return errors.Join(os.Chmod(path, mode), disk.Sync(path))
	})
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

// change gives one process at a time a scratch folder beside the packs, from which a rename is atomic.
func change(dir string, do func(scratch string) error) error {
	lock, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return &Refusal{fmt.Sprintf("another command is changing %s", dir), "try again when it has ended"}
	} else if err != nil {
		return fmt.Errorf("locking %s: %w", dir, err)
	}
	removeAll(dir, func(name string) bool { return strings.HasPrefix(name, scratchPrefix) })
	scratch, err := os.MkdirTemp(dir, scratchPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := do(scratch); err != nil {
		return err
	}
	return lock.Sync()
}

// removeAll tidies up. What it cannot remove does no harm, and is tried again the next time.
func removeAll(dir string, unwanted func(name string) bool) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if unwanted(entry.Name()) {
			os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

// Refusal is a change that was not made, and what to do about it.
type Refusal struct{ Message, Advice string }

func (r *Refusal) Error() string { return r.Message }

// Hint says what to do about the error.
func (r *Refusal) Hint() string { return r.Advice }
