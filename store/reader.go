package store

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"sync"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
)

// chunkSize keeps each read transaction short, since bbolt cannot grow its file while one is open.
const chunkSize = 256 << 10

// Reader reads the archives, bbolt's file and the log as one chain.
type Reader struct {
	db   *bolt.DB
	dir  string
	tail atomic.Pointer[tail]
	// logErr is why the log's commits are left out.
	logErr error
	// viewing is shared by the open views.
	viewing sync.RWMutex
}

// A moment is the store at one time: bbolt's file, and the commits that only the log has.
type moment struct {
	*bolt.Tx
	logged delta
	logErr error
}

// OpenReader opens the store in a folder without changing it, while no daemon
// has it open. It opens a damaged store if it can, so that its records can be saved.
func OpenReader(dir string) (*Reader, error) {
	return openReader(filepath.Join(dir, FileName), bolt.Options{ReadOnly: true})
}

func openReader(path string, options bolt.Options) (*Reader, error) {
	db, err := openBolt(path, options)
	if err != nil {
		return nil, err
	}
	r, t := &Reader{db: db, dir: filepath.Dir(path)}, &tail{}
	r.tail.Store(t)
	err = r.view(func(at moment) error {
		if err := checkFormat(at); err != nil {
			return err
		}
		if m := readMark(at.Tx); m != (mark{}) {
			t, r.logErr = readTail(r.dir, m)
		} else if h, err := readHead(at.Bucket(metaBucket)); err == nil {
			r.logErr = checkRetired(r.dir, h.Seq)
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.tail.Store(t)
	return r, nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.db.Close() }

func (r *Reader) view(look func(moment) error) error {
	r.viewing.RLock()
	defer r.viewing.RUnlock()
	// The tail is taken first. If bbolt then has another mark, it has all of that tail.
	t := r.tail.Load()
	err := unlessDamaged(func() error {
		return r.db.View(func(tx *bolt.Tx) error {
			at := moment{Tx: tx, logErr: r.logErr}
			if readMark(tx) == t.mark {
				at.logged = t.delta
			}
			return look(at)
		})
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrNewer):
		return fmt.Errorf("the store %s %w", r.db.Path(), err)
	}
	return damaged(r.db.Path(), err)
}

// Head returns the link of the newest record.
func (r *Reader) Head() (link Link, err error) {
	err = r.view(func(at moment) error {
		h, err := readHead(at.Bucket(metaBucket))
		link = h.plus(at.logged).Link
		return errors.Join(err, at.logErr)
	})
	return link, err
}

// Records yields the records after one seq, up to and with another, but for
// those whose deletion or loss is recorded. A caller that goes on after a
// missing or damaged archive gets the records that follow it.
func (r *Reader) Records(after, last uint64) iter.Seq2[Record, error] {
	return owned(r.lend(after, last))
}

func (r *Reader) lend(after, last uint64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		var read chunk
		for more := true; more && after < last; {
			var at extents
			read = chunk{read.records[:0], read.bodies[:0]}
			err := r.view(func(now moment) (err error) {
				if at, err = readExtents(now.Bucket(metaBucket)); after < at.Anchor.Seq {
					return nil
				}
				chunkErr := read.fill(now, after, last)
				if len(read.records) > 0 && chunkErr == nil {
					return nil // Damaged extents are told last, so that the records can be saved.
				}
				return errors.Join(err, chunkErr)
			})
			if after < at.Anchor.Seq {
				after, more = r.archived(max(after, at.Floor.Seq), last, at.Anchor.Seq, yield)
				continue
			}
			for _, record := range read.records {
				if after = record.Seq; !yield(record, nil) {
					return
				}
			}
			if err != nil {
				yield(Record{}, err)
			}
			more = err == nil && len(read.records) > 0
		}
	}
}

// archived yields records from each archive that starts before the anchor, and returns how far it came.
func (r *Reader) archived(after, last, anchor uint64, yield func(Record, error) bool) (_ uint64, more bool) {
	list, err := listArchives(r.dir)
	if err != nil {
		return anchor, yield(Record{}, err)
	}
	// passTo reports the records that no archive has, unless they have just been deleted.
	passTo := func(seq uint64) bool {
		return after >= min(seq, last) || r.deleted(seq) || yield(Record{}, errMissing(after+1, seq))
	}
	for _, a := range list {
		if a.last <= after || a.first > anchor || after >= last {
			continue
		}
		if !passTo(a.first - 1) {
			return after, false
		}
		for record, err := range a.lend() {
			switch {
			case err != nil && r.deleted(a.last), err == nil && record.Seq <= after:
			case record.Seq > last, !yield(record, err), record.Seq == last:
				return after, false
			}
		}
		after = a.last
	}
	more = passTo(anchor)
	return max(after, anchor), more
}

// A chunk is a copy of some records, which outlasts their transaction.
type chunk struct {
	records []Record
	bodies  []byte
}

// fill keeps the records that it has read even if a page then fails.
func (c *chunk) fill(at moment, after, last uint64) error {
	return unlessDamaged(func() error {
		for key, stored := range storedAfter(at, after) {
			record, err := decodeRecord(key, stored)
			switch {
			case err != nil:
				return err
			case record.Seq > last, len(c.bodies) >= chunkSize:
				return nil
			case record.Seq <= after:
				return fmt.Errorf("record %d stands after record %d", record.Seq, after)
			}
			c.bodies = append(c.bodies, record.Body...)
			record.Body = c.bodies[len(c.bodies)-len(record.Body):]
			c.records, after = append(c.records, record), record.Seq
		}
		return nil
	})
}

func storedAfter(at moment, after uint64) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, stored []byte) bool) {
		for _, bucket := range recordBuckets(at.Tx) {
			cursor := bucket.Cursor()
			for key, stored := cursor.Seek(number(after + 1)); key != nil; key, stored = cursor.Next() {
				if !yield(key, stored) {
					return
				}
			}
		}
		for _, record := range at.logged.records {
			if record.seq > after && !yield(number(record.seq), record.stored) {
				return
			}
		}
	}
}
