package store

import (
	"fmt"
	"os"
	"time"
)

// deleteOne deletes the oldest archive, if the policy asks for that and its
// records have left the store. The deletion is recorded first.
func (s *Store) deleteOne(policy Policy) (done bool, err error) {
	at, _, err := s.ends()
	if err != nil || policy.KeepFor == 0 && policy.KeepSize == 0 && s.options.Replica == nil {
		return false, err
	}
	list, err := listArchives(s.dir)
	if err != nil || len(list) == 0 || list[0].last > at.Anchor.Seq {
		return false, err
	}
	switch oldest := list[0]; {
	case oldest.last <= at.Floor.Seq:
	case s.options.Replica != nil:
		if deleted, err := s.deleteAnnounced(policy, list, at.Floor); !deleted || err != nil {
			return false, err
		}
	default:
		why, err := s.whyDelete(policy, list)
		if why == "" || err != nil {
			return false, err
		}
		if err := s.recordDeletion(oldest, at.Floor, why); err != nil {
			return false, err
		}
	}
	if err := os.Remove(list[0].path()); err != nil {
		return false, err
	}
	return true, s.reached(Removed)
}

// whyDelete ages the oldest archive by the uptime, so that a wrong clock deletes nothing.
func (s *Store) whyDelete(policy Policy, list []archive) (string, error) {
	if policy.KeepSize > 0 {
		var size uint64
		for _, a := range list {
			info, err := os.Stat(a.path())
			if err != nil {
				return "", err
			}
			if size += uint64(info.Size()); size > policy.KeepSize {
				return "the archives were larger than keep_size", nil
			}
		}
	}
	if policy.KeepFor == 0 {
		return "", nil
	}
	l, err := list[0].label()
	if err != nil || s.uptime()-time.Duration(l.Uptime) < policy.KeepFor {
		return "", err
	}
	return "it was older than keep_days", nil
}

// checked comes before a deletion, so that none hides that a record was changed or removed.
func (a archive) checked(floor Link) (last Link, err error) {
	var pace pacer
	if last, err = a.follow(floor, func(r Record) { pace.step(r) }); err != nil {
		err = fmt.Errorf("%w: %w", ErrBroken, err)
	}
	return last, err
}

func (a archive) deletion(why string) string {
	return fmt.Sprintf("the archive of records %d to %d was deleted: %s", a.first, a.last, why)
}

func (s *Store) recordDeletion(a archive, floor Link, why string) error {
	last, err := a.checked(floor)
	if err != nil {
		return err
	}
	err = s.changeExtents(func(w *writer, at *extents) error {
		at.Floor = last
		return w.notice(DeletionKind, a.deletion(why), Absence{First: a.first, Last: last})
	})
	if err != nil {
		return err
	}
	return s.reached(Recorded)
}
