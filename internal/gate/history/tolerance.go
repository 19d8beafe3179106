package history

import (
	"cmp"
	"math"
	"slices"
	"time"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// StartsSomething takes a zero in a start's register for its rest.
func StartsSomething(value ot.Value) bool { return !value.IsNumber() || value.Float() != 0 }

// Alike is Equal, but takes two unknown values for the same.
func Alike(a, b ot.Value) bool { return a.Equal(b) || !a.Known() && !b.Known() }

const (
	// tolerance is the share of a range by which a device may round, and a value may drift under an approval.
	tolerance = 0.01
	// restartGap is the longest pause after which a device that still shows "stopped" is taken to be late.
	restartGap = holds.Span(3 * time.Second)
	// maxUnseen bounds the sent values of one point. Older ones count as one unknown value.
	maxUnseen = 128
)

// IsSafe reports whether a value is a stop.
func IsSafe(p *mapping.Parameter, value ot.Value) bool {
	return slices.ContainsFunc(p.Safe, value.Equal)
}

// Continuous reports whether a parameter takes any value of a range, and so may round and ramp.
func Continuous(p *mapping.Parameter) bool {
	return p.Range != nil && !p.OnlyNamed() && p.Verb != decide.Mode
}

// SlackOf is the tolerance in units.
func SlackOf(p *mapping.Parameter) float64 {
	if !Continuous(p) {
		return 0
	}
	return p.Range.Max.Minus(p.Range.Min) * tolerance * (1 + 1e-9)
}

// Near reports whether two numbers, or two arrays, are within the tolerance.
func Near(p *mapping.Parameter, a, b ot.Value) bool {
	if a.IsArray() && b.IsArray() {
		return Continuous(p) && slices.EqualFunc(a.Items(), b.Items(), func(a, b ot.Value) bool { return Near(p, a, b) })
	}
	if p.Beyond(a) || p.Beyond(b) {
		return a.Equal(b)
	}
	return Between(a, b, b, SlackOf(p))
}

// Nearer reports whether a is nearer to a target than another number, or another array, is.
func Nearer(target, a, than ot.Value) bool { return distance(a, target) < distance(than, target) }

// distance of two arrays is that of their farthest elements. It is NaN for values that have none.
func distance(a, b ot.Value) (d float64) {
	if a.IsNumber() && b.IsNumber() {
		return math.Abs(a.Minus(b))
	}
	if !sameLength(a, b) {
		return math.NaN()
	}
	for i, item := range a.Items() {
		d = max(d, distance(item, b.Items()[i]))
	}
	return d
}

func sameLength(a, b ot.Value) bool {
	return a.IsArray() && b.IsArray() && len(a.Items()) == len(b.Items())
}

// Between reports whether v lies from a to b, in either order. Of an array, each element must.
func Between(v, a, b ot.Value, slack float64) bool {
	if sameLength(v, a) && sameLength(v, b) {
		for i, item := range v.Items() {
			if !Between(item, a.Items()[i], b.Items()[i], slack) {
				return false
			}
		}
		return true
	}
	return v.IsNumber() && a.IsNumber() && b.IsNumber() &&
		max(v.Minus(a), v.Minus(b)) >= -slack && min(v.Minus(a), v.Minus(b)) <= slack
}

// ShownBy returns the point at which a point's value in force can be read, or nil.
func ShownBy(point *mapping.Point) *mapping.Point {
	if point = cmp.Or(point.CurrentFrom, point); point.WriteOnly || point.Area.Call() {
		return nil
	}
	return point
}
