package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/internal/disk"
)

// Whatever else a state folder has makes it this gateway's: certificates, keys, the trust list, copies of packs.
// A backup has all of that, with no list of names to keep up to date. Its own table describes each file.
const filePrefix = "file/"

// An identityFile is a file, a folder or a symbolic link of the state folder.
type identityFile struct {
	// Mode is the original's. In a backup, each is private.
	Mode   fs.FileMode `json:"mode"`
	SHA256 Hash        `json:"sha256,omitzero"`
	Target string      `json:"target,omitzero"`
}

// ConsoleFolder says who is signed in. No backup has it, so that a restore undoes no sign-out.
const ConsoleFolder = "console"

// isIdentity leaves out the store and its index, the sign-ins, a member's log, what a restore leaves, and the file system's own folder.
func isIdentity(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return !slices.Contains(ownFiles, top) && !slices.Contains([]string{ArchiveFolder, IndexFolder, ConsoleFolder, ClusterFolder, restoringName, "lost+found"}, top) &&
		!strings.HasPrefix(top, draftPrefix) && !strings.HasPrefix(top, keptPrefix)
}

// withRoots opens two folders so that no link or name leads out of them: root may be working in the daemon's.
func withRoots(from, to string, use func(from, to *os.Root) error) error {
	source, err := os.OpenRoot(from)
	if err != nil {
		return err
	}
	defer source.Close()
	destination, err := os.OpenRoot(to)
	if err != nil {
		return err
	}
	defer destination.Close()
	return use(source, destination)
}

// saveIdentity copies the files of a state folder to a backup, and returns the values that describe them.
func saveIdentity(stateDir, backup string) (map[string][]byte, error) {
	described := map[string][]byte{}
	err := withRoots(stateDir, backup, func(from, to *os.Root) error {
		return fs.WalkDir(from.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && name != "." {
				if isIdentity(name) && !holdsBackup(from, name, entry) {
					err = saveFile(from, to, name, described)
				} else if entry.IsDir() {
					return fs.SkipDir
				}
			}
			// The daemon may remove a file meanwhile.
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
	})
	if err != nil {
		return nil, fmt.Errorf("copying the keys and certificates in %s: %w", stateDir, err)
	}
	return described, syncFolders(backup)
}

// holdsBackup keeps backups that are made within the state folder out of each other.
func holdsBackup(in *os.Root, name string, entry fs.DirEntry) bool {
	if !entry.IsDir() {
		return false
	}
	_, err := in.Lstat(path.Join(name, FileName))
	return err == nil || strings.Contains(entry.Name(), partialInfix)
}

func saveFile(from, to *os.Root, name string, described map[string][]byte) error {
	info, err := from.Lstat(name)
	if err != nil {
		return err
	}
	file := identityFile{Mode: info.Mode() & (fs.ModeType | fs.ModePerm)}
	switch info.Mode().Type() {
	case fs.ModeDir:
		err = to.Mkdir(name, 0o700)
	case fs.ModeSymlink:
		file.Target, err = from.Readlink(name)
	case 0:
		file.SHA256, err = copyBetween(from, to, name)
	default:
		return nil
	}
	if err == nil {
		described[filePrefix+name], err = json.Marshal(file, jsontext.AllowInvalidUTF8(true))
	}
	return err
}

// copyBetween makes a private, synced copy of a file, and returns the digest of what it reads back.
func copyBetween(from, to *os.Root, name string) (Hash, error) {
	source, err := from.Open(name)
	if err != nil {
		return Hash{}, err
	}
	defer source.Close()
	file, err := to.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return Hash{}, err
	}
	written, read := sha256.New(), sha256.New()
	size, err := io.Copy(io.MultiWriter(file, written), source)
	if err = errors.Join(err, file.Sync()); err == nil {
		_, err = io.Copy(read, io.NewSectionReader(file, 0, size))
	}
	sum := Hash(read.Sum(nil))
	if err == nil && sum != Hash(written.Sum(nil)) {
		err = fmt.Errorf("the copy of %s reads back otherwise", name)
	}
	return sum, errors.Join(err, file.Close())
}

func syncFolders(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = disk.Sync(path)
		}
		return err
	})
}

// stageIdentity copies a backup's files into a rebuilt state folder, and returns the names at its top.
// It takes only those that are wanted, each with all that is under it.
func stageIdentity(backup, dir, stateDir string, described map[string][]byte, wanted func(top string) bool) (tops []string, err error) {
	err = withRoots(backup, dir, func(from, to *os.Root) error {
		// A folder sorts before what is in it.
		for _, key := range slices.Sorted(maps.Keys(described)) {
			name, isFile := strings.CutPrefix(key, filePrefix)
			top, _, nested := strings.Cut(name, "/")
			if !isFile || !wanted(top) {
				continue
			}
			var file identityFile
			if json.Unmarshal(described[key], &file) != nil || !fs.ValidPath(name) || !isIdentity(name) {
				return fmt.Errorf("it lists %q, which no backup has", name)
			}
			if err := file.stage(from, to, name); err != nil {
				return err
			}
			if err := asOwnerOf(stateDir, name, to.Lchown); err != nil {
				return err
			}
			if !nested {
				tops = append(tops, top)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("taking the keys and certificates from %s: %w", backup, err)
	}
	return tops, syncFolders(dir)
}

func (f identityFile) stage(from, to *os.Root, name string) (err error) {
	switch f.Mode.Type() {
	case fs.ModeSymlink:
		return to.Symlink(f.Target, name)
	case fs.ModeDir:
		f.Mode |= 0o700
		err = to.Mkdir(name, 0o700)
	default:
		var sum Hash
		if sum, err = copyBetween(from, to, name); err == nil && sum != f.SHA256 {
			err = fmt.Errorf("%s has been altered", name)
		}
	}
	if err != nil {
		return err
	}
	return to.Chmod(name, f.Mode.Perm())
}
