package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"reeflexd/internal/door/view"
	"reeflexd/ot"
	"reeflexd/store"
)

const (
	reportEvery = 2 * tick
	// A report is acted on for freshFor. Its member counts as lost only after lostAfter, so that a busy box raises no alarm.
	freshFor  = time.Second
	lostAfter = 5 * time.Second
	// maxClockGap is in seconds.
	maxClockGap = 2
)

// A report is what a member says of itself.
type report struct {
	view.Member `json:",inline"`
	// Cluster is empty until its raft runs. Founded is set as soon as it has a log.
	Cluster string `json:"cluster"`
	Founded bool   `json:"founded"`
	Leads   bool   `json:"leads"`
	// HasHistory is set for a store with records, and for one that cannot be read.
	HasHistory bool `json:"has_history"`
	// HasAddress is set while its box has the one that clients use.
	HasAddress bool `json:"has_address"`
	// Index is that of its store, and Applied that of its raft.
	Index   uint64    `json:"index"`
	Applied uint64    `json:"applied"`
	Witness string    `json:"witness"`
	Time    time.Time `json:"time"`

	// asked is when the member that has it asked for it, and took how long the answer took.
	asked time.Time
	took  time.Duration
}

// A peer is another member.
type peer struct {
	name    string
	report  atomic.Pointer[report]
	failure atomic.Pointer[error]
	// goal is the index that earns it a vote. The Member's admitting guards it.
	goal uint64
}

// last is nil for a peer that has never answered, and for none.
func (p *peer) last() *report {
	if p == nil {
		return nil
	}
	return p.report.Load()
}

// fresh is nil unless the peer has just answered.
func (p *peer) fresh() *report {
	if r := p.last(); r != nil && time.Since(r.asked) < freshFor && *p.failure.Load() == nil {
		return r
	}
	return nil
}

func (m *Member) watch(p *peer) {
	for {
		err := m.askReports(p)
		if p.failure.Store(&err); !ot.Pause(m.ctx, reportEvery) {
			return
		}
	}
}

func (m *Member) askReports(p *peer) error {
	c, err := m.link.dial(p.name, forReport)
	if err != nil {
		return err
	}
	defer c.Close()
	for {
		asked := time.Now()
		c.allow(linkPatience)
		if err := send(c, ""); err != nil {
			return err
		}
		r, err := receive[report](c)
		if err != nil {
			return err
		}
		// Only what the way there and back cannot explain is a difference of the clocks.
		r.asked, r.took = asked, time.Since(asked)
		r.ClockAhead = math.Round(min(r.Time.Sub(asked), max(time.Until(r.Time), 0)).Seconds())
		p.failure.Store(new(error))
		if p.report.Store(&r); !ot.Pause(m.ctx, reportEvery) {
			return errStopping
		}
	}
}

func (m *Member) sendReports(c *connection) {
	for {
		c.allow(2 * linkPatience)
		if _, err := receive[string](c); err != nil || send(c, m.report()) != nil {
			return
		}
	}
}

func (m *Member) report() *report {
	at, _ := m.replica.position()
	_, unreadable := m.replica.current()
	unmerged, _, _ := m.unsent.summary()
	r := &report{
		Member: view.Member{
			Name: m.Member, Role: m.Role(), Votes: m.votes(m.Member), Version: m.options.Version, AuditHead: at.Head,
			Differs: m.differs(), Unmerged: unmerged,
		},
		HasHistory: at.Head.Seq > 0 || unreadable != nil, Index: at.Index, Witness: m.Witness, Time: time.Now(),
		HasAddress: m.HasAddress(),
	}
	trouble := m.link.port.Problem()
	if problem := m.problem.Load(); problem != nil {
		trouble = cmp.Or(trouble, *problem)
	}
	if n := m.node.Load(); n != nil {
		r.Cluster, r.Founded, r.Leads, r.Applied = n.id, true, m.leadsIn(m.led.Load()), n.AppliedIndex()
		trouble = cmp.Or(trouble, n.log.Trouble(), n.votes.Trouble())
	} else {
		id, err := readID(nodeDir(m.dir))
		r.Founded = id != "" || err != nil
	}
	if trouble = cmp.Or(trouble, m.replica.trouble()); trouble != nil {
		r.Problem = strings.ReplaceAll(trouble.Error(), "\n", "; ")
	}
	return r
}

// Status is the cluster as this member sees it.
func (m *Member) Status() *view.Cluster {
	own := m.report()
	status := &view.Cluster{Member: m.Member, Role: own.Role, Active: m.Active(), LocalFreeze: m.LocalFreeze() != nil}
	say := func(format string, args ...any) {
		status.Problems = append(status.Problems, fmt.Sprintf(format, args...))
	}
	if status.Active == "" && time.Since(*m.served.Load()) > grace {
		say("%s reaches no active member, so no change passes through it", m.Member)
	}
	for _, name := range m.Names() {
		r := own
		if name != m.Member {
			r = m.heard(m.peers[name])
		}
		member := r.Member
		member.Address, member.Votes = m.Members[name].String(), m.votes(name) || own.Cluster == "" && r.Votes
		status.Members = append(status.Members, member)
		switch {
		case r.Role == view.Lost && time.Since(m.opened) < lostAfter:
			continue
		case r.Role == view.Lost:
			say("%s is lost, so the cluster may not outlast another failure", name)
			continue
		case r.Cluster != "" && own.Cluster != "" && r.Cluster != own.Cluster:
			say("%s and %s are in two different clusters: stop the one that is out of date, and move its state_dir away", m.Member, name)
		case r.Problem != "":
			say("%s cannot take part: %s", name, r.Problem)
		case r.Role == view.Joining:
			say("%s is catching up, and has no vote until then", name)
		case r.Role == view.CutOff && name != m.Member && status.Active != "":
			say("%s reaches no active member", name)
		}
		if len(r.Differs) > 0 {
			say("the rules of %s differ, so it would take over frozen: %s", name, Listed(r.Differs))
		}
		if r.Witness != m.Witness {
			say("%s and %s do not name the same witness", m.Member, name)
		}
		if math.Abs(r.ClockAhead) > maxClockGap {
			say("the clocks of %s and %s are more than %d s apart", m.Member, name, maxClockGap)
		}
	}
	for _, name := range m.unlisted() {
		say("%s still counts as a member, and is not in the members of %s", name, m.Member)
	}
	if holder := m.AddressHolder(); holder != "" {
		say("%s has the clients' address, and %s is active", holder, m.Member)
	}
	if _, _, err := m.unsent.summary(); err != nil {
		say("%s cannot save what it records while it is cut off, so a restart may forget a freeze", m.Member)
	}
	if m.files.trouble.Load() {
		say("%s cannot keep its certificates and sign-ins the same as the others'; its log has the cause", m.Member)
	}
	return status
}

// heard is a peer's last report, unless that is too old to show.
func (m *Member) heard(p *peer) *report {
	if r := p.last(); r != nil && time.Since(r.asked) < lostAfter {
		return r
	}
	why := errors.New("it has not answered yet")
	if failure := p.failure.Load(); failure != nil {
		why = cmp.Or(*failure, why)
	}
	return &report{Member: view.Member{Name: p.name, Role: view.Lost, Problem: why.Error()}}
}

// LocalFreeze returns a freeze that only this member has, or nil.
func (m *Member) LocalFreeze() *store.Freeze {
	_, row, _ := m.unsent.summary()
	return freezeIn(row)
}

// Frozen returns the freeze that a member with no gate knows of, or nil.
func (m *Member) Frozen() *store.Freeze { return cmp.Or(m.LocalFreeze(), m.replica.frozen()) }
