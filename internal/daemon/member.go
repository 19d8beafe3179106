package daemon

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/internal/cluster"
	"reeflexd/internal/config"
	"reeflexd/internal/config/fault"
	"reeflexd/internal/door/control"
	"reeflexd/internal/door/view"
	"reeflexd/internal/pack/dryrun"
)

const (
	lookEvery = 50 * time.Millisecond
	// leaseLookEvery is less than the time from the end of a lease to the first election.
	leaseLookEvery = 25 * time.Millisecond
	// idleStay is how long a member that is cut off keeps the devices with no client.
	idleStay = 2 * time.Second
)

// Member is a box in a cluster. It has a Daemon while it serves, and a standby otherwise.
//
//	active    a Daemon
//	cut off   a Daemon whose journal fails, but only while clients come to this box: many devices take one connection
//	any other a standby
type Member struct {
	stack
	cluster *cluster.Member
	log     *slog.Logger
	started time.Time
	// first is the configuration of the start, and config the one in force.
	first      *config.Config
	config     atomic.Pointer[config.Config]
	lastReload atomic.Pointer[view.LastReload]
	// socket is nil if the command line has no way in.
	socket *control.Socket
	faults []fault.Fault

	serving   atomic.Pointer[Daemon]
	handovers chan string
	reloads   chan string

	// The rest belongs to the goroutine of follow.
	standby *standby
	ports   heldPorts
	// wanted is when the Daemon was last active, or had a client. Failed is when one last did not start.
	wanted, failed time.Time
	role           view.Role
	problems       []string
}

// Join is Start for a configuration with a cluster. It fails only if another daemon has the state folder.
func Join(cfg *config.Config, log *slog.Logger, options cluster.Options) (*Member, error) {
	dryrun.Register(cfg)
	if err := awaitVacancy(cfg.StateDir); err != nil {
		return nil, err
	}
	options.Version = Version
	joined, err := cluster.Open(cfg, log, options)
	if err != nil {
		return nil, err
	}
	m := &Member{cluster: joined, log: log, started: time.Now(), first: cfg, handovers: make(chan string, 1), reloads: make(chan string, 1), ports: heldPorts{}}
	m.config.Store(cfg)
	if m.socket, m.faults = commandSocket(cfg.StateDir); m.socket != nil {
		m.onClose(m.socket.Close)
	}
	m.run(m.publishPriority)
	m.onClose(joined.Close)
	m.onStop(m.ports.close)
	m.onClose(m.leave)
	m.step()
	m.run(m.follow)
	m.startService()
	log.Info("ready", "version", Version, "member", cfg.Cluster.Member)
	return m, nil
}

// Daemon returns nil while the member does not serve.
func (m *Member) Daemon() *Daemon { return m.serving.Load() }

// Cluster is the cluster as this member sees it.
func (m *Member) Cluster() *view.Cluster {
	status := m.cluster.Status()
	if d := m.Daemon(); d != nil {
		status.StopsInDoubt = d.Gate.StopsInDoubt()
		status.Problems = append(status.Problems, status.StopsInDoubt...)
	}
	return status
}

// RequestReload reloads in the background. The log and the status have the result.
func (m *Member) RequestReload(by string) {
	select {
	case m.reloads <- by:
	default:
	}
}

func (m *Member) follow(ctx context.Context) {
	for looks, seconds := time.Tick(lookEvery), time.Tick(time.Second); ; m.step() {
		select {
		case <-ctx.Done():
			return
		case <-looks:
		case <-m.cluster.Changed():
		case <-seconds:
			m.noteProblems()
		case heir := <-m.handovers:
			m.handOver(heir)
		case by := <-m.reloads:
			// A long reload must not hold up a takeover. Each waits for it before it closes.
			if d := m.Daemon(); d != nil {
				d.run(func(context.Context) { _, _ = d.Reload(by) })
			} else if s := m.standby; s != nil {
				s.run(func(context.Context) { _, _ = s.Reload(by) })
			}
		}
	}
}

// step makes the member what its role asks for.
func (m *Member) step() {
	role := m.cluster.Role()
	if role != m.role {
		m.log.Info("this member has a new role", "member", m.cluster.Member, "role", role)
	}
	m.role = role
	reached := role == view.CutOff && m.reached()
	if role == view.Active || reached {
		m.wanted = time.Now()
	}
	if d := m.Daemon(); d != nil {
		switch {
		case d.journal.Superseded(), role == view.Active && !d.journal.Active:
		case role == view.Active, reached:
			return
		case role == view.CutOff && time.Since(m.wanted) < m.stay():
			return
		}
		m.logFailure(m.stopServing())
	}
	if (role == view.Active || reached) && time.Since(m.failed) > time.Second {
		m.serve()
	}
	if m.Daemon() != nil {
		return
	}
	if m.standby != nil && m.standby.generation != m.cluster.Store().Generation() {
		m.logFailure(m.leave())
	}
	if m.standby == nil {
		m.standby = m.standBy()
	}
	if role == view.CutOff && !m.first.Cluster.Address.IsValid() {
		m.ports.await(m.first)
	} else {
		m.ports.close()
	}
}

// reached reports whether clients come to this box.
func (m *Member) reached() bool {
	if m.cluster.Address.IsValid() {
		return m.cluster.HasAddress()
	}
	return m.ports.inUse()
}

// stay is long enough for an election that this member wins again, unless it is known to have lost the clients' address.
func (m *Member) stay() time.Duration {
	if m.first.Cluster.Address.IsValid() {
		return 0
	}
	return idleStay
}

func (m *Member) serve() {
	m.logFailure(m.leave())
	d := newDaemon(m.first, m.log)
	d.member = m
	if err := d.start(m.config.Load(), m.inherit); err != nil {
		m.log.Error("this member cannot serve", "cause", errors.Join(err, d.Close()))
		m.failed = time.Now()
		m.ports.close()
		if heir, _, err := m.cluster.Heir(""); err == nil && m.role == view.Active {
			m.handOver(heir)
		}
		return
	}
	m.serving.Store(d)
}

func (m *Member) stopServing() error {
	d := m.serving.Swap(nil)
	if d == nil {
		return nil
	}
	defer m.ports.close()
	return d.Close()
}

// leave closes the Daemon or the standby.
func (m *Member) leave() error {
	s := m.standby
	if m.standby = nil; s != nil {
		return s.Close()
	}
	return m.stopServing()
}

func (m *Member) handOver(heir string) {
	m.logFailure(m.stopServing())
	if err := m.cluster.HandOver(heir); err != nil {
		m.log.Error("the handover has failed", "to", heir, "cause", err)
	}
}

func (m *Member) logFailure(err error) {
	if err != nil {
		m.log.Warn("this member has not closed cleanly", "cause", err)
	}
}

// noteProblems logs each as it begins and ends. A Daemon records them too.
func (m *Member) noteProblems() {
	now := m.Cluster().Problems
	note := func(level slog.Level, text string) {
		if d := m.Daemon(); d != nil {
			d.Gate.Note(&audit.Record{Kind: audit.Cluster, Reason: text})
		}
		if m.Daemon() == nil || level > slog.LevelInfo {
			m.log.Log(context.Background(), level, text)
		}
	}
	for _, problem := range m.problems {
		if !slices.Contains(now, problem) {
			note(slog.LevelInfo, "this has ended: "+problem)
		}
	}
	for _, problem := range now {
		if !slices.Contains(m.problems, problem) {
			note(slog.LevelWarn, problem)
		}
	}
	m.problems = now
}

// startService speaks to systemd for the member, whatever its role.
func (m *Member) startService() {
	var watched *Daemon
	var pulse func() error
	startService(&m.stack, m.log, func() error {
		d := m.Daemon()
		if d == nil {
			return nil
		} else if d != watched {
			watched, pulse = d, d.Gate.Pulse().Check
		}
		return pulse()
	}, func() time.Duration {
		if d := m.Daemon(); d != nil {
			return d.Gate.LongestStay()
		}
		return time.Minute
	})
}
