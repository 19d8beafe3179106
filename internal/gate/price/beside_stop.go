package price

import (
	"reeflexd/decide"
	"reeflexd/internal/gate/history"
)

// EndsBesideStop reports whether an item is a start that the request leaves as it is, and that its stop ends all the same.
func (p *Plan) EndsBesideStop(it *Item) bool {
	return it.idle() && it.Point.Verb == decide.Mode && len(it.Point.Safe) == 0 && history.StartsSomething(it.To.Value) && p.Concerned[it.History].Named
}
