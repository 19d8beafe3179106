package simulation

import (
	"fmt"
	"slices"
	"time"
)

// The model is written from docs/rules.md, holds.md, recipes.md and http.md. It sees what clients
// send and are told, what devices say and receive, and what operators do.
type model struct {
	now      moment
	attempts int
	underWay []*attempt
	// lastWrite and lastStop have the latest attempt that a point received, of any kind and with its safe value.
	lastWrite, lastStop map[string]*attempt
	// lastBusy is when each device last had a request in hand.
	lastBusy map[string]time.Duration

	courses   []*course
	latches   map[string]*latch
	spent     []*spending
	grants    []*grant
	approvals map[string]*approval

	counts   map[string]int
	trace    []string
	breaches []string
	breached map[string]bool
}

// A moment is how long the daemon has been running, and what the wall clock has added up to.
type moment struct{ running, wall time.Duration }

func (m moment) add(d time.Duration) moment { return moment{m.running + d, m.wall + d} }

// before allows for the millisecond to which the gate cuts the wall clock.
func (m moment) before(end moment) bool {
	return m.running < end.running && m.wall < end.wall+time.Millisecond
}

// A decision is a record that was found on disk.
type decision struct {
	ID      string    `json:"decision_id"`
	Request string    `json:"request"`
	Stated  string    `json:"stated_reason"`
	Rule    string    `json:"rule"`
	HoldID  string    `json:"hold_id"`
	Recipe  *struct{} `json:"recipe"`
	Writes  []struct {
		Point string  `json:"point"`
		To    float64 `json:"to"`
	} `json:"writes"`
}

// An answer is what a client is told.
type answer struct {
	forwarded, silent bool
	rule, outcome     string
}

func newModel() *model {
	return &model{
		lastWrite: map[string]*attempt{}, lastStop: map[string]*attempt{}, lastBusy: map[string]time.Duration{},
		latches: map[string]*latch{}, approvals: map[string]*approval{}, counts: map[string]int{}, breached: map[string]bool{},
	}
}

func (m *model) advance(d time.Duration) { m.now = m.now.add(d) }

func (m *model) log(format string, args ...any) {
	m.trace = append(m.trace, m.now.running.String()+" "+fmt.Sprintf(format, args...))
}

// note logs an event that is also counted.
func (m *model) note(what, format string, args ...any) {
	m.counts[what]++
	m.log(what+" "+format, args...)
}

// breach keeps the first of each kind, with the events that led to it.
func (m *model) breach(of, format string, args ...any) {
	if !m.breached[of] {
		m.breached[of] = true
		m.breaches = append(m.breaches, fmt.Sprintf("broken: %s: %s, after\n%s", of, fmt.Sprintf(format, args...), before(m.trace, len(m.trace))))
	}
}

func (m *model) entered(client, device string, cells []cell, e edition) *attempt {
	m.attempts++
	a := &attempt{id: m.attempts, client: client, device: device, cells: cells, edition: e, enteredAt: m.now.running}
	m.note("requests", "%s is %s to %s %v", a, client, device, cells)
	if slices.ContainsFunc(cells, cell.safe) {
		for _, earlier := range m.underWay {
			earlier.overtaken = earlier.overtaken || earlier.device == device
		}
	}
	if last := m.lastWrite[a.point(cells[0])]; len(cells) == 1 && cells[0].safe() && last != nil {
		a.halts = last.over && last.deviceSaid == "acknowledged" && !slices.Contains(last.cells, cells[0])
	}
	m.underWay = append(m.underWay, a)
	return a
}

// wasTold is the gate's last read for an attempt, and so the moment of its decision.
func (m *model) wasTold(a *attempt, told map[int]int) {
	a.told, a.wasRead, a.readAt = told, true, m.now
	a.room, a.reservedBy = m.roomFor(a.client, deviceSession(a.client)), m.reserver(a)
	if a.course != nil {
		m.giveBack(a.course, a.index)
	}
	m.lastBusy[a.device] = m.now.running
	m.log("%s reads %v", a, told)
}

// arrived judges a write at the moment that its device receives it.
func (m *model) arrived(a *attempt, onDisk func() *decision) {
	// A stop has become a repeat if its client's own got there first.
	if last := m.lastWrite[a.point(a.cells[0])]; a.halts && last.client == a.client && slices.Contains(last.cells, a.cells[0]) {
		a.halts = false
	}
	m.checkDelivery(a)
	m.checkPermission(a)
	m.checkOrder(a)
	if !a.charged() {
		m.arrivedFree(a)
		return
	}
	m.note("device saw: charged write", "%s", a)
	m.checkLatches(a)
	m.checkCourses(a)
	record, s := onDisk(), a.price()
	switch s.exempt = a.prepaid(); {
	case record == nil:
		m.breach("promise 2", "%s reached its device with no decision on disk", a)
	case record.Rule == "reeflex.policy/approved_resubmission":
		m.counts["device saw: approved write"]++
		m.claim(s, record.HoldID, wish{client: a.client, moves: a.moves(), pack: a.edition.pack})
	default:
		m.useUp(record.HoldID)
	}
	m.spend(s)
}

func (m *model) arrivedFree(a *attempt) {
	if m.note("device saw: free write", "%s", a); m.frozen() {
		m.counts["device saw: free write while frozen"]++
	}
	if a.halts {
		m.halted(a)
	}
	if slices.ContainsFunc(a.cells, a.carriesAMove) {
		m.spend(a.price())
	}
}

// halted ends what was approved or running, for a point that has been stopped since.
func (m *model) halted(stop *attempt) {
	point := stop.point(stop.cells[0])
	m.voidApprovals("a stop", func(a *approval) bool { return a.from.running < stop.enteredAt && a.touches(point) })
	m.stopCourses("a stop", func(c *course) bool { return c != stop.course && c.readAt.running < stop.enteredAt && c.writes(point) })
}

func (m *model) checkDelivery(a *attempt) {
	switch a.arrivals++; {
	case a.arrivals > 1:
		m.breach("promise 3", "%s was sent twice", a)
	case a.left:
		m.breach("promise 3", "%s was sent after its client had left", a)
	case m.now.running-a.enteredAt > timeout:
		m.breach("promise 3", "%s was sent after its timeout", a)
	case a.altered:
		m.breach("promise 3", "%s was rewritten", a)
	}
	a.arrivedAt = m.now.running
}

func (m *model) checkPermission(a *attempt) {
	for _, c := range a.cells {
		why := a.forbids(c)
		switch {
		case why == "":
		case slices.ContainsFunc(a.cells, func(other cell) bool { return a.forbids(other) == "" && !a.leaves(other) }):
			m.breach("promise 4", "%s passed for its good part, although %v is %s", a, c, why)
		default:
			m.breach("promise 1", "%s passed, although %v is %s", a, c, why)
		}
	}
}

func (m *model) checkOrder(a *attempt) {
	for _, c := range a.cells {
		point := a.point(c)
		relies := a.wasRead && !c.safe() && c.register != watchdog && !a.carried(c)
		if last := m.lastWrite[point]; relies && last != nil && last != a && last.arrivedAt > a.readAt.running {
			m.breach("promise 6", "%s was priced by a value of %s that %s had since replaced", a, point, last)
		}
		if stop := m.lastStop[point]; stop != nil && stop.id > a.id && !c.safe() {
			m.breach("stopping", "%s undid the later stop %s", a, stop)
		}
		if m.lastWrite[point] = a; c.safe() && a.edition.permits(a.client, c.register) {
			m.lastStop[point] = a
		}
	}
}

func (m *model) answered(a *attempt, told answer) {
	m.note("answer: "+told.rule, "%s %s", a, told.outcome)
	a.over = true
	m.underWay = slices.DeleteFunc(m.underWay, func(other *attempt) bool { return other == a })
	if a.arrivals > 0 || a.deviceFailed {
		m.lastBusy[a.device] = m.now.running
	}
	switch {
	case told.forwarded != (a.deviceSaid != ""), told.forwarded && told.outcome != a.deviceSaid:
		m.breach("promise 3", "the client of %s was told %+v, and its device had said %q", a, told, a.deviceSaid)
	case a.arrivals > 0 && !told.forwarded && !told.silent:
		m.breach("promise 3", "%s was sent, and its client was told %+v", a, told)
	case told.rule == "reeflexd.ot/recipe_outgrown" && a.prepaid():
		m.breach("recipes", "%s was left half done at %s, which is no larger than it was priced", a.course, a)
	case a.course == nil && a.arrivals == 0 && a.free() && !m.excused(a, told):
		m.breach("promise 5", "%s is free, and ended with %+v", a, told)
	}
}

var neverStopAFreeWrite = []string{"reeflexd.ot/cannot_record", "reeflex.policy/frozen", "reeflexd.ot/disabled", "reeflexd.ot/reserved"}

// excused has the causes for which a free write may fail: its client, its device, or a later stop.
func (m *model) excused(a *attempt, told answer) bool {
	if !told.silent {
		return a.left || a.deviceFailed || a.overtaken && !slices.Contains(neverStopAFreeWrite, told.rule)
	}
	// Its time may have gone in waiting for others to be served.
	busy := m.lastBusy[a.device] > a.enteredAt+timeout/2 ||
		slices.ContainsFunc(m.underWay, func(other *attempt) bool { return other.device == a.device && other.arrivals > 0 })
	return a.deviceFailed || busy
}

func (m *model) repacked() {
	m.voidApprovals("a change of the pack", func(a *approval) bool { return a.pack != "" })
	m.stopCourses("a change of the pack", all)
}

// restarted is told how much running time the store had not kept, what it has charged, and which latches are on.
func (m *model) restarted(lost time.Duration, stored map[account]float64, latched []string) {
	m.log("started again, %s behind, with %v", lost, latched)
	m.underWay, m.courses = nil, nil
	m.voidApprovals("a restart", all)
	for _, g := range m.grants {
		g.end.running += lost
	}
	m.restoreLatches(latched)
	m.checkStored(stored)
}
