package gate

import (
	"slices"

	"reeflexd/mapping"
	"reeflexd/ot"
)

// MapsMembers reports whether a device's pack has points inside a node's structure.
func (g *Gate) MapsMembers(device string, node ot.Address) bool {
	d := g.Config().Devices[device]
	return d != nil && len(d.Pack.MembersOf(node)) > 0
}

// LimitsArgumentsAfter reports whether a device's pack limits an argument of a method that follows some other.
func (g *Gate) LimitsArgumentsAfter(device string, method ot.Address, argument int) bool {
	d := g.Config().Devices[device]
	return d != nil && slices.ContainsFunc(d.Pack.At(method), func(p *mapping.Point) bool {
		return slices.ContainsFunc(p.Args[min(argument+1, len(p.Args)):], func(arg *mapping.Point) bool {
			return arg.Range != nil || len(arg.Values) > 0 || len(arg.Exclude) > 0 || arg.MaxLength > 0 || arg.Length != nil
		})
	})
}
