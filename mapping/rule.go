package mapping

import (
	"cmp"
	"slices"
	"strings"

	"reeflexd/decide"
	"reeflexd/mapping/expression"
	"reeflexd/ot"
)

const rulePrefix = "reeflexd.rule/"

// IsRule reports whether an id is that of a pack's rule.
func IsRule(id decide.Rule) bool { return strings.HasPrefix(string(id), rulePrefix) }

// A Rule is a condition on the state that a request leaves. It binds each request that writes a point which it names.
type Rule struct {
	Name, Description, Place string
	// When may be empty.
	When, Require string
	OnLimit       OnLimit
	Waivers       map[Concern]string

	// Formula holds where When fails or Require holds. Its variables are places in Operands.
	// A site pack's rule has neither until the pack is bound to its devices.
	Formula  expression.Formula
	Operands []Operand

	// when and require have names for variables.
	when, require expression.Formula
}

// ID names the rule in a verdict.
func (r *Rule) ID() decide.Rule { return decide.Rule(rulePrefix + r.Name) }

// Wants is the rule in one line.
func (r *Rule) Wants() string { return r.Require + when(r.When != "", " when "+r.When) }

// An Operand is a point that a rule names.
type Operand struct {
	// Device is empty in a pack's rule on its own points.
	Device string
	Point  *Point
	// names is set where the rule compares by name a point whose values are no plain quantities.
	// The operand then stands for a place in this list, from 1, and for 0 at any other value.
	names []ot.Value
}

// Ref is the operand as the rule names it.
func (o *Operand) Ref() string { return when(o.Device != "", o.Device+".") + o.Point.Name }

// Same reports whether another rule's operand counts each value as this one does.
func (o *Operand) Same(other *Operand) bool {
	return o.Point == other.Point && o.Device == other.Device && (o.names == nil) == (other.names == nil) && slices.EqualFunc(o.names, other.names, ot.Value.Equal)
}

// Outline says in what terms the rule has the point, and what it counts as while it cannot be read.
func (o *Operand) Outline() string {
	p := o.Point
	return cmp.Or(strings.Trim(p.spellRange()+", "+spellAll(p.Values, Choice.String), ", "), withUnit("any "+p.Type.String(), when(p.Unit != "", "in "+p.Unit)))
}

// Count returns what some values of the point count as. An unknown one counts as any that the point could have.
func (o *Operand) Count(inForce ...ot.Value) (values expression.Values) {
	for _, value := range inForce {
		values = o.append(values, value)
	}
	return values
}

func (o *Operand) append(values expression.Values, value ot.Value) expression.Values {
	p := o.Point
	switch {
	case !value.Known() || !value.IsNumber() && !p.text():
		return o.appendAny(values)
	case o.names != nil:
		return append(values, expression.Exactly(float64(slices.IndexFunc(o.names, value.Equal)+1)))
	case p.Beyond(value):
		// A code such as no_limit = -1 says nothing of how much.
		values = append(values, p.Range.band())
	}
	return append(values, expression.Exactly(value.Float()))
}

func (o *Operand) appendAny(values expression.Values) expression.Values {
	p := o.Point
	for _, choice := range p.Values {
		values = o.append(values, choice.Value)
	}
	for _, safe := range p.Safe {
		values = o.append(values, safe)
	}
	switch {
	case p.OnlyNamed():
		return values
	case o.names != nil:
		return append(values, expression.Band{High: float64(len(o.names))})
	case p.Range != nil:
		return append(values, p.Range.band())
	case p.Type.Float() || p.ScaleFrom != nil || p.CurrentFrom != nil:
		return append(values, expression.Anything)
	}
	least, most := p.rawEnds()
	ends := [...]float64{p.Read(p.rawNear(least), 0).Value.Float(), p.Read(p.rawNear(most), 0).Value.Float()}
	if p.width() == 1 {
		return append(values, expression.Exactly(ends[0]), expression.Exactly(ends[1]))
	}
	return append(values, expression.Band{Low: min(ends[0], ends[1]), High: max(ends[0], ends[1])})
}

func (i *Interval) band() expression.Band {
	return expression.Band{Low: i.Min.Float(), High: i.Max.Float()}
}

// anyState has all that each operand could be.
func (r *Rule) anyState() expression.State {
	state := make(expression.State, len(r.Operands))
	for i := range r.Operands {
		state[i] = r.Operands[i].appendAny(nil)
	}
	return state
}

// RulesOn returns the pack's rules that name a parameter.
func (p *Pack) RulesOn(parameter *Parameter) []*Rule { return p.rulesOn[parameter] }

func (p *Pack) indexRules() {
	p.rulesOn = map[*Parameter][]*Rule{}
	for _, rule := range p.Rules {
		for _, o := range rule.Operands {
			if on := p.rulesOn[o.Point.Parameter]; o.Device == "" && (len(on) == 0 || on[len(on)-1] != rule) {
				p.rulesOn[o.Point.Parameter] = append(on, rule)
			}
		}
	}
}

// relinkRules turns rules that were copied from another pack to this pack's points.
func (p *Pack) relinkRules() {
	p.Rules = slices.Clone(p.Rules)
	for i, rule := range p.Rules {
		rule = new(*rule)
		p.Rules[i], rule.Operands = rule, slices.Clone(rule.Operands)
		for j := range rule.Operands {
			rule.Operands[j].Point = p.Point(rule.Operands[j].Point.Name)
		}
	}
	p.indexRules()
}
