package store

import (
	"cmp"
	"errors"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// commit makes a batch durable, with the freeze file before and after it.
// A batch that has landed must not be written twice, even if it is not durable.
func (s *Store) commit(b *batch) (landed bool, err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.options.Failpoint != nil {
		if err := s.options.Failpoint(); err != nil {
			return false, err
		}
	}
	d, err := b.delta(s.newest.Link)
	if err != nil {
		return false, err
	}
	next := s.freeze.save(s.halts.after(d.changes), s.lacking(&batch{}))
	if next.serial != s.halts.serial {
		d.changes = append(d.changes, Change{serialPlace.table, serialPlace.key, number(next.serial)})
	}
	landed, err = s.write(d)
	if landed {
		s.halts, s.owed = next, loss{}
		if d.needed() {
			s.needed = s.newest.Seq
		}
		if b.lost > 0 {
			s.lostRecords += b.lost
			s.lostSince.Store(new(backlogGap(s.lostRecords).Reason))
		}
	}
	s.witness(b, landed, err)
	s.grown(s.newest.bytes)
	return landed, err
}

// write puts a delta in the log, or, if that is full, in bbolt with all that the log has.
func (s *Store) write(d delta) (landed bool, err error) {
	t := s.tail.Load()
	switch err = s.log.append(t.mark, d); {
	case err == nil:
		s.tail.Store(&tail{mark: t.mark, delta: t.plus(d)})
		s.newest = s.newest.plus(d)
		return true, nil
	case errors.Is(err, errLogFull):
		return s.checkpoint(d, nil)
	}
	return false, err
}

// witness tells the freeze file how a commit has ended.
func (s *Store) witness(b *batch, landed bool, failure error) {
	var trouble error
	switch {
	case failure == nil:
		trouble = s.freeze.note(s.lacking(&batch{}))
		s.freeze.markUnsaved(false)
	case !landed:
		p := s.lacking(b)
		trouble = s.freeze.note(p)
		if trouble != nil && p.short || s.freeze.failure != nil && len(s.freeze.halts.beyond(s.halts)) > 0 {
			s.freeze.markUnsaved(true)
		}
	}
	var problem *string
	if trouble = cmp.Or(s.freeze.failure, trouble); trouble != nil && failure == nil {
		problem = new("a freeze is kept in one place only: " + trouble.Error())
	}
	s.freezeProblem.Store(problem)
}

// lacking is the progress of a store that has not taken a batch, nor perhaps the record of the last run's loss.
func (s *Store) lacking(b *batch) progress {
	p := progress{s.newest.Seq, s.needed, s.owed.Count + b.lost, s.owed.short}
	for i := range b.entries {
		if e := &b.entries[i]; !e.required {
			p.unsaved, p.short = p.unsaved+uint64(len(e.Records)), p.short || slices.ContainsFunc(e.Charges, costs)
		}
	}
	return p
}

// checkpoint moves the log's commits into bbolt, with a delta and any other change, and begins a new generation.
// The log stays full until one succeeds: a generation may overwrite the last only once bbolt has that on disk.
func (s *Store) checkpoint(d delta, change func(*writer) error) (landed bool, err error) {
	t := s.tail.Load()
	var next mark
	var after head
	err = s.transact(func(w *writer) (err error) {
		if next, err = s.log.prepare(t.mark); err != nil {
			return err
		}
		err = errors.Join(w.apply(t.plus(d)), w.set(w.meta, metaBucket, markKey, next.appendTo(nil)))
		if err == nil && change != nil {
			err = change(w)
		}
		after = w.head
		return err
	})
	if err == nil {
		s.log.beginLap()
	} else if next.generation <= t.generation || !s.hasMark(next) {
		return false, err
	}
	// The next generation is most likely much like this one.
	room := func(n int) int { return n + n/4 }
	s.tail.Store(&tail{mark: next, delta: newDelta(room(len(t.records)), room(len(t.charges)), room(len(t.changes)))})
	s.newest = after
	return true, err
}

// hasMark tells a transaction of which only the last sync failed from one that left no trace.
func (s *Store) hasMark(m mark) (has bool) {
	err := s.view(func(at moment) error {
		has = readMark(at.Tx) == m
		return nil
	})
	return has && err == nil
}

func readMark(tx *bolt.Tx) mark {
	meta := tx.Bucket(metaBucket)
	if meta == nil {
		return mark{}
	}
	return decodeMark(meta.Get(markKey))
}

// changeExtents changes the extents between two commits, with every record in bbolt.
func (s *Store) changeExtents(change func(*writer, *extents) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.checkpoint(delta{}, onExtents(change))
	return err
}

// retireLog leaves bbolt's file whole by itself.
func (s *Store) retireLog() error {
	t := s.tail.Load()
	if t.mark == (mark{}) {
		return nil
	}
	return s.transact(func(w *writer) error {
		return errors.Join(w.apply(t.delta), w.set(w.meta, metaBucket, markKey, nil))
	})
}
