// Package mapping reads mapping packs, and says what a device's raw values
// mean: which point they belong to, their value in units, and their envelope.
package mapping

import (
	"time"

	"reeflexd/ot"
)

const defaultSettle = 30 * time.Second

// Pack is a checked mapping. It never changes once it is loaded.
type Pack struct {
	Name, Version, Author, Description string
	// Digest is the SHA-256 of the pack's files, in hex.
	Digest      string
	Relocatable bool
	// Nodes is set for a pack of OPC UA nodes and methods.
	Nodes bool
	// Settle is the longest that the device takes to show a write in its reads.
	Settle time.Duration
	// Poll names the point that is read while nobody else asks the device. It is empty for none.
	Poll string
	// Base is what Relocate added to every address. It is no part of the digest.
	Base int
	// Points has every point, alias, method and vendor function, in the order of the files.
	Points []*Point

	Rules   []*Rule
	Recipes []*Recipe
	Tests   []Test
	// Panel is nil for a pack that brings none.
	Panel *Panel
	// Docs has the text of each docs/*.md.
	Docs map[string]string

	byName map[string]*Point
	byCell map[ot.Address][]*Point
	// readByCell has the points whose cells are written for another.
	readByCell map[ot.Address][]*Point

	aliases map[*Parameter][]*Point
	parts   map[ot.Address][]*Point
	members map[string][]*Point
	rulesOn map[*Parameter][]*Rule

	dependedOn map[*Parameter]bool
	// folder is how people know the place of the files.
	folder string
	files  []file
	// site is set once a site pack is bound.
	site Site
}

// Point returns the point of a name, or nil. A site pack that is bound has those of its site, as DEVICE.POINT.
func (p *Pack) Point(name string) *Point {
	if p.site != nil {
		return p.site.point(name)
	}
	return p.byName[name]
}

// At returns the points that a write to a cell reaches: several, if it is a packed word.
func (p *Pack) At(cell ot.Address) []*Point { return p.byCell[cell] }

func (p *Pack) add(point *Point) {
	p.Points = append(p.Points, point)
	p.byName[point.Name] = point
}

func (p *Pack) occupy(point *Point) {
	for i := range point.Cells {
		p.byCell[point.Next(i)] = append(p.byCell[point.Next(i)], point)
	}
}

// Empty returns the pack of a device that has none. It maps nothing.
func Empty() *Pack {
	return &Pack{Settle: defaultSettle, byName: map[string]*Point{}, byCell: map[ot.Address][]*Point{}}
}
