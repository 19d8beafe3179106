package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"
)

// MaxSize is the most bytes that a file may have.
const MaxSize = 32 << 20

// Read returns a regular file's bytes. Text comes without a BOM and with Unix line ends.
func Read(fsys fs.FS, name string) ([]byte, error) {
	// Opening a named pipe would block.
	info, err := fs.Stat(fsys, name)
	switch {
	case err != nil:
		return nil, Cause(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > MaxSize:
		return nil, errTooLarge
	}
	file, err := fsys.Open(name)
	if err != nil {
		return nil, Cause(err)
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, MaxSize+1)); err != nil {
		return nil, Cause(err)
	}
	if data.Len() > MaxSize {
		return nil, errTooLarge
	}
	return normal(data.Bytes()), nil
}

// ReadFile is Read for a path of this machine.
func ReadFile(path string) ([]byte, error) {
	return Read(os.DirFS(filepath.Dir(path)), filepath.Base(path))
}

var errTooLarge = fmt.Errorf("it is larger than %d MiB", MaxSize>>20)

// Cause strips the operation and path from a file error, since a Problem names the file itself.
func Cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

func isText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

func normal(data []byte) []byte {
	if !isText(data) {
		return data
	}
	return bytes.ReplaceAll(bytes.TrimPrefix(data, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
}
