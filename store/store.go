// Package store keeps charges, holds and the hash-chained audit in one bbolt
// file, with a write-ahead log before it and archives of older records behind it.
// It persists, and decides nothing, except that a store that has lost charges opens frozen.
//
//	Append ──▶ queue ──commit──▶ log ──checkpoint──▶ bbolt ──▶ archives
//	                      └────▶ freeze file
//
// bbolt has these buckets:
//
//	meta     format, extents (under the key "shelf"), head, and the log's mark
//	audit    seq → hash + record
//	charges  end of the last charge + a serial number → a batch of charges
//	a bucket for each Table
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"reeflexd/internal/disk"
)

// FileName is the store's name in the state folder.
const FileName = "reeflexd.db"

// draftPrefix starts the name of a store that is being made.
const draftPrefix = FileName + ".new"

// lockWait covers a daemon that is just exiting. Without it bbolt waits for ever.
const lockWait = time.Second

// closeWait is how long Close waits for a disk that does not answer.
const closeWait = 10 * time.Second

var errStuck = errors.New("the disk does not answer; the last records may not be written")

var (
	metaBucket    = []byte("meta")
	auditBucket   = []byte("audit")
	chargesBucket = []byte("charges")

	formatKey  = []byte("format")
	extentsKey = []byte("shelf")
	headKey    = []byte("head")
	markKey    = []byte("mark")
)

// Why a store cannot be opened.
var (
	ErrUnmade  = errors.New("has not been made yet")
	ErrInUse   = errors.New("is in use by another process")
	ErrNewer   = errors.New("was written by a newer reeflexd")
	ErrDamaged = errors.New("is damaged")
	ErrBackup  = errors.New("is a backup, and lacks the charges and approvals since it was made")
)

// Options are for tests of what a failing disk does, but for the first.
type Options struct {
	// Replica is set for the store of a cluster's member.
	Replica *Replica
	// Failpoint is called in each commit, before anything is written. It may block or fail.
	Failpoint func() error
	// SyncFailpoint is called before each sync of the store's three files, and after each transaction, which bbolt syncs.
	SyncFailpoint func(path string) error
	// ArchiveFailpoint is called at each boundary of archiving.
	ArchiveFailpoint func(Boundary) error
}

// Store is an open store. One goroutine writes it, so that concurrent callers share commits.
type Store struct {
	*Reader
	options Options
	queue
	maintenance

	// writing is held for each commit and checkpoint, and guards the rest.
	writing sync.Mutex
	log     logWriter
	// newest is the head with the log's commits.
	newest head
	freeze freezeWriter
	// halts are those that the store has, and needed is as in progress.
	halts  halts
	needed uint64
	// owed is the last run's loss, until it is recorded. lostRecords counts those of this run.
	owed        loss
	lostRecords uint64

	// These are the parts of the Warning.
	lostBefore               *string
	lostSince, freezeProblem atomic.Pointer[string]

	// transacting is held for each transaction of bbolt, and guards synced.
	transacting sync.Mutex
	// synced is set while bbolt's last transaction is known to be on disk.
	synced bool
}

// Open opens the store in a folder, making it if there is none, and returns
// what it holds. It writes nothing to a store that is there, so a failing disk
// does not stop it, and one that is newer or damaged is left as it is.
func Open(dir string, options Options) (*Store, State, error) {
	path := filepath.Join(dir, FileName)
	found, err := examine(dir)
	if errors.Is(err, ErrUnmade) {
		if err := create(path); err != nil {
			return nil, State{}, fmt.Errorf("making the store %s: %w", path, err)
		}
		found, err = examine(dir)
	}
	if err != nil {
		return nil, State{}, err
	}
	r, err := openReader(path, bolt.Options{})
	if err != nil {
		return nil, State{}, err
	}
	if options.Replica != nil {
		found.loss = loss{}
	}
	witness := readFreezeFile(dir)
	s := &Store{
		Reader: r, options: options, maintenance: newUpkeep(found.Uptime), halts: found.halts(), owed: found.loss,
		log:    logWriter{path: filepath.Join(dir, LogName), sync: options.Sync},
		freeze: freezeWriter{dir: dir, sync: options.Sync, halts: witness.halts, spare: witness.spare, marked: isMarkedUnsaved(dir)},
	}
	s.freeze.halts.serial = max(witness.serial, s.halts.serial)
	if _, s.newest, err = r.ends(); err != nil {
		return nil, State{}, errors.Join(err, r.Close())
	}
	s.stored = keySet{}
	s.stored.follow(found.delta().changes)
	state, first := found.mended()
	if state.Gap != nil {
		s.lostBefore = &state.Gap.Reason
	}
	s.start(first)
	return s, state, nil
}

// create builds the store under another name first, so that an empty or
// half-made file under the real name is always damage, never a fresh budget.
func create(path string) error {
	draft, err := os.CreateTemp(filepath.Dir(path), draftPrefix+"*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := draft.Close(); err != nil {
		return err
	}
	db, err := openBolt(draft.Name(), bolt.Options{})
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(initialise), matchMetaPages(db, true, syncData), db.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return disk.Sync(filepath.Dir(path))
}

func initialise(tx *bolt.Tx) error {
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	_, auditErr := tx.CreateBucket(auditBucket)
	_, chargesErr := tx.CreateBucket(chargesBucket)
	return errors.Join(auditErr, chargesErr,
		meta.Put(formatKey, number(Format)),
		meta.Put(extentsKey, extents{}.encode()),
		meta.Put(headKey, head{}.encode()))
}

func openBolt(path string, options bolt.Options) (db *bolt.DB, err error) {
	options.Timeout, options.NoStatistics = lockWait, true
	err = unlessDamaged(func() error {
		db, err = bolt.Open(path, 0o600, &options)
		return err
	})
	var system *fs.PathError
	switch {
	case err == nil:
		return db, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("the store %s %w", path, ErrInUse)
	case errors.As(err, &system):
		return nil, fmt.Errorf("opening the store: %w", err)
	}
	return nil, damaged(path, err)
}

func damaged(path string, cause error) error {
	return fmt.Errorf("the store %s %w: %w", path, ErrDamaged, cause)
}

// Close writes what is queued, and closes the files.
func (s *Store) Close() error {
	err := errors.Join(s.stop(), s.stopUpkeep())
	if err == nil {
		err = patiently(s.retireLog)
	}
	if errors.Is(err, errStuck) {
		return err
	}
	return errors.Join(err, s.log.close(), s.freeze.close(), s.Reader.Close())
}

// patiently gives up on a disk that does not answer.
func patiently(work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-time.After(closeWait):
		return errStuck
	}
}
