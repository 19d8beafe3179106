package store

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"

	"reeflexd/internal/disk"
)

// writeFile writes a private file and syncs it, or leaves none.
func writeFile(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	if err = fill(buffer); err == nil {
		err = buffer.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		os.Remove(path)
	}
	return err
}

func copyFile(to io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func makeArchiveFolder(dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, ArchiveFolder), 0o700); err != nil {
		return err
	}
	return disk.Sync(dir)
}
