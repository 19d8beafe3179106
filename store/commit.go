package store

import (
	"errors"

	bolt "go.etcd.io/bbolt"
)

// commit makes a batch durable: in the log, or, if that is full, in bbolt with all that the log has.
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
	t := s.tail.Load()
	switch err = s.log.append(t.mark, d); {
	case err == nil:
		s.tail.Store(&tail{t.mark, t.plus(d)})
		s.newest, landed = s.newest.plus(d), true
	case errors.Is(err, errLogFull):
		landed, err = s.checkpoint(d, nil)
	}
	s.grown(s.newest.bytes)
	return landed, err
}

// checkpoint moves the log's commits into bbolt, with a delta and any other change, and begins a new lap.
// The log stays full until one succeeds: a lap may overwrite the last only once bbolt has that on disk.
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
	} else if next.lap <= t.lap || !s.hasMark(next) {
		return false, err
	}
	s.tail.Store(&tail{mark: next})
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

// reshelve changes the shelf between two commits, with every record in bbolt.
func (s *Store) reshelve(change func(*writer, *shelf) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_, err := s.checkpoint(delta{}, onShelf(change))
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
