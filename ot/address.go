// Package ot holds the words that the protocols and the gate share: addresses,
// values, requests and answers. It knows no protocol and no policy.
package ot

import (
	"cmp"
	"strconv"
)

// Area is the kind of thing that an Address names.
type Area uint8

const (
	Coil     Area = iota + 1 // a Modbus bit that can be written
	Discrete                 // a Modbus bit that can only be read
	Input                    // a Modbus register that can only be read
	Holding                  // a Modbus register that can be written
	Function                 // a Modbus function code that is judged as a whole
	Node                     // an OPC UA node
	Method                   // an OPC UA method of an object
)

var areaNames = [...]string{"nowhere", "coil", "discrete", "input", "holding", "function", "node", "method"}

func (a Area) String() string { return areaNames[a] }

// Numbered reports whether Index, rather than Name, identifies an address.
func (a Area) Numbered() bool { return a <= Function }

// Address names one cell of a device: the smallest thing that a request can
// carry. Two addresses of one cell are equal.
type Address struct {
	Area Area
	// Index is the wire address, counted from 0, or the function code.
	Index uint16
	// Name is a node, or a method's object, in its one canonical spelling.
	Name string
	// Member is the method, or the part of a node that is not its whole value.
	Member string
}

// Next returns the address n cells further on.
func (a Address) Next(n int) Address {
	a.Index += uint16(n)
	return a
}

// Compare orders addresses so that neighbouring cells stand together.
func (a Address) Compare(b Address) int {
	switch {
	case a.Area != b.Area:
		return cmp.Compare(a.Area, b.Area)
	case a.Index != b.Index:
		return cmp.Compare(a.Index, b.Index)
	case a.Name != b.Name:
		return cmp.Compare(a.Name, b.Name)
	}
	return cmp.Compare(a.Member, b.Member)
}

func (a Address) String() string {
	switch {
	case a.Area.Numbered():
		return a.Area.String() + " " + strconv.Itoa(int(a.Index))
	case a.Member != "":
		return a.Area.String() + " " + a.Name + " " + a.Member
	}
	return a.Area.String() + " " + a.Name
}

// Span is a run of cells that hold one value, and so must be read together.
type Span struct {
	Address
	Cells int
}

// Message reports whether the address stands for a whole message, which has no value and cannot be read.
func (a Area) Message() bool { return a == Function }

// Call reports whether the address is called with arguments, and holds no value.
func (a Area) Call() bool { return a == Method }
