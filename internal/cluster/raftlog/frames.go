// Package raftlog is a member's disk as raft sees it: the log, and the term and vote.
//
// Each is a file of frames that is only appended to, so a commit costs one sync. A store on bbolt takes two.
package raftlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"reeflexd/internal/disk"
)

// ErrDamaged is a file that has lost something which its member may have confirmed.
var ErrDamaged = errors.New("is damaged")

// A frame is a checksum of its length, the length, a checksum of its body, and the body.
const frameHeader = 12

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Sync makes a file durable. Tests slow it down, or have it fail.
type Sync func(*os.File) error

// A frameFile ends at size. A failed append may have left more, which the next one cuts off.
type frameFile struct {
	*os.File
	sync  Sync
	size  int64
	dirty bool
}

// openFrames gives each body to read, with its offset in the file. A last frame that is not intact was never confirmed, and is left out.
func openFrames(path string, sync Sync, read func(body []byte, at int64) error) (*frameFile, error) {
	content, err := os.ReadFile(path)
	missing := errors.Is(err, os.ErrNotExist)
	if err != nil && !missing {
		return nil, err
	}
	size, err := readFrames(content, read)
	if err != nil {
		return nil, fmt.Errorf("%s %w: %w", path, ErrDamaged, err)
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if missing {
		err = disk.Sync(filepath.Dir(path))
	} else {
		// A process that was killed may have written a frame and not synced it. From now on it counts as confirmed.
		err = file.Sync()
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &frameFile{File: file, sync: sync, size: int64(size), dirty: size < len(content)}, nil
}

func readFrames(content []byte, read func(body []byte, at int64) error) (size int, err error) {
	for {
		body, intact := frameAt(content[size:])
		if !intact {
			break
		}
		if err := read(body, int64(size+frameHeader)); err != nil {
			return size, err
		}
		size += frameHeader + len(body)
	}
	for at := size + 1; at < len(content); at++ {
		if _, intact := frameAt(content[at:]); intact {
			return size, fmt.Errorf("the frame at byte %d is spoiled, and is not the last", size)
		}
	}
	return size, nil
}

func frameAt(b []byte) (body []byte, intact bool) {
	if len(b) < frameHeader || binary.BigEndian.Uint32(b) != crc32.Checksum(b[4:8], castagnoli) {
		return nil, false
	}
	length := uint64(binary.BigEndian.Uint32(b[4:]))
	if length == 0 || length > uint64(len(b)-frameHeader) {
		return nil, false
	}
	body = b[frameHeader:][:length]
	return body, binary.BigEndian.Uint32(b[8:]) == crc32.Checksum(body, castagnoli)
}

// append makes a body durable, and returns its offset.
func (f *frameFile) append(body []byte) (at int64, err error) {
	frame := append(make([]byte, frameHeader, frameHeader+len(body)), body...)
	binary.BigEndian.PutUint32(frame[4:], uint32(len(body)))
	binary.BigEndian.PutUint32(frame, crc32.Checksum(frame[4:8], castagnoli))
	binary.BigEndian.PutUint32(frame[8:], crc32.Checksum(body, castagnoli))
	if f.dirty {
		err = f.Truncate(f.size)
	}
	if err == nil {
		_, err = f.WriteAt(frame, f.size)
	}
	if err == nil {
		err = f.sync(f.File)
	}
	if f.dirty = err != nil; f.dirty {
		return 0, err
	}
	f.size += int64(len(frame))
	return f.size - int64(len(body)), nil
}
