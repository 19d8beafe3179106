package simulation

import (
	"fmt"
	"slices"
	"time"
)

// An attempt is all that the model knows of one request.
type attempt struct {
	id             int
	client, device string
	cells          []cell
	inUnits        bool
	edition        edition
	enteredAt      moment

	wasRead bool
	readAt  moment
	// told is what the device said of each register, true or not.
	told map[int]int
	// room is what grants added to each of the client's limits when it was read.
	room map[string]float64
	// reserved has the registers that another's run had when it was read.
	reserved []int
	forecast

	// halts is a stop that surely stops something, idles one that surely does not, and cyclic one of a client's cycle.
	halts, idles, cyclic bool
	// hurried is set if its client has come up to its write rate.
	hurried bool

	left, overtaken, interrupted, deviceFailed, altered bool

	// awaitedBy is the first cyclic stop that must wait for it.
	awaitedBy *attempt

	bill             *bill
	recorded         bool
	arrivals         int
	arrivedAt        time.Duration
	tookEffect, lied bool
	deviceSaid       string
	replaced         []replaced
	ends             []endedPayments

	over   bool
	overAt moment

	// course is set for a step, which has an index in it.
	course *course
	index  int
}

const unknown = -1

func (a *attempt) String() string { return fmt.Sprint("#", a.id) }

func (a *attempt) point(c cell) string { return a.device + "." + c.name() }

func (a *attempt) current(register int) int {
	if value, known := a.told[register]; known {
		return value
	}
	return unknown
}

func cellsOf(values map[int]int) (cells []cell) {
	for register := range registers {
		if value, known := values[register]; known {
			cells = append(cells, cell{register, value})
		}
	}
	return cells
}

func (a *attempt) inRange(c cell) bool {
	low, high := a.edition.bounds(c.register)
	return low <= c.value && c.value <= high || c.beats()
}

func (a *attempt) carried(c cell) bool {
	return c.register == speed && a.inRange(c) && a.cells[0].register == drive && a.cells[0].safe()
}

// bare reports whether the request has nothing but stops, what they carry, and heartbeats, all permitted.
func (a *attempt) bare() bool {
	return !slices.ContainsFunc(a.cells, func(c cell) bool {
		return !c.safe() && !c.beats() && !a.carried(c) || !a.edition.permits(a.client, c.register)
	})
}

// wears reports whether a write counts even where it changes nothing.
func (a *attempt) wears(c cell) bool {
	p := c.point()
	return p.verb == actuate || p.maxWrites > 0 && !standing(a.client, c.register)
}

// A move is what one cell truly does to its point.
type move struct {
	cell
	// from is the value in force, or the one that the gate was told where another master or a lie obscures that.
	from    int
	changes bool
	// step is what max_step is about, and travel the least that budgets may count. Both leave out slack.
	step, travel, slack float64
	// paid is the earlier charge that covers it, and keptAlive says that it counts as unchanged.
	paid      *payment
	keptAlive bool
	// filled is a neighbour that the client did not name.
	carried, filled bool
}

func (mv move) String() string { return fmt.Sprintf("%s:%d→%d", mv.name(), mv.from, mv.value) }

// governed reports whether the move may not pass a freeze.
func (mv move) governed() bool {
	return mv.changes && !mv.safe() && !mv.beats() && !mv.carried && !mv.keptAlive
}

// owes reports whether the move must be charged.
func (mv move) owes() bool { return mv.governed() && mv.paid == nil }

// inForce is the value by which the gate is judged.
func (m *model) inForce(a *attempt, register int) (value int, obscured bool) {
	if p := m.past(a.device, register); p.obscured || p.clearAt > a.readAt.running || points[register].verb == readOnly || points[register].verb == heartbeat {
		return a.current(register), true
	}
	return m.plants[a.device].inForce[primary(register)], false
}

func (m *model) movesOf(a *attempt, cells []cell) (moves []move) {
	for _, c := range cells {
		moves = append(moves, m.moveOf(a, c))
	}
	return moves
}

func (m *model) moveOf(a *attempt, c cell) move {
	p, plant := m.past(a.device, c.register), m.plants[a.device]
	mv := move{cell: c, carried: a.carried(c), filled: !slices.ContainsFunc(a.cells, func(own cell) bool { return own.register == c.register })}
	from, obscured := m.inForce(a, c.register)
	if obscured || plant.rounds || c.register == flow {
		mv.slack = a.edition.tolerance(c.register)
	}
	mv.from, mv.changes = from, from != plant.kept(c) && from != c.value
	switch {
	case a.wears(c):
		mv.changes = true
	case c.register == heating && a.writes(halt), c.register == program && a.writes(halt):
		// The halt comes after it in the block, and resets it.
		mv.changes = false
	case !mv.filled && m.besideAStop(a, c, from):
		mv.changes = false
	case mv.filled && c.value == p.sent && p.disturbed && !m.settled(longAgo):
		// After a restart the last value sent may again be one that is not yet seen.
		mv.changes = false
	case mv.filled && (obscured || a.bare() && p.last != nil && (p.last.deviceSaid == "" || p.disturbed || p.last.arrivedAt < m.restartedAt) && c.value == a.current(c.register)):
		// A stop is never refused for a neighbour in doubt, and the link may read other bits than the gate did.
		mv.changes = false
	case p.disturbed && c.value == p.sent && from != unknown && distance(from, c.value) <= a.edition.tolerance(c.register):
		// It may be a rounding.
		mv.changes = false
	}
	if mv.changes && from != unknown && c.point().verb == set {
		mv.step = distance(from, c.value)
		if mv.travel = mv.step; p.sent != unknown {
			mv.travel = min(mv.step, distance(p.sent, c.value))
		}
		if told := a.current(c.register); p.disturbed && told != unknown {
			// The gate may take that for a change elsewhere.
			mv.travel = min(mv.travel, distance(told, c.value))
		}
		if p.forgotten {
			mv.travel = 0
		}
		if other, _ := m.inForce(a, working); c.register == flow && other != unknown {
			mv.step = max(mv.step, distance(other, c.value))
		}
	}
	if mv.changes && !a.wears(c) {
		m.findPayment(a, &mv)
	}
	return mv
}

// besideAStop reports whether a cell is the neighbour of a stop that may stop something, has a value
// that may be in force, and starts nothing. The stop must not be lost for it.
func (m *model) besideAStop(a *attempt, c cell, from int) bool {
	p := m.past(a.device, c.register)
	stops := slices.ContainsFunc(a.cells, func(stop cell) bool {
		return stop != c && stop.safe() && a.may[stop.register] != interval{stop.value, stop.value}
	})
	mayBe := c.value == a.current(c.register) || p.disturbed && c.value == p.sent || slices.ContainsFunc(p.unseen, func(s sentValue) bool { return s.value == c.value })
	ownStop := c.safe() && a.edition.permits(a.client, c.register)
	return stops && mayBe && !ownStop && !a.carried(c) && !c.point().keepsAlive && !cell{c.register, from}.safe()
}

// findPayment looks for what the manual lets pass again with no charge:
// a keepalive, a neighbour that the gate fills in, or a client's repeat of its own move.
func (m *model) findPayment(a *attempt, mv *move) {
	told := a.current(mv.register)
	for _, paid := range m.past(a.device, mv.register).paid {
		if paid.value != mv.value {
			continue
		}
		alive := paid.renewal != nil && a.enteredAt.real-paid.renewal.overAt.real <= keepalive
		switch {
		case mv.point().keepsAlive && alive && (told == unknown || told == mv.value):
			mv.paid, mv.keptAlive = paid, true
		case paid.shown || a.enteredAt.real-max(paid.nearedAt, paid.by.overAt.real) > settle:
		case a.mayBeStopped(mv.cell) && a.enteredAt.real-paid.latest.overAt.real > cyclePause:
		case mv.filled && paid.renewal != nil && paid.renewal.deviceSaid == acknowledged:
			mv.paid, mv.keptAlive = paid, mv.point().verb == set
		case paid.repeatedBy(a, mv.cell) && paid.by.enteredAt.running >= m.restartedAt:
			mv.paid = paid
		}
	}
}

// mayBeStopped reports whether a reading that lacks a write may be somebody's stop.
func (a *attempt) mayBeStopped(c cell) bool {
	return c.point().verb == mode || cell{c.register, a.current(c.register)}.safe()
}

func (m *model) interlocked(a *attempt, c cell) bool {
	lock := c.point().interlock
	if lock == nil || c.safe() {
		return false
	}
	value, _ := m.inForce(a, lock.register)
	return a.current(lock.register) == unknown || value > lock.most
}

// forbids says why no approval could let a move through.
func (m *model) forbids(a *attempt, mv move) string {
	switch {
	case a.client == "stranger":
		return "from an unknown client"
	case mv.register == unmapped:
		return "not mapped"
	case mv.register == trip:
		return "a safety function"
	case mv.register >= pump && a.current(mv.register) == unknown:
		return "in a packed word that was not read"
	case (mv.changes || mv.point().verb == mode) && m.interlocked(a, mv.cell):
		return "interlocked"
	case !mv.changes, mv.filled && (mv.safe() || mv.paid != nil):
		return ""
	case mv.point().verb == readOnly:
		return "read only"
	case !a.edition.permits(a.client, mv.register) && !mv.keptAlive:
		return "not permitted"
	case !a.inRange(mv.cell):
		return "out of range"
	}
	return ""
}
