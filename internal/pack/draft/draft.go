// Package draft writes packs for a person to finish. A draft has no way to
// state a verb or a rule, so it grants nothing, whatever its source says.
package draft

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"reeflexd/mapping"
	"reeflexd/ot"
)

// Draft is a pack of read-only points.
type Draft struct {
	Description string
	// Notes stand as comments at the top of pack.toml.
	Notes []string
	// Modbus is nil for an OPC UA pack.
	Modbus *Modbus
	// Actions are methods and vendor functions. They cannot be read only, so they are written as comments.
	Actions []Action

	points []Point
	taken  map[ot.Address][]share
	// byMembers says how the value of each node is mapped.
	byMembers map[string]bool
}

// Modbus has the header's settings, in the pack's words.
type Modbus struct {
	Addressing string
	// WordOrder may be empty while no point has two words.
	WordOrder, ByteOrder string
	Relocatable          bool
}

// Point is where a value is, and how it is held. All its text may be anything.
type Point struct {
	// Name is made plain and unique when the draft is written.
	Name string
	// Origin is the place in the source, such as "line 12".
	Origin string

	// Area is ot.Node for OPC UA. Number follows the draft's addressing.
	Area                        ot.Area
	Number                      int
	Node, Attribute, IndexRange string
	// Member is a path in the node's structure.
	Member string
	// SameAs makes it an alias of an earlier point, counted from 1.
	SameAs int

	Type ot.Type
	// Bits has the lowest and highest bit of a field, and Length the fewest and most elements of an array.
	Bits, Length         *[2]int
	WordOrder, ByteOrder string
	// Scale and Offset are 0 where there is none.
	Scale, Offset float64
	// ScaleFrom is the Name of another point.
	ScaleFrom string
	Decimals  bool

	Unit, Description string
	// Notes are comments: facts of the source, and keys that a person may take over.
	Notes []string

	aliases int
}

// Action is a method or a vendor function.
type Action struct {
	Name, Description string
	// Address is an ot.Method or an ot.Function.
	Address ot.Address
	Args    []Point
	Notes   []string
}

// A share is the bits of a register, or the elements of a node, that one point has.
type share struct{ first, last, point int }

func (p *Point) share(point int) share {
	if p.Bits != nil {
		return share{p.Bits[0], p.Bits[1], point}
	}
	if p.IndexRange == "" {
		return share{0, math.MaxInt, point}
	}
	digits, _, _ := strings.Cut(p.IndexRange, ":")
	first, _ := strconv.Atoi(digits)
	return share{first, first + p.Length[1] - 1, point}
}

// Len counts the points.
func (d *Draft) Len() int { return len(d.points) }

// Add takes a point, or says why no pack could have it beside the others.
func (d *Draft) Add(p Point) error {
	span, err := d.span(&p)
	if err != nil {
		return err
	}
	for _, factor := range []float64{p.Scale, p.Offset} {
		if size := math.Abs(factor); size != 0 && !(size <= mapping.MaxFactor && size >= 1/mapping.MaxFactor) {
			return fmt.Errorf("the size of a scale or an offset must be from %g to %g", 1/mapping.MaxFactor, mapping.MaxFactor)
		}
	}
	if p.SameAs > 0 {
		if err := d.alias(&p); err != nil {
			return err
		}
	}
	if byMembers, met := d.byMembers[p.Node]; p.Area == ot.Node && p.Attribute == "" {
		if met && byMembers != (p.Member != "") {
			return errors.New("a structure is mapped either whole or by its members")
		}
		if d.byMembers == nil {
			d.byMembers = map[string]bool{}
		}
		d.byMembers[p.Node] = p.Member != ""
	}
	own := p.share(len(d.points))
	for i := range span.Cells {
		for _, other := range d.taken[span.Next(i)] {
			if earlier := &d.points[other.point]; own.first <= other.last && other.first <= own.last {
				return fmt.Errorf("it overlaps %q (%s)", clip(earlier.Name, MaxName), earlier.Origin)
			}
		}
	}
	if d.taken == nil {
		d.taken = map[ot.Address][]share{}
	}
	for i := range span.Cells {
		d.taken[span.Next(i)] = append(d.taken[span.Next(i)], own)
	}
	d.points = append(d.points, p)
	return nil
}

// alias gives a point the length of the one that has the rules.
func (d *Draft) alias(p *Point) error {
	primary := &d.points[p.SameAs-1]
	if p.Type != primary.Type || (p.Length == nil) != (primary.Length == nil) || primary.aliases == mapping.MaxAliases {
		return fmt.Errorf("it seems to be %q, and cannot be an alias of that", clip(primary.Name, MaxName))
	}
	p.Length = primary.Length
	primary.aliases++
	return nil
}

func (d *Draft) span(p *Point) (ot.Span, error) {
	if p.Area == ot.Node {
		if clean(p.Node) != p.Node || len(p.Node) > maxNode {
			return ot.Span{}, errors.New("its node id is too long, or has a control character")
		}
		if p.Member != "" && clean(p.Member) != p.Member {
			return ot.Span{}, errors.New("its path has a control character")
		} else if p.Member != "" {
			return ot.Span{Address: ot.Address{Name: p.Node}.Inside(p.Member), Cells: 1}, nil
		}
		return ot.Span{Address: ot.Address{Area: ot.Node, Name: p.Node, Member: p.Attribute}, Cells: 1}, nil
	}
	address, err := mapping.WireAddress(d.Modbus.Addressing, p.Area, p.Number)
	span := ot.Span{Address: address, Cells: p.Words()}
	switch {
	case err != nil:
	case p.inBitTable() && (p.Type != ot.Bool || p.Bits != nil):
		err = fmt.Errorf("a %s is a single bit, and cannot hold a %s or have bits", p.Area, p.Type)
	case int(span.Index)+span.Cells > math.MaxUint16+1:
		err = fmt.Errorf("a %s here would run past the last register", p.Type)
	case p.Type == ot.Bool && (cmp.Or(p.Scale, 1) != 1 || p.Offset != 0):
		err = errors.New("it is a bool, and has a scale")
	case p.Bits != nil && (span.Cells > 1 || p.Bits[1] > 15 || p.Bits[0] > p.Bits[1] || p.Type == ot.Bool && p.Bits[0] != p.Bits[1]):
		err = errors.New("bits must lie in one 16-bit register, and a bool has one")
	}
	return span, err
}

func (p *Point) inBitTable() bool { return p.Area == ot.Coil || p.Area == ot.Discrete }

// Words is the number of cells that the point takes in a Modbus table.
func (p *Point) Words() int { return max((p.Type.Bits()+15)/16, 1) }
