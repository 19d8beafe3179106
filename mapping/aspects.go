package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"reeflexd/decide"
	"reeflexd/ot"
)

// An aspect is one thing that a pack says about a point. The diff and the review sheet both go by these lists.
type aspect struct {
	what string
	// spell is empty where the point says nothing of the kind. Two spellings are equal only if they mean the same.
	spell func(*Point) string
	// judge is called where two spellings differ, and notes the changes.
	judge func(*revision, Change)
}

// A method's arguments have these aspects too.
var (
	typeAspect    = aspect{"type", (*Point).spellType, (*revision).reread}
	lengthAspect  = aspect{"length", (*Point).spellLength, (*revision).reread}
	unitAspect    = aspect{"unit", func(p *Point) string { return p.Unit }, always(unclear("units are never converted"))}
	rangeAspect   = aspect{"range", (*Point).spellRange, (*revision).judgeRange}
	excludeAspect = aspect{"exclude", func(p *Point) string { return spellAll(p.Exclude, p.spellBand) }, (*revision).judgeExclude}
	valuesAspect  = aspect{"values", func(p *Point) string { return spellAll(p.Values, Choice.String) }, (*revision).judgeValues}
)

// layoutAspects belong to each address.
var layoutAspects = []aspect{
	{"address", func(p *Point) string { return fmt.Sprint(p.Address) }, (*revision).reread},
	typeAspect,
	lengthAspect,
	{"bits", (*Point).spellBits, (*revision).reread},
	{"word order", (*Point).spellWordOrder, (*revision).reread},
	{"byte order", func(p *Point) string { return when(p.LowByteFirst, "low-first") }, (*revision).reread},
	{"scale", func(p *Point) string { return when(!p.Scale.Equal(one), p.Scale.String()) }, (*revision).reread},
	{"offset", func(p *Point) string { return when(!p.Offset.Equal(zero), p.Offset.String()) }, (*revision).reread},
	{"scale_from", func(p *Point) string { return when(!p.Decimals, nameOf(p.ScaleFrom)) }, (*revision).reread},
	{"decimals_from", func(p *Point) string { return when(p.Decimals, nameOf(p.ScaleFrom)) }, (*revision).reread},
	{"like function", func(p *Point) string { return when(p.Like != 0, fmt.Sprint(p.Like)) }, always(unclear("other rules apply to its requests"))},
	writeSetsAspect,
	{"same_as", func(p *Point) string { return when(p.Primary != p, p.Primary.Name) }, always(unclear("other rules, limits and write lists apply"))},
}

// meaningAspects belong to a parameter, and count whether or not it can be written.
var meaningAspects = []aspect{
	{"verb", (*Point).Access, func(r *revision, c Change) { r.note(c, r.verbEffect()) }},
	{"safety function", func(p *Point) string { return when(p.SafetyFunction, "yes") }, func(r *revision, c Change) { r.note(c, looserIf(c.To == "")) }},
	writeBackAspect,
	{"readable", func(p *Point) string { return when(p.WriteOnly, "no") }, always(unclear("steps are measured from another value"))},
	unitAspect,
	{"description", func(p *Point) string { return quoted(p.Description) }, always(neutral)},
}

// ruleAspects belong to a parameter, and bind only while it has a verb.
var ruleAspects = []aspect{
	rangeAspect,
	excludeAspect,
	valuesAspect,
	greatestLength,
	rangeOpenAspect,
	{"arguments", func(p *Point) string { return spellAll(p.Args, (*Point).spellArgument) }, (*revision).judgeArguments},
	{"safe value", func(p *Point) string { return spellAll(p.Safe, p.spellExactly) }, (*revision).judgeSafe},
	{"carries", func(p *Point) string { return spellAll(p.Carries, (*Parameter).name) }, (*revision).judgeCarries},
	{"stops", (*Point).spellStops, func(*revision, Change) {}}, // compareStops judges them, however they are spelt
	interlocks.aspect, maxStep.aspect, maxTravel.aspect, maxWrites.aspect,
	maxRate.aspect, maxReversals.aspect, maxChanges.aspect, minDwell.aspect, onLimitAspect, towardSafeAspect, approvalsAspect,
	{"keepalive", (*Point).spellKeepalive, (*revision).judgeKeepalive},
	{"current_from", func(p *Point) string { return nameOf(p.CurrentFrom) }, always(unclear("steps are measured from another value"))},
	{"reversibility", func(p *Point) string { return string(p.Reversibility) }, byRank(decide.Reversibilities)},
	{"blast radius", func(p *Point) string { return string(p.BlastRadius) }, byRank(decide.BlastRadii)},
	{"waived warnings", (*Point).spellWaivers, always(neutral)},
}

// Fact is one thing that a pack says about a point, in words.
type Fact struct {
	What string `json:"what"`
	Text string `json:"text"`
}

// Layout says where and how the point holds its value.
func (p *Point) Layout() []Fact { return p.facts(layoutAspects) }

// Rules says how the point may be changed. It leaves out what goes without saying.
func (p *Point) Rules() []Fact {
	return slices.DeleteFunc(p.facts(slices.Concat(meaningAspects, ruleAspects)), func(f Fact) bool {
		return slices.Contains([]string{"verb", "description", "unit"}, f.What) ||
			f.What == "readable" && (p.Area == ot.Function || p.Area == ot.Method) ||
			f == Fact{"reversibility", string(decide.Recoverable)} || f == Fact{"blast radius", string(decide.Single)}
	})
}

// Limits says how far and how often the point may be changed without an operator.
func (p *Point) Limits() []Fact {
	return slices.DeleteFunc(p.facts(ruleAspects), func(f Fact) bool {
		return !slices.Contains(limitKeys, f.What) && f.What != onLimitAspect.what && f.What != approvalsAspect.what
	})
}

func (p *Point) facts(aspects []aspect) (facts []Fact) {
	for _, a := range aspects {
		if text := a.spell(p); text != "" {
			facts = append(facts, Fact{a.what, text})
		}
	}
	return facts
}

// Outline has all that the gate knows of the point, in one line.
func (p *Point) Outline() string {
	parts, facts := []string{p.Access()}, p.Layout()
	if p.Primary == p {
		facts = append(facts, p.Rules()...)
	}
	for _, fact := range facts {
		parts = append(parts, strings.TrimPrefix(fact.What+" "+fact.Text, "address "))
	}
	return strings.Join(parts, "; ")
}

// Kind says whether this is a point, an alias, a function or a method.
func (p *Point) Kind() string {
	switch {
	case p.Area == ot.Function || p.Area == ot.Method:
		return p.Area.String()
	case p.Primary != p:
		return "alias"
	}
	return "point"
}

// Access is the verb, or what stands in its place.
func (p *Point) Access() string {
	return cmp.Or(when(p.Heartbeat, "heartbeat"), string(p.Verb), when(p.Like != 0, "judged by its registers"), "read only")
}
