package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The station's model is written from docs/reference/plant-rules.md and over-time.md. It holds the gate between two bounds.
// What arrives must be right by the truth. What is refused must be wrong by something that the gate may have believed.
type stationModel struct {
	*diary
	traces  [tags]*tagTrace
	demands int
	// underWay has the demands that have no answer yet, and unsaved those that ended after the last commit began.
	underWay, unsaved []*demand
	// lost is the running time that crashes have kept from the disk, and upsetAt that of the last restart or reload.
	lost, upsetAt time.Duration
	trips         map[clientAt]*clientTrip
	approved      []*demand
	freeze        latch
	// thawedAt and clockSetAt are running times.
	thawedAt, clockSetAt time.Duration
}

// A stamp is a moment, with the running time that had been lost by then.
type stamp struct {
	moment
	lost time.Duration
}

var never = stamp{moment: moment{longAgo, longAgo, longAgo}}

func (m *stationModel) stamp() stamp { return stamp{m.now, m.lost} }

// since is the least time that the gate may take to have passed between two stamps. The most is that in running time.
func (s stamp) since(earlier stamp) time.Duration {
	return s.running - earlier.running - (s.lost - earlier.lost)
}

// A demand is all that the model knows of one request.
type demand struct {
	id             int
	client, device string
	settings       []setting
	edition        stationEdition
	entered, ended stamp
	// unread has the tags that the gate asked for, and was not told.
	unread [tags]bool
	// alone is set if nothing but other devices can keep it waiting.
	alone bool
	// rivals has the demands that were under way with it.
	rivals                                 []*demand
	arrived, acknowledged, over, forgotten bool
	// released is set if it has used an approval.
	released bool
}

func (d *demand) String() string { return fmt.Sprint("#", d.id) }

func (d *demand) writes(t tag) bool {
	return slices.ContainsFunc(d.settings, func(s setting) bool { return s.tag == t })
}

func (d *demand) after(r readings) readings {
	for _, s := range d.settings {
		r[s.tag] = s.value
	}
	return r
}

func newStationModel() *stationModel {
	m := &stationModel{diary: newDiary(), trips: map[clientAt]*clientTrip{}, upsetAt: longAgo, thawedAt: longAgo, clockSetAt: longAgo}
	for t, value := range (readings{tankLevel: 60, tankLow: 30, tankHigh: 70, valve: 1, soc: 50}) {
		m.traces[t] = newTagTrace(tag(t), value)
	}
	return m
}

func (m *stationModel) passed(d time.Duration) {
	m.now = m.now.add(d)
	m.lapse()
}

func (m *stationModel) stayedDown(d time.Duration) {
	m.now.wall, m.now.real = m.now.wall+d, m.now.real+d
	m.lapse()
}

func (m *stationModel) entered(d *demand) {
	m.demands++
	d.id, d.entered, d.rivals = m.demands, m.stamp(), slices.Clone(m.underWay)
	m.note("requests", "%s is %s with %v", d, d.client, d.settings)
	for _, other := range m.underWay {
		other.rivals = append(other.rivals, d)
	}
	m.underWay = append(m.underWay, d)
}

// An excess is a rule or a limit that a write goes beyond.
type excess struct {
	// kind names the breach, if it passes all the same.
	kind, name string
	onLimit    onLimit
	// trips is set if it may be, or is for sure, the client's own doing.
	trips bool
}

// received judges a write at the moment that its device receives it, before it takes effect.
func (m *stationModel) received(d *demand) {
	d.arrived = true
	m.note("device saw: write", "%s", d)
	if !m.mayBeValid(d, true) {
		m.breach("valid", "%s passed outside its client's time", d)
	}
	beyond := m.brokenRules(d)
	for _, s := range d.settings {
		beyond = slices.Concat(beyond, m.exceededLimits(d, s), m.barriers(d, s))
	}
	eases := m.eases(d, d.settings[0])
	for _, x := range beyond {
		switch {
		case eases && (x.kind != "rules" || x.onLimit == holding) && !m.isReleased(d, x):
			m.eased(d, x)
		case m.release(d, x):
			m.counts["device saw: approved write beyond "+x.kind]++
		default:
			m.breach(x.kind, "%s passed beyond %s, which should %s", d, x.name, x.onLimit)
		}
	}
	if tr := m.traces[d.settings[0].tag]; len(beyond) == 0 && tr.truth() != d.settings[0].value || d.settings[0].safe() || d.released {
		tr.easedAt = nil
	}
	if d.released {
		m.traces[d.settings[0].tag].nearedAt = nil
	}
}

// barriers has what keeps back any write but a safe one, whatever its value.
func (m *stationModel) barriers(d *demand, s setting) (beyond []excess) {
	if m.surelyTripped(d) && !s.safe() && (len(d.settings) == 1 || !m.mayBeIdle(d, s)) {
		beyond = append(beyond, excess{kind: "trips", name: "its client's trip", onLimit: denying})
	}
	if m.freeze.on && m.freeze.since < d.entered.running && !s.safe() && s.tag != lifeSign && !m.mayBeIdle(d, s) {
		beyond = append(beyond, excess{kind: "toward_safe", name: "the freeze", onLimit: denying})
	}
	return beyond
}

func (m *stationModel) approval(d *demand) int {
	return slices.IndexFunc(m.approved, func(held *demand) bool {
		return held.client == d.client && !slices.ContainsFunc(held.settings, func(s setting) bool { return !slices.Contains(d.settings, s) })
	})
}

func (m *stationModel) isReleased(d *demand, x excess) bool {
	return x.onLimit == holding && (d.released || m.approval(d) >= 0)
}

// release spends an approval only where the truth needs one. The ovens check the rest of promise 7.
func (m *stationModel) release(d *demand, x excess) bool {
	if !m.isReleased(d, x) {
		return false
	}
	if i := m.approval(d); !d.released {
		m.approved, d.released = slices.Delete(m.approved, i, i+1), true
	}
	return true
}

// eases reports whether a write may be a move toward safe.
func (m *stationModel) eases(d *demand, s setting) bool {
	return s.tag.info().towardSafe && slices.ContainsFunc(m.believed(d, s.tag), func(from int) bool { return between(s.value, 0, from) }) &&
		slices.ContainsFunc(m.mayHave(d, s.tag), func(from int) bool { return from != s.value })
}

func (m *stationModel) eased(d *demand, x excess) {
	m.counts["device saw: move toward safe"]++
	if tr := m.traces[d.settings[0].tag]; m.outlasts(d, tr, &tr.easedAt) {
		m.breach("toward_safe", "%s passed beyond %s, more than a keepalive period after the first move toward safe", d, x.name)
	}
}

// outlasts begins the one period that an exemption lasts on a keepalive point, or reports that it is over.
func (m *stationModel) outlasts(d *demand, tr *tagTrace, began **stamp) bool {
	if *began == nil {
		*began = new(m.stamp())
	}
	return tr.keepsAlive && d.entered.since(**began) > keepalive
}

// surelyEases is a move toward safe from all that the gate may believe, and within its period.
func (m *stationModel) surelyEases(d *demand) bool {
	s := d.settings[0]
	return s.tag.info().towardSafe && m.exemptionIsLeft(d, s.tag) &&
		!slices.ContainsFunc(m.mayHave(d, s.tag), func(from int) bool { return from == s.value || !between(s.value, 0, from) })
}

func between(value, a, b int) bool { return min(a, b) <= value && value <= max(a, b) }

// mayBeValid reports whether the client may have been inside its time, or outside it, while a demand was under way.
func (m *stationModel) mayBeValid(d *demand, inside bool) bool {
	within := func(wall time.Duration) bool { return d.client != contractor || validFrom <= wall && wall < validUntil }
	return within(d.entered.wall) == inside || within(m.now.wall) == inside || d.client == contractor && m.clockSetAt >= d.entered.running
}

func (m *stationModel) answered(d *demand, told answer) {
	m.note("answer: "+told.rule, "%s %s, held: %v", d, told.outcome, told.held)
	if !d.arrived {
		m.checkRefusal(d, told.rule, told.held)
	}
	d.over, d.ended = true, m.stamp()
	m.underWay, m.unsaved = slices.DeleteFunc(m.underWay, func(other *demand) bool { return other == d }), append(m.unsaved, d)
	for _, s := range d.settings {
		tr := m.traces[s.tag]
		if tr.readBy(d); !d.arrived {
			tr.refused = append(tr.refused, d)
		}
	}
}

// checkRefusal asks for the cause that the gate has named.
func (m *stationModel) checkRefusal(d *demand, rule string, held bool) {
	first := d.settings[0]
	switch name, isRule := strings.CutPrefix(rule, "reeflexd.rule/"); {
	case isRule:
		m.checkExcess(d, held, name, slices.DeleteFunc(m.doubtfulRules(d), func(x excess) bool { return x.name != name }))
	case rule == "reeflexd.ot/point_limit":
		m.checkExcess(d, held, "a limit", m.doubtfulLimits(d))
	case rule == "reeflexd.ot/tripped":
		if !m.mayBeTripped(d) || first.safe() || m.surelyEases(d) {
			m.breach("needless", "%s was denied for a trip, which is over, another's, or no bar to it", d)
		}
	case rule == "reeflex.policy/frozen":
		if !m.freeze.on && m.thawedAt < d.entered.running || first.safe() || m.surelyEases(d) {
			m.breach("needless", "%s was denied for a freeze, which is over or no bar to it", d)
		}
	case rule == "reeflexd.ot/not_valid":
		if !m.mayBeValid(d, false) {
			m.breach("needless", "%s was denied within its client's time", d)
		}
	case rule == "reeflexd.ot/no_answer" && len(m.doubtfulRules(d)) > 0: // Another device has just begun not to answer.
	case d.alone && rule != "reeflexd.ot/too_many_holds" && rule != "reeflexd.ot/cannot_record":
		m.breach("needless", "%s ended with %q, and nothing was amiss at its own device", d, rule)
	}
}

func (m *stationModel) checkExcess(d *demand, held bool, name string, doubts []excess) {
	doubts = slices.DeleteFunc(doubts, func(x excess) bool { return (x.kind != "rules" || x.onLimit == holding) && m.surelyEases(d) })
	switch {
	case len(doubts) == 0:
		m.breach("needless", "%s was refused for %s, and is plainly within it", d, name)
	case !slices.ContainsFunc(doubts, func(x excess) bool { return held == (x.onLimit == holding) }):
		m.breach("on_limit", "%s was refused for %v, and held: %v", d, doubts, held)
	case !held:
		m.checkTripped(d, doubts[0].kind == "rules")
	}
}

// saved is told that all which the gate had written by some running time is on disk.
// It takes back a write that was never sent only once it has heard of that write's commit, as it has when the disk is idle.
func (m *stationModel) saved(upTo time.Duration, idle bool) {
	m.unsaved = slices.DeleteFunc(m.unsaved, func(d *demand) bool { return d.ended.running <= upTo && (d.arrived || idle) })
	for _, t := range m.trips {
		t.saved = t.saved || t.began.running <= upTo
	}
}

// killed loses the daemon's memory. The gate may know nothing of a write that was free,
// and may take a charged one for sent, whatever became of it.
func (m *stationModel) killed() {
	for _, d := range slices.Concat(m.unsaved, m.underWay) {
		for _, s := range d.settings {
			m.forget(d, s)
		}
		d.over, d.ended = true, m.stamp()
	}
	m.underWay, m.unsaved, m.approved = nil, nil, nil
}

func (m *stationModel) restarted(lost time.Duration, frozen bool) {
	m.log("started again, %s behind", lost)
	m.lost, m.upsetAt = m.lost+lost, m.now.running
	for _, t := range m.trips {
		t.undated = t.undated || t.ended || !t.saved
	}
	m.freeze = latch{on: frozen, since: m.now.running}
	if m.now.running-m.clockSetAt < 2*keepalive {
		// Only the wall clock says whether a keepalive has lapsed meanwhile.
		m.blur(m.traces[power])
	}
}
