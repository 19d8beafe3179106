package store

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"reeflexd/internal/disk"
)

// A restore builds in one folder of the state folder, and keeps what it replaces in another.
const (
	restoringName = "restoring"
	keptPrefix    = "damaged-"
)

// ownFiles are the store's files in the state folder, bbolt's first.
var ownFiles = []string{FileName, LogName, FreezeName, unsavedName}

// install moves a rebuilt store into the state folder, and returns where it
// kept the files that it replaced. The store moves last, and no record leaves
// before its replacement is there, so an interrupted restore can be run again.
func install(from, dir string, identity []string) (kept string, err error) {
	replaced, err := replacedFiles(from, dir)
	if err != nil {
		return "", err
	}
	if len(replaced) > 0 || slices.ContainsFunc(identity, func(name string) bool { return exists(filepath.Join(dir, name)) }) {
		if kept, err = keep(dir, replaced); err != nil {
			return "", err
		}
	}
	for _, name := range identity {
		if old := filepath.Join(dir, name); exists(old) {
			if err := disk.Move(old, filepath.Join(kept, name)); err != nil {
				return kept, err
			}
		}
		if err := disk.Move(filepath.Join(from, name), filepath.Join(dir, name)); err != nil {
			return kept, err
		}
	}
	list, err := listArchives(from)
	if err = errors.Join(err, makeArchiveFolder(dir)); err != nil {
		return kept, err
	}
	if err := os.RemoveAll(filepath.Join(dir, IndexFolder)); err != nil {
		return kept, err
	}
	fresh := map[string]bool{}
	for _, name := range ownFiles {
		fresh[name] = true
	}
	for _, a := range list {
		name := filepath.Join(ArchiveFolder, a.name())
		fresh[name] = true
		if err := handOver(from, dir, name); err != nil {
			return kept, err
		}
	}
	for _, name := range replaced {
		if !fresh[name] {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	folder := filepath.Join(dir, ArchiveFolder)
	if err = errors.Join(err, ownLike(dir, folder), disk.Sync(folder)); err != nil {
		return kept, err
	}
	if err := errors.Join(handOver(from, dir, FileName), disk.Sync(dir)); err != nil {
		return kept, err
	}
	// The new store needs none of the others, and the old one needed them to the last.
	for _, name := range ownFiles[1:] {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	return kept, errors.Join(err, disk.Sync(dir))
}

// replacedFiles names the files of the state folder that the rebuilt one does not share.
func replacedFiles(from, dir string) (names []string, err error) {
	list, err := listArchives(dir)
	all := slices.Clone(ownFiles)
	for _, a := range list {
		all = append(all, filepath.Join(ArchiveFolder, a.name()))
	}
	for _, name := range all {
		old, oldErr := os.Stat(filepath.Join(dir, name))
		fresh, freshErr := os.Stat(filepath.Join(from, name))
		if oldErr == nil && (freshErr != nil || !os.SameFile(old, fresh)) {
			names = append(names, name)
		}
	}
	return names, err
}

// keep links files into a new folder. That needs no space, and no block of a damaged file is read.
func keep(dir string, names []string) (string, error) {
	kept, err := os.MkdirTemp(dir, keptPrefix+time.Now().UTC().Format("20060102T150405Z")+"-")
	if err == nil {
		err = makeArchiveFolder(kept)
	}
	for _, name := range names {
		if err != nil {
			return "", err
		}
		err = os.Link(filepath.Join(dir, name), filepath.Join(kept, name))
	}
	return kept, errors.Join(err, disk.Sync(filepath.Join(kept, ArchiveFolder)), disk.Sync(kept), disk.Sync(dir))
}

func handOver(from, dir, name string) error {
	if err := ownLike(dir, filepath.Join(from, name)); err != nil {
		return err
	}
	return os.Rename(filepath.Join(from, name), filepath.Join(dir, name))
}

// ownLike gives what root has made to the owner of the state folder, who runs the daemon.
func ownLike(dir, path string) error { return asOwnerOf(dir, path, os.Lchown) }

func asOwnerOf(dir, path string, chown func(path string, uid, gid int) error) error {
	info, err := os.Stat(dir)
	if err != nil || os.Geteuid() != 0 {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return chown(path, int(owner.Uid), int(owner.Gid))
}
