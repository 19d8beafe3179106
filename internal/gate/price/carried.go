package price

import (
	"slices"

	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// carryUnread stands in for the read of a point that a stop carries, since a stop must not wait.
func (p *Plan) carryUnread(it *Item) {
	k, to := &it.Known, it.To.Value.Abridged()
	it.From, it.inForce[0], it.FromUnread = k.Current(), k.Current(), k.Current().Known()
	if len(k.Unseen) > 0 {
		it.inForce = append(it.inForce, k.Shown.Value)
	}
	if it.Point.CurrentFrom != nil && !it.Point.WriteOnly {
		it.inForce[1] = it.From
	}
	it.Repeats = k.Latest().Value.Equal(to) && !k.Displaced
	it.Unchanged = !slices.ContainsFunc(it.inForce, func(v ot.Value) bool { return !v.Equal(to) })
}

// origin is the value from which an item's move is charged.
func (it *Item) origin() ot.Value { return it.orStandstill(it.From) }

// orStandstill stands in for an unknown value from which a stop carries a point: the next start moves it from standstill.
// An item that writes the point by itself is from the worst case, as any other.
func (it *Item) orStandstill(from ot.Value) ot.Value {
	if it.Carried || it.Implied {
		return it.knownOrStandstill(from)
	}
	return from
}

// before is the last value of a carried point that was judged.
func (it *Item) before() ot.Value { return it.knownOrStandstill(it.Known.Before.Value) }

func (it *Item) knownOrStandstill(from ot.Value) ot.Value {
	if from.Known() || it.Point.Range == nil {
		return from
	}
	standstill := []ot.Value{it.Point.Range.Min, ot.Integer(ot.Int64, 0), it.Point.Range.Max}
	slices.SortFunc(standstill, ot.Value.Compare)
	return standstill[1]
}

// countFromJudged has a write meet max_step from the last value that was judged too. Else a small step from a carried value would get round it.
// No limit judges a move toward safe, so that leaves it to the next start.
func (it *Item) countFromJudged() {
	if it.Known.Unjudged && it.Reaches() && !it.Carried && !it.Stops() && !it.idle() && !it.Repeats && !it.towardSafe {
		it.inForce, it.JudgedAtStart = append(it.inForce, it.before()), true
	}
}

// mayStart reports whether an item could put carried values in force.
func (it *Item) mayStart() bool { return it.Moves() && len(it.Point.StartsWith) > 0 }

// startLists returns the lists of what some items' starts put in force.
func (p *Plan) startLists(starts func(*Item) bool) [][]*mapping.Parameter {
	return p.distinctLists(func(it *Item) []*mapping.Parameter {
		if starts(it) {
			return it.Point.StartsWith
		}
		return nil
	})
}

// bringInCarried adds the points that the request's starts put in force. An approval
// binds them all, and one that would not have passed alone counts as written now.
func (p *Plan) bringInCarried() {
	lists := p.startLists(func(it *Item) bool { return it.Charged() && !it.Carried && it.mayStart() })
	if len(lists) == 0 {
		return
	}
	places := map[*mapping.Parameter]int{}
	for i := range slices.Backward(p.Items) {
		places[p.Items[i].parameter()] = i
	}
	for _, parameter := range slices.Concat(lists...) {
		i, written := places[parameter]
		if !written {
			i, p.Items = len(p.Items), append(p.Items, p.imply(parameter.Primary))
			places[parameter] = i
		}
		switch it := &p.Items[i]; {
		case it.JudgedAtStart && !it.Implied && it.Point.Move(it.before(), it.To).Step > it.move.Step:
			it.From, it.inForce = it.before(), append(it.inForce, it.From)
			p.describe(it)
		case it.bound || it.Counts && !it.free() && it.Verdict.Rule != RuleRepeated && (!it.towardSafe || !it.Known.Unjudged):
		case it.Known.Unjudged && !it.assumed:
			it.From, it.inForce = it.before(), append(it.inForce, it.before())
			it.Counts, it.permitted, it.JudgedAtStart, it.Unchanged, it.Repeats, it.Carried = true, true, true, false, false, false
			it.towardSafe, it.exempt[history.TowardSafe] = false, false
			p.describe(it)
			p.judgeItem(it)
		default:
			it.bound, it.From = true, it.To.Value
			p.describe(it)
		}
	}
}

// imply makes an item of a point that the request does not write, at the value that it has.
func (p *Plan) imply(point *mapping.Point) Item {
	it := Item{
		Point: point, History: p.HistoryOf(point.Parameter), Writes: []ot.Write{{Address: point.Address}},
		Mask: point.Mask(), Implied: true, Resolved: true, Unchanged: true,
	}
	if it.To.Value, it.assumed = p.assumed[point.Parameter]; it.assumed {
		return it
	}
	p.findInForce(&it)
	if it.To.Value = it.From; !it.From.Known() {
		it.To.Value = it.Known.Latest().Value.Value
	}
	return it
}

// largestCarriedStep is the step to the farthest value that a start may put in force.
func (it *Item) largestCarriedStep() (step float64) {
	for _, value := range it.inForce {
		if value.Known() {
			step = max(step, it.Point.Move(it.origin(), mapping.Reading{Value: value}).Step)
		}
	}
	return step
}
