package mapping

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"reeflexd/ot"
)

// Length bounds the number of elements of an array.
type Length struct{ Min, Max int }

// scalar reports whether the point holds a single number or boolean.
func (p *Point) scalar() bool { return p.Type.Numeric() && p.Length == nil }

// Compound reports whether the point holds a string, bytes, an array or a method's arguments.
func (p *Point) Compound() bool { return p.Area != ot.Function && !p.scalar() }

func (p *Point) text() bool { return p.Type == ot.String && p.Length == nil }

// RememberedWhole reports whether a value that was abridged and stored is still the one that was written.
// A long string or array has become a description, and the store replaces bytes that are not UTF-8.
func (p *Point) RememberedWhole(value ot.Value) bool {
	switch {
	case !p.Compound() || p.NameOf(value) != "":
		return true
	case p.HasParts():
		return value.IsArray() && p.Type.Numeric()
	}
	return value.Type() == ot.String && 0 < p.MaxLength && p.MaxLength <= ot.MaxShortText && !strings.ContainsRune(value.Text(), utf8.RuneError)
}

// alike reports whether the values of two points can be compared.
func (p *Point) alike(q *Point) bool {
	return p.scalar() && q.scalar() || p.Type == q.Type && (p.Length == nil) == (q.Length == nil)
}

// Shape says what kind of value the point holds.
func (p *Point) Shape() string {
	name := p.Type.String()
	if p.Type == ot.Opaque {
		name = "structure or bytes"
	}
	switch {
	case p.Area == ot.Method:
		return "the arguments (" + spellAll(p.Args, func(a *Point) string { return a.Name + ": " + a.Shape() }) + ")"
	case p.Length == nil:
		return "one " + name
	}
	return "an array of " + p.spellLength() + " " + name
}

// readCompound is Read for all but single numbers. Nothing here is scaled, so the value is the raw one.
func (p *Point) readCompound(raw ot.Value) Reading {
	items := raw.Items()
	switch {
	case raw.Type() != p.Type || raw.IsArray() != p.HasParts(),
		p.Length != nil && (len(items) < p.Length.Min || len(items) > p.Length.Max),
		p.Area == ot.Method && len(items) != len(p.Args):
		return Reading{Flaw: WrongType}
	case !raw.IsArray():
		return p.readElement(raw)
	}
	r := Reading{Value: raw, Safe: len(p.Safe) > 0}
	for i, item := range items {
		var part Reading
		if p.Area == ot.Method {
			part = p.Args[i].Read(item, 0)
		} else {
			part = p.readElement(item)
		}
		if r.Flaw == Sound && (part.Flaw != Sound || part.Outside && !r.Outside) {
			r.Flaw, r.Culprit = part.Flaw, i
		}
		r.Outside, r.Override = r.Outside || part.Outside, r.Override || part.Override
	}
	return r
}

func (p *Point) readElement(raw ot.Value) Reading {
	switch {
	case raw.Type() != p.Type:
		return Reading{Flaw: WrongType}
	case p.Type.Numeric():
		return p.readNumber(raw, 0)
	}
	r := Reading{Value: raw, Safe: slices.ContainsFunc(p.Safe, raw.Equal)}
	if choice := p.listed(raw); choice != nil {
		r.Override = choice.Override
	} else if len(p.Values) > 0 {
		r.Flaw = NotListed
	} else if p.TooLong(raw) {
		r.Flaw = TooLong
	}
	return r
}

// Blame returns the point whose bounds a flawed or outside reading breaks, and
// which part of the value that is: "" for all of it.
func (p *Point) Blame(r Reading) (bounds *Point, part string) {
	switch items := r.Value.Items(); {
	case len(items) == 0:
		return p, ""
	case p.Area == ot.Method:
		return p.Args[r.Culprit], "argument " + p.Args[r.Culprit].Name
	default:
		return p, fmt.Sprintf("element %d, %s,", r.Culprit, items[r.Culprit].Abridged())
	}
}

// largestArgument is the one that prices a call. What an argument replaces is never known.
func (p *Parameter) largestArgument(call Reading) (largest *Parameter, to Reading) {
	largest, fraction := p, 0.0
	for i, argument := range p.Args {
		reading := argument.Read(call.Value.Items()[i], 0)
		if move := argument.Move(ot.Value{}, reading); move.Fraction > fraction {
			largest, to, fraction = argument.Parameter, reading, move.Fraction
		}
	}
	return largest, to
}

// representative is the one number that an envelope shows of a call or an array.
func (p *Parameter) representative(to Reading) (*Parameter, Reading) {
	if to.Value.IsArray() && p.Primary.Area == ot.Method {
		p, to = p.largestArgument(to)
	}
	if items := to.Value.Items(); len(items) > 0 && p.Range != nil {
		to = p.Primary.readElement(items[p.furthest(nil, to)])
	}
	return p, to
}

// moveOfArray is the move of the element that goes furthest. If the length
// changes, every current value counts as unknown.
func (p *Parameter) moveOfArray(from []ot.Value, to Reading) Move {
	items := to.Value.Items()
	if len(items) == 0 || !p.Primary.Type.Numeric() {
		return Move{}
	}
	if len(from) != len(items) {
		from = nil
	}
	at := p.furthest(from, to)
	var current ot.Value
	if from != nil {
		// An element that has been through the store has lost its type.
		raw, _ := p.Primary.Parts()[0].Encode(from[at], 0)
		current = p.Primary.readElement(raw).Value
	}
	return p.Move(current, p.Primary.readElement(items[at]))
}

func (p *Parameter) furthest(from []ot.Value, to Reading) (at int) {
	if to.Outside {
		return to.Culprit
	}
	longest := 0.0
	for i, item := range to.Value.Items() {
		var step float64
		switch {
		case !item.IsNumber():
		case from != nil && from[i].IsNumber():
			step = math.Abs(item.Minus(from[i]))
		default:
			extent := p.extent(item)
			step = max(item.Minus(extent.Min), extent.Max.Minus(item))
		}
		if step > longest {
			longest, at = step, i
		}
	}
	return at
}
