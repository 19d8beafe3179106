package learn

import (
	"math"
	"slices"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/opcua/wire"
)

// fewValues is how many different values are listed one by one.
const fewValues = 8

// A track is all that was written to one point.
type track struct {
	trackKey
	usage
	byClient map[*client]*usage
	changes  []change
	course   []move

	current ot.Value
	// since is the record with which the point got its current value.
	since uint64
	// unordered is set once repeats were counted after a newer value, as an older release did. They may hide changes.
	unordered bool
	// block is the newest, while every write has been of the same registers together.
	block []ot.Value
	// lengths has the fewest and the most elements of an array.
	lengths *[2]int
	// kind and example are of the newest write.
	kind    ot.Type
	example ot.Value
}

// A usage is the values of some writes.
type usage struct {
	writes    int
	low, high ot.Value
	// values ends at one more than fewValues.
	values []ot.Value
}

// A change is a write that a budget would count.
type change struct {
	client *client
	at     time.Time
	// step is NaN where the value before is not known.
	step  float64
	to    ot.Value
	times int
}

func (l *Traffic) track(s *sample) *track {
	if l.tracks[s.trackKey] == nil {
		l.tracks[s.trackKey] = &track{trackKey: s.trackKey, byClient: map[*client]*usage{}, block: s.block}
	}
	return l.tracks[s.trackKey]
}

func (t *track) add(q *request, s *sample, seq uint64, now time.Time, times int) {
	if t.byClient[q.client] == nil {
		t.byClient[q.client] = new(usage)
	}
	t.see(s.value, times)
	t.byClient[q.client].see(s.value, times)
	t.noteShape(s)
	before := t.current
	if s.from.Known() && !q.settled {
		before = s.from
	}
	// These repeats may all have come before the newer value.
	overtaken := q.settled && t.since > q.seq && !s.value.Equal(t.current)
	if t.unordered = t.unordered || overtaken && !q.governed; overtaken {
		before = s.value
	}
	moved := !s.value.Equal(before)
	if moved && s.value.Known() {
		t.course = append(t.course, move{now, before, s.value, s.free})
	}
	switch {
	case s.free:
	case t.neverShown() && (moved || !t.point.Keepalive):
		t.changes = append(t.changes, change{q.client, now, math.NaN(), s.value, times})
	case t.alwaysCounts():
		// Only the first of them moves the point.
		t.changes = append(t.changes, change{q.client, now, step(before, s.value), s.value, times})
	case moved:
		t.changes = append(t.changes, change{q.client, now, step(before, s.value), s.value, 1})
	}
	if overtaken {
		return
	}
	if !s.value.Equal(t.current) {
		t.current, t.since = s.value, seq
	}
}

// alwaysCounts reports whether a write costs the same when it repeats the last.
func (t *track) alwaysCounts() bool {
	if t.point != nil {
		return t.point.Wears()
	}
	return t.action() > 0
}

// neverShown reports whether the gate must take each write for the worst case.
func (t *track) neverShown() bool {
	return t.point != nil && t.point.WriteOnly && t.point.CurrentFrom == nil
}

func step(from, to ot.Value) float64 {
	if !from.IsNumber() || !to.IsNumber() {
		return math.NaN()
	}
	return math.Abs(to.Minus(from))
}

func (t *track) noteShape(s *sample) {
	if len(s.block) != len(t.block) {
		t.block = nil
	} else if t.block != nil {
		t.block = s.block
	}
	if s.value.Known() {
		t.kind, t.example = s.kind, s.value
	}
	if s.kind.Numeric() && s.value.Type() == ot.String {
		t.lengths = &[2]int{0, wire.MaxElements}
	}
	if n := len(s.value.Items()); s.value.IsArray() && t.lengths == nil {
		t.lengths = &[2]int{n, max(n, 1)}
	} else if s.value.IsArray() {
		t.lengths = &[2]int{min(n, t.lengths[0]), max(n, t.lengths[1])}
	}
}

func (u *usage) see(value ot.Value, times int) {
	u.writes += times
	if value.Known() && len(u.values) <= fewValues && !slices.ContainsFunc(u.values, value.Equal) {
		u.values = append(u.values, value)
	}
	numbers := []ot.Value{value}
	if value.IsArray() && value.Type() != ot.Mixed {
		numbers = value.Items()
	}
	for _, n := range numbers {
		if n.IsNumber() && (!u.low.Known() || n.Compare(u.low) < 0) {
			u.low = n
		}
		if n.IsNumber() && (!u.high.Known() || n.Compare(u.high) > 0) {
			u.high = n
		}
	}
}

// span is the width of the range that steps would be priced against: the pack's, or else the one seen.
func (t *track) span() float64 {
	if t.point != nil && t.point.Range != nil {
		return t.point.Range.Max.Minus(t.point.Range.Min)
	}
	if !t.ranged() {
		return 0
	}
	return t.high.Minus(t.low)
}

// ranged tells a quantity from a switch or a selector.
func (t *track) ranged() bool {
	named := t.point != nil && (t.point.OnlyNamed() || t.point.Heartbeat)
	return t.low.Known() && !t.low.Equal(t.high) && t.example.Type() != ot.Bool && !named
}
