package store

import (
	"errors"
	"os"
)

// transact is every change of an open store's bbolt file.
func (s *Store) transact(change func(*writer) error) error {
	s.transacting.Lock()
	defer s.transacting.Unlock()
	if !s.synced {
		if err := s.resync(); err != nil {
			return err
		}
	}
	err := update(s.db, change)
	s.synced = err == nil
	return err
}

// resync makes it safe to go on from a transaction whose last sync failed, or was cut off by a kill. bbolt takes
// such a one for done, and will reuse pages that the disk's older meta page, and any open view, still point to.
func (s *Store) resync() error {
	s.viewing.Lock()
	pageSize := s.db.Info().PageSize
	s.viewing.Unlock()

	file, err := os.OpenFile(s.db.Path(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	// After a failed sync Linux takes the pages for written, so they are written again.
	metas := make([]byte, 2*pageSize)
	if _, err = file.ReadAt(metas, 0); err == nil {
		_, err = file.WriteAt(metas, 0)
	}
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
