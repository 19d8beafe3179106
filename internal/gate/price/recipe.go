package price

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A Recipe is the price of a whole run: each step is judged by the table, from where the steps before it will have left its point.
type Recipe struct {
	*Call
	// Plans has a plan for each step that writes, and Snapshot is one read for all steps.
	Plans    []*Plan
	plans    map[*Step]*Plan
	Snapshot Snapshot
	// Others is shared by all plans.
	Others Others

	Price
	// Priced has the writes of the steps, up to the one that is Refused, if one is.
	Priced  []audit.Write
	Refused *Plan
	// Found has the courses of the points as the read has shown them, before any step.
	Found map[*history.Point]*history.Course
}

// NewRecipe plans a call that is resolved.
func NewRecipe(cfg *config.Config, call *Call, fits func([]ot.Write) error) (*Recipe, *Undecided) {
	q := &Recipe{Call: call, plans: map[*Step]*Plan{}, Snapshot: Snapshot{Device: call.On}}
	for _, s := range call.Steps {
		if s.Waits() {
			q.Snapshot.Need(history.ShownBy(s.Target))
			continue
		}
		o, undecided := Encode(cfg, s.InUnits(), fits)
		if undecided != nil {
			return nil, undecided
		}
		p := NewPlan(cfg, o.Request(cfg, nil))
		p.Encoded, p.forecast, p.Others = o, true, &q.Others
		p.ListReadings()
		q.Plans, q.plans[s], q.Snapshot.Spans = append(q.Plans, p), p, append(q.Snapshot.Spans, p.Spans...)
	}
	q.Snapshot.LaySpans()
	return q, nil
}

// Judge adds up the steps of a call that has been forecast, and leaves with each the charges to reserve for it.
func (q *Recipe) Judge(v View) {
	q.View, q.Verdict = v, Allow(decide.DefaultAllow)
	if why := q.hindrance(); why != nil {
		q.GiveUp(why)
		return
	}
	spent := map[overrunKey]float64{}
	courses := map[*mapping.Parameter]*history.Course{}
	q.Found = map[*history.Point]*history.Course{}
	for _, p := range q.Plans {
		p.forecastCourses = courses
		p.Judge(v)
		it := p.itemOf(p.Encoded.Step.Target)
		if it.Reaches() && !it.assumed && !it.JudgedAtStart && !p.DeniedUnread && courses[it.Point.Parameter] == nil {
			q.Found[it.History] = p.courseFound(it)
		}
		q.Priced = append(q.Priced, p.WritesOf()...)
		if p.Verdict.Decision < q.Verdict.Decision {
			q.Verdict = p.Verdict
		}
		if p.Verdict.Decision == decide.Deny {
			q.Refused = p
			return
		}
		p.Encoded.Step.keepPrice(p)
		if it.Reaches() {
			courses[it.Point.Parameter] = p.CourseAfter(it, v.Now.Uptime)
		}
		for m, c := range p.Concerned {
			if m != it.History {
				courses[c.Parameter] = cmp.Or(courses[c.Parameter], m.Course).Stopped(c, false, v.Now.Uptime)
			}
		}
		q.Governed = q.Governed || p.Governed
		q.add(p, spent)
		v.Reserved = slices.Concat(v.Reserved, p.Charges)
	}
	if !q.On.Protected() || !q.Governed {
		return
	}
	for _, p := range q.Plans {
		if q.Hold = p.rejected(q.Verdict.Decision == decide.RequireApproval); q.Hold != nil {
			q.Verdict = Deny(RuleRejected)
			return
		}
	}
	q.consider(q.ask(), q.coveredBy)
	q.consultDisk(q.On.Timeout, RuleCannotRecord)
}

// hindrance returns what, beyond its steps, keeps a run from starting.
func (q *Recipe) hindrance() *Undecided {
	if off := q.View.State.DisabledRecipe(q.Call.Recipe); off != nil {
		return &Undecided{fmt.Errorf("%s has disabled it", off.By), RuleRecipeDisabled}
	}
	for _, other := range q.View.Runs {
		if q.Moves && slices.ContainsFunc(q.Points, other.Writes) {
			return &Undecided{fmt.Errorf("%s is running %s on its points", other.Client.Name, other.Recorded()), RuleReserved}
		}
	}
	return nil
}

func (s *Step) keepPrice(p *Plan) {
	s.priced, s.Reserved = map[string]size{}, slices.Clone(p.Charges)
	for i := range p.Items {
		if it := &p.Items[i]; it.Charged() {
			s.priced[it.History.Ref] = size{step: it.move.Step, largest: it.LargestStep(), asked: it.asksPeople(), overTime: it.overTime, broken: it.Broken}
		} else if it.bound {
			s.priced[it.History.Ref] = size{bound: it.To.Value}
		}
	}
}

// Forecast gives each step the values that the steps before it will have left.
func (q *Recipe) Forecast() error {
	assumed, stopped := map[*mapping.Parameter]ot.Value{}, map[*mapping.Parameter]bool{}
	q.Snapshot.assumed = assumed
	for _, s := range q.Steps {
		if s.Waits() {
			now, _ := q.Snapshot.ValueOf(history.ShownBy(s.Target))
			if condition := s.Awaited(); !condition.Met(now) {
				assumed[s.Target.Parameter] = condition.Nearest(now)
			}
			continue
		}
		p := q.plans[s]
		for i, span := range p.Spans {
			copy(p.CellsOf(i), q.Snapshot.Cells(span.Address))
		}
		p.assumed = maps.Clone(assumed)
		if err := p.Scale(); err != nil {
			return err
		}
		p.Interpret()
		p.assume()
		it := p.itemOf(s.Target)
		if stopped[s.Target.Parameter] && !it.To.Safe {
			it.assumed, it.Unchanged = true, false
		}
		assumed[s.Target.Parameter], q.Moves = it.To.Value, q.Moves || !it.To.Safe
		if delete(stopped, s.Target.Parameter); it.Stops() {
			for _, parameter := range s.Target.Stops {
				stopped[parameter] = true
			}
		}
	}
	return nil
}

// assume measures a step from an earlier one to the same point. A point that
// cannot be read back is the worst case at each step, as it is on the wire.
func (p *Plan) assume() {
	for i := range p.Items {
		it := &p.Items[i]
		from, earlier := p.assumed[it.parameter()]
		switch it.assumed = earlier; {
		case !earlier:
		case it.Kept:
			it.From, it.To.Value = from, from
		case !it.Point.WriteOnly || it.Point.Keepalive && from.Equal(it.To.Value):
			it.From, it.Unchanged = from, from.Equal(it.To.Value)
		}
	}
}

func (p *Plan) itemOf(point *mapping.Point) *Item {
	return &p.Items[slices.IndexFunc(p.Items, func(it Item) bool { return it.Point == point })]
}

type overrunKey struct {
	scope     string
	dimension budgets.Dimension
}

// add keeps one overrun for each limit, with all that the run asks of it.
func (q *Recipe) add(p *Plan, spent map[overrunKey]float64) {
	q.noteBroken(p.Broken)
	for _, excess := range p.Exceeds {
		if !slices.Contains(q.Exceeds, excess) {
			q.Exceeds = append(q.Exceeds, excess)
		}
	}
	keyOf := func(o Overrun) overrunKey {
		if o.Item == nil {
			return overrunKey{p.Session, o.Dimension}
		}
		return overrunKey{o.Item.History.Physical[0], o.Dimension}
	}
	for _, over := range p.Overruns {
		earlier := spent[keyOf(over)]
		over.Used, over.Cost = max(over.Used-earlier, 0), over.Cost+earlier
		q.Overruns = append(slices.DeleteFunc(q.Overruns, func(o Overrun) bool { return keyOf(o) == keyOf(over) }), over)
	}
	for _, charge := range p.Charges {
		spent[overrunKey{charge.Scope, charge.Dimension}] += charge.Amount
	}
}

// ask names the recipe, its arguments, the mapping, and each step's values before and after.
func (q *Recipe) ask() holds.Question {
	lines := []string{q.Recorded().String(), q.On.Pack.Digest, fmt.Sprint(q.On.Pack.Base), q.On.Address()}
	for _, w := range q.Priced {
		lines = append(lines, fmt.Sprintf("%q %s %s", w.Point, w.Froms(), w.To))
	}
	digest := sha256.Sum256([]byte(strings.Join(lines, "\n")))
	return holds.Question{Client: q.Client.Name, Subject: hex.EncodeToString(digest[:]), Points: q.Points, Exceeds: q.Exceeds}
}

// coveredBy reports whether a hold is for the same call, with no step larger than it shows.
func (q *Recipe) coveredBy(h *state.Hold) bool {
	return q.Plans[0].sameDevice(h) && h.Detail.Recipe != nil && h.Detail.Recipe.String() == q.Recorded().String() &&
		slices.EqualFunc(h.Detail.Writes, q.Priced, func(shown, now audit.Write) bool {
			_, point, err := q.Plans[0].Config.FindPoint(now.Point)
			return err == nil && shown.Point == now.Point && covers(point.Parameter, &shown, &now)
		})
}
