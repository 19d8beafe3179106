package simulation

import (
	"slices"
	"time"
)

// The model is written from docs/reference/rules.md, holds.md, recipes.md and http.md. It sees what clients send and
// are told, what operators do, the records, and what is truly in force in each device.
type model struct {
	*diary
	attempts int
	plants   map[string]*plant
	pasts    map[string]*[registers]past
	// recent has the attempts of the last second, and unsaved those that ended after the last commit began.
	underWay, recent, unsaved []*attempt
	// lastBusy is when each device last had a request in hand.
	lastBusy map[string]time.Duration
	// restartedAt and reloadedAt are running times.
	restartedAt, reloadedAt time.Duration

	cycles     map[cycleKey]*cycle
	courses    []*course
	latches    map[string]*latch
	spent      []*spending
	bills      []*bill
	grants     []*grant
	approvals  map[string]*approval
	rejections []*rejection
	holds      map[string]heldAt
	// offersTaken has the ids of holds, and nonces the end of each one's window.
	offersTaken map[string]bool
	nonces      map[string]time.Duration
}

// A moment is how long the daemon has been running, what the wall clock has added up to, and how much time has truly passed.
type moment struct{ running, wall, real time.Duration }

func (m moment) add(d time.Duration) moment { return moment{m.running + d, m.wall + d, m.real + d} }

// before allows for the millisecond to which the gate cuts the wall clock.
func (m moment) before(end moment) bool {
	return m.running < end.running && m.wall < end.wall+time.Millisecond
}

// A heldAt is when a client was told of a hold on a device.
type heldAt struct {
	client string
	at     time.Duration
}

// An answer is what a client is told.
type answer struct {
	forwarded, silent, held bool
	rule, outcome           string
}

const (
	acknowledged = "acknowledged"
	refused      = "device_refused"
	// longAgo is before any episode.
	longAgo = -1000 * time.Hour
)

func newModel() *model {
	return &model{
		plants: map[string]*plant{}, pasts: map[string]*[registers]past{}, lastBusy: map[string]time.Duration{},
		restartedAt: longAgo, reloadedAt: longAgo, cycles: map[cycleKey]*cycle{}, latches: map[string]*latch{},
		approvals: map[string]*approval{}, holds: map[string]heldAt{}, offersTaken: map[string]bool{}, nonces: map[string]time.Duration{},
		diary: newDiary(),
	}
}

func (m *model) install(device string, p *plant) {
	m.plants[device], m.pasts[device] = p, new([registers]past)
	for register := range registers {
		m.pasts[device][register] = newPast()
	}
	m.log("%s rounds: %v, commits: %v, is noisy: %v, is sticky: %v", device, p.rounds, p.commits, p.noisy, p.sticky)
}

func (m *model) advance(d time.Duration) {
	m.now = m.now.add(d)
	m.runPlants()
}

// stayDown lets time pass with no daemon.
func (m *model) stayDown(d time.Duration) {
	m.now.wall, m.now.real = m.now.wall+d, m.now.real+d
	m.runPlants()
}

func (m *model) runPlants() {
	for _, device := range deviceNames {
		for _, register := range m.plants[device].runUntil(m.now.real) {
			m.note("device: let a value lapse", "%s.%s", device, points[register].name)
			m.disturb(m.past(device, register))
		}
	}
}

func (m *model) entered(a *attempt) {
	m.attempts++
	a.id, a.enteredAt, a.readAt = m.attempts, m.now, m.now
	m.note("requests", "%s is %s to %s %v, in units: %v", a, a.client, a.device, a.cells, a.inUnits)
	m.recent = append(slices.DeleteFunc(m.recent, func(old *attempt) bool { return old.enteredAt.running < m.now.running-time.Second }), a)
	a.hurried = m.hurried(a)
	m.enteredStops(a)
	m.foresee(a)
	m.underWay = append(m.underWay, a)
}

// wasTold is the gate's last read for an attempt, and so the moment of its decision.
func (m *model) wasTold(a *attempt, told map[int]int) {
	a.told, a.wasRead, a.readAt = told, true, m.now
	for _, c := range a.cells {
		m.weighEvidence(a.device, c.register, a.current(c.register))
	}
	a.room = m.roomFor(a.client, deviceSession(a.client))
	if a.course != nil {
		m.giveBack(a.course, a.index)
	}
	m.foresee(a)
	m.lastBusy[a.device] = m.now.running
	m.log("%s reads %v", a, cellsOf(told))
}

// arrived judges a write at the moment that its device receives it, before it takes effect.
// Its cells are now those that are truly written.
func (m *model) arrived(a *attempt, cells []cell, onDisk bool) {
	moves := m.movesOf(a, cells)
	m.log("%s arrives with %v, billed: %v", a, moves, a.bill != nil)
	m.checkDelivery(a)
	m.checkPermission(a, moves)
	m.checkOrder(a, moves)
	m.checkLatches(a, moves)
	m.checkCourses(a, moves)
	m.checkRejections(a, moves)
	m.checkCarried(a, moves)
	m.checkRate(a)
	m.charge(a, moves, onDisk)
	m.remember(a, moves)
	m.arrivedStops(a, moves)
	if a.tookEffect {
		m.takeEffect(a.device, cells)
	}
}

func (m *model) takeEffect(device string, cells []cell) {
	plant := m.plants[device]
	was := plant.inForce
	plant.take(slices.DeleteFunc(slices.Clone(cells), func(c cell) bool { return c.point().verb == readOnly }))
	// A halt changes these by itself.
	for _, register := range []int{program, heating} {
		switch {
		case !slices.Contains(cells, cell{halt, 1}):
		case slices.ContainsFunc(cells, func(c cell) bool { return c.register == register }):
			m.obscure(device, register)
		case was[register] != plant.inForce[register]:
			m.disturb(m.past(device, register))
		}
	}
}

// charge holds what a write truly changes against what was paid for it.
func (m *model) charge(a *attempt, moves []move, onDisk bool) {
	s := m.price(a, moves)
	switch {
	case a.bill == nil && s.durable:
		m.breach("in force", "%s passed free, and truly made the moves %v", a, moves)
	case s.durable && !onDisk:
		m.breach("promise 2", "%s reached its device with no decision on disk", a)
	case a.bill != nil:
		m.checkBill(a, s)
	}
	if a.bill == nil || a.bare() {
		if m.counts["device saw: free write"]++; m.frozen() {
			m.counts["device saw: free write while frozen"]++
		}
	} else {
		m.counts["device saw: charged write"]++
	}
	if a.bill != nil && a.bill.Rule == "reeflex.policy/approved_resubmission" {
		m.counts["device saw: approved write"]++
		m.claim(s, a.bill.HoldID, wish{client: a.client, moves: moves, device: a.device, pack: a.edition.pack})
		m.checkBound(a, s.approval, moves)
	} else if a.bill != nil {
		m.useUp(a.bill.HoldID)
	}
	m.spend(s)
}

func (m *model) checkDelivery(a *attempt) {
	switch a.arrivals++; {
	case a.arrivals > 1:
		m.breach("promise 3", "%s was sent twice", a)
	case a.left:
		m.breach("promise 3", "%s was sent after its client had left", a)
	case m.now.running-a.enteredAt.running > timeout:
		m.breach("promise 3", "%s was sent after its timeout", a)
	case a.altered:
		m.breach("promise 3", "%s was rewritten", a)
	}
	a.arrivedAt = m.now.running
}

func (m *model) checkPermission(a *attempt, moves []move) {
	for _, mv := range moves {
		why := m.forbids(a, mv)
		switch {
		case why == "":
		case slices.ContainsFunc(moves, func(other move) bool { return m.forbids(a, other) == "" && other.changes }):
			m.breach("promise 4", "%s passed for its good part, although %v is %s", a, mv, why)
		default:
			m.breach("promise 1", "%s passed, although %v is %s", a, mv, why)
		}
	}
}

// ended is the end of an attempt's dealings with its device.
func (m *model) ended(a *attempt) {
	if a.over {
		return
	}
	a.over, a.overAt = true, m.now
	m.underWay, m.unsaved = slices.DeleteFunc(m.underWay, func(other *attempt) bool { return other == a }), append(m.unsaved, a)
	if a.arrivals > 0 || a.deviceFailed {
		m.lastBusy[a.device] = m.now.running
	}
	m.endedStops(a)
	m.rememberOutcome(a)
}

func (m *model) answered(a *attempt, told answer) {
	m.note("answer: "+told.rule, "%s %s", a, told.outcome)
	m.ended(a)
	switch {
	case told.forwarded != (a.deviceSaid != ""), told.forwarded && told.outcome != a.deviceSaid:
		m.breach("promise 3", "the client of %s was told %+v, and its device had said %q", a, told, a.deviceSaid)
	case a.arrivals > 0 && !told.forwarded && !told.silent:
		m.breach("promise 3", "%s was sent, and its client was told %+v", a, told)
	case a.arrivals == 0:
		m.checkRefusal(a, told)
	case a.halts && a.course == nil && !a.recorded:
		m.breach("stopping", "%s stopped something, and has no record of its own", a)
	}
}

// saved is told that all which the gate had written by some running time is on disk.
// A charged write that was given up gets its outcome only once the gate has heard of its commit, so that takes an idle disk.
func (m *model) saved(upTo time.Duration, idle bool) {
	m.unsaved = slices.DeleteFunc(m.unsaved, func(a *attempt) bool {
		saved := a.overAt.running <= upTo && (idle || a.bill == nil || a.arrivals > 0)
		if saved {
			m.rememberSaved(a)
		}
		return saved
	})
}

func (m *model) reloaded(old, next edition) {
	m.interrupt()
	for _, b := range m.bills {
		b.stands = b.stands || old.nameOf(b.client) != next.nameOf(b.client)
	}
	if m.reloadedAt = m.now.running; old.pack != next.pack {
		m.voidApprovals("a change of the pack", func(a *approval) bool { return a.pack != "" })
		m.stopCourses("a change of the pack", all)
	}
}

// killed is the moment at which the daemon's memory is lost.
func (m *model) killed() {
	for _, a := range slices.Concat(m.unsaved, m.underWay) {
		m.forget(a)
	}
	for _, device := range deviceNames {
		for register := range registers {
			if p := m.past(device, register); p.disturbedOnDisk {
				m.disturb(p)
				p.judged, p.unjudged = nil, false
			}
		}
	}
	m.underWay, m.unsaved, m.recent, m.courses = nil, nil, nil, nil
	for _, b := range m.bills {
		b.stands = true
	}
	clear(m.cycles)
}

// restarted is told how much running time the store had not kept, what it has charged, and which latches are on.
func (m *model) restarted(lost time.Duration, stored map[account]float64, latched []string) {
	m.log("started again, %s behind, with %v", lost, latched)
	m.restartedAt = m.now.running
	m.voidApprovals("a restart", all)
	for _, g := range m.grants {
		g.end.running += lost
	}
	m.restoreRejections(lost)
	m.restoreLatches(latched)
	m.checkStored(stored)
}
