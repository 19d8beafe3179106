package mapping

import (
	"cmp"
	"math"

	"reeflexd/decide"
	"reeflexd/ot"
)

// Move is the size of a change.
type Move struct {
	// Step is in units. It is the worst case when the current value is unknown.
	Step float64
	// Fraction is the envelope_fraction, and 0 for a point with no range.
	Fraction float64
}

// Move measures the change from a value, which may be unknown, to a reading.
func (p *Parameter) Move(from ot.Value, to Reading) Move {
	switch {
	case to.Value.IsArray() && p.Primary.Area == ot.Method:
		argument, reading := p.largestArgument(to)
		return argument.Move(ot.Value{}, reading)
	case to.Value.IsArray():
		return p.moveOfArray(from.Items(), to)
	case !to.Value.IsNumber():
		return Move{}
	case !to.Outside && len(p.Values) > 0 && p.leaps(p.LevelOf(from), p.LevelOf(to.Value)):
		return Move{Step: p.span(), Fraction: 1}
	}
	// Measuring from the requested value keeps 64-bit integers exact.
	extent := p.extent(to.Value)
	r := decide.Range{Min: difference(extent.Min, to.Value), Max: difference(extent.Max, to.Value)}
	current := decide.Unknown
	if from.IsNumber() {
		current = difference(from, to.Value)
	}
	move := Move{Step: min(r.Step(current, 0), math.MaxFloat64)}
	if p.Range == nil {
		return move
	}
	// Which side of a bound the value is on was settled in raw values.
	switch {
	case to.Outside && r.Min <= 0 && r.Max >= 0:
		move.Fraction = math.Nextafter(1, 2)
	case to.Outside && r.Min == r.Max:
		move.Fraction = 1 + math.Abs(r.Min)/extent.Max.Minus(extent.Min)
	case to.Outside:
		move.Fraction = r.Fraction(current, 0)
	default:
		move.Fraction = decide.Range{Min: min(r.Min, 0), Max: max(r.Max, 0)}.Fraction(current, 0)
	}
	move.Fraction = min(move.Fraction, math.MaxFloat64)
	return move
}

// extent is the band in which an unknown current value is taken to lie.
func (p *Parameter) extent(requested ot.Value) Interval {
	if p.Range != nil {
		return *p.Range
	}
	extent := Interval{requested, requested}
	for _, choice := range p.Values {
		if choice.Value.Compare(extent.Min) < 0 {
			extent.Min = choice.Value
		}
		if choice.Value.Compare(extent.Max) > 0 {
			extent.Max = choice.Value
		}
	}
	return extent
}

// difference is a - b without the digits that subtracting floats invents:
// 1000000.3 - 1000000.1 is 0.2.
func difference(a, b ot.Value) float64 {
	d := a.Minus(b)
	size := max(math.Abs(a.Float()), math.Abs(b.Float()))
	if d == math.Trunc(d) || size < 1e-8 || size > 1e14 {
		return d
	}
	digits := math.Pow10(14 - int(math.Floor(math.Log10(size))))
	// A difference in the very last digits is real all the same.
	return cmp.Or(math.Round(d*digits)/digits, d)
}

// Describe fills in what the mapping knows of an envelope: all but who acts, and where.
func (p *Parameter) Describe(e *decide.Envelope, to Reading, move Move) {
	verb := p.Verb
	switch {
	case to.Override:
		verb = decide.Override
	case p.Heartbeat:
		verb = decide.Update
	}
	e.Action.Verb = decide.Word(verb)
	e.Target.Kind, e.Target.SafetyFunction = "point", p.SafetyFunction
	e.Axes = axes(p.Reversibility, p.BlastRadius)
	e.Magnitude = decide.Magnitude{Count: 1}
	if p, to = p.representative(to); p.Range != nil {
		e.Magnitude.Physical = decide.Move{
			EnvelopeFraction: move.Fraction, Unit: p.Unit, Requested: to.Value.Float(),
			Range: [2]float64{p.Range.Min.Float(), p.Range.Max.Float()},
		}
	}
}

// DescribeUnmapped does the same for a write of which nothing is known, and so assumes the worst.
func DescribeUnmapped(e *decide.Envelope) {
	e.Action.Verb = decide.Word(decide.Update)
	e.Target.Kind, e.Target.SafetyFunction = "address", false
	e.Axes = axes(decide.Irreversible, decide.Systemic)
	e.Magnitude = decide.Magnitude{Count: 1}
}

func axes(reversibility decide.Reversibility, radius decide.BlastRadius) decide.Axes {
	return decide.Axes{
		Reversibility: decide.Word(reversibility),
		BlastRadius:   decide.Word(radius),
		Externality:   decide.Word(decide.Physical),
	}
}
