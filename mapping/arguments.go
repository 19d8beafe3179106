package mapping

import (
	"fmt"
	"strings"
)

// argumentAspects are what a pack says about one argument of a method.
var argumentAspects = []aspect{typeAspect, lengthAspect, unitAspect, rangeAspect, excludeAspect, valuesAspect, greatestLength}

func (p *Point) spellLength() string {
	switch {
	case p.Length == nil:
		return ""
	case p.Length.Min == p.Length.Max:
		return fmt.Sprint(p.Length.Max)
	}
	return fmt.Sprintf("%d to %d", p.Length.Min, p.Length.Max)
}

func (p *Point) spellArgument() string {
	var parts []string
	for _, fact := range p.facts(argumentAspects) {
		parts = append(parts, fact.What+" "+fact.Text)
	}
	if p.Range == nil && len(p.Values) == 0 && p.MaxLength == 0 {
		parts = append(parts, "any value")
	}
	return p.Name + " (" + strings.Join(parts, "; ") + ")"
}

// judgeArguments pairs arguments by their place, as a call does.
func (r *revision) judgeArguments(c Change) {
	if len(r.was.Args) != len(r.is.Args) {
		r.note(c, unclear("other calls pass"))
		return
	}
	for i, is := range r.is.Args {
		argument := &revision{differ: r.differ, was: r.was.Args[i], is: is, name: r.name + "." + is.Name, moot: r.moot}
		if argument.was.Name != is.Name {
			argument.note(Change{What: "name", From: argument.was.Name, To: is.Name}, neutral)
		}
		argument.compareAspects(argumentAspects)
	}
}
