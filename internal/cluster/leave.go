package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"reeflexd/internal/cluster/raftlog"
	"reeflexd/store"
)

// Leave makes the state folder of a member that of a single box again, and does nothing to any other. The box is frozen,
// since nothing shows that the other members have stopped, or that this one had heard of every charge.
func Leave(stateDir string, options store.Options) error {
	dir := filepath.Join(stateDir, store.ClusterFolder)
	if _, err := os.Stat(dir); err != nil {
		return nil //nolint:nilerr // A folder that cannot be looked at is the store's to report.
	}
	// The log may be ahead of the store, by entries that a majority has confirmed.
	r := &replica{ctx: context.Background(), dir: stateDir, options: options, mend: func(uint64) error { return errNoCopy }}
	r.options.Replica = &store.Replica{}
	if err := r.open(); err != nil {
		return err
	}
	at, _ := r.position()
	if _, err := r.current(); err != nil {
		return err
	}
	replay(r, nodeDir(dir), options)
	if err := r.close(); err != nil {
		return err
	}
	err := alone(context.Background(), stateDir, options, func(state store.State, _ store.Link) store.Entry {
		return leaving(state, readUnsent(dir), at.Cluster != "")
	})
	if err != nil {
		return fmt.Errorf("leaving the cluster: %w", err)
	}
	return errors.Join(forgetNode(nodeDir(dir)), os.RemoveAll(dir))
}

// replay applies what it can. An entry that no majority had only adds a charge.
func replay(r *replica, dir string, options store.Options) {
	log, err := raftlog.OpenLog(dir, options.Sync)
	if err != nil {
		return
	}
	defer log.Close()
	at, _ := r.position()
	first, _ := log.FirstIndex()
	for index, entry := max(first, at.Index+1), new(raft.Log); log.GetLog(index, entry) == nil; index++ {
		if entry.Type == raft.LogCommand {
			r.Apply(entry)
		}
	}
}

// leaving has all that only the member had, where that follows its state, and else the records and halts of it.
func leaving(state store.State, u *unsent, wasMember bool) (e store.Entry) {
	at := positionIn(state)
	for _, id := range at.Landed {
		u.dropThrough(id)
	}
	for _, p := range u.keepLineIf(func(first part) bool { return first.Follows == at.ID }) {
		add(&e, p.whole())
	}
	strays := u.strays()
	for member, id := range at.Landed {
		strays = lacking(strays, string(state.Tables[clusterTable][mergedPrefix+member]), id)
	}
	for _, p := range strays {
		stray := p.whole()
		for _, c := range stray.Changes {
			if halt := (store.Entry{Changes: []store.Change{c}}); c.Value != nil && halt.Halts() {
				add(&e, halt)
			}
		}
		e.Records = append(e.Records, stray.Records...)
	}
	state.Add(e)
	e.Changes = append(e.Changes, withoutOwnTables(state)...)
	if wasMember && state.Tables[store.FreezeTable][store.FreezeKey] == nil {
		add(&e, freezing("reeflexd", "this box has left its cluster: see that the other members are stopped, since each would grant a full budget"))
	}
	return e
}
