package mapping

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"reeflexd/ot"
)

// Flaw is why a value may never be written.
type Flaw uint8

const (
	Sound Flaw = iota
	WrongType
	NotFinite
	NotListed
	Excluded
	TooLong
)

// Reading is what a raw value means.
type Reading struct {
	// Value is in units. It is unknown if the raw value is unknown, NaN or infinite.
	Value ot.Value
	Flaw  Flaw

	Outside, Safe, Override bool
	// Culprit is the element or argument that is flawed, or else outside.
	Culprit int
}

// Exponent reads a raw value of ScaleFrom as a power of ten. SunSpec's 0x8000,
// "not implemented", is among the values that are none.
func (p *Point) Exponent(raw ot.Value) (exponent int, ok bool) {
	if !raw.IsNumber() {
		return 0, false
	}
	n := raw.Float()
	if raw.Type() == ot.Uint16 && !p.Decimals {
		n = float64(int16(raw.Uint()))
	}
	switch {
	case math.Abs(n) > maxExponent || n != math.Trunc(n) || p.Decimals && n < 0:
		return 0, false
	case p.Decimals:
		return -int(n), true
	}
	return int(n), true
}

// Read interprets a raw value. exponent matters only to a point with ScaleFrom.
func (p *Point) Read(raw ot.Value, exponent int) Reading {
	switch {
	case p.Area == ot.Function:
		return Reading{}
	case !p.scalar():
		return p.readCompound(raw)
	}
	return p.readNumber(raw, exponent)
}

func (p *Point) readNumber(raw ot.Value, exponent int) Reading {
	switch {
	case raw.Type() != p.Type || raw.IsArray():
		return Reading{Flaw: WrongType}
	case !raw.IsNumber():
		return Reading{Flaw: NotFinite}
	}
	g := p.grid(exponent)
	r := Reading{
		Value:   g.toUnits(raw),
		Outside: p.Range != nil && !g.within.has(raw),
		Safe:    slices.ContainsFunc(g.safe, raw.Equal),
	}
	choice := slices.IndexFunc(g.values, raw.Equal)
	switch {
	case !r.Value.IsNumber():
		return Reading{Flaw: NotFinite}
	case p.Type == ot.Bool && raw.Uint() > 1:
		r.Flaw = WrongType
	case choice >= 0:
		r.Value, r.Override = p.Values[choice].Value, p.Values[choice].Override
		r.Outside = r.Outside && !p.Beyond(r.Value)
	case p.OnlyNamed():
		r.Flaw = NotListed
	}
	if slices.ContainsFunc(g.exclude, func(b band) bool { return b.has(raw) }) {
		r.Flaw = Excluded
	}
	return r
}

// Parse reads a value as a person types it: a name from values, true, false, or a number in units.
func (p *Point) Parse(text string) (ot.Value, error) {
	if p.Compound() {
		return p.parseCompound(text)
	}
	for _, choice := range p.Values {
		if strings.EqualFold(choice.Name, text) {
			return choice.Value, nil
		}
	}
	if number, ok := ot.ParseNumber(text); ok {
		return number, nil
	}
	if on := strings.EqualFold(text, "true"); on || strings.EqualFold(text, "false") {
		return ot.Bit(on), nil
	}
	if len(p.Values) > 0 {
		return ot.Value{}, fmt.Errorf("%q is neither a number nor one of %s", text, p.Choices())
	}
	return ot.Value{}, fmt.Errorf("%q is not a number; write it with a decimal point and no unit", text)
}

// Choices lists the parameter's values for people.
func (p *Parameter) Choices() string {
	return spellAll(p.Values, func(c Choice) string { return Choice{Name: c.Name, Value: c.Value}.String() })
}

// Encode is the inverse of Read. It refuses a value that lies between two raw integers, and never rounds one.
func (p *Point) Encode(value ot.Value, exponent int) (ot.Value, error) {
	switch {
	case p.Area == ot.Function:
		return ot.Value{}, nil
	case p.Compound():
		return p.encodeCompound(value)
	}
	if !value.IsNumber() {
		return ot.Value{}, fmt.Errorf("%s is not a number", value)
	}
	g := p.grid(exponent)
	raw := p.hold(g, value)
	if !raw.Known() {
		return raw, fmt.Errorf("%s cannot hold %s: it is %d bits of %s, in steps of %s",
			p.Name, p.Spell(value), p.width(), p.Type, ot.Real(ot.Float64, p.Resolution(value, exponent)))
	}
	return raw, nil
}

// Resolution is the distance, in units, from a value to the next that the point can hold.
func (p *Point) Resolution(value ot.Value, exponent int) float64 {
	switch {
	case p.Type.Float() && p.Beyond(value): // a code, which is held exactly
	case p.Type == ot.Float64 && p.Range != nil:
		// A device may keep it as a float32, but not where that would leave the range fewer than 100 steps.
		return min(math.Abs(value.Float())*0x1p-23, p.span()/100)
	case p.Type.Float():
		return math.Abs(value.Float()) * 0x1p-23
	case p.Type.Numeric():
		g := p.grid(exponent)
		return math.Abs(g.times / g.over)
	}
	return 0
}
