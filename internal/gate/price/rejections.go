package price

import (
	"slices"

	"github.com/go-json-experiment/json"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
	"reeflexd/ot"
)

type rejectedWrite struct {
	*audit.Write
	hold *state.Hold
}

// rejected returns the rejection that denies the request, or nil.
func (p *Plan) rejected(held bool) *state.Hold {
	for i := range p.Items {
		if it := &p.Items[i]; it.Charged() && !it.Carried && !it.towardSafe {
			if h := p.rejection(it, held); h != nil {
				return h
			}
		}
	}
	return nil
}

// rejection returns a rejected hold that closes the way of an item, or nil. Held says that the request would need an approval.
func (p *Plan) rejection(it *Item, held bool) *state.Hold {
	if p.rejections == nil {
		for _, h := range p.View.State.Rejections(p.Client.Name, p.View.Now) {
			for i := range h.Detail.Writes {
				if w := &h.Detail.Writes[i]; h.Touches([]string{w.Point}) {
					if p.rejections == nil {
						p.rejections = map[string][]rejectedWrite{}
					}
					for _, key := range append([]string{w.Point}, h.Detail.Physical[w.Point]...) {
						p.rejections[key] = append(p.rejections[key], rejectedWrite{w, h})
					}
				}
			}
		}
	}
	found := p.rejections[it.History.Ref]
	for _, address := range it.History.Physical {
		found = append(slices.Clip(found), p.rejections[address]...)
	}
	for _, rejected := range found {
		if asked := it.values(); closes(it.Point.Parameter, rejected.Write, &asked, held) {
			return rejected.hold
		}
	}
	return nil
}

func closes(p *mapping.Parameter, rejected, now *audit.Write, held bool) bool {
	direction := 0
	for _, from := range rejected.Froms() {
		if direction == 0 && p.Verb == decide.Set && from.IsNumber() && rejected.To.IsNumber() {
			direction = rejected.To.Compare(from)
		}
	}
	if direction == 0 || !now.To.IsNumber() {
		return held || sameValue(rejected.To, now.To) || rejected.To.Equal(asStored(now.To))
	}
	return slices.ContainsFunc(now.Froms(), func(from ot.Value) bool { return !from.IsNumber() || now.To.Compare(from) == direction })
}

// asStored is a value as a hold has it after a restart. Several values are stored alike, and a rejection closes them all.
func asStored(v ot.Value) (stored ot.Value) {
	_ = json.Unmarshal(audit.Encode(v), &stored) // It stays unknown, which equals nothing.
	return stored
}
