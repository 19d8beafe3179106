package mapping

import (
	"math"
	"math/big"
	"strconv"

	"reeflexd/ot"
)

// maxExponent bounds a live scale factor, as SunSpec's sunssf type does.
const maxExponent = 10

// A grid is a parameter's bounds as one point holds them at one scale. They
// are turned into raw values once, in exact arithmetic, so that no rounding
// can move a value across a bound.
type grid struct {
	*scaling

	within  band
	exclude []band
	// values and safe follow the parameter's, and are unknown where the point cannot hold one.
	values, safe []ot.Value
}

// A scaling turns raw values into units and back. It never changes, so that points can share it.
type scaling struct {
	scale, offset *big.Rat
	// A value is (raw*times + plus) / over. All three are whole, so that 3 * 1 / 10 is the float 0.3.
	times, plus, over float64
}

// scalings has those of one pack, whose thousands of points have only a few.
type scalings map[scalingKey]*scaling

type scalingKey struct {
	scale, offset ot.Value
	exponent      int
}

func (known scalings) of(p *Point, exponent int) *scaling {
	key := scalingKey{p.Scale, p.Offset, exponent}
	if s := known[key]; s != nil {
		return s
	}
	s := &scaling{scale: decimal(ot.Real(ot.Float64, math.Pow10(exponent))), offset: decimal(p.Offset)}
	s.scale.Mul(s.scale, decimal(p.Scale))
	over := new(big.Rat).SetInt(new(big.Int).Mul(s.scale.Denom(), s.offset.Denom()))
	s.over, _ = over.Float64()
	s.times, _ = new(big.Rat).Mul(s.scale, over).Float64()
	s.plus, _ = new(big.Rat).Mul(s.offset, over).Float64()
	known[key] = s
	return s
}

// A band is an Interval in raw values. The zero band is empty.
type band struct{ low, high ot.Value }

func (b band) has(raw ot.Value) bool {
	return b.low.Known() && raw.Compare(b.low) >= 0 && raw.Compare(b.high) <= 0
}

// layGrids is called once the point and its parameter are complete.
func (p *Point) layGrids(known scalings) {
	p.scaledAlias = p.scaledAlias || p != p.Primary && (p.ScaleFrom != nil || p.Primary.ScaleFrom != nil)
	if p.ScaleFrom == nil {
		if p.grids = []grid{p.layGrid(known.of(p, 0))}; !p.Type.Float() {
			p.fixedStep = max(p.fixedStep, p.Resolution(ot.Value{}, 0))
		}
		return
	}
	p.grids = make([]grid, 0, 2*maxExponent+1)
	for exponent := -maxExponent; exponent <= maxExponent; exponent++ {
		p.grids = append(p.grids, p.layGrid(known.of(p, exponent)))
	}
}

// CoarsestStep is the largest step of the parameter's addresses that does not depend on what is read.
// scaled stands in for the step of an address with a scale factor, where another address may be read in its place.
func (p *Parameter) CoarsestStep(scaled float64) float64 {
	if p.scaledAlias {
		return max(p.fixedStep, scaled)
	}
	return p.fixedStep
}

func (p *Point) grid(exponent int) *grid {
	if p.ScaleFrom == nil {
		return &p.grids[0]
	}
	return &p.grids[exponent+maxExponent]
}

func (p *Point) layGrid(s *scaling) grid {
	g := grid{scaling: s}
	if p.Range != nil {
		g.within = p.band(&g, *p.Range)
	}
	for _, interval := range p.Exclude {
		g.exclude = append(g.exclude, p.band(&g, interval))
	}
	for _, choice := range p.Values {
		g.values = append(g.values, p.hold(&g, choice.Value))
	}
	for _, value := range p.Safe {
		g.safe = append(g.safe, p.hold(&g, value))
	}
	return g
}

// decimal reads a number as it was written: 0.1 is one tenth, not the float nearest to it.
func decimal(number ot.Value) *big.Rat {
	r, _ := new(big.Rat).SetString(number.String())
	return r
}

func (g *grid) toRaw(value ot.Value) *big.Rat {
	r := decimal(value)
	return r.Quo(r.Sub(r, g.offset), g.scale)
}

func (g *grid) toUnits(raw ot.Value) ot.Value {
	number := raw.Float()
	if raw.Type() == ot.Float32 {
		var digits [32]byte
		number, _ = strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], number, 'e', -1, 32)), 64)
	} else if g.times == g.over && g.plus == 0 {
		return raw
	}
	// The conversion keeps the compiler from fusing the product into the sum.
	return ot.Real(ot.Float64, (float64(number*g.times)+g.plus)/g.over)
}

// hold returns the raw value that stands for value, or an unknown one if there is none.
func (p *Point) hold(g *grid, value ot.Value) ot.Value {
	return p.band(g, Interval{value, value}).low
}

func (g *grid) ends(interval Interval) (low, high *big.Rat) {
	if g.scale.Sign() < 0 {
		return g.toRaw(interval.Max), g.toRaw(interval.Min)
	}
	return g.toRaw(interval.Min), g.toRaw(interval.Max)
}

// reaches reports whether the point's type comes within one raw step of both ends of an interval.
func (p *Point) reaches(g *grid, interval Interval) bool {
	low, high := g.ends(interval)
	if p.Type.Float() {
		return p.floatBand(low, low).low.Known() && p.floatBand(high, high).low.Known()
	}
	least, most := p.wholeLimits()
	return ceiling(low).Cmp(least) >= 0 && floor(high).Cmp(most) <= 0
}

func (p *Point) band(g *grid, interval Interval) band {
	low, high := g.ends(interval)
	if p.Type.Float() {
		return p.floatBand(low, high)
	}
	least, most := p.wholeLimits()
	first := ceiling(low)
	if first.Cmp(least) < 0 {
		first = least
	}
	last := floor(high)
	if last.Cmp(most) > 0 {
		last = most
	}
	switch {
	case first.Cmp(last) > 0:
		return band{}
	case p.Type.Signed():
		return band{ot.Integer(p.Type, first.Int64()), ot.Integer(p.Type, last.Int64())}
	}
	return band{ot.Unsigned(p.Type, first.Uint64()), ot.Unsigned(p.Type, last.Uint64())}
}

func (p *Point) floatBand(low, high *big.Rat) band {
	most := math.MaxFloat64
	first, _ := low.Float64()
	last, _ := high.Float64()
	if p.Type == ot.Float32 {
		a, _ := low.Float32()
		b, _ := high.Float32()
		first, last, most = float64(a), float64(b), math.MaxFloat32
	}
	if first > most || last < -most {
		return band{}
	}
	return band{ot.Real(p.Type, max(first, -most)), ot.Real(p.Type, min(last, most))}
}

// floor relies on Div being Euclidean, and on denominators being positive.
func floor(r *big.Rat) *big.Int { return new(big.Int).Div(r.Num(), r.Denom()) }

func ceiling(r *big.Rat) *big.Int {
	n := floor(new(big.Rat).Neg(r))
	return n.Neg(n)
}

func (p *Point) wholeLimits() (least, most *big.Int) {
	one := big.NewInt(1)
	least, most = new(big.Int), new(big.Int).Lsh(one, uint(p.width()))
	if p.Type.Signed() {
		least.Neg(most.Rsh(most, 1))
	}
	return least, most.Sub(most, one)
}
