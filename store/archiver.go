package store

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"time"

	"reeflexd/internal/disk"
)

// Policy says when records are archived, and when archives are deleted.
type Policy struct {
	// ArchiveSize is the bytes of records in one archive, before compression.
	ArchiveSize uint64
	// KeepFor and KeepSize bound the archives. Zero is no bound.
	KeepFor  time.Duration
	KeepSize uint64
}

// Boundary is a step of archiving after which the disk holds something new.
type Boundary string

const (
	Drafted  Boundary = "drafted"  // the archive is synced, under another name
	Renamed  Boundary = "renamed"  // it has its name
	Marked   Boundary = "marked"   // it has been read back, and the store knows of it
	Trimmed  Boundary = "trimmed"  // some of its records have left the store
	Recorded Boundary = "recorded" // its deletion is recorded
	Removed  Boundary = "removed"  // it is gone
)

const (
	// Between leastTrim and mostTrim bytes of records leave the store in one transaction.
	leastTrim, mostTrim = 128 << 10, 2 * logSize
	// The archiver rests after each breathSize bytes, so that on one core a decision need not wait for it.
	breathSize, breath = 64 << 10, time.Millisecond
)

func (s *Store) reached(b Boundary) error {
	if s.options.ArchiveFailpoint == nil {
		return nil
	}
	return s.options.ArchiveFailpoint(b)
}

// archiveOne archives the oldest records that are in no archive, if there are enough.
func (s *Store) archiveOne(size uint64) (done bool, err error) {
	at, h, err := s.ends()
	if err != nil || h.bytes-at.ArchivedBytes < size {
		return false, err
	}
	// Readers see records that a power cut could still take back, so the head is that of a checkpoint.
	err = s.changeExtents(func(w *writer, _ *extents) error {
		h = w.head
		return nil
	})
	if err != nil {
		return false, err
	}
	pace := pacer{hurry: h.bytes-at.ArchivedBytes > 2*size}
	a, err := s.nextArchive(at.Archived, h, size, &pace)
	if err != nil {
		return false, err
	}
	var bytes uint64
	last, err := a.follow(at.Archived, func(r Record) { bytes += pace.step(r) })
	if err == nil {
		err = s.has(last)
	}
	if err != nil {
		return false, s.discard(a, err)
	}
	if err := disk.Sync(a.folder()); err != nil {
		return false, err
	}
	err = s.changeExtents(func(_ *writer, at *extents) error {
		at.Archived, at.ArchivedBytes = last, at.ArchivedBytes+bytes
		return nil
	})
	if err != nil {
		return false, err
	}
	return true, s.reached(Marked)
}

// discard removes an archive that failed its check, but only if the store has all its records intact.
func (s *Store) discard(a archive, cause error) error {
	at, _, err := s.ends()
	if err != nil {
		return err
	}
	if last, err := s.followStored(at.Archived, a.last, func(Record) {}); err != nil || last.Seq != a.last {
		return errors.Join(cause, err)
	}
	return errors.Join(cause, os.Remove(a.path()))
}

// nextArchive writes the archive that follows a link, unless a run that was killed has left it.
func (s *Store) nextArchive(after Link, h head, size uint64, pace *pacer) (archive, error) {
	list, err := listArchives(s.dir)
	if i := slices.IndexFunc(list, func(a archive) bool { return a.first == after.Seq+1 && !a.lost }); i >= 0 {
		return list[i], nil
	}
	if err = errors.Join(err, makeArchiveFolder(s.dir)); err != nil {
		return archive{}, err
	}
	a, err := writeDraft(s.dir, after, h.uptime, s.oldest(after, h.Seq, size, pace))
	if err == nil {
		err = s.reached(Drafted)
	}
	if err == nil {
		err = os.Rename(draftPath(s.dir), a.path())
	}
	if err != nil {
		return a, err
	}
	return a, s.reached(Renamed)
}

// oldest lends some bytes of records, and fails at one that does not follow.
func (s *Store) oldest(link Link, last, size uint64, pace *pacer) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		var bytes uint64
		for record, err := range s.lend(link.Seq, last) {
			if err == nil {
				if err = record.follows(link); err != nil {
					err = fmt.Errorf("%w: %w", ErrBroken, err)
				}
			}
			link, bytes = record.Link, bytes+pace.step(record)
			if !yield(record, err) || bytes >= size {
				return
			}
		}
	}
}

// has checks that a link is one of the chain.
func (r *Reader) has(link Link) error {
	for record, err := range r.Records(link.Seq-1, link.Seq) {
		if err != nil || record.Link == link {
			return err
		}
	}
	return fmt.Errorf("record %d is not the one that the store has", link.Seq)
}

type pacer struct {
	hurry bool
	bytes uint64
}

// step returns the record's size.
func (p *pacer) step(r Record) uint64 {
	if p.bytes += r.size(); p.bytes >= breathSize && !p.hurry {
		p.bytes = 0
		time.Sleep(breath)
	}
	return r.size()
}

// trimOnce deletes archived records from the store, but only as many bytes as
// have arrived. Their pages are then soon used again, and the list of free
// pages, which each transaction writes whole, stays short.
func (s *Store) trimOnce() (done bool, err error) {
	err = s.view(func(now moment) error {
		at, h, err := ends(now)
		done = h.bytes-now.logged.bytes >= at.TrimmedBytes+leastTrim
		return err
	})
	if err != nil || !done {
		return false, err
	}
	// It adds no record, so commits to the log go on beside it.
	if err := s.transact(onExtents((*writer).trim)); err != nil {
		return false, err
	}
	return true, s.reached(Trimmed)
}

func (w *writer) trim(at *extents) error {
	cursor := w.audit.Cursor()
	for enough := min(w.head.bytes, at.TrimmedBytes+mostTrim); at.TrimmedBytes < enough; {
		if at.Anchor.Seq == at.Archived.Seq {
			// The file has grown instead, and bbolt never shrinks it.
			at.TrimmedBytes = w.head.bytes
			return nil
		}
		key := number(at.Anchor.Seq + 1)
		found, stored := cursor.Seek(key)
		if !bytes.Equal(found, key) {
			return fmt.Errorf("record %d is missing", at.Anchor.Seq+1)
		}
		record, err := decodeRecord(key, stored)
		if err = errors.Join(err, cursor.Delete()); err != nil {
			return err
		}
		at.Anchor, at.TrimmedBytes = record.Link, at.TrimmedBytes+record.size()
	}
	return nil
}
