package cluster

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/internal/disk"
)

var anyText = jsontext.AllowInvalidUTF8(true)

// encode is for this package's own types, which always have a JSON form.
func encode[T any](value T) []byte {
	b, _ := json.Marshal(value, anyText, json.Deterministic(true))
	return b
}

// writeFile replaces a file, durably and whole.
func writeFile(path string, content []byte, mode fs.FileMode) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return disk.Move(file.Name(), path)
}

// removeFile takes a file that is missing for removed.
func removeFile(path string) error {
	if err := os.Remove(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return disk.Sync(filepath.Dir(path))
}
