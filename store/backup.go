package store

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	bolt "go.etcd.io/bbolt"

	"reeflexd/internal/disk"
)

// A manifest starts the stream of a backup. Each archive follows, and then the records that are in none.
type manifest struct {
	State           State
	Floor, Archived Link
	Head            Link
	Archives        []string
}

// backupTable marks a backup, so that no daemon starts from a plain copy of it. It also describes the backup's other files.
const backupTable Table = "backup"

func (s State) isBackup() bool { return s.Tables[backupTable] != nil }

// SendBackup writes the store as it is now, and its archives, for SaveBackup.
// No transaction stays open while it writes, so a slow reader stalls no commit.
func (r *Reader) SendBackup(w io.Writer) error {
	out := sender{gob.NewEncoder(w)}
	if err := r.sendBackup(out); err != nil {
		return out.fail(err)
	}
	return nil
}

func (r *Reader) sendBackup(out sender) error {
	var m manifest
	var at extents
	err := r.view(func(now moment) (err error) {
		var h head
		if at, h, err = ends(now); err == nil {
			m.State, err = readState(now)
		}
		if err == nil {
			m.State.Tables[backupTable] = map[string][]byte{"backup": []byte("true")}
		}
		m.Floor, m.Archived, m.Head = at.Floor, at.Archived, h.Link
		return err
	})
	list, listErr := listArchives(r.dir)
	if err = errors.Join(err, listErr); err != nil {
		return err
	}
	list = at.among(list)
	for _, a := range list {
		m.Archives = append(m.Archives, a.name())
	}
	if err := out.Encode(frame{Manifest: &m}); err != nil {
		return err
	}
	for _, a := range list {
		if err := copyFile(out, a.path()); err != nil {
			return err
		}
		if err := out.end(); err != nil {
			return err
		}
	}
	return out.records(r.Records(m.Archived.Seq, m.Head.Seq))
}

// partialInfix is in the name of a backup that is being made.
const partialInfix = ".partial-"

// SaveBackup makes a new folder from what SendBackup wrote, and from the other files of the state folder. It reads
// those itself, so that no key goes to someone who may only ask the daemon. The folder is laid out as a state
// folder, and gets its name only once it has been synced and verified.
func SaveBackup(dir, stateDir string, from io.Reader) (Proof, error) {
	dir = filepath.Clean(dir)
	if _, err := os.Lstat(dir); err == nil {
		return Proof{}, &fs.PathError{Op: "backing up to", Path: dir, Err: fs.ErrExist}
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), filepath.Base(dir)+partialInfix)
	if err != nil {
		return Proof{}, fmt.Errorf("making the folder %s: %w", dir, err)
	}
	defer os.RemoveAll(draft)
	identity, err := saveIdentity(stateDir, draft)
	if err != nil {
		return Proof{}, err
	}
	if err := receiveBackup(draft, identity, receiver{gob.NewDecoder(from)}); err != nil {
		return Proof{}, err
	}
	_, proof, err := check(draft)
	if err != nil {
		return Proof{}, fmt.Errorf("the copy does not verify, so the original or the destination is at fault: %w", err)
	}
	return proof, disk.Move(draft, dir)
}

func receiveBackup(dir string, identity map[string][]byte, in receiver) error {
	f, err := in.next()
	if err != nil {
		return err
	}
	m := f.Manifest
	if m == nil {
		return errors.New("the backup does not start with a list of its files")
	}
	if !m.State.isBackup() {
		return errors.New("the backup is not marked as one")
	}
	maps.Copy(m.State.Tables[backupTable], identity)
	if err := makeArchiveFolder(dir); err != nil {
		return err
	}
	for _, name := range m.Archives {
		a, ok := parseArchive(dir, name)
		if !ok {
			return fmt.Errorf("%q is not the name of an archive", name)
		}
		if err := writeFile(a.path(), in.file); err != nil {
			return err
		}
	}
	if err := disk.Sync(filepath.Join(dir, ArchiveFolder)); err != nil {
		return err
	}
	return build(dir, m.State, m.Floor, m.Archived, func(db *bolt.DB) error { return receiveRecords(db, in, m.Head) })
}

func receiveRecords(db *bolt.DB, in receiver, head Link) error {
	for more := true; more; {
		f, err := in.next()
		if err != nil {
			return err
		}
		more = !f.End
		err = update(db, func(w *writer) error {
			for r := range f.records {
				if err := r.follows(w.head.Link); err != nil {
					return fmt.Errorf("%w: %w", ErrBroken, err)
				}
				if err := w.put(linked{r.Seq, append(r.Hash[:], r.Body...)}); err != nil {
					return err
				}
			}
			if f.End && w.head.Link != head {
				return fmt.Errorf("%w: it ends at record %d, and not at its head", ErrBroken, w.head.Seq)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// build makes a store that holds a state, and whose chain goes on from the archives beside it.
func build(dir string, state State, floor, archived Link, fill func(*bolt.DB) error) error {
	db, err := openBolt(filepath.Join(dir, FileName), bolt.Options{NoSync: true})
	if err != nil {
		return err
	}
	if err = db.Update(initialise); err == nil {
		err = update(db, func(w *writer) error {
			w.head.Link = archived
			return errors.Join(w.apply(state.delta()), w.meta.Put(extentsKey, extents{Floor: floor, Anchor: archived, Archived: archived}.encode()))
		})
	}
	if err == nil {
		err = fill(db)
	}
	return errors.Join(err, db.Sync(), matchMetaPages(db, true, syncData), db.Close(), disk.Sync(dir))
}

// check looks at a state folder as a daemon's start does, and verifies its chain.
func check(dir string) (state State, proof Proof, err error) {
	archived, err := lastArchived(dir)
	if err != nil {
		return state, proof, err
	}
	found, err := inspect(filepath.Join(dir, FileName), archived)
	if state = found.State; err != nil {
		return state, proof, err
	}
	r, err := OpenReader(dir)
	if err != nil {
		return state, proof, err
	}
	defer r.Close()
	proof, err = r.Verify()
	return state, proof, err
}
