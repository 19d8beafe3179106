package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
)

// Inspect returns the state with which Open would start, or why it would not. It changes nothing.
func Inspect(dir string) (State, error) {
	path := filepath.Join(dir, FileName)
	archived, err := lastArchived(dir)
	if err != nil {
		return State{}, err
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if logged, _ := readLog(dir); archived > 0 || len(logged.records) > 0 {
			return State{}, damaged(path, fmt.Errorf("it is missing, although %s or %s has records of it", ArchiveFolder, LogName))
		}
		return State{}, fmt.Errorf("the store %s %w", path, ErrUnmade)
	}
	state, err := inspect(path, archived)
	if err == nil && state.isBackup() {
		err = fmt.Errorf("the store %s %w", path, ErrBackup)
	}
	return state, err
}

// inspect reads a store's state without changing the file. It checks all that
// the gate relies on, in a time that does not grow with the audit.
// If only the log is at fault, it returns bbolt's state with the error.
func inspect(path string, archived uint64) (state State, err error) {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return state, damaged(path, errors.New("it is empty"))
	}
	r, err := openReader(path, bolt.Options{ReadOnly: true, PreLoadFreelist: true})
	if err != nil {
		return state, err
	}
	defer r.Close()
	err = r.view(func(at moment) error {
		if err := checkFile(path, at.Tx); err != nil {
			return err
		}
		_, h, endsErr := ends(at)
		switch {
		case errors.Is(endsErr, errLog):
		case endsErr != nil:
			return endsErr
		case h.Seq < archived:
			return fmt.Errorf("it is an old copy: it ends at record %d, and its archives at record %d", h.Seq, archived)
		}
		if state, err = readState(at); err != nil {
			return err
		}
		return endsErr
	})
	return state, err
}

// lastArchived returns the seq at which the archives in a state folder end.
func lastArchived(dir string) (uint64, error) {
	list, err := listArchives(dir)
	if len(list) == 0 {
		return 0, err
	}
	return list[len(list)-1].last, nil
}

// unlessDamaged turns the panics and memory faults with which bbolt meets a damaged file into errors.
func unlessDamaged(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a page is missing or unreadable (%v)", fault)
		}
	}()
	return use()
}

// checkFile looks for the two kinds of damage that bbolt would pass over: a
// cut file, and a spoiled meta page, for which it silently undoes a commit.
func checkFile(path string, tx *bolt.Tx) error {
	const pageHeader, summed = 16, 56
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.ReadAt(make([]byte, 1), tx.Size()-1); err != nil {
		return fmt.Errorf("it is shorter than the %d bytes that it should have", tx.Size())
	}
	for page := range 2 {
		meta, sum := make([]byte, summed+8), fnv.New64a()
		if _, err := file.ReadAt(meta, int64(page*tx.DB().Info().PageSize+pageHeader)); err != nil {
			return err
		}
		sum.Write(meta[:summed])
		if sum.Sum64() != binary.NativeEndian.Uint64(meta[summed:]) {
			return fmt.Errorf("meta page %d fails its checksum, so the last commit may be lost", page)
		}
	}
	return nil
}
