package price

import (
	"errors"
	"fmt"
	"slices"

	"reeflexd/mapping"
	"reeflexd/ot"
)

// ErrRangeIgnored is why some elements of an array cannot be written alone.
var ErrRangeIgnored = errors.New("the device does not give just those elements when they are read, so it may not write just those either")

// addArray adds a write of an array, of some of its elements, or of a method's arguments.
// All the elements of one array in a request are one item. earlier has the first item of each array.
func (p *Plan) addArray(array *mapping.Point, at int, earlier map[*mapping.Point]int) {
	w := p.Request.Writes[at]
	i, again := earlier[array]
	ranged := w.Address != array.Address
	switch {
	case again && ranged && p.Items[i].ranges != nil:
		p.Items[i].ranges = append(p.Items[i].ranges, w)
		return
	case again && array.TakesAsArray(w.Value):
		// It is denied in any case, and each byte would take far more room as an element.
		p.addUnresolved(array, at, 1, wholeCell).Partial = true
	case ranged:
		p.addUnresolved(array, at, 1, wholeCell).ranges = []ot.Write{w}
	default:
		p.add(array, at, 1, wholeCell)
	}
	if !again {
		earlier[array] = len(p.Items) - 1
	}
}

// Sent returns all that the request has for the item.
func (it *Item) Sent() []ot.Write {
	if it.ranges != nil {
		return it.ranges
	}
	return it.Writes
}

// interpretRanges works out the array that the elements would leave, and returns false if there is none.
// Some servers ignore an index range, and would replace the whole array. A read of the same range finds them out.
func (p *Plan) interpretRanges(it *Item) bool {
	now := p.rawOf(it.Point)
	if !now.IsArray() {
		it.Unreadable = "the rest of its array"
		return false
	}
	if it.Problem = it.fillIn(now); it.Problem != nil || it.Twice {
		it.Resolved, it.To = true, mapping.Reading{}
		if it.Problem != nil {
			it.To.Flaw = mapping.WrongType
		}
		return false
	}
	for _, w := range it.ranges {
		elements, _ := mapping.ElementsAt(w.Address)
		if shown := it.Point.Raw([]ot.Value{p.Value(w.Address)}); len(shown.Items()) != elements.Count() {
			it.Unreadable, it.Problem = "that range of its array", ErrRangeIgnored
			return false
		}
	}
	return true
}

// fillIn puts the item's elements into a copy of an array.
func (it *Item) fillIn(array ot.Value) error {
	items := slices.Clone(array.Items())
	taken := make([]bool, len(items))
	for _, w := range it.ranges {
		elements, _ := mapping.ElementsAt(w.Address)
		if elements.Last >= len(items) {
			return fmt.Errorf("it has %d elements, and so none with the index %d", len(items), elements.Last)
		}
		part := it.Point.Raw([]ot.Value{w.Value})
		if part.Type() != it.Point.Type || len(part.Items()) != elements.Count() {
			return fmt.Errorf("that range takes an array of %d %s", elements.Count(), it.Point.Type)
		}
		for i, item := range part.Items() {
			if it.Twice = taken[elements.First+i]; it.Twice {
				return nil
			}
			items[elements.First+i], taken[elements.First+i] = item, true
		}
	}
	it.whole = ot.Array(array.Type(), items)
	return nil
}

// writtenOver is what an item leaves of a value in force. The elements that it does not write stay as they are there.
func (it *Item) writtenOver(value ot.Value) mapping.Reading {
	to := it.To
	if it.ranges == nil || !to.Value.IsArray() || len(value.Items()) != len(to.Value.Items()) {
		return to
	}
	items := slices.Clone(value.Items())
	for _, w := range it.ranges {
		elements, _ := mapping.ElementsAt(w.Address)
		copy(items[elements.First:elements.Last+1], to.Value.Items()[elements.First:])
	}
	to.Value = ot.Array(to.Value.Type(), items)
	return to
}

// hasElements reports whether an array has the item's elements already.
func (it *Item) hasElements(array ot.Value) bool {
	return !slices.ContainsFunc(it.ranges, func(w ot.Write) bool {
		elements, _ := mapping.ElementsAt(w.Address)
		return elements.Last >= len(array.Items()) ||
			!slices.EqualFunc(array.Items()[elements.First:elements.Last+1], it.Point.Raw([]ot.Value{w.Value}).Items(), ot.Value.Equal)
	})
}

// followSent puts the elements into the last array that was sent, where the device does not show that yet, or has rounded it.
func (it *Item) followSent() {
	if it.ranges == nil || !it.whole.Known() || !it.Resolved || it.Twice {
		return
	}
	array := it.From
	if k := &it.Known; len(k.Unseen) == 0 {
		if array = k.Last.Value.Value; k.Exact {
			return
		}
	}
	if sent, err := it.Point.Encode(array, 0); err == nil && len(sent.Items()) == len(it.whole.Items()) && it.fillIn(sent) == nil {
		it.resolve(it.whole, 0)
	}
}
