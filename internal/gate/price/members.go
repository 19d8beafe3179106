package price

import (
	"slices"

	"reeflexd/mapping"
	"reeflexd/ot"
)

// maxUnmappedNamed bounds the changed members with no point that one record names. Any one denies the request.
const maxUnmappedNamed = 16

// addStructure adds the members of one structure, from some write on, and returns how many they are.
// Like the spare bits of a packed word, those with no point must stay as they are.
func (p *Plan) addStructure(first int) int {
	writes, pack, start := p.Request.Writes[first:], p.Device.Pack, len(p.Items)
	n := 0
	for ; n < len(writes) && writes[n].IsMember() && writes[n].Name == writes[0].Name; n++ {
		var point *mapping.Point
		if points := pack.At(writes[n].Address); len(points) > 0 {
			point = points[0]
		}
		p.add(point, first+n, 1, wholeCell)
	}
	members := p.Items[start:]
	permitted := slices.ContainsFunc(members, func(it Item) bool { return it.MayWrite() })
	for i := range members {
		it := &members[i]
		it.spareMember, it.neighbour = it.Point == nil, permitted || it.Kept
	}
	// Something must count, or a structure of which nothing is mapped would pass unread.
	if !slices.ContainsFunc(members, func(it Item) bool { return it.Point != nil }) {
		members[0].spareMember, members[0].neighbour = false, false
	}
	return n
}

// InStructure reports whether the item is a member of a structure.
func (it *Item) InStructure() bool { return it.Writes[0].IsMember() }

// interpretMember returns false where there is no more to be found out.
func (p *Plan) interpretMember(it *Item) bool {
	now := p.Value(it.Writes[0].Address)
	switch {
	case !now.Known() && it.Kept:
		// The structure lacks it, or the member that is written cannot be read either.
		it.Unchanged, it.wears = true, false
		return false
	case !now.Known():
		it.Unreadable, it.Problem = "its structure", now.WhyUnknown()
		return false
	case it.Kept:
		it.whole = it.Point.Raw([]ot.Value{now})
	}
	return true
}

// nameFewUnmapped keeps the record of a structure with many changed members short. A change of form explains the others, and so comes first.
func (p *Plan) nameFewUnmapped() {
	named := 0
	for _, readable := range [...]bool{true, false} {
		before := named
		for i := range p.Items {
			if it := &p.Items[i]; it.spareMember && !it.Unchanged && (it.Unreadable == "") == readable {
				named++
				it.unnamed = named > maxUnmappedNamed || !readable && before > 0
			}
		}
	}
}

// Recorded returns a test for the cells that a record needs. It leaves out the
// members that no point has and that the request leaves alone, of which there can be thousands.
func (p *Plan) Recorded() func(ot.Address) bool {
	var idle map[ot.Address]bool
	for i := range p.Items {
		if it := &p.Items[i]; it.spareMember && !it.Counts && it.Writes[0].Path() != ot.FormOf("") {
			if idle == nil {
				idle = map[ot.Address]bool{}
			}
			idle[it.Writes[0].Address] = true
		}
	}
	return func(at ot.Address) bool { return !idle[at] }
}

// Divisible reports whether a device that refuses the request may have carried out some of it.
func (p *Plan) Divisible() bool {
	first := p.Request.Writes[0]
	return !first.Area.Numbered() && slices.ContainsFunc(p.Request.Writes[1:], func(w ot.Write) bool { return separate(first.Address, w.Address) })
}

// separate reports whether two addresses of a request are items of a batch, and neither cells of one block nor members of one structure.
func separate(a, b ot.Address) bool {
	return !a.Area.Numbered() && (!a.IsMember() || !b.IsMember() || a.Name != b.Name)
}

// Value returns what was read of a node or a member. If it is unknown, it may say why.
func (r *Snapshot) Value(at ot.Address) ot.Value {
	if i, found := r.find(at); found {
		return r.CellsOf(i)[0]
	}
	return ot.Value{}
}
