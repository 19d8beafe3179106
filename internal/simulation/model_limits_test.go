package simulation

import (
	"slices"
	"time"
)

// An account is a session's budget, or, with no client, a point's limit. It is named as a hold names it.
type account struct{ client, session, name string }

func deviceSession(client string) string { return client + "/production" }

type cost struct {
	account
	amount, limit float64
	window        time.Duration
}

type grant struct {
	account
	amount float64
	end    moment
}

// A spending is the price of one decision: of a write, of an envelope, or of a step that is reserved.
type spending struct {
	by    string
	at    moment
	costs []cost
	// needs has what takes an approval whatever has been spent.
	needs []string
	// room is what grants added to each limit at that moment.
	room     map[string]float64
	approval *approval
	// exempt is held by nothing, and durable must survive a crash.
	exempt, durable bool
}

func (a *attempt) price() *spending {
	var costs []cost
	var needs []string
	var writes, fraction float64
	for _, c := range a.cells {
		if !a.charges(c) && !a.carriesAMove(c) {
			continue
		}
		writes++
		low, high := a.edition.bounds(c.register)
		if c.register != drive && c.register != pump && c.register != dose {
			fraction += min(a.step(c)/float64(high-low), 1)
		}
		switch point := a.point(c); primary(c.register) {
		case temp:
			costs = append(costs, cost{account: account{name: point + " max_travel"}, amount: a.step(c), limit: maxTravel, window: pointWindow})
			if a.step(c) > maxStep {
				needs = append(needs, point+" max_step")
			}
		case dose:
			costs = append(costs, cost{account: account{name: point + " max_writes"}, amount: 1, limit: maxDoses, window: pointWindow})
			needs = append(needs, point)
		case drive, pump:
			if !standing(a.client, c.register) {
				needs = append(needs, point)
			}
		}
	}
	session := deviceSession(a.client)
	costs = append(costs,
		cost{account: account{a.client, session, "physical_writes"}, amount: writes, limit: a.edition.writes, window: a.edition.window},
		cost{account: account{a.client, session, "physical_envelope"}, amount: fraction, limit: a.edition.envelope, window: a.edition.window},
	)
	// What a stop carries is neither held nor kept for the disk.
	return &spending{by: a.String(), at: a.readAt, costs: costs, needs: needs, room: a.room, exempt: !a.charged(), durable: a.charged()}
}

// spend keeps the order of the decisions. One that arrives late counts against those that overtook it.
func (m *model) spend(s *spending) {
	for _, need := range s.needs {
		if !s.exempt && !s.approval.covers(need) {
			m.breach("promise 7", "%s passed, and no operator had approved its %s", s.by, need)
		}
	}
	at := len(m.spent)
	for at > 0 && m.spent[at-1].at.running > s.at.running {
		at--
	}
	m.spent = slices.Insert(m.spent, at, s)
	for ; at < len(m.spent); at++ {
		m.checkLimits(m.spent[at], m.spent[:at])
	}
}

const rounding = 1e-6

func (m *model) checkLimits(s *spending, earlier []*spending) {
	if s.exempt {
		return
	}
	for _, c := range s.costs {
		switch total := used(earlier, c.account, s.at) + c.amount; {
		case c.amount == 0 || total <= c.limit+rounding || s.approval.covers(c.name):
		case total <= c.limit+s.room[c.name]+rounding:
			m.counts["passed under a grant"]++
		case s.approval != nil:
			m.breach("promise 7", "%s exceeds %s, which its operator was not shown", s.by, c.name)
		default:
			m.breach("promise 6", "%s brings %v to %v, with a limit of %v and grants of %v", s.by, c.account, total, c.limit, s.room[c.name])
		}
	}
}

func used(spent []*spending, of account, at moment) (total float64) {
	for _, s := range spent {
		for _, c := range s.costs {
			if at.running < s.at.running+c.window && c.account == of {
				total += c.amount
			}
		}
	}
	return total
}

// checkStored holds what a restart finds of each session's charges against what had passed.
func (m *model) checkStored(stored map[account]float64) {
	m.spent = slices.DeleteFunc(m.spent, func(s *spending) bool { return !s.durable })
	checked := map[account]bool{}
	for _, s := range m.spent {
		for _, c := range s.costs {
			if c.client == "" || checked[c.account] {
				continue
			}
			checked[c.account] = true
			if total := used(m.spent, c.account, m.now); stored[c.account] < total-rounding {
				m.breach("promise 2", "%v of %v passed in its window, and the store has %v", total, c.account, stored[c.account])
			}
		}
	}
}

func (m *model) granted(to account, amount float64, lasts time.Duration) {
	m.grants = append(m.grants, &grant{to, amount, m.now.add(lasts)})
}

func (m *model) roomFor(client, session string) map[string]float64 {
	room := map[string]float64{}
	for _, g := range m.grants {
		if g.client == client && (g.session == "" || g.session == session) && m.now.before(g.end) {
			room[g.name] += g.amount
		}
	}
	return room
}
