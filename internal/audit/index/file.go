package index

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// version changes with the form of the files, and with what an entry or a key has. Files of another count as damaged.
const version = "4"

const (
	rowsSuffix, keysSuffix = ".rows", ".keys"
	draftName              = "draft.tmp"
	// syncEvery keeps a long file from piling up in the kernel, where a commit's sync would wait behind it.
	syncEvery = 256 << 10
)

// A stretch is the records from one seq up to and with another.
type stretch struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

func (s stretch) path(dir, suffix string) string {
	return filepath.Join(dir, fmt.Sprintf("%012d-%012d%s", s.First, s.Last, suffix))
}

var fileName = regexp.MustCompile(`^(\d{12,19})-(\d{12,19})(\.rows|\.keys)$`)

// parseName returns no suffix for any other name than that of a stretch.
func parseName(name string) (s stretch, suffix string) {
	parts := fileName.FindStringSubmatch(name)
	if parts == nil {
		return s, ""
	}
	s.First, _ = strconv.ParseUint(parts[1], 10, 64) // 19 digits fit.
	s.Last, _ = strconv.ParseUint(parts[2], 10, 64)
	return s, parts[3]
}

func isOurs(name string) bool { return name == draftName || fileName.MatchString(name) }

func deleted(path string, floor uint64) bool {
	s, suffix := parseName(filepath.Base(path))
	return suffix == rowsSuffix && s.Last <= floor
}

// A piece is some bytes of a file, which their checksum follows.
type piece struct{ At, Size int64 }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// seedOf starts each checksum of a file, so that no piece passes in another file or version.
func seedOf(path string) uint32 {
	return crc32.Checksum([]byte(version+filepath.Base(path)), castagnoli)
}

// A file is open for reading. The garbage collector closes that of a run, since any number of views may have it.
type file struct {
	*os.File
	path  string
	first uint64
	seed  uint32
	size  int64
}

func openFile(dir string, s stretch, suffix string) (*file, error) {
	f := &file{path: s.path(dir, suffix), first: s.First}
	var err error
	if f.File, err = os.Open(f.path); errors.Is(err, fs.ErrNotExist) {
		return nil, f.damaged()
	} else if err != nil {
		return nil, err
	}
	f.seed = seedOf(f.path)
	if f.size, err = f.Seek(0, io.SeekEnd); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *file) damaged() error { return &damage{f.first, f.path} }

// read uses buffer if it is large enough.
func (f *file) read(p piece, buffer []byte) ([]byte, error) {
	if p.At < 0 || p.Size < 0 || p.Size > f.size || p.At > f.size {
		return nil, f.damaged()
	}
	if int64(cap(buffer)) < p.Size+crc32.Size {
		buffer = make([]byte, p.Size+crc32.Size)
	}
	buffer = buffer[:p.Size+crc32.Size]
	if _, err := f.ReadAt(buffer, p.At); err != nil || crc32.Update(f.seed, castagnoli, buffer[:p.Size]) != binary.BigEndian.Uint32(buffer[p.Size:]) {
		return nil, f.damaged()
	}
	return buffer[:p.Size], nil
}

// contents returns the piece that a draft was finished with.
func (f *file) contents() ([]byte, error) {
	const sizeSize = 8
	last := piece{f.size - sizeSize - crc32.Size, sizeSize}
	b, err := f.read(last, nil)
	if err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint64(b))
	return f.read(piece{last.At - crc32.Size - size, size}, nil)
}

// A draft is a file that is being written. It keeps its first error.
type draft struct {
	file         *os.File
	out          *bufio.Writer
	path         string
	seed         uint32
	size, synced int64
	err          error
}

func newDraft(path string) (*draft, error) {
	f, err := os.OpenFile(filepath.Join(filepath.Dir(path), draftName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		// It is removed and not overwritten, since in a borrowed index it is a link.
		if err = os.Remove(filepath.Join(filepath.Dir(path), draftName)); err == nil {
			return newDraft(path)
		}
	}
	return &draft{file: f, out: bufio.NewWriterSize(f, 64<<10), path: path, seed: seedOf(path)}, err
}

func (d *draft) add(b []byte) piece {
	p := piece{d.size, int64(len(b))}
	_, _ = d.out.Write(b) // The buffer keeps its error.
	_, _ = d.out.Write(binary.BigEndian.AppendUint32(nil, crc32.Update(d.seed, castagnoli, b)))
	if d.size += p.Size + crc32.Size; d.size-d.synced >= syncEvery {
		d.sync()
	}
	return p
}

func (d *draft) sync() { d.err, d.synced = cmp.Or(d.err, d.out.Flush(), d.file.Sync()), d.size }

// finish ends the file with its contents, and gives it its name. After a failure it leaves none.
func (d *draft) finish(contents []byte) error {
	d.add(binary.BigEndian.AppendUint64(nil, uint64(d.add(contents).Size)))
	d.sync()
	err := cmp.Or(d.err, d.file.Close())
	if err == nil {
		err = os.Rename(d.file.Name(), d.path)
	}
	if err != nil {
		os.Remove(d.file.Name())
	}
	return err
}
