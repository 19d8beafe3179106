package price

import (
	"fmt"
	"slices"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A Call asks for one run of a recipe.
type Call struct {
	Client         ot.Client
	Device, Recipe string
	Arguments      mapping.Arguments
	// Stated is the caller's own reason, as for a write in units.
	Stated string

	// Resolve sets these, and the gate its ID.
	ID     string
	On     *config.Device
	recipe *mapping.Recipe
	Steps  []*Step
	// Points has the ref of each point that it writes, sorted.
	Points []string
	// Moves says that some step writes another value than a safe one. It is known once the call is forecast.
	Moves bool
}

// Resolve finds the recipe, and fills in its steps.
func (c *Call) Resolve(cfg *config.Config) *Undecided {
	refuse := func(rule decide.Rule, format string, args ...any) *Undecided {
		return &Undecided{fmt.Errorf(format, args...), rule}
	}
	recipe, device := cfg.Recipes[c.Recipe], cfg.Devices[c.Device]
	switch {
	case recipe == nil || !slices.Contains(recipe.Devices, device):
		return refuse(RuleNoRecipe, "%.80q has no recipe %.80q", c.Device, c.Recipe)
	case recipe.Failure() != "":
		return refuse(RuleNoRecipe, "recipe %s is not registered: %s", recipe.Name, recipe.Failure())
	case cfg.Clients[c.Client.Name] == nil:
		return refuse(RuleNotPermitted, "%s has no write list, and so may run no recipe", c.Client.Name)
	case device.Mode == config.Observe:
		return refuse(RuleObserving, "%s only observes, so nothing can be reserved or approved for a recipe", device.Name)
	}
	var err error
	if c.Arguments, err = recipe.Check(c.Arguments); err != nil {
		return &Undecided{err, RuleBadValue}
	}
	c.On, c.recipe = device, recipe.Recipe
	for i := range recipe.Steps {
		s := &Step{Step: &recipe.Steps[i], call: c, Target: device.Pack.Point(recipe.Steps[i].Point)}
		if s.Value = s.ValueOf(s.Target, c.Arguments); !s.Waits() {
			c.Points = append(c.Points, device.Name+"."+s.Target.Primary.Name)
		}
		c.Steps = append(c.Steps, s)
	}
	slices.Sort(c.Points)
	c.Points = slices.Compact(c.Points)
	return nil
}

// Recorded is the call as a record has it.
func (c *Call) Recorded() *audit.Recipe { return &audit.Recipe{Name: c.Recipe, Arguments: c.Arguments} }

// Writes reports whether some step writes a point.
func (c *Call) Writes(ref string) bool {
	_, found := slices.BinarySearch(c.Points, ref)
	return found
}

// Remapped reports whether a reload has changed what the call was priced under.
func (c *Call) Remapped(cfg *config.Config) bool {
	d := cfg.Devices[c.Device]
	return d.Pack.Digest != c.On.Pack.Digest || d.Pack.Base != c.On.Pack.Base || d.Mode != c.On.Mode
}

// A Step is one step of a call, with its arguments filled in.
type Step struct {
	*mapping.Step
	call   *Call
	Target *mapping.Point
	Value  ot.Value

	// priced has the sizes at which its charged writes were allowed, and Reserved their charges until it is decided.
	priced   map[string]size
	Reserved []budgets.Charge
}

// A size is a move's step from where it is charged, and from the farthest value in force.
// A carried point that a start only binds has none, and has its value.
type size struct {
	step, largest float64
	bound         ot.Value
	// asked is set where people were asked for it because its point has approvals.
	asked bool
	// overTime was approved beyond a limit over time.
	overTime bool
	// broken has the rules that it was approved against.
	broken []BrokenRule
}

// Awaited is the condition of a step that waits.
func (s *Step) Awaited() mapping.Interlock { return s.Condition(s.Target, s.call.Arguments) }

// InUnits is a step that writes, as a request of its own.
func (s *Step) InUnits() InUnits {
	return InUnits{Client: s.call.Client, Device: s.call.Device, Values: map[string]ot.Value{s.Point: s.Value}, Stated: s.call.Stated, Step: s}
}

func (s *Step) String() string {
	if !s.Waits() {
		return "write " + s.Target.Spell(s.Value) + " to " + s.Point
	}
	condition := s.Awaited()
	return fmt.Sprintf("wait until %s is %s", s.Point, condition.Wants())
}

// consultRun takes the place of the holds for a step. What was allowed for the
// run covers a step that is no larger than it was priced, and nobody is asked half way.
func (p *Plan) consultRun() {
	s := p.Encoded.Step
	it := p.itemOf(p.Device.Pack.Point(s.Point))
	switch {
	case p.Verdict.Decision == decide.Deny:
	case it.To.Override || !s.call.recipe.Card.Allows(s.Point, it.Point.Verb):
		p.Verdict = Deny(RuleOffCard)
	case p.forecast || p.Verdict.Decision == decide.Allow:
	case !p.Any(s.outgrown):
		p.Verdict = Allow(RuleRecipeStep)
	default:
		p.Verdict = Deny(RuleOutgrown)
	}
}

// outgrown reports whether an item is larger than it was priced, or is a carried value that has moved since.
func (s *Step) outgrown(it *Item) bool {
	if !it.Charged() && !it.bound {
		return false
	}
	priced, found := s.priced[it.History.Ref]
	if it.bound {
		return priced.bound.Known() && !priced.bound.Equal(it.To.Value) && !history.Near(it.Point.Parameter, priced.bound, it.To.Value)
	}
	slack, limit := history.SlackOf(it.Point.Parameter), it.Point.MaxStep
	breaksMore := slices.ContainsFunc(it.Broken, func(now BrokenRule) bool {
		return !slices.ContainsFunc(priced.broken, func(then BrokenRule) bool { return then.Name == now.Name && then.Wants() == now.Wants() })
	})
	return !found || it.asksPeople() && !priced.asked || breaksMore || it.overTime && !priced.overTime ||
		budgets.Exceeds(it.move.Step, priced.step+slack) || limit > 0 && budgets.Exceeds(it.LargestStep(), max(priced.largest+slack, limit))
}
