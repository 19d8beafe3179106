package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"reeflexd/internal/cluster/raftlog"
	"reeflexd/ot"
	"reeflexd/store"
)

// takePart joins the cluster, and then does a leader's work whenever that falls to this member.
func (m *Member) takePart() {
	for {
		err := m.enter()
		if m.problem.Store(&err); err == nil {
			break
		}
		if !ot.Pause(m.ctx, 2*tick) {
			return
		}
	}
	m.working.Go(func() { m.watchLeader(m.node.Load()) })
	m.lead(m.node.Load())
}

func (m *Member) enter() error {
	id, err := readID(nodeDir(m.dir))
	switch {
	case err != nil:
		return err
	case id == "":
		if err := m.enterAnew(); err != nil {
			return err
		}
		return m.enter()
	}
	n, err := m.openNode(id)
	if err == nil {
		if err = m.rejoin(n); err != nil {
			err = errors.Join(err, n.close())
		}
	}
	if errors.Is(err, raftlog.ErrDamaged) {
		m.log.Error("this member's log is damaged, so it gives up its vote until it has caught up", "cause", err)
		return errors.Join(err, forgetNode(nodeDir(m.dir)))
	}
	return err
}

// rejoin is for a member that has its log and its votes.
func (m *Member) rejoin(n *node) error {
	index, err := n.snapshotIndex()
	if err != nil {
		return err
	}
	if at, unsound := m.replica.position(); unsound != nil || at.Cluster != n.id || at.Index < index {
		if err := m.copyStore(n.id, index); err != nil {
			return errors.Join(unsound, err)
		}
	}
	return m.start(n)
}

// enterAnew is for a member with no log. It may have had one, and have confirmed entries that it no longer has.
func (m *Member) enterAnew() error {
	if err := forgetNode(nodeDir(m.dir)); err != nil {
		return err
	}
	reports, unheard, founded := []*report{m.report()}, []string{}, false
	for _, name := range m.Names() {
		switch r := m.peers[name].fresh(); {
		case name == m.Member:
		case r == nil:
			unheard = append(unheard, name)
		case r.Leads:
			return m.join(r)
		default:
			reports, founded = append(reports, r), founded || r.Founded
		}
	}
	switch {
	case founded:
		return errors.New("it waits for the other members to have a majority, since it has no vote until it has caught up")
	case len(unheard) > 0:
		return fmt.Errorf("it waits for %s: a new cluster begins only when all of its members answer", strings.Join(unheard, " and "))
	}
	first, err := founderOf(reports, m.Witness)
	if err != nil {
		return err
	} else if first != m.Member {
		return fmt.Errorf("it waits for %s to begin the cluster", first)
	}
	return m.found()
}

// founderOf gives every member the same answer: the one with a store, or else the first that can serve.
func founderOf(reports []*report, witness string) (string, error) {
	var withStore, serving []string
	for _, r := range reports {
		if r.HasHistory {
			withStore = append(withStore, r.Name)
		}
		if r.Name != witness {
			serving = append(serving, r.Name)
		}
	}
	switch slices.Sort(withStore); len(withStore) {
	case 0:
		return slices.Min(serving), nil
	case 1:
		return withStore[0], nil
	}
	return "", fmt.Errorf("%s each have a store, and only one can go on: stop the others, and move their state_dir away", strings.Join(withStore, " and "))
}

// found begins a cluster with one voter. The others join it as a wiped member does.
func (m *Member) found() error {
	if _, err := m.replica.current(); err != nil {
		return err
	}
	n, err := m.openNode(rand.Text())
	if err != nil {
		return err
	}
	if err = m.replica.found(n.id); err == nil {
		_, self := raft.NewInmemTransport(raft.ServerAddress(m.Member))
		err = raft.BootstrapCluster(n.config, n.log, n.votes, n.snapshots, self,
			raft.Configuration{Servers: []raft.Server{{ID: n.config.LocalID, Address: self.LocalAddr()}}})
	}
	if err == nil {
		err = n.saveID()
	}
	return errors.Join(err, n.close())
}

// join copies the store before it asks for a place, so that the log need not wait for that.
func (m *Member) join(leader *report) error {
	at, unsound := m.replica.position()
	if errors.Is(unsound, errNoCopy) && at.Head.Seq > 0 {
		return errors.New("it has the store of a single box, and the cluster has another: stop it, and move its state_dir away")
	}
	if unsound != nil || at.Cluster != leader.Cluster {
		if err := m.copyStore(leader.Cluster, 0); err != nil {
			return err
		}
	}
	if err := m.files.yield(); err != nil {
		return err
	}
	c, err := m.link.dial(leader.Name, forJoin)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := awaitAnswer(c); err != nil {
		return fmt.Errorf("%s has not let it in yet: %w", leader.Name, err)
	}
	n, err := m.openNode(leader.Cluster)
	if err != nil {
		return err
	}
	return errors.Join(n.saveID(), n.close())
}

// admit takes a member's vote away, and has the log sent to it. Only then does that member's raft start.
func (m *Member) admit(name string) error {
	n := m.node.Load()
	if n == nil {
		return ErrNoMajority
	}
	m.admitting.Lock()
	defer m.admitting.Unlock()
	// To remove it also has raft forget how far its log had come.
	if err := m.await(n.RemoveServer(raft.ServerID(name), 0, linkPatience)); err != nil {
		return err
	}
	m.peers[name].goal = 0
	return m.await(n.AddNonvoter(raft.ServerID(name), raft.ServerAddress(name), 0, linkPatience))
}

// promote gives a vote to each member that has all which the log had when it was let in.
func (m *Member) promote(n *node) {
	m.admitting.Lock()
	defer m.admitting.Unlock()
	for _, s := range n.servers() {
		p := m.peers[string(s.ID)]
		if p == nil || s.Suffrage == raft.Voter {
			continue
		}
		if p.goal == 0 {
			p.goal = n.LastIndex()
		}
		if r := p.fresh(); r != nil && r.Cluster == n.id && r.Problem == "" && r.Applied >= p.goal {
			p.goal = 0
			_ = m.await(n.AddVoter(s.ID, s.Address, 0, linkPatience)) // It is tried again.
		}
	}
}

// followMembers makes raft's members those of the configuration. A name goes only once all that are listed have their vote, so a slip in one file costs none for long.
func (m *Member) followMembers(n *node) {
	m.admitting.Lock()
	defer m.admitting.Unlock()
	servers := n.servers()
	for name, p := range m.peers {
		if r := p.fresh(); r != nil && r.Cluster == n.id && !slices.ContainsFunc(servers, func(s raft.Server) bool { return string(s.ID) == name }) {
			_ = m.await(n.AddNonvoter(raft.ServerID(name), raft.ServerAddress(name), 0, linkPatience)) // It is tried again.
		}
	}
	for _, name := range m.Names() {
		if !m.votes(name) || name != m.Member && m.peers[name].fresh() == nil {
			return
		}
	}
	for _, name := range m.unlisted() {
		_ = m.await(n.RemoveServer(raft.ServerID(name), 0, linkPatience)) // It is tried again.
	}
}

// unlisted names the members that raft has, and the configuration has not.
func (m *Member) unlisted() (names []string) {
	if n := m.node.Load(); n != nil {
		for _, s := range n.servers() {
			if _, listed := m.Members[string(s.ID)]; !listed {
				names = append(names, string(s.ID))
			}
		}
	}
	return names
}

// copyStore replaces the store with that of another member of a cluster, which has come to an index.
func (m *Member) copyStore(id string, index uint64) error {
	if _, unsound := m.replica.position(); errors.Is(unsound, store.ErrNewer) {
		return unsound
	}
	var best *report
	for _, p := range m.peers {
		if r := p.fresh(); r != nil && r.Cluster == id && r.Problem == "" && r.Index >= index && (best == nil || r.Index > best.Index) {
			best = r
		}
	}
	if best == nil {
		return errors.New("it needs a copy of the store, and no member that has one answers")
	}
	c, err := m.link.dial(best.Name, forCopy)
	if err != nil {
		return err
	}
	defer c.Close()
	m.log.Info("copying the store and its archives", "from", best.Name)
	copied, err := store.ReceiveCopy(m.stateDir, steadily{c})
	if err != nil {
		return err
	}
	if at := positionIn(copied.State); at.Cluster != id || at.Index < index || at.Head != copied.Head {
		copied.Discard()
		return fmt.Errorf("the store of %s is not the one that it announced", best.Name)
	}
	kept, err := m.replica.replace(copied)
	if kept != "" {
		m.log.Warn("the store was replaced by a copy; its old files are kept", "folder", kept)
	}
	return errors.Join(err, m.replica.trouble())
}

// mend is copyStore for a member whose raft runs, and waits for it.
func (m *Member) mend(index uint64) error {
	for {
		var err error
		if m.ctx.Err() == nil {
			err = m.copyStore(m.id(), index)
		}
		if m.problem.Store(&err); err == nil && m.ctx.Err() == nil {
			return nil
		}
		if !ot.Pause(m.ctx, 5*tick) {
			m.replica.spoil(errStopping)
			return errStopping
		}
	}
}

func (m *Member) sendCopy(c *connection) error {
	if err := errors.Join(m.replica.trouble(), m.replica.flush(m.ctx)); err != nil {
		return err
	}
	return m.Store().SendBackup(steadily{c})
}

// steadily lets a transfer take any time, as long as it moves.
type steadily struct{ c *connection }

const stallPatience = 10 * linkPatience

func (s steadily) Read(b []byte) (int, error) {
	s.c.allow(stallPatience)
	return s.c.Read(b)
}

func (s steadily) Write(b []byte) (int, error) {
	s.c.allow(stallPatience)
	return s.c.Write(b)
}
