package mapping

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"reeflexd/decide"
	"reeflexd/ot"
)

// Recipe is a named sequence of writes and waits, which is priced and approved as a whole.
type Recipe struct {
	Name, Description string
	// Place is where the recipe is declared.
	Place  string
	Card   Card
	Params []Param
	Steps  []Step
	// State is the simulated device from which the recipe's dry runs start.
	State []Setting
}

// Card is all that a recipe may touch, whatever its caller may.
type Card struct {
	Points []string      `json:"points"`
	Verbs  []decide.Verb `json:"verbs"`
}

// Allows reports whether the card covers a write of a point with a verb.
func (c *Card) Allows(point string, verb decide.Verb) bool {
	return slices.Contains(c.Points, point) && slices.Contains(c.Verbs, verb)
}

// ParamType is the type of a recipe's parameter.
type ParamType string

const (
	NumberParam  ParamType = "number"
	IntegerParam ParamType = "integer"
	BooleanParam ParamType = "boolean"
	ChoiceParam  ParamType = "choice"
)

// Param is something that a recipe's caller must state.
type Param struct {
	Name, Description, Unit string
	Type                    ParamType
	// Range bounds a number or an integer. Choices are names among the values of the points that get them.
	Range   *Interval
	Choices []string
}

// Step writes a point or, if it has a Timeout, waits until the point reads a value.
type Step struct {
	Point string
	// Param names the parameter that gives the value, in place of Value.
	Param string
	Value ot.Value
	// A wait may have Min and Max instead of a value, or take any reading Within some distance of it.
	Min, Max ot.Value
	Within   float64
	Timeout  time.Duration
}

// Waits reports whether the step only reads.
func (s *Step) Waits() bool { return s.Timeout > 0 }

// Recipe returns the recipe of a name, or nil.
func (p *Pack) Recipe(name string) *Recipe {
	if i := slices.IndexFunc(p.Recipes, func(r *Recipe) bool { return r.Name == name }); i >= 0 {
		return p.Recipes[i]
	}
	return nil
}

// Describe says what a step does, naming its parameter where it has one.
func (s *Step) Describe(pack *Pack) string {
	point, what := pack.Point(s.Point), s.Param
	switch {
	case point == nil:
		return s.Point
	case what != "":
		what = "<" + what + ">"
	case s.Value.Known():
		what = point.spellExactly(s.Value)
	default:
		what = (&Interlock{Point: point, Min: s.Min, Max: s.Max}).Wants()
	}
	if !s.Waits() {
		return "write " + what + " to " + s.Point
	}
	if s.Within > 0 {
		what = "within " + point.spellAmount(s.Within) + " of " + what
	}
	return fmt.Sprintf("wait up to %s until %s is %s", s.Timeout, s.Point, what)
}

// Outline is a recipe in words.
type Outline struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Place       string   `json:"place"`
	Card        Card     `json:"card"`
	Params      []string `json:"params"`
	Steps       []string `json:"steps"`
}

// Outline spells out a recipe of a pack.
func (r *Recipe) Outline(pack *Pack) Outline {
	o := Outline{Name: r.Name, Description: r.Description, Place: r.Place, Card: r.Card}
	for i := range r.Params {
		o.Params = append(o.Params, r.Params[i].Name+": "+r.Params[i].Wants())
	}
	for i := range r.Steps {
		o.Steps = append(o.Steps, r.Steps[i].Describe(pack))
	}
	return o
}

func (c Card) String() string {
	verbs := make([]string, len(c.Verbs))
	for i, verb := range c.Verbs {
		verbs[i] = string(verb)
	}
	return "use " + strings.Join(verbs, " and ") + " on " + strings.Join(c.Points, ", ")
}
