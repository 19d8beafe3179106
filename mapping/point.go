package mapping

import (
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/ot"
)

// Point is one address of a Parameter, and the way that it holds a value there.
type Point struct {
	Name string
	// Place is where the point is declared, as "oven/pack.toml:12".
	Place string
	*Parameter

	ot.Span
	// Type is ot.Unknown for a vendor function, which has no value.
	Type ot.Type
	// Length is set for an array, of whose elements Type is the type.
	Length *Length
	// FirstBit and Width place a field in a packed word. Width is 0 for a point that fills its cells.
	FirstBit, Width            uint8
	LowWordFirst, LowByteFirst bool

	// The value is raw * Scale + Offset, where Scale is multiplied by 10^n if
	// ScaleFrom is set: n is that point's value, or its negative if Decimals.
	Scale, Offset ot.Value
	ScaleFrom     *Point
	Decimals      bool

	// WriteSets names the point that a write to this one's cells sets, on a device whose reads and writes have different maps.
	WriteSets string
	// Like is the function, 6 or 16, as which a vendor function is laid out and judged. It is 0 for any other.
	Like uint8

	// grids has one grid, or one for each exponent that ScaleFrom can give.
	grids []grid
}

// Parameter is a thing in a device and the rules for changing it. A point and its aliases share one.
type Parameter struct {
	// Primary is the point that declares the rules.
	Primary     *Point
	Description string
	Unit        string

	// Verb is empty for a heartbeat and for a point that is read only.
	Verb           decide.Verb
	Heartbeat      bool
	SafetyFunction bool
	// WriteBack lets a block cover a safety function, and leave it as it is.
	WriteBack bool
	// Approvals is how many different people must approve each change, or 0 if only the other rules ask.
	Approvals     int
	Reversibility decide.Reversibility
	BlastRadius   decide.BlastRadius

	Range   *Interval
	Exclude []Interval
	// Values, if there are any, are the only values that may be written, unless RangeOpen adds all of the range.
	Values    []Choice
	RangeOpen bool
	Safe      []ot.Value
	// MaxLength bounds free text, in bytes. It is 0 where nothing does.
	MaxLength int
	// Args are a method's arguments. They have no address.
	Args []*Point
	// Carries has the points that pass together with a safe value.
	Carries []*Parameter
	// Stops has the other parameters that a safe value of this one concerns. Parameters share this list and the next.
	Stops []*Parameter
	// StartsWith has the carried points that a start puts in force: its own, and those of each stop that concerns it.
	StartsWith []*Parameter
	// NamesStops is set where the pack gives Stops, and does not leave them to the default.
	NamesStops bool

	// MaxStep is 0, and the others are nil, where there is no limit.
	MaxStep              float64
	MaxTravel, MaxWrites *budgets.Limit
	MaxRate              *budgets.Limit
	MaxReversals         *Reversals
	MaxChanges           *Changes
	MinDwell             []Dwell
	Interlocks           []Interlock
	// OnLimit is what becomes of a write beyond one of those limits. It is no part of an interlock.
	OnLimit OnLimit
	// TowardSafe lets a move toward the safe value pass every limit, budget and freeze.
	TowardSafe bool

	// WriteOnly is set by readable = false, and for a method or a vendor function.
	WriteOnly bool
	Keepalive bool
	// Lapse is the period after which the device lets a keepalive's value lapse, or 0 if it never does.
	Lapse       time.Duration
	CurrentFrom *Point

	// fixedStep is the largest step of its addresses that are integers with no scale factor.
	// scaledAlias says that it has several addresses, and that one of them has a scale factor.
	fixedStep   float64
	scaledAlias bool

	// Waivers has the author's reason for each warning that is not to be given.
	Waivers map[Concern]string
}

// ReadOnly reports whether every write is refused as unmapped.
func (p *Parameter) ReadOnly() bool { return p.Verb == "" && !p.Heartbeat }

// Interval is a band of values in units, with both ends.
type Interval struct{ Min, Max ot.Value }

func (i Interval) String() string { return "[" + i.Min.String() + ", " + i.Max.String() + "]" }

// Choice is a named value.
type Choice struct {
	Name  string
	Value ot.Value
	// Override marks a value that bypasses a protection.
	Override bool
}

// NameOf returns the name of a value, or "".
func (p *Parameter) NameOf(value ot.Value) string {
	if choice := p.listed(value); choice != nil {
		return choice.Name
	}
	return ""
}

// Spell writes a value for people: by its name, or with its unit.
func (p *Parameter) Spell(value ot.Value) string {
	if name := p.NameOf(value); name != "" {
		return name
	}
	if p.Unit == "" || !value.Known() {
		return value.String()
	}
	return value.String() + " " + p.Unit
}
