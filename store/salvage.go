package store

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A source is an archive, a store or a log, perhaps damaged, that may have records of the chain.
type source struct {
	// after is the link before its first record, if that is known.
	after Link
	last  uint64
	// read yields what can be read, in order.
	read iter.Seq[Record]
	// file is set for an archive.
	file   *archive
	uptime time.Duration
}

func archiveSource(a archive) source {
	l, err := a.label()
	if err != nil || l.After.Seq != a.first-1 {
		l.After = Link{Seq: a.first - 1}
	}
	return source{l.After, a.last, func(yield func(Record) bool) {
		for record, err := range owned(a.lend()) {
			if err != nil || !yield(record) {
				return
			}
		}
	}, &a, time.Duration(l.Uptime)}
}

func logSource(d delta) source {
	return source{after: Link{Seq: d.records[0].seq - 1}, last: d.records[len(d.records)-1].seq, read: func(yield func(Record) bool) {
		for _, logged := range d.records {
			if !yield(logged.record()) {
				return
			}
		}
	}}
}

// maxSkipped is how many records in a row may be unreadable before the rest of a store is given up.
const maxSkipped = 10_000

// storeSource needs neither the head nor the extents, and steps over pages that cannot be read.
func storeSource(r *Reader) source {
	var at extents
	_ = r.view(func(now moment) (err error) { // Without extents, only the first record may be lost.
		at, err = readExtents(now.Bucket(metaBucket))
		return err
	})
	return source{after: at.Anchor, last: math.MaxUint64, read: func(yield func(Record) bool) {
		for after, skipped := at.Anchor.Seq, 0; skipped < maxSkipped; after, skipped = after+1, skipped+1 {
			for err := error(nil); err == nil; {
				var read chunk
				err = r.view(func(now moment) error { return read.fill(now, after, after+math.MaxUint32) })
				if err == nil && len(read.records) == 0 {
					return
				}
				for _, record := range read.records {
					if after, skipped = record.Seq, 0; !yield(record) {
						return
					}
				}
			}
		}
	}}
}

// sound yields each record that matches its hash, with the link before it.
func (s source) sound(yield func(Link, Record) bool) {
	previous := s.after
	for record := range s.read {
		if record.follows(previous) == nil && !yield(previous, record) {
			return
		}
		previous = record.Link
	}
}

// run yields the records that go on from a link without a break, and moves the link along.
func (s source) run(link *Link) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for record := range s.read {
			if record.Seq <= link.Seq {
				continue
			}
			if record.follows(*link) != nil {
				return
			}
			if *link = record.Link; !yield(record, nil) {
				return
			}
		}
	}
}

// A salvage puts all that its sources still have of one chain into archives in a new folder.
type salvage struct {
	dir     string
	sources []source
	uptime  time.Duration

	floor, link Link
	absent      []Absence
}

func (s *salvage) gather() error {
	for {
		if found, err := s.extend(); err != nil {
			return err
		} else if found {
			continue
		}
		next, found := s.nextStart()
		if !found {
			return nil
		}
		if err := s.skipTo(next); err != nil {
			return err
		}
	}
}

// near yields the sources that may have the record after the link.
func (s *salvage) near(yield func(source) bool) {
	for _, from := range s.sources {
		if from.after.Seq <= s.link.Seq && s.link.Seq < from.last && !yield(from) {
			return
		}
	}
}

// extend takes a whole archive if it can, and else any records that follow.
func (s *salvage) extend() (found bool, err error) {
	for from := range s.near {
		if from.file == nil {
			continue
		}
		if last, err := from.file.follow(s.link, func(Record) {}); err == nil {
			s.link = last
			return true, s.adopt(*from.file)
		}
	}
	for from := range s.near {
		before := s.link
		a, err := writeDraft(s.dir, before, s.uptime, from.run(&s.link))
		if err != nil {
			return false, err
		}
		if s.link != before {
			return true, os.Rename(draftPath(s.dir), a.path())
		}
	}
	return false, nil
}

// adopt shares the file with the state folder, and copies one from a backup.
func (s *salvage) adopt(a archive) error {
	to := filepath.Join(s.dir, ArchiveFolder, a.name())
	if a.dir == filepath.Dir(s.dir) && os.Link(a.path(), to) == nil {
		return nil
	}
	return writeFile(to, func(w io.Writer) error { return copyFile(w, a.path()) })
}

// nextStart finds the first later link from which some source goes on.
func (s *salvage) nextStart() (next Link, found bool) {
	for _, from := range s.sources {
		if from.last <= s.link.Seq || found && from.after.Seq >= next.Seq {
			continue
		}
		for previous := range from.sound {
			if previous.Seq > s.link.Seq {
				if !found || previous.Seq < next.Seq {
					next, found = previous, true
				}
				break
			}
		}
	}
	return next, found
}

func (s *salvage) skipTo(next Link) error {
	lost := archive{dir: s.dir, first: s.link.Seq + 1, last: next.Seq, lost: true}
	s.link, s.absent = next, append(s.absent, Absence{First: lost.first, Last: next})
	if lost.first == 1 {
		s.floor = next
		return nil
	}
	return writeFile(lost.path(), func(w io.Writer) error {
		_, err := io.WriteString(w, next.Hash.String())
		return err
	})
}

// ErrForeign is a backup of another chain than the one in the state folder.
var ErrForeign = errors.New("the backup is of another audit than the one in state_dir")

// sameChain compares the newest record that both some sources and a backup have.
func sameChain(sources []source, backup *Reader, head uint64) error {
	for _, from := range slices.Backward(sources) {
		if from.after.Seq >= head {
			continue
		}
		var shared Link
		for _, record := range from.sound {
			if record.Seq <= head {
				shared = record.Link
			}
		}
		if shared.Seq == 0 {
			continue
		}
		for record, err := range backup.Records(shared.Seq-1, shared.Seq) {
			if err == nil && record.Link != shared {
				return fmt.Errorf("%w: they differ in record %d", ErrForeign, shared.Seq)
			}
		}
		break
	}
	return nil
}
