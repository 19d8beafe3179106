package simulation

import (
	"slices"
	"time"
)

// A swing is the direction of the values written to a tag. It has none until they have left the deadband, also after a blur.
type swing struct {
	begun     bool
	low, high int
	direction int
	// proven is set after its first reversal, which the gate may take for the first move.
	proven bool
}

func (s swing) reverses(value int) bool {
	return s.direction > 0 && value < s.high-deadband || s.direction < 0 && value > s.low+deadband
}

// goesOn reports whether a value lies beyond the farthest since the last reversal.
func (s swing) goesOn(value int) bool {
	return s.direction > 0 && value > s.high || s.direction < 0 && value < s.low
}

func (s swing) with(value int) swing {
	switch {
	case !s.begun:
		return swing{begun: true, low: value, high: value}
	case s.reverses(value):
		return swing{true, value, value, -s.direction, true}
	case s.direction == 0 && value > s.low+deadband:
		s.direction = 1
	case s.direction == 0 && value < s.high-deadband:
		s.direction = -1
	}
	s.low, s.high = min(s.low, value), max(s.high, value)
	return s
}

// count notes a write that its device has not refused, before it takes effect.
func (m *stationModel) count(d *demand, s setting) {
	tr := m.traces[s.tag]
	w := takenWrite{value: s.value, by: d, at: m.stamp()}
	w.counted = bounds{!m.mayBeIdle(d, s), !m.surelyIdle(d, s)}
	if tr.reversal(&w); !w.counted.surely && (s.value != tr.lastWrite().value || !tr.swing.begun) || tr.blurred(d) {
		// The gate may or may not take it for a value that was written.
		tr.swing = swing{}
	} else {
		tr.swing = tr.swing.with(s.value)
	}
	tr.writes = append(tr.writes, w)
}

func (tr *tagTrace) reversal(w *takenWrite) {
	reverses := tr.swing.reverses(w.value)
	w.reversal = bounds{w.counted.surely && reverses && tr.swing.proven, w.counted.perhaps && (reverses || tr.swing.direction == 0)}
}

// countsAsChange leaves out the values that max_changes is not about.
func (tr *tagTrace) countsAsChange(value int) bool { return !tr.onlyStarts || value == 1 }

// surelyWithin counts the writes that the gate must have in a period. One counts from its decision at the earliest.
func (m *stationModel) surelyWithin(tr *tagTrace, per time.Duration, counts func(takenWrite) bool) (n int) {
	for _, w := range slices.Backward(tr.writes) {
		if m.now.running-w.at.running > per {
			break
		}
		if m.now.running-w.by.entered.running < per && (w.value != 0 || !tr.stops || !w.by.forgotten) && counts(w) {
			n++
		}
	}
	return n
}

// perhapsWithin counts those that it may have. One counts from its answer at the latest.
func (tr *tagTrace) perhapsWithin(d *demand, per time.Duration, counts func(takenWrite) bool) (n int) {
	for _, w := range tr.writesWithin(d, atMost(per)) {
		if counts(w) {
			n++
		}
	}
	return n
}

func atMost(per time.Duration) time.Duration { return per + per*6/100 + 2*timeout }

// exceededLimits has the limits that a write truly exceeds.
func (m *stationModel) exceededLimits(d *demand, s setting) (beyond []excess) {
	tr := m.traces[s.tag]
	if s.safe() || m.mayBeIdle(d, s) {
		return nil
	}
	add := func(kind string, exceeded bool) {
		if exceeded {
			beyond = append(beyond, excess{kind: kind, name: s.tag.String() + " " + kind, onLimit: d.edition.onLimit(tr.group)})
		}
	}
	add("max_rate", tr.maxRate > 0 && m.outruns(d, s))
	if tr.maxReversals > 0 && tr.swing.proven {
		n := m.surelyWithin(tr, period, func(w takenWrite) bool { return w.reversal.surely })
		add("max_reversals", tr.swing.reverses(s.value) && n >= tr.maxReversals || tr.swing.goesOn(s.value) && tr.turnedByAStop() && n > tr.maxReversals)
	}
	add("max_changes", tr.maxChanges > 0 && tr.countsAsChange(s.value) &&
		m.surelyWithin(tr, changesPeriod, func(w takenWrite) bool { return w.counted.surely && tr.countsAsChange(w.value) }) >= tr.maxChanges)
	add("min_dwell", m.dwells(tr))
	return beyond
}

// turnedByAStop reports whether the last reversal was a safe value. One that an operator has approved binds no later move.
func (tr *tagTrace) turnedByAStop() bool {
	for _, w := range slices.Backward(tr.writes) {
		if w.reversal.perhaps {
			return tr.stops && w.value == 0
		}
	}
	return false
}

// outruns looks back over the values of a period, as far as the gate's own writes have led from one to the next.
func (m *stationModel) outruns(d *demand, s setting) bool {
	tr := m.traces[s.tag]
	if tr.blurred(d) {
		return false
	}
	for _, had := range slices.Backward(tr.spells) {
		// A move back toward a value is free, however far a stop has led from it.
		away := distance(had.value, s.value) > distance(had.value, tr.truth()) || between(had.value, tr.truth(), s.value)
		if away && distance(had.value, s.value) > float64(tr.maxRate) {
			return true
		}
		if had.by == nil || m.now.running-had.by.entered.running >= period || had.by.entered.since(tr.blurredAt) <= keepalive+inDoubt {
			break
		}
	}
	return false
}

// dwells reports whether a write began the value less than its dwell time ago, and the gate knew the one before.
func (m *stationModel) dwells(tr *tagTrace) bool {
	now := tr.spell()
	return slices.Contains(tr.dwellsAt, now.value) && now.by != nil && m.now.running-now.by.entered.running < dwell &&
		tr.spells[len(tr.spells)-2].by != nil && !tr.blurred(now.by)
}

// doubtfulLimits has the limits that a demand may exceed, for all that the gate knows.
func (m *stationModel) doubtfulLimits(d *demand) (doubts []excess) {
	for _, s := range d.settings {
		tr := m.traces[s.tag]
		if s.safe() || m.surelyIdle(d, s) {
			continue
		}
		add := func(kind string, exceeded func(of func(takenWrite) bool) bool) {
			if exceeded(all) {
				own := exceeded(func(w takenWrite) bool { return w.by.client == d.client })
				doubts = append(doubts, excess{kind, s.tag.String() + " " + kind, d.edition.onLimit(tr.group), own})
			}
		}
		add("max_rate", func(of func(takenWrite) bool) bool { return tr.maxRate > 0 && m.mayOutrun(d, s, of) })
		add("max_reversals", func(of func(takenWrite) bool) bool {
			// Among a client's own writes, others may be reversals than among all.
			own := !of(takenWrite{by: &demand{}})
			n := tr.perhapsWithin(d, period, func(w takenWrite) bool { return (w.reversal.perhaps || own) && of(w) })
			turns := own || tr.swing.direction == 0 || tr.swing.reverses(s.value) || len(d.rivals) > 0
			return tr.maxReversals > 0 && (n > tr.maxReversals || n == tr.maxReversals && turns)
		})
		add("max_changes", func(of func(takenWrite) bool) bool {
			n := tr.perhapsWithin(d, changesPeriod, func(w takenWrite) bool { return w.counted.perhaps && tr.countsAsChange(w.value) && of(w) })
			return tr.maxChanges > 0 && n >= tr.maxChanges
		})
		add("min_dwell", func(of func(takenWrite) bool) bool { return tr.dwellsAt != nil && m.mayDwell(d, s, of) })
	}
	return doubts
}

// unsure reports whether the gate may have been wrong about a tag within some time.
func (tr *tagTrace) unsure(d *demand, within time.Duration) bool {
	return tr.stale || d.entered.since(tr.unsureAt) <= within ||
		slices.ContainsFunc(tr.writesWithin(d, within), func(w takenWrite) bool { return w.by.unread[w.by.settings[0].tag] })
}

func (m *stationModel) mayOutrun(d *demand, s setting, of func(takenWrite) bool) bool {
	tr := m.traces[s.tag]
	far := func(from int) bool { return distance(from, s.value) > float64(tr.maxRate) }
	if slices.ContainsFunc(m.mayHave(d, s.tag), far) {
		return true
	}
	if tr.perhapsWithin(d, period, func(w takenWrite) bool { return w.counted.perhaps && of(w) }) == 0 {
		return tr.stale && far(tr.lastWrite().value)
	}
	return d.unread[s.tag] || tr.unsure(d, atMost(period)) || slices.ContainsFunc(tr.valuesWithin(d, atMost(period)), far)
}

func (m *stationModel) mayDwell(d *demand, s setting, of func(takenWrite) bool) bool {
	tr := m.traces[s.tag]
	if !d.unread[s.tag] && !slices.ContainsFunc(m.mayHave(d, s.tag), func(value int) bool { return slices.Contains(tr.dwellsAt, value) }) && !tr.unsure(d, atMost(dwell)) {
		return false
	}
	// A value that is written again before it shows may be taken for one that was ended elsewhere.
	again := tr.perhapsWithin(d, inDoubt+dwell, func(w takenWrite) bool { return w.counted.perhaps && !w.counted.surely }) > 0 || m.repeated(d, s) != nil
	return again || tr.unsure(d, atMost(dwell)) ||
		tr.perhapsWithin(d, dwell, func(w takenWrite) bool { return w.counted.perhaps && slices.Contains(tr.dwellsAt, w.value) && of(w) }) > 0
}
