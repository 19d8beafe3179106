package mapping

import (
	"reeflexd/ot"
)

// PointsOf returns every address of a parameter: its primary point, and then its aliases.
func (p *Pack) PointsOf(parameter *Parameter) []*Point {
	return append([]*Point{parameter.Primary}, p.aliases[parameter]...)
}

// index finds each parameter's aliases, and each node's points that have only a part of it.
func (p *Pack) index() {
	p.separateReads()
	p.indexDependedOn()
	p.aliases, p.parts = map[*Parameter][]*Point{}, map[ot.Address][]*Point{}
	p.members = map[string][]*Point{}
	for _, point := range p.Points {
		if point.IsMember() {
			p.members[point.Address.Name] = append(p.members[point.Address.Name], point)
		}
		if node := (Bits{Address: point.Address}).Whole(); node != point.Address {
			p.parts[node] = append(p.parts[node], point)
		}
		if point != point.Primary {
			p.aliases[point.Parameter] = append(p.aliases[point.Parameter], point)
		}
	}
}
