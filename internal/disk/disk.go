// Package disk changes files so that a power cut leaves the old state or the new one, and the new one once a call has returned.
package disk

import (
	"errors"
	"os"
	"path/filepath"
)

// Sync puts a file, or the names in a folder, on disk.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Move renames a file or a folder whose content is on disk.
func Move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return Sync(filepath.Dir(to))
}

// Replace gives a private file new content. It is for a file that has one writer.
func Replace(path string, content []byte) error {
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return Move(draft.Name(), path)
}
