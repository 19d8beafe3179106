package replay

import (
	"context"
	"slices"

	"reeflexd/mapping"
	"reeflexd/ot"
)

// A reader answers from what the gate read at the time, and notes what it did not.
type reader struct {
	pack *mapping.Pack
	// cells are sorted, as the gate reads them. One that the device refused is there, and unknown.
	cells  []ot.Write
	missed []string
	// written stands in where nothing was read. Assumed says that it has.
	written func(ot.Address) (ot.Value, bool)
	assumed bool
}

func (r *reader) Read(_ context.Context, _ ot.Lane, spans []ot.Span, values []ot.Value) error {
	for _, span := range spans {
		whole := true
		for i := range span.Cells {
			at, found := slices.BinarySearchFunc(r.cells, span.Next(i), func(w ot.Write, a ot.Address) int { return w.Compare(a) })
			if found {
				values[i] = r.cells[at].Value
			} else if values[i], found = r.written(span.Next(i)); found {
				r.assumed = true
			}
			whole = whole && found
		}
		if values = values[span.Cells:]; !whole {
			for _, point := range r.pack.ReadAt(span.Address) {
				r.missed = append(r.missed, point.Name)
			}
		}
	}
	return nil
}
