package replay

import (
	"slices"

	"reeflexd/internal/audit"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// fromUnread returns the cells as the gate took them to be, for a request that it did not read for, and nil for any other.
// What was last written there would miss a write at an alias, and a change by others that an earlier read had shown.
// It leaves out a point whose values may mean something else in the new pack.
func fromUnread(pack *mapping.Pack, record *audit.Record, writes []ot.Write) (cells map[ot.Address]ot.Value) {
	recorded := map[string]*audit.Write{}
	for i := range record.Writes {
		if w := &record.Writes[i]; w.FromUnread {
			recorded[w.Point] = w
		}
	}
	if len(recorded) == 0 {
		return nil
	}
	cells = map[ot.Address]ot.Value{}
	for i, first := range writes {
		points := pack.At(first.Address)
		if len(points) != 1 || points[0].Address != first.Address || !points[0].Setpoint() {
			continue
		}
		point := points[0]
		w, own := recorded[record.Device+"."+point.Primary.Name], writes[i:min(i+point.Cells, len(writes))]
		if w == nil || !meansTheSame(point, w.To, own) {
			continue
		}
		for _, cell := range own {
			cells[cell.Address] = ot.Value{}
		}
		if raw, err := point.Encode(w.From, 0); err == nil {
			for _, cell := range point.Writes(raw) {
				cells[cell.Address] = cell.Value
			}
		}
	}
	return cells
}

// meansTheSame reports whether a point would be given a value by the same cells. Zero says nothing, as it is the same at every scale.
func meansTheSame(point *mapping.Point, value ot.Value, cells []ot.Write) bool {
	raw, err := point.Encode(value, 0)
	return err == nil && raw.Float() != 0 &&
		slices.EqualFunc(point.Writes(raw), cells, func(a, b ot.Write) bool { return a.Address == b.Address && a.Value.Equal(b.Value) })
}
