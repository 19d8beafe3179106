package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"reeflexd/mapping/expression"
)

// compareRules pairs rules by name.
func (d *differ) compareRules() {
	gone := map[string]*Rule{}
	for _, was := range d.old.Rules {
		gone[was.Name] = was
	}
	for _, is := range d.new.Rules {
		was, what := gone[is.Name], "rule "+is.Name
		if delete(gone, is.Name); was == nil {
			d.add(Change{What: what, To: is.outline(), Effect: tighter, Place: is.Place})
			continue
		}
		for _, c := range []Change{
			{What: what, From: was.Wants(), To: is.Wants()},
			{What: what + ": on_limit", From: was.OnLimit.String(), To: is.OnLimit.String(), Effect: onLimitEffect(was.OnLimit, is.OnLimit)},
			{What: what + ": description", From: quoted(was.Description), To: quoted(is.Description), Effect: neutral},
			{What: what + ": waived warnings", From: spellWaivers(was.Waivers), To: spellWaivers(is.Waivers), Effect: neutral},
		} {
			if c.Place = is.Place; c.From != c.To {
				if c.Direction == "" {
					c.Effect = ruleEffect(was, is)
				}
				d.add(c)
			}
		}
		if why := operandsChanged(was, is); why != "" {
			d.add(Change{What: what + ": its points", Effect: unclear(why), Place: is.Place})
		}
	}
	for _, was := range d.old.Rules {
		if gone[was.Name] != nil {
			d.add(Change{What: "rule " + was.Name, From: was.outline(), Effect: looser, Place: was.Place})
		}
	}
}

func (r *Rule) outline() string { return r.Wants() + "; otherwise " + r.OnLimit.String() }

// symbols numbers the names of two rules alike. A named value is a symbol too, since a site pack does not say what number it is.
type symbols map[string]int

func (s symbols) of(name string) int {
	if _, known := s[name]; !known {
		s[name] = len(s)
	}
	return s[name]
}

func (s symbols) formula(r *Rule) expression.Formula {
	return expression.Or(r.when.Not(), r.require).Bind(func(c *expression.Comparison) {
		if c.ByName {
			c.Terms = append(c.Terms, expression.Term{Factor: -1, Name: c.Terms[0].Name + " " + c.Name})
		}
		for i := range c.Terms {
			c.Terms[i].Variable = s.of(c.Terms[i].Name)
		}
	})
}

// names lists the points that the rule's text names, each once.
func (r *Rule) names() []string {
	named := map[string]bool{}
	for c := range expression.And(r.when, r.require).Comparisons() {
		for _, term := range c.Terms {
			named[term.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(named))
}

// ruleEffect goes by all numbers, and not by the ranges, since a reading can lie outside its range.
func ruleEffect(was, is *Rule) Effect {
	s := symbols{}
	old, now := s.formula(was), s.formula(is)
	state := slices.Repeat(expression.State{{expression.Anything}}, len(s))
	oldNames, names := was.names(), is.names()
	dropped := slices.DeleteFunc(slices.Clone(oldNames), func(name string) bool { return slices.Contains(names, name) })
	switch opened := expression.And(now, old.Not()).CanHold(state); {
	case opened == expression.Yes:
		return looser
	case opened == expression.Unsure:
		return unclear("the two are too involved to compare")
	case len(dropped) > 0:
		return looser.because("it no longer binds writes to " + spellFew(dropped, func(name string) string { return name }))
	case !keepsDirections(old, now) || addsDirection(old, now, is):
		return unclear("other writes may count as bringing it nearer to holding")
	case len(names) == len(oldNames) && expression.And(old, now.Not()).CanHold(state) == expression.No && keepsDirections(now, old):
		return neutral
	}
	return tighter
}

// keepsDirections reports whether each move that worsens an inequality of one formula also goes the wrong way in another.
func keepsDirections(old, now expression.Formula) bool {
	kept := directionsOf(now)
	for c := range old.Comparisons() {
		if !isEquation(c) && !kept[direction(c)] {
			return false
		}
	}
	return true
}

// addsDirection reports whether a new formula has another way to come nearer, for a point that the old one binds too.
func addsDirection(old, now expression.Formula, is *Rule) bool {
	known, bound := directionsOf(old), map[string]bool{}
	for c := range old.Comparisons() {
		for _, term := range c.Terms {
			bound[term.Name] = !slices.ContainsFunc(is.Operands, func(o Operand) bool { return o.Ref() == term.Name && o.Point.ReadOnly() })
		}
	}
	for c := range now.Comparisons() {
		if !known[direction(c)] && slices.ContainsFunc(c.Terms, func(term expression.Term) bool { return bound[term.Name] }) {
			return true
		}
	}
	return false
}

func directionsOf(f expression.Formula) map[string]bool {
	all := map[string]bool{}
	for c := range f.Comparisons() {
		all[direction(c)] = true
	}
	return all
}

func isEquation(c *expression.Comparison) bool {
	return (c.Holds&expression.Below == 0) == (c.Holds&expression.Above == 0)
}

// direction is the same for two inequalities that differ only in their bound. For == and != it has the bound too.
func direction(c *expression.Comparison) (text string) {
	terms := slices.SortedFunc(slices.Values(c.Terms), func(a, b expression.Term) int { return cmp.Compare(a.Variable, b.Variable) })
	if isEquation(c) && len(terms) > 0 {
		text = fmt.Sprintf("%d %.12g ", c.Holds, c.Constant/math.Abs(terms[0].Factor))
	}
	for _, term := range terms {
		if term.Factor /= math.Abs(terms[0].Factor); c.Holds&expression.Above != 0 {
			term.Factor = -term.Factor
		}
		text += fmt.Sprintf("%d:%.12g ", term.Variable, term.Factor)
	}
	return text
}

// operandsChanged says how the points of a rule have changed what it means, or is empty.
func operandsChanged(was, is *Rule) string {
	for _, now := range is.Operands {
		i := slices.IndexFunc(was.Operands, func(o Operand) bool { return o.Ref() == now.Ref() })
		if i < 0 {
			continue
		}
		guardsOthers := slices.ContainsFunc(is.Operands, func(o Operand) bool { return o.Point != now.Point && o.Point.Verb != "" })
		if why := meansOther(was.Operands[i].Point, now, guardsOthers); why != "" {
			return why
		}
	}
	return ""
}

// meansOther says how a point has changed what it means to a rule, or is empty.
func meansOther(was *Point, now Operand, guardsOthers bool) string {
	if slices.ContainsFunc(was.Values, func(c Choice) bool {
		return slices.ContainsFunc(now.Point.Values, func(other Choice) bool { return other.Name == c.Name && !other.Value.Equal(c.Value) })
	}) {
		return "a named value of " + now.Ref() + " stands for another number"
	}
	return when(guardsOthers && couldBeLess(Operand{Point: was}, Operand{Point: now.Point}),
		"while "+now.Ref()+" cannot be read, it counts as fewer values than before")
}

func couldBeLess(was, is Operand) bool {
	if was.Point.text() || is.Point.text() {
		return spellAll(was.Point.Values, Choice.String) != spellAll(is.Point.Values, Choice.String)
	}
	now := is.appendAny(nil)
	return slices.ContainsFunc(was.appendAny(nil), func(old expression.Band) bool {
		return !slices.ContainsFunc(now, func(b expression.Band) bool { return b.Low <= old.Low && old.High <= b.High })
	})
}
