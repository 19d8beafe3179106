// Package cluster keeps the stores of several boxes the same, and says which of them may serve. Raft elects, and replicates.
//
//	gate ──▶ Journal ──▶ outbox ──▶ raft ──▶ each member's replica ──▶ its store
//	                        └── no majority ──▶ unsent ──▶ sent later, or merged by the heir
//
// It decides no write, and opens no door: the daemon does that by a member's Role.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"reeflexd/internal/config"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
	"reeflexd/store"
)

const (
	// silence is how long a leader may go unheard before an election.
	// It is no setting, since the lease holds only if every member has the same.
	silence = 700 * time.Millisecond
	// grace is how long a standby waits for an election before it counts as cut off.
	grace = time.Second
	tick  = 100 * time.Millisecond
)

// ErrNoMajority is the failing disk of a member that is not active.
var ErrNoMajority = state.ErrNoMajority

// Options are for tests, but for the version.
type Options struct {
	Version string
	Store   store.Options
	// LogLength is how many entries the log keeps for a member that is behind.
	LogLength uint64
}

// Member is this box in a cluster.
type Member struct {
	*config.Cluster
	stateDir, dir string
	options       Options
	log           *slog.Logger
	opened        time.Time

	link    *link
	replica *replica
	unsent  *unsent
	outbox  *outbox
	peers   map[string]*peer
	rules   rules
	files   files

	ctx     context.Context
	stop    context.CancelFunc
	working sync.WaitGroup
	changed chan struct{}

	// node is nil until the member has joined.
	node atomic.Pointer[node]
	// led is the last term in which this member was the leader, and had applied all that came before.
	led atomic.Uint64
	// journal is that of the gate which is open, if one is.
	journal atomic.Pointer[Journal]
	// served is when an active member was last known, and problem why this one is not in the cluster.
	served  atomic.Pointer[time.Time]
	problem atomic.Pointer[error]
	// sending belongs to Begin, and astray is since when another member has had the clients' address in place of this one.
	sending Sending
	astray  atomic.Pointer[time.Time]
	// merging is held while strays go to a gate, and admitting while the voters change.
	merging, admitting sync.Mutex
}

// Open fails only if another process has the store. Whatever else is wrong is in the Status, and is tried again.
func Open(cfg *config.Config, log *slog.Logger, options Options) (m *Member, err error) {
	m = &Member{
		Cluster: cfg.Cluster, stateDir: cfg.StateDir, dir: filepath.Join(cfg.StateDir, store.ClusterFolder), options: options,
		log: log, opened: time.Now(), peers: map[string]*peer{}, changed: make(chan struct{}, 1),
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.served.Store(&m.opened)
	// Others may pass through to the socket. If these fail, so does the store, which says why.
	_, _ = os.MkdirAll(m.stateDir, 0o711), os.Mkdir(m.dir, 0o700)
	options.Store.Replica = &store.Replica{Announce: m.announceDeletion}
	m.replica = &replica{ctx: m.ctx, dir: m.stateDir, options: options.Store, policy: m.archivePolicy, mend: m.mend}
	m.unsent, m.files = readUnsent(m.dir), files{stateDir: m.stateDir, path: filepath.Join(m.dir, "files")}
	m.outbox = newOutbox(m.unsent, m.ready, m.propose)
	m.rules.set(cfg)
	if err := m.replica.open(); err != nil {
		m.stop()
		return nil, err
	}
	if m.link, err = newLink(m.Cluster, m.id); err != nil {
		m.stop()
		return nil, errors.Join(err, m.replica.close())
	}
	for name := range m.Members {
		if name != m.Member {
			m.peers[name] = &peer{name: name}
		}
	}
	m.link.serve(m.handle)
	for _, p := range m.peers {
		m.working.Go(func() { m.watch(p) })
	}
	m.working.Go(func() { m.outbox.run(m.ctx) })
	m.working.Go(m.takePart)
	m.working.Go(func() { m.every(tick, m.deliverStrays) })
	m.working.Go(func() { m.every(filesEvery, m.shareFiles) })
	return m, nil
}

func (m *Member) every(period time.Duration, do func()) {
	for ot.Pause(m.ctx, period) {
		do()
	}
}

func (m *Member) handle(c *connection, g greeting) {
	// The other end says what has failed.
	switch g.Purpose {
	case forReport:
		m.sendReports(c)
	case forJoin:
		_ = answer(c, m.admit(g.From))
	case forCopy:
		_ = m.sendCopy(c)
	case forMerge:
		_ = m.receiveStrays(c, g.From)
	}
}

// Store reads this member's own.
func (m *Member) Store() Store { return Store{m.replica} }

// Changed wakes its one reader when the Role has changed by an election. Other changes are found by asking.
func (m *Member) Changed() <-chan struct{} { return m.changed }

// Role is what the member should be doing now.
func (m *Member) Role() view.Role {
	active, role := m.Active(), view.Standby
	if active != "" {
		m.served.Store(new(time.Now()))
	}
	switch {
	case active == m.Member:
		return view.Active
	case m.Member == m.Witness:
		role = view.Witness
	case active == "" && (m.journal.Load() != nil || time.Since(*m.served.Load()) > grace):
		return view.CutOff
	}
	if !m.votes(m.Member) {
		return view.Joining
	}
	return role
}

// Active names the member that serves, or is about to, as far as this one knows.
func (m *Member) Active() string {
	if m.ready() == nil {
		return m.Member
	}
	if n := m.node.Load(); n != nil {
		if _, id := n.LeaderWithID(); id != "" && string(id) != m.Member && string(id) != m.Witness {
			return string(id)
		}
	}
	for name, p := range m.peers {
		if r := p.fresh(); r != nil && r.Role == view.Active && (r.Cluster == m.id() || m.id() == "") {
			return name
		}
	}
	return ""
}

// id is that of the cluster, or empty until the member has joined.
func (m *Member) id() string {
	if n := m.node.Load(); n != nil {
		return n.id
	}
	return ""
}

func (m *Member) leadsIn(term uint64) bool {
	n := m.node.Load()
	return n != nil && n.State() == raft.Leader && n.CurrentTerm() == term
}

// ready returns why this member cannot be the active one, or nil.
func (m *Member) ready() error {
	if m.Member == m.Witness || !m.leadsIn(m.led.Load()) {
		return ErrNoMajority
	}
	return m.replica.trouble()
}

// propose returns once a majority has a part on disk, and this member has applied it.
func (m *Member) propose(p part) error {
	at, _ := m.replica.position()
	switch at.ID {
	case p.ID:
		return nil
	case p.Follows:
	default:
		return errSuperseded
	}
	future := m.node.Load().Apply(command{m.Member, p.ID, p.Follows, at.Head, p.whole()}.encode(), 0)
	if err := m.await(future); err != nil {
		return fmt.Errorf("%w: %w", ErrNoMajority, err)
	}
	err, _ := future.Response().(error)
	return err
}

// await is for a future that raft may leave open when it is shut down.
func (m *Member) await(future raft.Future) error {
	result := make(chan error, 1)
	go func() { result <- future.Error() }()
	select {
	case err := <-result:
		return err
	case <-m.ctx.Done():
		return errStopping
	}
}

// Close hands on the leadership, if it has that. No gate may be open.
func (m *Member) Close() error {
	if m.leadsIn(m.led.Load()) {
		if heir, err := m.anyHeir(); err == nil {
			_ = m.HandOver(heir) // Without it there is an election.
		}
	}
	m.stop()
	err := m.link.Close()
	m.working.Wait()
	m.link.serving.Wait()
	if n := m.node.Load(); n != nil {
		err = cmp.Or(n.close(), err)
	}
	return errors.Join(err, m.unsent.save(), m.replica.close())
}
