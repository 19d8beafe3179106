package recipe

import (
	"fmt"
	"slices"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// pollEvery is how often a wait reads its point.
const pollEvery = 100 * time.Millisecond

// poll reads points until done says so. It returns the last read.
func (r *Result) poll(run *gate.Run, points []*mapping.Point, patience time.Duration, done func(*price.Snapshot) bool) (last gate.Readings, met bool) {
	deadline := time.Now().Add(patience)
	for {
		last = run.Read(points, func(read *price.Snapshot) { met = done(read) })
		r.note(last.Points, last.Repairs)
		if met || !time.Now().Before(deadline) {
			return last, met
		}
		select {
		case <-time.After(min(pollEvery, time.Until(deadline))):
		case <-run.Context().Done():
			return last, false
		}
	}
}

func (r *Result) waitFor(run *gate.Run, s *price.Step) error {
	condition := s.Awaited()
	var value ot.Value
	read, met := r.poll(run, []*mapping.Point{s.Target}, s.Timeout, func(p *price.Snapshot) bool {
		var fails bool
		value, fails = p.Failing(&condition, false)
		// A write that is on its way is not yet among the values in force.
		return !fails && (s.Target.ReadOnly() || p.HistoryOf(s.Target.Parameter).UnderWay == 0)
	})
	switch reading := read.Points[0]; {
	case met:
		return nil
	case run.Context().Err() != nil:
		return run.Context().Err()
	case reading.Quality != gate.Good:
		return fmt.Errorf("after %s it cannot be read", audit.Period(s.Timeout))
	case condition.Met(reading.Value) && s.Target.Verb != decide.Set && s.Target.Verb != decide.Mode:
		// A command may clear itself before any read has shown it.
		return nil
	case condition.Met(reading.Value):
		return fmt.Errorf("after %s it may be %s", audit.Period(s.Timeout), s.Target.Spell(value))
	}
	return fmt.Errorf("after %s it is %s", audit.Period(s.Timeout), s.Target.Spell(value))
}

// awaitEarlierSteps lets the device show what a step's max_step, interlocks and rules rest on. The step was priced
// from there, and would else be refused half way through its run. Whatever comes of the wait, the step is judged.
func (r *Result) awaitEarlierSteps(run *gate.Run, s *price.Step) {
	var points []*mapping.Point
	if s.Target.MaxStep > 0 {
		points = append(points, s.Target)
	}
	for _, condition := range s.Target.Conditions() {
		points = append(points, condition.Point)
	}
	for _, rule := range run.On.RulesOn(s.Target.Parameter) {
		for _, o := range rule.Operands {
			if o.Device == "" || o.Device == run.On.Name {
				points = append(points, o.Point)
			}
		}
	}
	earlier := run.Steps[:slices.Index(run.Steps, s)]
	points = slices.DeleteFunc(points, func(point *mapping.Point) bool {
		return history.ShownBy(point) == nil || !slices.ContainsFunc(earlier, func(e *price.Step) bool { return !e.Waits() && e.Target.Parameter == point.Parameter })
	})
	if len(points) == 0 || history.IsSafe(s.Target.Parameter, s.Value) {
		return
	}
	r.poll(run, points, run.On.Pack.Settle, func(p *price.Snapshot) bool {
		return !slices.ContainsFunc(points, func(point *mapping.Point) bool {
			read := p.Sight(point)
			k, _, _ := p.SeenBy(point.Parameter, read)
			return read.Value.Known() && len(k.Unseen) > 0
		})
	})
}
