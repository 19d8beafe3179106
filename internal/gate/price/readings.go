package price

import (
	"cmp"
	"slices"

	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A Snapshot is one read of one device. Points are asked for, the spans are laid out, and a reader fills in the values.
type Snapshot struct {
	Device *config.Device
	Spans  []ot.Span
	// starts has the place in Values of each span's first cell.
	starts []int
	Values []ot.Value
	// Entered is no later than the read.
	Entered holds.Instant
	known   *history.Set
	// recalled has the histories as they were before the read, of a device whose requests go on meanwhile.
	recalled map[*mapping.Parameter]*history.Point
	// assumed has the values that the earlier steps of a recipe will have left.
	assumed map[*mapping.Parameter]ot.Value
	// takenIn has the parameters whose knowledge has this read in it already.
	takenIn map[*mapping.Parameter]bool
	scratch []ot.Value
}

// empty keeps the room, for any device.
func (r *Snapshot) empty() {
	clear(r.Values)
	clear(r.scratch)
	*r = Snapshot{Spans: r.Spans[:0], starts: r.starts[:0], Values: r.Values[:0], scratch: r.scratch[:0]}
}

// UseHistory lets the read be set against what was sent. From then on, asking about values in force needs the gate's mutex.
func (r *Snapshot) UseHistory(known *history.Set, now holds.Instant) { r.known, r.Entered = known, now }

// HistoryOf returns the history of one of the device's parameters.
func (r *Snapshot) HistoryOf(parameter *mapping.Parameter) *history.Point {
	if r.recalled != nil {
		return r.recalled[parameter]
	}
	return r.known.Of(r.Device, parameter)
}

// CellsOf returns the values of the span at some place.
func (r *Snapshot) CellsOf(span int) []ot.Value {
	return r.Values[r.starts[span]:][:r.Spans[span].Cells]
}

// Need asks for a point, and for its scale factor.
func (r *Snapshot) Need(point *mapping.Point) {
	for ; point != nil; point = point.ScaleFrom {
		r.Spans = append(r.Spans, point.Span)
	}
}

// NeedInForce asks for all that shows which value of a point is in force.
func (r *Snapshot) NeedInForce(point *mapping.Point) {
	if !point.WriteOnly {
		r.Spans = append(r.Spans, point.Span)
	}
	r.Need(point.ScaleFrom)
	r.Need(point.CurrentFrom)
}

// LaySpans makes room for the values of the spans, each once.
func (r *Snapshot) LaySpans() {
	slices.SortFunc(r.Spans, func(a, b ot.Span) int { return a.Compare(b.Address) })
	r.Spans = slices.Compact(r.Spans)
	cells := 0
	for _, span := range r.Spans {
		r.starts = append(r.starts, cells)
		cells += span.Cells
	}
	r.Values = slices.Grow(r.Values, cells)[:cells]
}

func (r *Snapshot) find(at ot.Address) (span int, found bool) {
	// The points of a block mostly lie side by side, and are of one size.
	if len(r.Spans) > 1 && at.Index > r.Spans[0].Index {
		i := int(at.Index-r.Spans[0].Index) / max(r.Spans[0].Cells, 1)
		if 0 < i && i < len(r.Spans) && r.Spans[i].Address == at && r.Spans[i-1].Index != at.Index {
			return i, true
		}
	}
	return slices.BinarySearchFunc(r.Spans, at, func(s ot.Span, at ot.Address) int { return s.Compare(at) })
}

// Cells returns what was read at an address, or nil.
func (r *Snapshot) Cells(at ot.Address) []ot.Value {
	i, found := r.find(at)
	if !found {
		return nil
	}
	cells := r.CellsOf(i)
	if slices.ContainsFunc(cells, func(cell ot.Value) bool { return !cell.Known() }) {
		return nil
	}
	return cells
}

func (r *Snapshot) rawOf(point *mapping.Point) ot.Value {
	if cells := r.Cells(point.Address); cells != nil && !point.WriteOnly {
		return point.Raw(cells)
	}
	return ot.Value{}
}

func (r *Snapshot) exponentOf(point *mapping.Point) (int, bool) {
	if point.ScaleFrom == nil {
		return 0, true
	}
	return point.Exponent(r.rawOf(point.ScaleFrom))
}

// ValueOf returns a point's value in units, which may be unknown, and its resolution.
func (r *Snapshot) ValueOf(point *mapping.Point) (ot.Value, float64) {
	if value, ok := r.assumed[point.Parameter]; ok && !point.WriteOnly {
		return value, 0
	}
	exponent, ok := r.exponentOf(point)
	raw := r.rawOf(point)
	if !ok || !raw.Known() {
		return ot.Value{}, 0
	}
	value := point.Read(raw, exponent).Value
	return value, point.Resolution(value, exponent)
}

// Settle is how long the device may take to show a write.
func (r *Snapshot) Settle() holds.Span { return holds.Span(r.Device.Pack.Settle) }

// Sight returns what was read of a point.
func (r *Snapshot) Sight(point *mapping.Point) (s history.Sighting) {
	s.Value, s.Resolution = r.ValueOf(cmp.Or(point.CurrentFrom, point))
	if s.At = r.Entered.Uptime; point.CurrentFrom != nil && !point.WriteOnly {
		// The value in force may pass by a target that the register does not have.
		if s.Own, _ = r.ValueOf(point); !s.Own.Known() {
			s.Value = ot.Value{}
		}
	}
	return s
}

// SeenBy returns the knowledge of a parameter with a read taken in. It changes nothing.
func (r *Snapshot) SeenBy(parameter *mapping.Parameter, s history.Sighting) (k history.Knowledge, missing ot.Value, elsewhere bool) {
	m := r.HistoryOf(parameter)
	if m.Outdated() {
		return history.Knowledge{Unseen: []history.Sent{{At: s.At}}}, missing, false
	}
	if k, s.Value, s.Own = m.Knowledge, s.Value.Abridged(), s.Own.Abridged(); !r.takenIn[parameter] {
		missing, elsewhere = k.See(parameter, s, r.Settle())
	}
	return k, missing, elsewhere
}

// AssumeSeen gives a parameter a knowledge that has this read in it. Taken in again, the read could prove values that it did not.
func (r *Snapshot) AssumeSeen(parameter *mapping.Parameter, k history.Knowledge) {
	if r.takenIn == nil {
		r.takenIn = map[*mapping.Parameter]bool{}
	}
	r.HistoryOf(parameter).Knowledge, r.takenIn[parameter] = k, true
}

// appendInForce appends every value that a point may have.
func (r *Snapshot) appendInForce(values []ot.Value, point *mapping.Point, s history.Sighting, k *history.Knowledge) []ot.Value {
	if values = append(values, s.Value); point.CurrentFrom != nil && !point.WriteOnly {
		values = append(values, s.Own)
	}
	for i := range k.Unseen {
		values = append(values, k.Unseen[i].Value.Value)
	}
	if k.RoundsLast(s.At, r.Settle()) {
		values = append(values, k.Last.Value.Value)
	}
	return values
}

// inForceOf returns every value of a point that the request does not write, for interlocks and rules. The next call reuses the list.
// With mayHaveEnded, a value that a stop or a lapse may have ended is unknown too.
func (r *Snapshot) inForceOf(point *mapping.Point, mayHaveEnded bool) []ot.Value {
	if _, assumed := r.assumed[point.Parameter]; assumed || point.ReadOnly() || point.Heartbeat {
		value, _ := r.ValueOf(point)
		r.scratch = append(r.scratch[:0], value)
		return r.scratch
	}
	s := r.Sight(point)
	k, _, _ := r.SeenBy(point.Parameter, s)
	r.scratch = r.appendInForce(r.scratch[:0], point, s, &k)
	if value, alive := k.KeptAliveUnread(point.Parameter, s.At); alive {
		r.scratch = append(r.scratch[:0], value)
	}
	if mayHaveEnded && (k.Lapsed(point.Parameter, s.At) || k.StopNamed && s.At < k.StopSettles && history.StartsSomething(s.Value)) {
		r.scratch = append(r.scratch, ot.Value{})
	}
	return r.scratch
}

// Failing returns a value that a point may have, and that does not meet a condition on it.
// A recipe may wait for what its own stop brings about, so only an interlock doubts a value that may have ended.
func (r *Snapshot) Failing(condition *mapping.Interlock, interlock bool) (value ot.Value, found bool) {
	values := r.inForceOf(condition.Point, interlock)
	if i := slices.IndexFunc(values, func(v ot.Value) bool { return !condition.Met(v) }); i >= 0 {
		return values[i], true
	}
	return ot.Value{}, false
}
