package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"reeflexd/internal/door/view"
	"reeflexd/ot"
)

// lead does what falls to the leader, whenever this member is that.
func (m *Member) lead(n *node) {
	for ticks := time.Tick(tick); ; nudge(m.changed) {
		select {
		case <-m.ctx.Done():
			return
		case <-n.LeaderCh():
		case <-ticks:
		}
		term := n.CurrentTerm()
		if !m.leadsIn(term) {
			continue
		}
		// Raft has no witness: ours may win, as the only one left with the newest entries. A member with a failing store is in the same case.
		if m.Member == m.Witness || m.replica.trouble() != nil {
			if heir, err := m.anyHeir(); err == nil && m.HandOver(heir) == nil {
				continue
			}
		}
		if m.led.Load() != term && m.await(n.Barrier(0)) == nil {
			m.led.Store(term)
			nudge(m.changed)
			nudge(m.outbox.wake)
		}
		m.promote(n)
		m.followMembers(n)
	}
}

// unfit returns why a member cannot take over now, or nil. Its rules may differ.
func (m *Member) unfit(name string) error {
	p := m.peers[name]
	switch r := p.fresh(); {
	case name == m.Member:
		return fmt.Errorf("%s is this member", name)
	case p == nil:
		return fmt.Errorf("%q is not in members", name)
	case name == m.Witness:
		return fmt.Errorf("%s is the witness, which never serves", name)
	case r == nil:
		return fmt.Errorf("%s does not answer", name)
	case r.Problem != "":
		return fmt.Errorf("%s cannot serve: %s", name, r.Problem)
	case !m.votes(name) || r.Role == view.Joining:
		return fmt.Errorf("%s has not caught up yet", name)
	}
	return nil
}

// anyHeir prefers a member with the same rules, and then the one that has come furthest.
func (m *Member) anyHeir() (string, error) {
	var best *report
	var reasons []error
	for _, name := range m.Names() {
		if name == m.Member || name == m.Witness {
			continue
		}
		r := m.peers[name].last()
		if err := m.unfit(name); err != nil {
			reasons = append(reasons, err)
		} else if best == nil || cmp.Or(cmp.Compare(len(best.Differs), len(r.Differs)), cmp.Compare(r.Applied, best.Applied)) > 0 {
			best = r
		}
	}
	if best == nil {
		return "", errors.Join(reasons...)
	}
	return best.Name, nil
}

// Heir checks that a member can take over now, or chooses one if none is named. It returns where that member's rules differ.
func (m *Member) Heir(name string) (heir string, differs []string, err error) {
	if name == "" {
		name, err = m.anyHeir()
	} else {
		err = m.unfit(name)
	}
	if err != nil {
		return "", nil, err
	}
	return name, m.peers[name].last().Differs, nil
}

// AwaitHeir is Heir with the patience for a member that has just started.
func (m *Member) AwaitHeir(ctx context.Context, name string) (heir string, differs []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, lostAfter)
	defer cancel()
	hopeless := name != "" && (m.peers[name] == nil || name == m.Witness)
	for {
		if heir, differs, err = m.Heir(name); err == nil || hopeless || !ot.Pause(ctx, tick) {
			return heir, differs, err
		}
	}
}

// HandOver has another member elected at once. That cuts the lease short, so no gate may be sending changes.
func (m *Member) HandOver(heir string) error {
	m.served.Store(new(time.Now()))
	return m.await(m.node.Load().LeadershipTransferToServer(raft.ServerID(heir), raft.ServerAddress(heir)))
}
