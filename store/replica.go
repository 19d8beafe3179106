package store

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
)

// ClusterFolder has a member's own part of a cluster. No backup has it, so that a restore brings back no vote.
const ClusterFolder = "cluster"

// Replica is for a store that is one of several with the same chain. Such a store adds no record by itself.
// What it loses in a crash, its owner appends again.
type Replica struct {
	// Announce is given the record of a deletion that is due. It may put that in every store, and then set Deleted.
	Announce func(record []byte, last uint64)
	// Deleted is the seq up to which the chain says that archives are deleted.
	Deleted atomic.Uint64
}

// deleteAnnounced moves the floor past an archive whose deletion the chain has, and else announces that deletion if it is due.
func (s *Store) deleteAnnounced(policy Policy, list []archive, floor Link) (deleted bool, err error) {
	replica, oldest, why := s.options.Replica, list[0], ""
	announced := oldest.last <= replica.Deleted.Load()
	if !announced {
		if why, err = s.whyDelete(policy, list); why == "" || err != nil {
			return false, err
		}
	}
	last, err := oldest.checked(floor)
	if err != nil {
		return false, err
	}
	if !announced {
		replica.Announce(encode(notice{wallTime(), DeletionKind, oldest.deletion(why), []Absence{{First: oldest.first, Last: last}}}), last.Seq)
		if oldest.last > replica.Deleted.Load() {
			return false, nil
		}
	}
	// The record must be on disk before what it accounts for is gone.
	commit := s.Flush()
	if <-commit.Done(); commit.Err() != nil {
		return false, commit.Err()
	}
	return true, s.changeExtents(func(_ *writer, at *extents) error {
		at.Floor = last
		return nil
	})
}

// After returns the link that some records of an Entry lead to.
func (l Link) After(records [][]byte) Link {
	for _, record := range records {
		l = l.extend(record).link()
	}
	return l
}

// State returns what the store holds now, without the entries that still wait for a commit.
func (r *Reader) State() (state State, err error) {
	err = r.view(func(at moment) (err error) {
		state, err = readState(at)
		return err
	})
	return state, err
}

// Add makes the state what a store would hold after one more entry.
func (s *State) Add(e Entry) {
	if s.Tables == nil {
		s.Tables = map[Table]map[string][]byte{}
	}
	s.Uptime = max(s.Uptime, e.Uptime)
	for _, c := range e.Charges {
		s.charge(c)
	}
	for _, c := range e.Changes {
		s.change(c)
	}
}

// Folded has the same effect as the entry, but for charges that may end a little later. Its size does not grow with time, except by records.
func (e Entry) Folded() Entry {
	last := map[place]int{}
	for i, c := range e.Changes {
		last[c.place()] = i
	}
	var changes []Change
	for i, c := range e.Changes {
		if last[c.place()] == i {
			changes = append(changes, c)
		}
	}
	e.Changes, e.Charges = changes, foldCharges(e.Charges, e.Uptime)
	return e
}

// GapRecord stands for records that had no room while nothing could be committed.
func GapRecord(count uint64) []byte { return backlogGap(count).record() }

// MarshalBinary is how an entry travels between stores.
func (e Entry) MarshalBinary() ([]byte, error) {
	d := delta{uptime: e.Uptime, charges: e.Charges, changes: e.Changes}
	b := binary.AppendUvarint(make([]byte, 0, e.size()), uint64(len(e.Records)))
	for _, record := range e.Records {
		b = appendField(b, record)
	}
	return d.appendTo(b), nil
}

// UnmarshalBinary refuses what no store could take.
func (e *Entry) UnmarshalBinary(b []byte) error {
	in := fields{rest: bytes.Clone(b)}
	var records [][]byte
	for n := in.count(); n > 0 && !in.failed; n-- {
		record := in.field()
		in.failed = in.failed || len(record) < len("{}")
		records = append(records, record)
	}
	if in.failed {
		return errors.New("the records of an entry cannot be read")
	}
	d, err := decodeDelta(in.rest)
	*e = Entry{d.uptime, records, d.charges, d.changes}
	return err
}

// A Copy is another store with its archives, received and verified, and not yet in use.
type Copy struct {
	State
	Head       Link
	dir, draft string
}

// ReceiveCopy takes what SendBackup wrote into a state folder, beside the store that is there.
func ReceiveCopy(dir string, from io.Reader) (*Copy, error) {
	c := &Copy{dir: dir, draft: filepath.Join(dir, restoringName)}
	err := errors.Join(os.RemoveAll(c.draft), os.Mkdir(c.draft, 0o700))
	if err == nil {
		err = receiveBackup(c.draft, nil, receiver{gob.NewDecoder(from)})
	}
	if err == nil {
		err = unmarkBackup(c.draft)
	}
	if err == nil {
		var proof Proof
		c.State, proof, err = check(c.draft)
		c.Head = proof.Link
	}
	if err != nil {
		c.Discard()
		return nil, fmt.Errorf("copying a store: %w", err)
	}
	return c, nil
}

func unmarkBackup(dir string) error {
	db, err := openBolt(filepath.Join(dir, FileName), bolt.Options{})
	if err != nil {
		return err
	}
	err = update(db, func(w *writer) error { return w.change(Change{Table: backupTable, Key: "backup"}) })
	return errors.Join(err, matchMetaPages(db, true, syncData), db.Close())
}

// Install puts the copy in the place of the folder's store, which must be closed. It returns where the old files are kept, if there were any.
func (c *Copy) Install() (kept string, err error) {
	defer c.Discard()
	return install(c.draft, c.dir, nil)
}

// Discard removes the copy. What it cannot remove, the next copy does.
func (c *Copy) Discard() { _ = os.RemoveAll(c.draft) }
