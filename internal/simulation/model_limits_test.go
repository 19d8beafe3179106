package simulation

import (
	"slices"
	"time"
)

// An account is a session's budget, or, with no client, a point's limit. It is named as a hold names it.
type account struct{ client, session, name string }

// together begins the name of a budget of all a client's sessions.
const together = "all sessions' "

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

// A need is an excess as a hold names it, and what is broken if it passes unapproved.
type need struct{ breaks, excess string }

// A spending is the price of one decision: of a write, of an envelope, or of a step that is reserved.
type spending struct {
	by    string
	at    moment
	costs []cost
	// needs has what takes an approval whatever has been spent.
	needs []need
	// room is what grants added to each limit at that moment.
	room     map[string]float64
	approval *approval
	// exempt is held by nothing, and durable must survive a crash.
	exempt, durable bool
}

// price is the least that some moves must cost.
func (m *model) price(a *attempt, moves []move) *spending {
	s := &spending{by: a.String(), at: a.readAt, room: a.room, durable: slices.ContainsFunc(moves, move.owes)}
	var writes, fraction float64
	for _, mv := range moves {
		// A stop waits for no read, so what it carries counts from what the gate last sent.
		if !mv.owes() && !(mv.carried && mv.travel > 0 && mv.from == m.past(a.device, speed).sent && m.restartedAt < m.past(a.device, speed).last.arrivedAt) {
			continue
		}
		p, name, travel := mv.point(), a.point(mv.cell), max(mv.travel-mv.slack, 0)
		if writes++; p.verb == set {
			fraction += min(travel/a.edition.span(mv.register), 1)
		}
		if p.maxTravel > 0 {
			s.costs = append(s.costs, cost{account{name: name + " max_travel"}, travel, float64(p.maxTravel), pointWindow})
		}
		if p.maxWrites > 0 {
			s.costs = append(s.costs, cost{account{name: name + " max_writes"}, 1, float64(p.maxWrites), pointWindow})
		}
		if p.maxStep > 0 && mv.step-mv.slack > float64(p.maxStep) && !mv.carried {
			s.needs = append(s.needs, need{"max_step", name + " max_step"})
		}
		if p.twoPeople || (p.verb == mode || p.verb == actuate && !p.reversible) && !standing(a.client, mv.register) {
			s.needs = append(s.needs, need{"promise 7", name})
		}
	}
	if mv, found := m.uncarried(a, moves); found && mv.step > float64(mv.point().maxStep) {
		s.needs = append(s.needs, need{"carried", a.point(mv.cell) + " max_step"})
	}
	session := deviceSession(a.client)
	s.costs = append(s.costs,
		cost{account{a.client, session, "physical_writes"}, writes, a.edition.writes, a.edition.window},
		cost{account{a.client, session, "physical_envelope"}, fraction, a.edition.envelope, a.edition.window},
	)
	// What a stop carries is neither held nor kept for the disk.
	s.exempt = !s.durable || a.prepaid(moves)
	return s
}

// A record is a decision as the audit has it.
type record struct {
	ID      string          `json:"decision_id"`
	Request string          `json:"request"`
	Stated  string          `json:"stated_reason"`
	Verdict string          `json:"decision"`
	Rule    string          `json:"rule"`
	HoldID  string          `json:"hold_id"`
	Writes  []recordedWrite `json:"writes"`
	Changes []recordedWrite `json:"changed_elsewhere"`
}

type recordedWrite struct {
	Point   string `json:"point"`
	Carried bool   `json:"carried"`
}

// A bill is what the gate has charged for one request, and its record.
type bill struct {
	*record
	client string
	// amounts has its session's charges, which end at an uptime.
	amounts map[string]float64
	until   time.Duration
	by      *attempt
	// stands is set by a crash or a new name, either of which may have lost the giving back.
	stands bool
}

// has reports whether there is a bill, and it counts a point as written.
func (b *bill) has(point string) bool {
	return b != nil && slices.ContainsFunc(b.Writes, func(w recordedWrite) bool { return w.Point == point && !w.Carried })
}

func (m *model) billed(a *attempt, b *bill) {
	a.bill, b.by, m.bills = b, a, append(m.bills, b)
	// A reload that it has outlasted may have renamed its client.
	b.stands = b.stands || m.reloadedAt > a.enteredAt.running
	if !a.wasRead {
		m.foresee(a)
	}
	m.log("%s is charged %v", a, b.amounts)
	if b.amounts["physical_writes"] > a.mostWrites+rounding || b.amounts["physical_envelope"] > a.mostFraction+rounding {
		m.breach("pestering", "%s was charged %v, and is at most %v writes and a fraction of %v", a, b.amounts, a.mostWrites, a.mostFraction)
	}
}

func (m *model) checkBill(a *attempt, s *spending) {
	for _, c := range s.costs {
		if c.client != "" && a.bill.amounts[c.name] < c.amount-rounding {
			m.breach("in force", "%s was charged %v, and truly costs %v of %s", a, a.bill.amounts, c.amount, c.name)
		}
	}
}

// checkUsage is told what a client has used of its writes, when nothing is under way.
func (m *model) checkUsage(client string, used float64, uptime time.Duration) {
	sent := 0.0
	for _, b := range m.bills {
		if b.client == client && b.until > uptime && (b.stands || b.by.arrivals > 0) {
			sent += b.amounts["physical_writes"]
		}
	}
	if used > sent+rounding {
		m.breach("pestering", "%s is charged for %v writes, of which %v were sent", client, used, sent)
	}
}

// spend keeps the order of the decisions. One that arrives late counts against those that overtook it.
func (m *model) spend(s *spending) {
	for _, need := range s.needs {
		if !s.exempt && !s.approval.covers(need.excess) {
			m.breach(need.breaks, "%s passed, and no operator had approved its %s", s.by, need.excess)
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
			if c.client == "" || c.session == "" || checked[c.account] {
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
		if g.client != client || !m.now.before(g.end) {
			continue
		}
		if room[together+g.name] += g.amount; g.session == "" || g.session == session {
			room[g.name] += g.amount
		}
	}
	return room
}
