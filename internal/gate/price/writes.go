package price

import (
	"slices"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/mapping"
)

// describe makes an item's envelope.
func (p *Plan) describe(it *Item) {
	if it.Writable() {
		it.move = it.Point.Move(it.origin(), it.To)
	}
	p.describeMove(it)
}

func (p *Plan) describeMove(it *Item) {
	e := &it.envelope
	e.Agent = decide.Agent{ID: p.Client.Name, SessionID: p.Session}
	e.Action = decide.Action{Namespace: string(p.Device.Protocol), Ability: p.Request.Ability}
	e.Target = decide.Target{Environment: decide.Word(p.Device.Environment)}
	if it.Writable() {
		it.Point.Describe(e, it.To, it.move)
	} else {
		mapping.DescribeUnmapped(e)
	}
	e.Target.Ref = p.Ref(it)
	it.facts = e.Canonical()
}

// WritesOf lists the items that count. A request that only repeats what is there lists all that it aims at.
func (p *Plan) WritesOf() []audit.Write {
	var writes []audit.Write
	all := !p.Any(func(it *Item) bool { return it.Counts })
	aimed := p.Any(func(it *Item) bool { return it.Point != nil && !it.Kept })
	charged := p.Verdict.Decision == decide.Allow && p.Any((*Item).costs)
	for i := range p.Items {
		it := &p.Items[i]
		if all && it.Point != nil && (!aimed || !it.Kept) {
			p.describe(it)
		} else if !it.Counts && (!it.bound || it.assumed || !p.forecast && len(p.Exceeds) == 0) {
			continue
		}
		if len(writes) == 1 {
			// Where two count, most often all do.
			writes = slices.Grow(writes, len(p.Items)-i)
		}
		writes = append(writes, it.Write())
		writes[len(writes)-1].Free = charged && !it.costs() && !it.bound
	}
	return writes
}

// Write is the item as a record has it.
func (it *Item) Write() audit.Write {
	w := it.values()
	if w.Point, w.Envelope = it.envelope.Target.Ref, it.envelope; it.Point == nil {
		w.To = it.Writes[0].Value.Abridged()
		return w
	}
	w.Unit, w.FromName, w.ToName = it.Point.Unit, it.Point.NameOf(w.From), it.Point.NameOf(w.To)
	if w.FromUnread = it.FromUnread; it.Point != it.Point.Primary {
		w.Via = it.Point.Name
	}
	return w
}
