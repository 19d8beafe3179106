package simulation

import (
	"slices"
	"time"
)

// A forecast is the most that the gate may make of a request, where it may not know the truth.
type forecast struct {
	// free must pass with no charge, and calm is set if no point has any cause for doubt.
	free, calm bool
	// may spans the values that each register may have, for all that the gate knows.
	may map[int]interval
	// mostWrites and mostFraction bound its charge.
	mostWrites, mostFraction float64
}

// foresee is called as a request enters, and again when it has been read for.
func (m *model) foresee(a *attempt) {
	f := forecast{free: true, calm: a.wasRead, may: map[int]interval{}}
	a.reserved = m.reservedFrom(a)
	for _, c := range a.cells {
		p := m.past(a.device, c.register)
		may, sure := m.mayHave(a, c)
		f.may[c.register], f.calm = may, f.calm && sure && !p.disturbed
		idle := c.safe() || c.beats() || m.leaves(a, c, may, sure) || m.keepsAlive(a, c) || m.repeats(a, c)
		if !idle {
			if f.mostWrites++; c.point().verb == set {
				f.mostFraction += min(may.farthest(c.value)/a.edition.span(c.register), 1)
			}
		}
		f.free = f.free && (idle || a.carried(c) && a.bare()) && a.admits(c)
	}
	if starts := slices.ContainsFunc(a.cells, func(c cell) bool { return !c.safe() && (cell{drive, 0}).concerns(c.register) }); starts &&
		f.mostWrites > 0 && m.past(a.device, speed).carried {
		f.mostWrites, f.mostFraction = f.mostWrites+1, f.mostFraction+1
	}
	if len(a.cells) == 1 && a.cells[0].register >= pump || a.inUnits && a.writes(pump) {
		f.free = f.free && (a.cells[0].safe() && len(a.cells) == 1 || m.wordIsCalm(a))
	}
	a.forecast = f
}

// admits has what a write must meet, even if it changes nothing.
func (a *attempt) admits(c cell) bool {
	p := c.point()
	met := p.interlock == nil || c.safe() || a.current(p.interlock.register) == 0
	read := c.register < pump || !a.wasRead || a.current(c.register) != unknown
	return p.verb != readOnly && p.verb != override && a.edition.permits(a.client, c.register) && a.inRange(c) && met && read
}

func (m *model) wordIsCalm(a *attempt) bool {
	return m.settled(longAgo) && !slices.ContainsFunc([]int{pump, level}, func(register int) bool {
		return slices.ContainsFunc(m.past(a.device, register).unseen, func(s sentValue) bool {
			return s.by.deviceSaid != acknowledged || s.value != a.current(register) && (a.writes(register) || register == pump)
		}) || m.past(a.device, register).disturbed
	})
}

// mayHave is sure unless the gate may take a move for the worst case.
func (m *model) mayHave(a *attempt, c cell) (may interval, sure bool) {
	p, told := m.past(a.device, c.register), a.current(c.register)
	low, high := a.edition.bounds(c.register)
	worst := p.known.with(low).with(high).with(max(told, low))
	switch {
	case a.carried(c) && !a.wasRead && !p.disturbed && m.restartedAt == longAgo:
		may = p.known
	case told == unknown || c.register == flow && a.current(working) == unknown || !m.settled(longAgo) || c.point().keepsAlive:
		return worst, false
	default:
		may, sure = interval{told, told}, true
	}
	if c.register == flow {
		may = may.with(a.current(working))
	}
	for _, s := range p.unseen {
		may = may.with(s.value)
	}
	if p.sent != unknown && distance(p.sent, told) <= a.edition.tolerance(c.register) {
		may = may.with(p.sent)
	}
	return may, sure
}

// stoppedSince reports whether a stop that concerns a point has been under way since some time.
func (m *model) stoppedSince(a *attempt, c cell, since time.Duration) bool {
	return m.past(a.device, c.register).stopAt >= since || slices.ContainsFunc(m.underWay, func(other *attempt) bool {
		return other.device == a.device && other.concerns(c.register)
	})
}

// leaves reports whether the gate must know that a write changes nothing.
func (m *model) leaves(a *attempt, c cell, may interval, sure bool) bool {
	if a.carried(c) && !a.wasRead && m.restartedAt == longAgo {
		sure = !m.past(a.device, speed).disturbed
	}
	// A start that the pack names in a stop is over, whatever its register shows.
	if c.value != 0 && (cell{halt, 1}).concerns(c.register) && m.past(a.device, halt).stopAt > m.past(a.device, c.register).movedAt {
		return false
	}
	return sure && may == interval{c.value, c.value} && !a.wears(c) && !m.stoppedSince(a, c, a.enteredAt.running-settle)
}

// standing returns the payment whose value a write repeats, if nothing has happened to the point since.
func (m *model) standing(a *attempt, c cell) *payment {
	p := m.past(a.device, c.register)
	if len(p.paid) != 1 || !a.wasRead || a.wears(c) || p.disturbed || p.sent != c.value || !p.last.over {
		return nil
	}
	paid := p.paid[0]
	if paid.value != c.value || !paid.moved || m.stoppedSince(a, c, paid.by.enteredAt.running) || m.reloadedAt > paid.by.enteredAt.running {
		return nil
	}
	return paid
}

func (m *model) keepsAlive(a *attempt, c cell) bool {
	paid, period := m.standing(a, c), keepalive
	if paid == nil || !c.point().keepsAlive || paid.renewal == nil {
		return false
	}
	// Its time is saved every half period.
	renewed := paid.renewal.enteredAt
	if m.restartedAt > renewed.running {
		period /= 2
	}
	shows := c.point().writeOnly || a.current(c.register) == c.value && len(m.past(a.device, c.register).unseen) == 0
	return shows && m.now.real-renewed.real < period && m.now.wall-renewed.wall == m.now.real-renewed.real
}

// repeats reports whether a write repeats its client's own move, which the device is catching up with or has rounded.
func (m *model) repeats(a *attempt, c cell) bool {
	paid, told := m.standing(a, c), a.current(c.register)
	if paid == nil || paid.by.client != a.client || told == unknown || m.restartedAt > paid.by.enteredAt.running ||
		m.frozen() || m.latch(a.point(c)).on || slices.Contains(a.reserved, primary(c.register)) || c.register == flow && a.current(working) == unknown {
		return false
	}
	early := m.now.running-paid.by.enteredAt.running < settle && m.now.wall-paid.by.enteredAt.wall == m.now.real-paid.by.enteredAt.real
	if a.mayBeStopped(c) {
		return early && m.now.running-paid.latest.enteredAt.running < cyclePause
	}
	return early || c.register != flow && told == m.plants[a.device].kept(c) && m.settled(paid.by.overAt.running)
}

// hurried counts what the gate may count against the rate of a request.
func (m *model) hurried(a *attempt) bool {
	n := 0
	for _, other := range m.recent {
		samePoint := other.device == a.device && slices.ContainsFunc(a.cells, func(c cell) bool { return other.writes(c.register) })
		if other.client == a.client && (samePoint || !a.bare()) {
			n++
		}
	}
	return n >= writeRate
}

var neverStopAFreeWrite = []string{"reeflexd.ot/cannot_record", "reeflex.policy/frozen", "reeflexd.ot/disabled", "reeflexd.ot/reserved"}

// checkRefusal is for a request that did not reach its device.
func (m *model) checkRefusal(a *attempt, told answer) {
	stops := slices.ContainsFunc(a.cells, cell.safe)
	a.overtaken = a.overtaken || a.awaitedBy != nil && m.now.running-a.awaitedBy.enteredAt.running >= timeout/2
	switch {
	case told.rule == "reeflexd.ot/recipe_outgrown" && a.withinPrice():
		m.breach("recipes", "%s was left half done at %s, which is no larger than it was priced", a.course, a)
	case a.course != nil:
	case told.rule == "reeflexd.ot/rate_limit":
		if a.free && (a.halts || a.bare() && !a.hurried) {
			m.breach("rate", "%s was refused for rate, and stops something: %v", a, a.halts)
		}
	case told.rule == "reeflexd.ot/cancelled" && !a.left && !a.interrupted && (stops && a.bare() || !a.overtaken):
		m.breach("stopping", "%s was cancelled, which no stop may do to it", a)
	case told.rule == "reeflexd.ot/too_many_holds" && m.deviceHolds(a.client) < maxPending:
		m.breach("pestering", "%s was denied for too many holds, and its client has few on devices", a)
	case told.rule == "reeflexd.ot/rejected":
		m.checkStillOpen(a)
	case !a.free || m.excused(a, told):
	case a.bare() || slices.Contains(neverStopAFreeWrite, told.rule):
		m.breach("promise 5", "%s is free, and ended with %+v", a, told)
	default:
		m.breach("pestering", "%s changes nothing or repeats its client's move, and ended with %+v", a, told)
	}
}

// deviceHolds counts the holds on devices that a client has been told of, and whose time may not be up.
func (m *model) deviceHolds(client string) (n int) {
	for _, h := range m.holds {
		if h.client == client && m.now.running-max(h.at, m.restartedAt) < holdTTL {
			n++
		}
	}
	return n
}

// excused has the causes for which a free write may fail: its client, its device, or a later stop.
func (m *model) excused(a *attempt, told answer) bool {
	if !told.silent {
		return a.left || a.deviceFailed || !a.bare() && a.interrupted || a.overtaken && !a.bare() && !slices.Contains(neverStopAFreeWrite, told.rule) ||
			a.overtaken && !slices.ContainsFunc(a.cells, cell.safe)
	}
	// Its time may have gone in waiting for others to be served.
	busy := m.lastBusy[a.device] > a.enteredAt.running+timeout/2 ||
		slices.ContainsFunc(m.underWay, func(other *attempt) bool { return other.device == a.device && other.arrivals > 0 })
	return a.deviceFailed || busy
}

// changedElsewhere is the gate's report that somebody else has moved a point.
func (m *model) changedElsewhere(device string, register int) {
	if m.note("record: changed elsewhere", "%s.%s", device, points[register].name); !m.past(device, register).disturbed {
		m.breach("pestering", "%s.%s was recorded as changed elsewhere, and only the gate has written it", device, points[register].name)
	}
}
