package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/raft"

	"reeflexd/ot"
	"reeflexd/store"
)

// The tables that members keep beside the gate's.
const (
	clusterTable store.Table = "cluster"
	filesTable   store.Table = "cluster_files"

	positionKey = "position"
	rulesKey    = "rules"
	// deletedKey has the seq up to which archives are deleted.
	deletedKey = "deleted"
	// mergedPrefix and a member's name have the id of its last part that was merged.
	mergedPrefix = "merged/"
)

var ownTables = []store.Table{clusterTable, filesTable}

// maxUnflushed keeps a store far from the backlog at which it would count records instead of keeping them.
const maxUnflushed = 256 << 10

var (
	errSuperseded = errors.New("another member has been active since")
	errNoCopy     = errors.New("it has no copy of the cluster's store yet")
	errStopping   = errors.New("the member is stopping")
)

// A position is how far a store has come. It is written with each entry, so that none is applied twice after a crash.
type position struct {
	Cluster string `json:"cluster"`
	// Index is that of the log, and ID that of the part which it had.
	Index uint64     `json:"index"`
	ID    string     `json:"id"`
	Head  store.Link `json:"head"`
	// Landed has the id of each member's last part.
	Landed map[string]string `json:"landed,omitempty"`
}

// positionIn is zero for the store of a single box.
func positionIn(state store.State) (at position) {
	if json.Unmarshal(state.Tables[clusterTable][positionKey], &at) != nil {
		return position{}
	}
	return at
}

func (at position) change() store.Change {
	return store.Change{Table: clusterTable, Key: positionKey, Value: encode(at)}
}

// A command is a part as the log has it: a line of JSON, and the entry.
type command struct {
	Member  string `json:"member"`
	ID      string `json:"id"`
	Follows string `json:"follows"`
	// Head is where the leader's chain stood, so that a store with another chain notices.
	Head  store.Link `json:"head"`
	entry store.Entry
}

func (c command) encode() []byte {
	entry, _ := c.entry.MarshalBinary() // It never fails.
	return append(append(encode(c), '\n'), entry...)
}

func decodeCommand(data []byte) (c command, err error) {
	header, entry, _ := bytes.Cut(data, []byte("\n"))
	if err = json.Unmarshal(header, &c); err == nil {
		err = c.entry.UnmarshalBinary(entry)
	}
	return c, err
}

// after returns the position to which a command leads, and the entry that takes a store there.
func (at position) after(c command, index uint64) (position, store.Entry) {
	landed := map[string]string{}
	maps.Copy(landed, at.Landed)
	landed[c.Member] = c.ID
	next := position{at.Cluster, index, c.ID, at.Head.After(c.entry.Records), landed}
	c.entry.Changes = append(slices.Clip(c.entry.Changes), next.change())
	return next, c.entry
}

// A replica is a member's store, as raft's state machine.
type replica struct {
	ctx     context.Context
	dir     string
	options store.Options
	// policy is nil where nothing is archived.
	policy func() store.Policy
	// mend replaces the store with a copy that has come to an index. It gives up only when the member stops.
	mend func(index uint64) error
	// unflushed belongs to raft's goroutine.
	unflushed int

	mu sync.Mutex
	// store is nil if it does not open.
	store *store.Store
	// unsound is why the store is no copy of the cluster's, or nil.
	unsound error
	at      position
	rows    map[store.Table]map[string][]byte
	// recent has what was applied since the store was last known to have it all.
	recent []applied
	// generation counts the stores that it has had.
	generation int
}

type applied struct {
	store.Entry
	index uint64
}

// open also takes a store that will not do. It fails only if another process has it.
func (r *replica) open() error {
	opened, state, err := store.Open(r.dir, r.options)
	if errors.Is(err, store.ErrInUse) {
		return err
	}
	at := positionIn(state)
	if err == nil {
		var head store.Link
		switch head, err = opened.Head(); {
		case err != nil:
		case at.Cluster == "":
			at.Head, err = head, errNoCopy
		case head != at.Head:
			err = errors.New("its store was changed outside the cluster")
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.store, r.unsound, r.at, r.rows = opened, err, at, map[store.Table]map[string][]byte{}
	for _, table := range []store.Table{clusterTable, filesTable, store.FreezeTable} {
		r.rows[table] = map[string][]byte{}
		maps.Copy(r.rows[table], state.Tables[table])
	}
	r.generation, r.recent = r.generation+1, nil
	if r.noteDeleted(); opened != nil && r.policy != nil && (err == nil || errors.Is(err, errNoCopy)) {
		opened.StartArchiving(r.policy)
	}
	return nil
}

func (r *replica) noteDeleted() {
	seq, _ := strconv.ParseUint(string(r.rows[clusterTable][deletedKey]), 10, 64) // Without the row, nothing is.
	r.options.Replica.Deleted.Store(seq)
}

func (r *replica) close() error {
	r.mu.Lock()
	open := r.store
	r.store, r.unsound = nil, errors.New("its store is closed")
	r.mu.Unlock()
	if open == nil {
		return nil
	}
	return open.Close()
}

// replace keeps the old files unless they were merely behind, and returns their folder.
func (r *replica) replace(with *store.Copy) (kept string, err error) {
	at, unsound := r.position()
	behind := unsound == nil && at.Cluster == positionIn(with.State).Cluster || errors.Is(unsound, errNoCopy) && at.Head.Seq == 0
	_ = r.close() // What it could not write, the copy has.
	if kept, err = with.Install(); err == nil && behind {
		kept, err = "", os.RemoveAll(kept)
	}
	return kept, errors.Join(err, r.open())
}

// position also returns why the store is no copy of the cluster's.
func (r *replica) position() (position, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.at, r.unsound
}

// current fails only if no store is open.
func (r *replica) current() (*store.Store, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.store == nil {
		return nil, r.unsound
	}
	return r.store, nil
}

// trouble is why the store cannot follow the log, or nil.
func (r *replica) trouble() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.unsound != nil {
		return r.unsound
	}
	return r.store.Health().Err
}

func (r *replica) row(key string) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rows[clusterTable][key]
}

func (r *replica) frozen() *store.Freeze {
	r.mu.Lock()
	defer r.mu.Unlock()
	return freezeIn(r.rows[store.FreezeTable][store.FreezeKey])
}

func (r *replica) files() map[string][]byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.rows[filesTable])
}

// flush waits until the store has on disk what has been applied.
func (r *replica) flush(ctx context.Context) error {
	s, err := r.current()
	if err != nil {
		return err
	}
	return await(ctx, s.Flush())
}

// found makes the store the start of a cluster. It is opened once as a single box's, which records what a crash has cost it.
func (r *replica) found(id string) error {
	err := r.close()
	if err == nil {
		err = alone(r.ctx, r.dir, r.options, func(state store.State, head store.Link) store.Entry {
			// A store that was restored from a member's backup has the rows of that cluster.
			return store.Entry{Changes: append(withoutOwnTables(state), position{Cluster: id, ID: id, Head: head}.change())}
		})
	}
	return errors.Join(err, r.open())
}

func withoutOwnTables(state store.State) (deletions []store.Change) {
	for _, table := range ownTables {
		for key := range state.Tables[table] {
			deletions = append(deletions, store.Change{Table: table, Key: key})
		}
	}
	return deletions
}

// alone opens a store as a single box does, and adds an entry to it.
func alone(ctx context.Context, dir string, options store.Options, entry func(store.State, store.Link) store.Entry) error {
	options.Replica = nil
	s, state, err := store.Open(dir, options)
	if err != nil {
		return err
	}
	var head store.Link
	if err = await(ctx, s.Flush()); err == nil {
		head, err = s.Head()
	}
	if err == nil {
		err = await(ctx, s.Append(entry(state, head), store.Required))
	}
	return errors.Join(err, s.Close())
}

// Apply returns an error for a command that no member applies.
func (r *replica) Apply(log *raft.Log) any {
	at, unsound := r.position()
	if unsound == nil && log.Index <= at.Index {
		return nil
	}
	c, err := decodeCommand(log.Data)
	switch {
	case unsound != nil:
	case err != nil:
		r.spoil(fmt.Errorf("entry %d of the log cannot be read: %w", log.Index, err))
	case c.Follows != at.ID:
		return errSuperseded
	case c.Head != at.Head:
		r.spoil(fmt.Errorf("its audit is not the cluster's at record %d", c.Head.Seq))
	default:
		r.append(at.after(c, log.Index))
		if r.unflushed += len(log.Data); r.unflushed > maxUnflushed {
			r.catchUp()
		}
		return nil
	}
	return r.mend(log.Index)
}

// catchUp holds up the log until the store has what was applied.
func (r *replica) catchUp() {
	for r.flush(r.ctx) != nil {
		if !ot.Pause(r.ctx, tick) {
			return
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unflushed, r.recent = 0, nil
}

// state has all that was applied. It waits for no commit, so that a disk that hangs keeps no stop from passing.
// If the store cannot be read, it has only what is in memory: the freeze and the cluster's own rows.
func (r *replica) state() (state store.State, err error) {
	r.mu.Lock()
	s, recent := r.store, r.recent
	err = r.unsound
	r.mu.Unlock()
	if s != nil {
		state, err = s.State()
	}
	if err != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		state = store.State{Tables: map[store.Table]map[string][]byte{}}
		for table, rows := range r.rows {
			state.Tables[table] = maps.Clone(rows)
		}
		return state, err
	}
	stored := positionIn(state).Index
	for _, e := range recent {
		if e.index > stored {
			state.Add(e.Entry)
		}
	}
	return state, nil
}

func (r *replica) spoil(why error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsound = why
}

// append leaves the sync for later: the log has the entry on a majority of disks.
func (r *replica) append(next position, e store.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	urgency := store.Later
	if e.Halts() {
		// A member that restarts with no majority has only its store to go by.
		urgency = store.Soon
	}
	r.store.Append(e, urgency)
	for _, c := range e.Changes {
		switch rows := r.rows[c.Table]; {
		case rows == nil:
		case c.Value == nil:
			delete(rows, c.Key)
		default:
			if rows[c.Key] = bytes.Clone(c.Value); c.Key == deletedKey {
				r.noteDeleted()
			}
		}
	}
	r.at, r.recent = next, append(r.recent, applied{e, next.Index})
}

// A snapshot says only how far the store had come on disk. A member that is further behind copies another's store.
type snapshot struct {
	replica *replica
	index   uint64
}

func (r *replica) Snapshot() (raft.FSMSnapshot, error) {
	at, unsound := r.position()
	return snapshot{r, at.Index}, errors.Join(unsound, r.ctx.Err())
}

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if err := s.replica.flush(s.replica.ctx); err != nil {
		return err
	}
	return send(sink, s.index)
}

func (snapshot) Release() {}

func (r *replica) Restore(from io.ReadCloser) error {
	index, err := receive[uint64](from)
	if at, unsound := r.position(); err != nil || unsound == nil && at.Index >= index {
		return err
	}
	return r.mend(index)
}

func await(ctx context.Context, commit store.Commit) error {
	select {
	case <-commit.Done():
		return commit.Err()
	case <-ctx.Done():
		return ctx.Err()
	}
}
