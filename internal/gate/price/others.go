package price

import (
	"slices"

	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// Others has the points of other devices that a request's rules name. Until they are read, each could be anything.
//
// Requests to those devices go on meanwhile. So a reading is set against what was known just before it,
// and each value that the gate lets through from then until the verdict counts as well.
type Others struct {
	// Snapshots has a read of each device.
	Snapshots []*Snapshot
	// ReadErrors has what became of each, once they are read.
	ReadErrors []error
	points     map[otherKey]*other
	byHistory  map[*history.History]*other
}

type otherKey struct {
	device    string
	parameter *mapping.Parameter
}

type other struct {
	point *mapping.Point
	from  *Snapshot
	// meaning is what the point's bits mean to the rule.
	meaning string
	// inForce is nil until the point is read.
	inForce, letThrough []ot.Value
}

func (o *Others) need(d *config.Device, point *mapping.Point) {
	key := otherKey{d.Name, point.Parameter}
	if o.points[key] != nil {
		return
	}
	i := slices.IndexFunc(o.Snapshots, func(s *Snapshot) bool { return s.Device == d })
	if i < 0 {
		i, o.Snapshots = len(o.Snapshots), append(o.Snapshots, &Snapshot{Device: d})
	}
	if o.points == nil {
		o.points = map[otherKey]*other{}
	}
	o.points[key] = &other{point: point, from: o.Snapshots[i]}
	o.Snapshots[i].NeedInForce(point)
}

// Recall takes a copy of what is known of the points. It comes before they are read.
func (o *Others) Recall(known *history.Set, now holds.Instant) {
	for _, s := range o.Snapshots {
		s.UseHistory(known, now)
		s.recalled = map[*mapping.Parameter]*history.Point{}
	}
	o.byHistory = map[*history.History]*other{}
	for key, x := range o.points {
		if x.point.Verb != "" {
			live := known.Of(x.from.Device, key.parameter)
			then := *live
			then.History = &history.History{Stored: live.Stored}
			then.Unseen = slices.Clone(then.Unseen)
			x.from.recalled[key.parameter], x.meaning, o.byHistory[live.History] = &then, live.Meaning, x
		}
	}
}

// WrittenBy reports whether a request to another device writes one of the points, once they are recalled.
func (o *Others) WrittenBy(p *Plan) bool {
	return p.Any(func(it *Item) bool { return it.Reaches() && o.byHistory[it.History.History] != nil })
}

// NoteLetThrough takes in the values of a request to another device that has passed.
func (o *Others) NoteLetThrough(p *Plan) {
	for i := range p.Items {
		it := &p.Items[i]
		if !it.Reaches() || o.byHistory[it.History.History] == nil {
			continue
		}
		x, value := o.byHistory[it.History.History], it.To.Value
		if it.History.Meaning != x.meaning {
			value = ot.Value{}
		}
		x.letThrough = appendNew(x.letThrough, value)
	}
}

// Interpret finds the values in force, once the snapshots are read.
func (o *Others) Interpret() {
	for _, x := range o.points {
		x.inForce = slices.Clone(x.from.inForceOf(x.point, true))
	}
}

// InForce has the values of each point that was read, by its ref.
func (o *Others) InForce() map[string][]history.Value {
	all := map[string][]history.Value{}
	for key, x := range o.points {
		if ref := key.device + "." + x.point.Name; x.inForce != nil {
			for _, value := range appendNew(nil, slices.Concat(x.inForce, x.letThrough)...) {
				all[ref] = append(all[ref], history.Value{Value: value.Abridged()})
			}
		}
	}
	return all
}

// Assume takes what InForce once gave in place of a read.
func (o *Others) Assume(inForce map[string][]history.Value) {
	for key, x := range o.points {
		for _, value := range inForce[key.device+"."+x.point.Name] {
			x.inForce = append(x.inForce, value.Value)
		}
	}
}

// valuesOf also reports whether the point was read.
func (o *Others) valuesOf(operand *mapping.Operand) (_ []ot.Value, read bool) {
	if o != nil {
		if x := o.points[otherKey{operand.Device, operand.Point.Parameter}]; x != nil && len(x.inForce) > 0 {
			return slices.Concat(x.inForce, x.letThrough), true
		}
	}
	return []ot.Value{{}}, false
}

func appendNew(list []ot.Value, values ...ot.Value) []ot.Value {
	for _, value := range values {
		if !slices.ContainsFunc(list, func(v ot.Value) bool { return history.Alike(v, value) }) {
			list = append(list, value)
		}
	}
	return list
}
