package price

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// Which values would pass is found by asking the table about those at which an answer may change. So it cannot disagree with a verdict.

// maxTried bounds the effort of the trials for one refusal, since they run under the gate's mutex. An explanation may take four times that.
const maxTried, effortOfItem = 16_384, 16

// effort is what judging the plan has taken, in steps of the solver or the like.
func (p *Plan) effort() int { return effortOfItem*len(p.Items) + p.looked + int(p.work) }

// again makes a plan of the same request and the same readings, that is not judged yet.
func (p *Plan) again() *Plan {
	q := NewPlan(p.Config, p.Request)
	q.Snapshot, q.Others, q.Encoded, q.PassesUnread = p.Snapshot, p.Others, p.Encoded, p.PassesUnread
	q.trial = true
	q.UseHistory(p.known, p.Entered)
	q.Interpret()
	return q
}

// A candidate is a value that an item could have instead of its own.
type candidate struct {
	raw   ot.Value
	value float64
}

// candidates stand from the lowest. An item that is no single number has none.
func (p *Plan) candidates(it *Item) (list []candidate) {
	exponent, scaled := p.exponentOf(it.Point)
	if !it.Reaches() || it.Point.Compound() || it.Point.Area.Message() || it.Partial || it.Twice || it.Unreadable != "" || !scaled || p.DeniedUnread {
		return nil
	}
	for _, raw := range it.Point.Landmarks(slices.Concat(p.limitEdges(it), p.ruleEdges(it), p.budgetEdges(it)), exponent) {
		list = append(list, candidate{raw, it.Point.Read(raw, exponent).Value.Float()})
	}
	slices.SortFunc(list, func(a, b candidate) int { return cmp.Compare(a.value, b.value) })
	return slices.Compact(list)
}

// budgetEdges are where a move would use up the envelope that its request leaves.
func (p *Plan) budgetEdges(it *Item) (edges []float64) {
	if it.Point.Range == nil || !it.From.IsNumber() {
		return nil
	}
	others := 0.0
	for i := range p.Items {
		if other := &p.Items[i]; other != it && other.Charged() {
			others += other.move.Fraction
		}
	}
	session := budgets.Account{Client: p.Client.Name, Scope: p.Session, Dimension: budgets.PhysicalEnvelope}
	for _, account := range [...]budgets.Account{session, session.Total()} {
		step := (p.View.Budget(account, &p.Client.Budgets).Amount - p.View.Used(account) - others) * it.Point.Range.Max.Minus(it.Point.Range.Min)
		edges = append(edges, it.From.Float()-step, it.From.Float()+step)
	}
	return edges
}

// try judges the request with another value for one item. A value that passes on a keepalive point for one period only does not count.
func (p *Plan) try(it *Item, c candidate) (value ot.Value, passes bool) {
	q := p.again()
	defer q.Recycle()
	instead := q.itemOf(it.Point)
	exponent, _ := p.exponentOf(it.Point)
	instead.resolve(c.raw, exponent)
	instead.Unchanged = c.raw.Equal(p.rawOf(it.Point))
	q.Judge(p.View)
	p.tried += q.effort()
	instead = q.itemOf(it.Point)
	return instead.To.Value, q.Verdict.Decision == decide.Allow && (it.Point.Lapse == 0 || instead.exempt == history.Exemptions{})
}

// NearestPassing returns, for a request that is refused for a value or its size, the nearest value of that point with which it would pass now.
func (p *Plan) NearestPassing() (value ot.Value, found bool) {
	it := p.Decisive
	if it == nil || p.Undecided != nil || p.Call() != nil || p.Verdict != it.Verdict || !it.To.Value.IsNumber() || !it.refusedForValue() {
		return value, false
	}
	if p.nearest == nil {
		p.nearest = new(p.searchNearest(it))
	}
	return *p.nearest, p.nearest.Known()
}

func (p *Plan) searchNearest(it *Item) ot.Value {
	// A trial takes about as much as the verdict did.
	left := maxTried - p.effort()
	if left < 0 {
		return ot.Value{}
	}
	list, wanted := p.candidates(it), it.To.Value.Float()
	slices.SortStableFunc(list, func(a, b candidate) int { return cmp.Compare(math.Abs(a.value-wanted), math.Abs(b.value-wanted)) })
	for _, c := range list {
		if value, passes := p.try(it, c); passes {
			return value
		} else if p.tried > left {
			break
		}
	}
	return ot.Value{}
}

func (it *Item) refusedForValue() bool {
	rule := it.Verdict.Rule
	return mapping.IsRule(rule) || rule == RulePointLimit || rule == decide.CumulativeBudget || rule == decide.OutsideOperatingEnvelope || rule == RuleBadValue
}

// AddAny takes in a point with some value that is not a safe one, so that all is read that any value would need.
func (o *Encoded) AddAny(point *mapping.Point) error {
	if point.Compound() || point.Area.Message() || point.Heartbeat {
		return fmt.Errorf("%s is no single number with limits, so give a value", point.Name)
	}
	o.Points, o.Writes = append(o.Points, point), append(o.Writes, point.Writes(point.AnyUnsafe())...)
	return nil
}

// Passing lists the values that a judged request could give a point now with no operator. A single value is a band with equal ends.
// They are not known for a request with a safe value, for which no rule is read, nor for a point that is no single number.
func (p *Plan) Passing(point *mapping.Point) (bands []mapping.Interval, known bool) {
	it, open := p.itemOf(point), false
	if !it.Moves() || p.OutOfTrials() {
		return nil, false
	}
	list := p.candidates(it)
	for _, c := range list {
		if p.OutOfTrials() {
			return nil, false
		}
		value, passes := p.try(it, c)
		quantity := passes && point.IsQuantity(value)
		if open && quantity {
			bands[len(bands)-1].Max = value
		} else if passes {
			bands = append(bands, mapping.Interval{Min: value, Max: value})
		}
		open = quantity
	}
	return bands, len(list) > 0
}

// OutOfTrials reports whether Passing has given up, for a large request or many rules.
func (p *Plan) OutOfTrials() bool { return p.tried > 4*maxTried }
