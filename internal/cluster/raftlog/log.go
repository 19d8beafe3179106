package raftlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"reeflexd/internal/disk"
)

const (
	segmentPrefix = "log-"
	segmentSize   = 4 << 20
	// An entry is its index, its term, its type, the length of its data, and the data.
	entryHeader = 8 + 8 + 1 + 4
)

// Log is a raft.LogStore in numbered files. Each frame has the entries of one call.
// An entry takes the place of any earlier one with its index, and ends those after it.
type Log struct {
	dir  string
	sync Sync

	// writing is held while the files change, and guards segments. Readers do not wait for it.
	writing  sync.Mutex
	segments []*segment

	mu      sync.RWMutex
	entries []entry
	trouble error
}

type segment struct {
	*frameFile
	number uint64
	// highest is the highest index that it has ever had.
	highest uint64
}

// An entry is where a raft.Log lies, and when it got there.
type entry struct {
	index, term uint64
	kind        raft.LogType
	segment     *segment
	at          int64
	length, sum uint32
	received    time.Time
}

// OpenLog opens or makes the log in a folder.
func OpenLog(dir string, sync Sync) (*Log, error) {
	l := &Log{dir: dir, sync: sync}
	files, err := os.ReadDir(dir)
	for _, file := range files {
		digits, is := strings.CutPrefix(file.Name(), segmentPrefix)
		if number, numberErr := strconv.ParseUint(digits, 10, 64); is && numberErr == nil && err == nil {
			err = l.openSegment(number)
		}
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func (l *Log) openSegment(number uint64) (err error) {
	s := &segment{number: number}
	s.frameFile, err = openFrames(filepath.Join(l.dir, fmt.Sprintf("%s%012d", segmentPrefix, number)), l.sync, func(body []byte, at int64) error {
		return l.take(s, body, at)
	})
	if err == nil {
		l.segments = append(l.segments, s)
	}
	return err
}

// take adds the entries of a frame that is on disk.
func (l *Log) take(s *segment, body []byte, at int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for now := time.Now(); len(body) > 0; {
		if len(body) < entryHeader || uint64(binary.BigEndian.Uint32(body[17:])) > uint64(len(body)-entryHeader) {
			return errors.New("an entry is cut short")
		}
		e := entry{
			index: binary.BigEndian.Uint64(body), term: binary.BigEndian.Uint64(body[8:]), kind: raft.LogType(body[16]),
			segment: s, at: at + entryHeader, length: binary.BigEndian.Uint32(body[17:]), received: now,
		}
		e.sum = crc32.Checksum(body[entryHeader:][:e.length], castagnoli)
		if first, last := l.ends(); e.index == 0 || last > 0 && e.index-1 > last {
			return fmt.Errorf("entry %d follows %d", e.index, last)
		} else if last > 0 {
			l.entries = l.entries[:max(e.index, first)-first]
		}
		l.entries, s.highest = append(l.entries, e), max(s.highest, e.index)
		body, at = body[entryHeader+int(e.length):], e.at+int64(e.length)
	}
	return nil
}

func (l *Log) ends() (first, last uint64) {
	if len(l.entries) == 0 {
		return 0, 0
	}
	return l.entries[0].index, l.entries[len(l.entries)-1].index
}

func (l *Log) FirstIndex() (uint64, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	first, _ := l.ends()
	return first, nil
}

func (l *Log) LastIndex() (uint64, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	_, last := l.ends()
	return last, nil
}

func (l *Log) find(index uint64) (_ entry, found bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if first, last := l.ends(); last > 0 && first <= index && index <= last {
		return l.entries[index-first], true
	}
	return entry{}, false
}

func (l *Log) GetLog(index uint64, log *raft.Log) error {
	e, found := l.find(index)
	if !found {
		return raft.ErrLogNotFound
	}
	*log = raft.Log{Index: e.index, Term: e.term, Type: e.kind, Data: make([]byte, e.length)}
	_, err := e.segment.ReadAt(log.Data, e.at)
	switch {
	case errors.Is(err, os.ErrClosed):
		return raft.ErrLogNotFound
	case err == nil && crc32.Checksum(log.Data, castagnoli) != e.sum:
		return fmt.Errorf("entry %d in %s %w", index, e.segment.Name(), ErrDamaged)
	}
	return err
}

// Received is a time at which an entry had certainly been made: when this process first had it.
func (l *Log) Received(index uint64) time.Time {
	if e, found := l.find(index); found {
		return e.received
	}
	return time.Now()
}

func (l *Log) StoreLog(log *raft.Log) error { return l.StoreLogs([]*raft.Log{log}) }

func (l *Log) StoreLogs(logs []*raft.Log) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	err := l.store(logs)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trouble = err
	return err
}

func (l *Log) store(logs []*raft.Log) error {
	// A crash between a snapshot and the removal of the entries before it leaves them here.
	if last, _ := l.LastIndex(); last == 0 || logs[0].Index > last+1 {
		if err := l.dropBefore(^uint64(0)); err != nil {
			return err
		}
	}
	if n := len(l.segments); n == 0 || l.segments[n-1].size >= segmentSize {
		var number uint64
		if n > 0 {
			number = l.segments[n-1].number + 1
		}
		if err := l.openSegment(number); err != nil {
			return err
		}
	}
	var body []byte
	for _, log := range logs {
		body = append(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(body, log.Index), log.Term), byte(log.Type))
		body = append(binary.BigEndian.AppendUint32(body, uint32(len(log.Data))), log.Data...)
	}
	s := l.segments[len(l.segments)-1]
	at, err := s.append(body)
	if err != nil {
		return err
	}
	return l.take(s, body, at)
}

// DeleteRange takes entries from either end. The newest stay until raft has stored those that replace them:
// if that fails, raft still counts on them, and would take no entry again.
func (l *Log) DeleteRange(from, to uint64) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	if first, _ := l.FirstIndex(); from <= first {
		return l.dropBefore(to + 1)
	}
	return nil
}

// dropBefore removes files from the oldest, so that a crash leaves no hole.
func (l *Log) dropBefore(index uint64) error {
	l.mu.Lock()
	l.entries = slices.DeleteFunc(l.entries, func(e entry) bool { return e.index < index })
	l.mu.Unlock()
	for len(l.segments) > 0 && l.segments[0].highest < index {
		s := l.segments[0]
		if err := os.Remove(s.Name()); err != nil {
			return err
		}
		l.segments = l.segments[1:]
		if err := errors.Join(s.Close(), disk.Sync(l.dir)); err != nil {
			return err
		}
	}
	return nil
}

// IsMonotonic has raft empty the log when it installs a snapshot.
func (*Log) IsMonotonic() bool { return true }

// Trouble is why the last entries could not be stored, or nil.
func (l *Log) Trouble() error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.trouble
}

func (l *Log) Close() (err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	for _, s := range l.segments {
		err = errors.Join(err, s.Close())
	}
	return err
}
