package mapping

import (
	"slices"

	"reeflexd/ot"
)

// Some devices have one map for reads and another for writes, so that a register shows one setting and sets another.

// mayShareCells reports whether one point is only read, and the other only written.
func mayShareCells(a, b *Point) bool {
	apart := func(read, written *Point) bool {
		return read.ReadOnly() && !read.WriteOnly && written.WriteOnly && !written.ReadOnly()
	}
	return apart(a, b) || apart(b, a)
}

// separateReads takes each point that shares a cell with one that is written out of At, with all of its cells.
// Else a block could cover that cell as a neighbour that it leaves unchanged.
func (p *Pack) separateReads() {
	p.readByCell = map[ot.Address][]*Point{}
	for _, point := range p.Points {
		if !point.ReadOnly() || !point.Area.Numbered() {
			continue
		}
		for i := range point.Cells {
			for _, other := range p.At(point.Next(i)) {
				if mayShareCells(point, other) {
					point.WriteSets = other.Name
				}
			}
		}
		for i := 0; point.WriteSets != "" && i < point.Cells; i++ {
			cell := point.Next(i)
			p.readByCell[cell] = append(p.readByCell[cell], point)
			p.byCell[cell] = slices.DeleteFunc(p.byCell[cell], func(other *Point) bool { return other == point })
		}
	}
}

// ReadAt is At for a read.
func (p *Pack) ReadAt(cell ot.Address) []*Point {
	if points := p.readByCell[cell]; points != nil {
		return points
	}
	return p.At(cell)
}

// Readable reports whether the pack maps a cell, and lets it be read.
func (p *Pack) Readable(cell ot.Address) bool {
	points := p.ReadAt(cell)
	return len(points) > 0 && !slices.ContainsFunc(points, func(point *Point) bool { return point.WriteOnly })
}

var writeSetsAspect = aspect{
	what:  "a write there sets",
	spell: func(p *Point) string { return p.WriteSets },
	judge: func(r *revision, c Change) {
		if r.is.WriteSets == "" && r.new.mayBeNeighbour(r.is) {
			r.note(c, coverable)
		} else {
			r.note(c, neutral)
		}
	},
}
