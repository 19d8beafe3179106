package price

import (
	"slices"

	"reeflexd/decide/holds"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// compareWithInForce sets each item's read against what was sent and may not be shown yet.
func (p *Plan) compareWithInForce(now holds.Span) {
	onlyStops, stops := p.OnlyStops(), p.Any((*Item).WritesStop)
	for i := range p.Items {
		it := &p.Items[i]
		if !it.Tracked() || it.assumed {
			continue
		}
		if p.PassesUnread && !onlyStops {
			it.Known, it.From, it.FromUnread = it.History.Knowledge, it.History.Current(), true
			continue
		}
		s := p.findInForce(it)
		switch it.followSent(); {
		case it.Kept:
			p.keepNeighbour(it, stops, now)
		case !it.Resolved:
			// The same bits may start a keepalive anew.
			it.Unchanged = it.Unchanged && !it.Point.Keepalive
		case it.Writes[0].Keep&it.Mask != 0 && !p.masksAlike(it):
			it.inDoubt = true
		case onlyStops && it.Carried && !it.Stops() && !s.Value.Known():
			p.carryUnread(it)
		default:
			p.compare(it, s, stops, now)
		}
	}
	if p.Any(func(it *Item) bool { return it.WritesStop() && !it.Unchanged }) {
		p.excuseNeighbours()
	}
}

// findInForce finds the values that an item's point may have, and the one from which its move counts.
func (p *Plan) findInForce(it *Item) history.Sighting {
	s, k := p.Sight(it.Point), &it.Known
	*k, it.Missing, it.Elsewhere = p.SeenBy(it.Point.Parameter, s)
	it.sighted = true
	first := len(p.inForce)
	p.inForce = p.appendInForce(p.inForce, it.Point, s, k)
	it.inForce, it.Read, it.From = slices.Clip(p.inForce[first:]), s.Value, s.Value
	switch {
	case !s.Value.Known():
	case (len(k.Unseen) > 0 && !k.Displaced || k.RoundsLast(s.At, p.Settle())) && k.Latest().Value.Known():
		it.From = k.Latest().Value.Value
	case s.Own.Known():
		it.From = s.Own
	}
	// With unread values, nothing says whether the reading is late or somebody else's. So the farther counts.
	if latest := k.Latest().Value.Value; latest.IsNumber() && s.Value.IsNumber() && (k.Left || k.HasUnread()) {
		if it.From = latest; history.Nearer(it.To.Value, latest, s.Value) {
			it.From = s.Value
		}
	}
	return s
}

// Seen returns what was read of a point, and its knowledge with that taken in. An item of a judged plan has both already.
func (p *Plan) Seen(point *mapping.Point) (ot.Value, history.Knowledge) {
	if it := p.byParameter[point.Parameter]; it != nil && it.Point == point && it.sighted {
		return it.Read, it.Known
	}
	s := p.Sight(point)
	k, _, _ := p.SeenBy(point.Parameter, s)
	return s.Value, k
}

// compare finds whether an item is unchanged, or a repeat. So far unchanged says only that its own cells are left as they were read.
func (p *Plan) compare(it *Item, s history.Sighting, stops bool, now holds.Span) {
	k, parameter, to := &it.Known, it.Point.Parameter, it.To.Value.Abridged()
	again := k.Latest().Value.Equal(to)
	switch {
	case again && k.CaughtUp(parameter, s) && p.rangeOnly(it):
		it.Unchanged = true
	case len(k.Unseen) > 0 || !s.Value.Known() && it.Point.CurrentFrom != nil:
		it.Unchanged = false
	case again && s.Value.Known():
		it.Unchanged = true
	case k.RoundsLast(s.At, p.Settle()):
		it.Unchanged = false
	case it.Point.CurrentFrom != nil:
		it.Unchanged = s.Value.Equal(it.To.Value) && it.Point.WriteOnly || it.Unchanged && k.Shows(parameter, s, it.To.Value, true)
	}
	catchingUp := again && s.Value.Known() && k.CatchingUp(parameter, now)
	if again && len(k.Unseen) > 0 && !catchingUp {
		it.From, it.mayYetShow = s.Value, !k.Displaced
	}
	if it.Point.Keepalive && !it.To.Safe {
		alive := k.KeepsAlive(parameter, to, now)
		switch {
		case alive && !s.Value.Known():
			it.From, it.inForce, it.Unchanged = it.To.Value, nil, true
		case alive:
			// Else a freeze would let it lapse while the device catches up.
			it.Unchanged = it.Unchanged || catchingUp && k.Latest().Acknowledged && !history.IsSafe(parameter, s.Value)
		case k.Lapsed(parameter, now):
			it.From, it.inForce = ot.Value{}, append(it.inForce, ot.Value{})
			fallthrough
		default:
			it.Unchanged, catchingUp = false, false
		}
	}
	// A stop passes with what it stops itself, and with what another stop concerns only by default.
	if it.Unchanged && !it.To.Safe && k.Interrupted(s.At) && (!stops || k.StopNamed && !p.Concerned[it.History].Named) {
		it.Unchanged, it.Rewrites = false, true
	}
	it.Repeats = catchingUp && it.repeatable() && slices.Contains(k.Latest().Clients, p.Client.Name) && (!k.Left || p.unlimited())
}

// others returns the values that an item's point may have besides from. Of a range, the ends say it all.
func (it *Item) others() (others []ot.Value) {
	from := it.From.Abridged()
	for _, value := range it.inForce {
		if value = value.Abridged(); !history.Alike(value, from) && !slices.ContainsFunc(others, func(v ot.Value) bool { return history.Alike(v, value) }) {
			others = append(others, value)
		}
	}
	if len(others) <= 2 || !history.Continuous(it.Point.Parameter) {
		return others
	}
	numbers := slices.DeleteFunc(slices.Clone(others), func(v ot.Value) bool { return !v.IsNumber() })
	if len(numbers) <= 2 {
		return others
	}
	return append(slices.DeleteFunc(others, ot.Value.IsNumber), slices.MinFunc(numbers, ot.Value.Compare), slices.MaxFunc(numbers, ot.Value.Compare))
}

// LargestStep is the step from the farthest value in force.
func (it *Item) LargestStep() float64 {
	step := it.move.Step
	if it.Implied {
		return max(step, it.largestCarriedStep())
	}
	for _, value := range it.inForce {
		if !value.Equal(it.From) {
			step = max(step, it.Point.Move(it.orStandstill(value), it.writtenOver(value)).Step)
		}
	}
	return step
}

// repeatsUnread reports whether an item is its client's cyclic write to a point that cannot be read.
func (p *Plan) repeatsUnread(it *Item) bool {
	latest := it.Known.Latest()
	return !it.Read.Known() && latest.Value.Equal(it.To.Value) && p.View.Now.Uptime-latest.At < p.Settle() && slices.Contains(latest.Clients, p.Client.Name)
}
