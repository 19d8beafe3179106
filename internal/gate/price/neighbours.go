package price

import (
	"slices"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// chooseWritten decides which items count as written. In a block or a packed
// word, a point that is left as it is mostly does not.
func (p *Plan) chooseWritten() {
	several := len(p.Items) > 1
	if several {
		p.indexItems()
	}
	p.listSafe()
	p.markCarried((*Item).Stops)
	excused := several && p.Any((*Item).MayWrite)
	// A safe value that is there already is a stop, unless the request is plainly about something else.
	elsewhere := p.Any(func(it *Item) bool { return !it.Unchanged && !it.Repeats && !it.Stops() && !it.Beats() && !it.Carried })
	for i := range p.Items {
		it := &p.Items[i]
		switch {
		case it.Implied:
		case it.Spare():
			it.Counts = !it.Unchanged && !p.DeniedUnread && !it.unnamed
		case p.DeniedUnread && excused:
			// Nothing was read, so the others may well be neighbours.
			it.Counts = beyondReading(it) || it.ByName() && (!it.MayWrite() || !it.Stops() && it.Resolved && (!it.sound() || it.To.Outside))
		case it.Unchanged && excused && !it.Twice && !it.inDoubt && !it.ByName():
			it.Counts = p.countsUnchanged(it) || it.Stops() && !elsewhere && !it.Kept || it.Beats()
		default:
			it.Counts = true
		}
	}
	// A stop that counts only for a rule of its own carries nothing, or that rule would let more through.
	p.markCarried(func(it *Item) bool { return it.Counts && it.Stops() && (!it.Unchanged || !elsewhere) })
}

// indexItems also finds a parameter that the request writes twice. Only two
// aliases that agree are one write.
func (p *Plan) indexItems() {
	clear(p.byParameter)
	for i := range p.Items {
		it := &p.Items[i]
		if it.Point == nil {
			continue
		}
		first := p.byParameter[it.Point.Parameter]
		switch {
		case first == nil:
			p.byParameter[it.Point.Parameter] = it
		case first.Unchanged && it.Unchanged && first.Point != it.Point:
		case first.Point != it.Point && first.To.Value.Equal(it.To.Value) && !it.wears:
			it.Unchanged = true
		default:
			first.Twice, it.Twice = true, true
		}
	}
}

func (p *Plan) listSafe() {
	p.safe = p.safe[:0]
	for i := range p.Items {
		if p.Items[i].To.Safe {
			p.safe = append(p.safe, i)
		}
	}
}

// anyStop is Any among the stops, once chooseWritten has listed the safe values.
func (p *Plan) anyStop(is func(*Item) bool) bool {
	return slices.ContainsFunc(p.safe, func(i int) bool { return p.Items[i].WritesStop() && is(&p.Items[i]) })
}

func (p *Plan) countsUnchanged(it *Item) bool {
	point := it.Point
	if it.wears || point.SafetyFunction && !point.WriteBack && !point.Packed() || point.Verb == decide.Mode && p.unmetInterlock(it) != nil {
		return true
	}
	it.countsFor = p.brokenRules(it)
	return p.heldToRules(it, it.countsFor)
}

// unmetInterlock returns an interlock that is not met, cannot be read, or is changed by this request.
func (p *Plan) unmetInterlock(it *Item) *mapping.Interlock {
	if !it.Writable() {
		return nil
	}
	conditions := it.Point.Conditions()
	for i := range conditions {
		interlock := &conditions[i]
		if _, fails := p.Failing(interlock, true); fails || p.alters(interlock.Point) {
			return interlock
		}
	}
	return nil
}

func (p *Plan) alters(point *mapping.Point) bool {
	it := p.byParameter[point.Parameter]
	return it != nil && (!it.Unchanged && !it.Repeats && !it.JudgedAtStart || it.Twice)
}

// excuseNeighbours keeps a stop from being lost for a neighbour that is in doubt: any value
// in force leaves that as it is, unless it could start something that has been stopped.
func (p *Plan) excuseNeighbours() {
	for i := range p.Items {
		it := &p.Items[i]
		if !it.Reaches() || !it.Resolved || it.Unchanged || it.Rewrites || it.Stops() || it.Carried || it.ByName() || it.Point.Keepalive {
			continue
		}
		stopped := slices.ContainsFunc(it.inForce, func(v ot.Value) bool { return history.IsSafe(it.Point.Parameter, v) })
		it.Unchanged = slices.ContainsFunc(it.inForce, it.To.Value.Equal) && (it.To.Safe || !stopped)
	}
}

// masksAlike reports whether a mask write that keeps some of a value's bits has one result, whichever value is in force.
func (p *Plan) masksAlike(it *Item) bool {
	exponent, _ := p.exponentOf(it.Point)
	return !slices.ContainsFunc(it.Known.Unseen, func(v history.Sent) bool {
		raw, err := it.Point.Encode(v.Value.Value, exponent)
		return err != nil || !it.Point.Read(it.Raw(uint16(it.Point.Writes(raw)[0].Value.Uint())), exponent).Value.Equal(it.To.Value)
	})
}

// keepNeighbour chooses what a write in units puts in a field that it does not name. Its link reads the
// register and writes it back, which would undo a write that the device does not show yet.
func (p *Plan) keepNeighbour(it *Item, stops bool, now holds.Span) {
	k, parameter := &it.Known, it.Point.Parameter
	if it.From, it.inForce = it.Read, nil; p.Encoded == nil || !it.Resolved {
		return
	}
	ended := k.Interrupted(p.Entered.Uptime) || k.Lapsed(parameter, now)
	if it.inDoubt = !stops && ended && history.StartsSomething(it.Read); it.inDoubt || len(k.Unseen) == 0 {
		return
	}
	value := k.Latest().Value.Value
	// Writing a start again is like repeating it, which a freeze does not allow.
	mayRepeat := k.Latest().Acknowledged && k.CatchingUp(parameter, now) && (!history.IsSafe(parameter, it.Read) || !p.halted(it))
	if !history.IsSafe(parameter, value) && !mayRepeat {
		if it.inDoubt = !stops; it.inDoubt {
			return
		}
		value, it.Undoes = it.Read, true
		if i := slices.IndexFunc(k.Unseen, func(v history.Sent) bool { return history.IsSafe(parameter, v.Value.Value) }); i >= 0 {
			value = k.Unseen[i].Value.Value
		}
	}
	exponent, _ := p.exponentOf(it.Point)
	raw, err := it.Point.Encode(value, exponent)
	if err != nil || !it.Point.RememberedWhole(value) {
		it.inDoubt = !stops
		return
	}
	it.resolve(raw, exponent)
	it.From, p.fills = it.To.Value, append(p.fills, it.Point.Writes(raw)...)
	// The seconds in which a start may be repeated run from its own client's last write.
	it.Resent = !it.Undoes && (it.To.Safe || !k.MayBeStopped(parameter))
}
