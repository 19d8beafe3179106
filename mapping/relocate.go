package mapping

import (
	"fmt"
	"slices"

	"reeflexd/ot"
)

// Relocate returns a copy of a relocatable pack, with base added to the wire address of every point.
func (p *Pack) Relocate(base int) (*Pack, error) {
	if !p.Relocatable {
		return nil, fmt.Errorf("pack %s does not say relocatable = true", p.Name)
	}
	if base < 0 || base >= tableSize {
		return nil, fmt.Errorf("the base must be from 0 to %d, not %d", tableSize-1, base)
	}
	for _, point := range p.Points {
		if point.Area != ot.Function && int(point.Index)+base+point.Cells > tableSize {
			return nil, fmt.Errorf("base %d puts %s past address %d", base, point.Name, tableSize-1)
		}
	}
	moved := p.copyWith(func(point *Point) {
		if point.Area != ot.Function {
			point.Address = point.Next(base)
		}
	})
	moved.Base += base
	return moved, nil
}

// EachPointAlone returns a copy with no rules, in which a stop concerns no other point. So a first write is judged
// by its point's own keys, and takes no longer in a pack with hundreds of stops and starts.
func (p *Pack) EachPointAlone() *Pack {
	bare := *p
	bare.Rules = nil
	return bare.copyWith(func(point *Point) {
		if point.Primary.Name == point.Name {
			point.NamesStops, point.Stops = true, nil
		}
	})
}

// copyWith edits the copy of each point before it is linked. Only a primary point has its own Parameter by then.
func (p *Pack) copyWith(edit func(*Point)) *Pack {
	copied, empty := *p, Empty()
	copied.Points, copied.byName, copied.byCell = nil, empty.byName, empty.byCell
	for _, original := range p.Points {
		point := *original
		if original.Primary == original {
			point.Parameter = new(*original.Parameter)
		}
		edit(&point)
		copied.add(&point)
		copied.occupy(&point)
	}
	copied.relink()
	copied.relinkRules()
	copied.index()
	copied.linkStops()
	return &copied
}

// relink turns every reference that was copied from another pack to this pack's point of that name.
func (p *Pack) relink() {
	own := func(point *Point) *Point {
		if point == nil {
			return nil
		}
		return p.Point(point.Name)
	}
	ownAll := func(parameters []*Parameter) []*Parameter {
		parameters = slices.Clone(parameters)
		for i, other := range parameters {
			parameters[i] = own(other.Primary).Parameter
		}
		return parameters
	}
	for _, point := range p.Points {
		point.ScaleFrom = own(point.ScaleFrom)
		if primary := own(point.Primary); primary != point {
			point.Parameter = primary.Parameter
			continue
		}
		point.Primary, point.CurrentFrom = point, own(point.CurrentFrom)
		point.Carries, point.Interlocks = ownAll(point.Carries), slices.Clone(point.Interlocks)
		if point.NamesStops {
			point.Stops = ownAll(point.Stops)
		}
		for i := range point.Interlocks {
			point.Interlocks[i].Point = own(point.Interlocks[i].Point)
		}
	}
}
