package simulation

import (
	"slices"
	"time"
)

// A tagTrace is the truth of one tag, and all that has happened to it.
type tagTrace struct {
	*tagInfo
	// spells has the values that it has truly had, and writes those that the gate may take for sent. Both end with the latest.
	spells []spell
	writes []takenWrite
	// refused has the demands that did not reach the device.
	refused []*demand
	// blurredAt is when the gate last had cause to be wrong, by another master, a lost write or a crash.
	blurredAt stamp
	// stale is set from then until the gate has read and written it in peace. UnsureAt is its last read meanwhile.
	stale    bool
	unsureAt stamp
	// fedAt is the real time of the last write that took effect.
	fedAt time.Duration
	// easedAt and nearedAt are when the period began for moves toward safe, and for moves nearer to a broken rule.
	easedAt, nearedAt *stamp
	swing             swing
}

// A spell is a time for which a tag had one value.
type spell struct {
	value int
	began stamp
	// by is nil if no write of the gate began it.
	by *demand
	// shownAt is the real time from which reads show it, and knownAt the one from which the gate must count with it.
	shownAt, knownAt time.Duration
}

// A takenWrite is a write that its device has not refused.
type takenWrite struct {
	value int
	by    *demand
	at    stamp
	// counted and reversal say whether it counts as a change and as a reversal: surely, and perhaps.
	counted, reversal bounds
}

type bounds struct{ surely, perhaps bool }

func newTagTrace(t tag, value int) *tagTrace {
	first := spell{value: value, began: never, shownAt: longAgo, knownAt: longAgo}
	return &tagTrace{tagInfo: t.info(), spells: []spell{first}, blurredAt: never, unsureAt: never, stale: true}
}

func (tr *tagTrace) spell() *spell { return &tr.spells[len(tr.spells)-1] }

func (tr *tagTrace) truth() int { return tr.spell().value }

func (tr *tagTrace) shown(now time.Duration) int {
	i := len(tr.spells) - 1
	for tr.spells[i].shownAt > now {
		i--
	}
	return tr.spells[i].value
}

func (tr *tagTrace) lastWrite() *takenWrite {
	if len(tr.writes) == 0 {
		return &takenWrite{value: tr.low - 1, by: &demand{}, at: never}
	}
	return &tr.writes[len(tr.writes)-1]
}

// writesWithin lists the writes that the gate may take to be no older than some time, when it sees a demand enter.
func (tr *tagTrace) writesWithin(d *demand, age time.Duration) []takenWrite {
	i := len(tr.writes)
	for i > 0 && d.entered.since(tr.writes[i-1].at) <= age {
		i--
	}
	return tr.writes[i:]
}

// valuesWithin lists what it has been, or was written with, in that time.
func (tr *tagTrace) valuesWithin(d *demand, age time.Duration) (values []int) {
	for _, s := range slices.Backward(tr.spells) {
		if values = append(values, s.value); d.entered.since(s.began) > age {
			break
		}
	}
	for _, w := range tr.writesWithin(d, age) {
		values = append(values, w.value)
	}
	return values
}

// change shows changes in the order in which they were made, whatever becomes of the lag.
func (tr *tagTrace) change(s spell, lag time.Duration) {
	if s.value != tr.truth() {
		s.shownAt = max(tr.spell().shownAt, s.began.real+lag)
		if s.by == nil {
			s.knownAt = s.shownAt
		}
		tr.spells = append(tr.spells, s)
	}
}

// inDoubt is how long a value may count as in force after it was replaced.
const inDoubt = settle + 3*timeout

func (m *stationModel) blur(tr *tagTrace) {
	tr.blurredAt, tr.stale, tr.swing = m.stamp(), true, swing{}
}

// blurred reports whether the gate may still be wrong. It takes a lost write to have renewed a keepalive.
func (tr *tagTrace) blurred(d *demand) bool {
	return d.entered.since(tr.blurredAt) <= inDoubt || tr.keepsAlive && d.entered.since(tr.blurredAt) <= keepalive+inDoubt
}

// movedElsewhere is another master, or the process itself.
func (m *stationModel) movedElsewhere(s setting) {
	if tr := m.traces[s.tag]; tr.truth() != s.value {
		m.note("device: moved by another master", "%v", s)
		tr.change(spell{value: s.value, began: m.stamp()}, 0)
		tr.fedAt = m.now.real
		m.blur(tr)
	}
}

func (m *stationModel) lapse() {
	if tr := m.traces[power]; tr.truth() != 0 && m.now.real-tr.fedAt > keepalive {
		m.note("device: let a value lapse", "%s", power)
		at := m.stamp()
		at.real = tr.fedAt + keepalive
		tr.change(spell{began: at}, 0)
		tr.stale = true
	}
}

// took is a write that its device has not refused. It may still be lost.
func (m *stationModel) took(d *demand, lag time.Duration, lost bool) {
	for _, s := range d.settings {
		tr := m.traces[s.tag]
		m.count(d, s)
		if lost {
			m.blur(tr)
			continue
		}
		next := spell{value: s.value, began: m.stamp(), by: d, knownAt: longAgo}
		if s.safe() || m.approval(d) >= 0 || d.released || m.eases(d, s) {
			// No rule keeps it back, so it may overtake what was decided before it.
			next.knownAt = m.now.real
		}
		tr.change(next, lag)
		tr.fedAt = m.now.real
	}
}

// readBy is the end of any demand for the tag, whose read may be the one that finds it changed.
func (tr *tagTrace) readBy(d *demand) {
	if tr.stale {
		tr.unsureAt = d.ended
	}
	if d.acknowledged && !tr.blurred(d) && !d.unread[d.settings[0].tag] && tr.spell().by != nil {
		tr.stale = false
	}
}

func (m *stationModel) forget(d *demand, s setting) {
	tr := m.traces[s.tag]
	if !d.acknowledged {
		tr.writes = append(tr.writes, takenWrite{s.value, d, m.stamp(), bounds{perhaps: true}, bounds{perhaps: true}})
	}
	d.forgotten = true
	tr.easedAt, tr.nearedAt = nil, nil
	m.blur(tr)
}

// believed has the values by which a write may be judged. It is the truth, and what the gate cannot know to be gone.
func (m *stationModel) believed(d *demand, t tag) (values []int) {
	tr := m.traces[t]
	for _, s := range slices.Backward(tr.spells) {
		values = append(values, s.value)
		if s.knownAt < d.entered.real && (s.by == nil || !s.by.forgotten || s.shownAt < d.entered.real) {
			break
		}
	}
	if tr.blurred(d) {
		values = append(values, tr.shown(d.entered.real), tr.shown(m.now.real), tr.lastWrite().value)
	}
	return values
}

// mayHave has all the values that the gate may take to be in force.
func (m *stationModel) mayHave(d *demand, t tag) []int {
	tr := m.traces[t]
	values := tr.valuesWithin(d, inDoubt)
	if tr.verb == readOnly {
		values = m.believed(d, t)
	}
	if d.unread[t] || tr.keepsAlive && !m.keptAlive(d, tr) {
		values = append(values, tr.low, tr.high)
	}
	for _, rival := range d.rivals {
		if rival.writes(t) {
			values = append(values, rival.after(readings{})[t])
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// keptAlive reports whether the gate must know what a keepalive point has. Its time is saved every half period.
func (m *stationModel) keptAlive(d *demand, tr *tagTrace) bool {
	last := tr.lastWrite()
	fresh := m.now.real-last.by.entered.real < keepalive && (m.upsetAt < last.at.running || m.now.real-last.by.entered.real < keepalive/2)
	stopped := slices.ContainsFunc(d.rivals, func(rival *demand) bool { return rival.settings[0] == setting{power, 0} })
	return !tr.blurred(d) && !stopped && (fresh && last.by.acknowledged && m.clockSetAt < last.by.entered.running || tr.truth() == 0 && tr.shown(d.entered.real) == 0)
}

// repeated returns the first of the writes that a write may repeat while its device catches up, or nil.
func (m *stationModel) repeated(d *demand, s setting) (first *takenWrite) {
	tr := m.traces[s.tag]
	recent := tr.writesWithin(d, 2*inDoubt)
	for i := len(recent) - 1; i >= 0 && recent[i].value == s.value; i-- {
		if recent[i].counted.perhaps {
			first = &recent[i]
		}
	}
	return first
}

// mayBeIdle reports whether the gate may take a write for an unchanged value or a repeat.
func (m *stationModel) mayBeIdle(d *demand, s setting) bool {
	return slices.Contains(m.believed(d, s.tag), s.value)
}

// surelyIdle reports whether it must.
func (m *stationModel) surelyIdle(d *demand, s setting) bool {
	tr := m.traces[s.tag]
	if slices.Equal(m.mayHave(d, s.tag), []int{s.value}) && (!tr.keepsAlive || !tr.stale) {
		return true
	}
	last, by := tr.lastWrite(), tr.spell().by
	return last.value == s.value && last.counted.perhaps == (last.by == by) && by != nil && by.client == d.client && last.by.client == d.client &&
		last.by.acknowledged && !tr.stale && len(d.rivals) == 0 && !d.unread[s.tag] && m.upsetAt < by.entered.running && !m.freeze.on &&
		m.now.running-by.entered.running < settle && m.now.running-last.by.entered.running < cyclePause
}

// exemptionIsLeft reports whether the one period of a keepalive point cannot have run out. A safe value begins it anew.
func (m *stationModel) exemptionIsLeft(d *demand, t tag) bool {
	tr := m.traces[t]
	if !tr.keepsAlive {
		return true
	}
	first := m.stamp()
	for _, w := range slices.Backward(tr.writes) {
		if w.value == 0 && w.by.acknowledged && !w.by.forgotten {
			break
		}
		first = w.by.entered
	}
	return m.now.running-first.running < keepalive && !tr.blurred(d)
}
