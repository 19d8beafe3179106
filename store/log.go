package store

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"reeflexd/internal/disk"
)

// LogName is the write-ahead log's name in the state folder.
const LogName = "reeflexd.wal"

// The log lets a commit cost one write and one sync, where bbolt takes several writes and two syncs.
//
//	block 0   a frame with no body, which names the log
//	block 1…  a frame for each commit since bbolt's last, which began this generation
//	frame     checksum of the rest, mark, block, length of the body, body
//
// Each frame starts a block, so a write that a power cut tears holds no part of an earlier commit.
const (
	blockSize   = 4 << 10
	logSize     = 512 << 10
	frameHeader = 4 + markSize + 4 + 4
)

// A mark names a log and a generation of it, which is one pass from its start.
// bbolt has the one whose frames it lacks, or none while the store is closed.
type mark struct {
	// log is random, so that neither another store's frame nor a client's text passes for a frame of this one.
	log        [8]byte
	generation uint64
}

const markSize = 8 + 8

func (m mark) appendTo(b []byte) []byte {
	return binary.BigEndian.AppendUint64(append(b, m.log[:]...), m.generation)
}

func decodeMark(b []byte) (m mark) {
	if len(b) == markSize {
		m = mark{[8]byte(b), binary.BigEndian.Uint64(b[8:])}
	}
	return m
}

// A tail is the commits of one generation.
type tail struct {
	mark
	delta
	// torn is set if a frame that is not intact follows them.
	torn bool
}

// A logWriter appends frames. Until a generation begins it is full.
type logWriter struct {
	path  string
	sync  func(*os.File) error
	file  *os.File
	free  int
	frame []byte
}

// prepare opens the log that a mark names, or makes a new one for no mark, and returns the mark of the next generation.
func (l *logWriter) prepare(m mark) (_ mark, err error) {
	if l.free = 0; l.file == nil {
		if l.file, err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
			return m, err
		}
	}
	if m == (mark{}) {
		rand.Read(m.log[:])
		err = l.erase(m)
	}
	m.generation++
	return m, err
}

// erase puts real blocks under the whole log, so that no commit needs space or waits for the file system's own journal.
func (l *logWriter) erase(m mark) error {
	// A block at a time, or the page cache would keep the whole as one piece, to be written whole.
	block := sealFrame(make([]byte, frameHeader), m, 0)
	for at := int64(0); at < logSize; at += blockSize {
		if _, err := l.file.WriteAt(block, at); err != nil {
			return err
		}
		clear(block)
	}
	return errors.Join(l.file.Truncate(logSize), l.sync(l.file), disk.Sync(filepath.Dir(l.path)))
}

func (l *logWriter) beginLap() { l.free = logSize - blockSize }

var errLogFull = errors.New("the log is full")

// append makes a delta durable. After a failure, the next frame takes its place.
func (l *logWriter) append(m mark, d delta) error {
	if d.bytes >= uint64(l.free) {
		return errLogFull
	}
	at := logSize - l.free
	frame := sealFrame(d.appendTo(append(l.frame[:0], make([]byte, frameHeader)...)), m, at)
	if len(frame) > l.free {
		return errLogFull
	}
	l.frame = frame
	if _, err := l.file.WriteAt(frame, int64(at)); err != nil {
		return err
	}
	if err := l.sync(l.file); err != nil {
		return err
	}
	l.free -= len(frame)
	return nil
}

func (l *logWriter) close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}

func wholeBlocks(size int) int { return (size + blockSize - 1) / blockSize * blockSize }

// sealFrame fills in the header, for which the frame has room, and pads it to whole blocks.
func sealFrame(frame []byte, m mark, at int) []byte {
	header := binary.BigEndian.AppendUint32(m.appendTo(frame[4:4]), uint32(at/blockSize))
	binary.BigEndian.AppendUint32(header, uint32(len(frame)-frameHeader))
	binary.BigEndian.PutUint32(frame, crc32.Checksum(frame[4:], castagnoli))
	return append(frame, make([]byte, wholeBlocks(len(frame))-len(frame))...)
}

// frameAt returns the frame that starts at some place of a whole log. Of one that is not intact, it may still have the mark.
func frameAt(log []byte, at int) (m mark, body []byte, intact bool) {
	frame := log[at:]
	block, length := binary.BigEndian.Uint32(frame[4+markSize:]), binary.BigEndian.Uint32(frame[4+markSize+4:])
	if block != uint32(at/blockSize) {
		return m, nil, false
	}
	if m = decodeMark(frame[4:][:markSize]); length > uint32(len(frame)-frameHeader) {
		return m, nil, false
	}
	frame = frame[:frameHeader+length]
	return m, frame[frameHeader:], crc32.Checksum(frame[4:], castagnoli) == binary.BigEndian.Uint32(frame)
}

var (
	// errLog is any damage to the log. It leaves bbolt's part of the store as it was.
	errLog        = errors.New("its log " + LogName)
	errForeignLog = fmt.Errorf("%w is that of another store, or of another run", errLog)
	errNewerLog   = fmt.Errorf("%w is newer, so it is an old copy", errLog)
)

// readLog returns the newest generation of the log in a folder. Of a damaged one it returns what is intact.
func readLog(dir string) (tail, error) {
	var log bytes.Buffer
	file, err := os.Open(filepath.Join(dir, LogName))
	if err == nil {
		defer file.Close()
		_, err = log.ReadFrom(io.LimitReader(file, logSize+1))
	}
	if err != nil {
		return tail{}, fmt.Errorf("%w cannot be read: %w", errLog, err)
	}
	return decodeLog(log.Bytes())
}

// decodeLog leaves out a last frame that is not intact. Only the freeze file can tell whether it was ever acted on.
func decodeLog(log []byte) (t tail, err error) {
	if len(log) != logSize {
		return t, fmt.Errorf("%w does not have the %d bytes that it should have", errLog, logSize)
	}
	name, _, intact := frameAt(log, 0)
	if !intact {
		return t, fmt.Errorf("%w has a spoiled first block", errLog)
	}
	t.mark = name
	for at, next := blockSize, blockSize; at < logSize; at += blockSize {
		m, body, intact := frameAt(log, at)
		if m.log != name.log || m.generation < t.generation {
			continue
		}
		if m.generation > t.generation {
			t, next, err = tail{mark: m}, blockSize, nil
		}
		if at != next {
			err = fmt.Errorf("%w has lost the commit in block %d", errLog, next/blockSize)
		}
		if t.torn = !intact; t.torn {
			continue
		}
		if d, unread := decodeDelta(body); unread == nil {
			t.delta = t.plus(d)
		} else {
			err = fmt.Errorf("%w, in block %d: %w", errLog, at/blockSize, unread)
		}
		next = at + wholeBlocks(frameHeader+len(body))
	}
	return t, err
}

// checkRetired looks at the log of a store that was closed. It needs none, but one from a later run shows it to be old.
func checkRetired(dir string, head uint64) error {
	// A commit that failed may have left the record right after the head.
	if t, _ := readLog(dir); len(t.records) > 0 && t.records[0].seq > head+1 {
		return errNewerLog
	}
	return nil
}

// readTail returns the commits that bbolt lacks, from its mark on.
func readTail(dir string, m mark) (*tail, error) {
	t, err := readLog(dir)
	switch {
	case t.mark == (mark{}):
	case t.log != m.log:
		err = errForeignLog
	case t.generation > m.generation:
		err = errNewerLog
	case t.generation < m.generation:
		return &tail{mark: m}, nil
	}
	if err != nil {
		return &tail{mark: m}, err
	}
	return &t, nil
}
