package mapping

import "reeflexd/ot"

// readWriteBack reads whether a block may carry a safety function along unchanged.
func (d *draft) readWriteBack() {
	field := d.table.Get("write_back")
	switch d.WriteBack, _ = field.Bool(); {
	case !d.WriteBack:
	case !d.SafetyFunction:
		field.Problemf("remove it: any other point may be written back unchanged", "is only for a point with safety_function = true")
	case d.Area == ot.Node && !d.IsMember():
		field.Problemf("remove it", "a client names each node that it writes, so only a member of a structure is written back")
	case d.WriteOnly:
		field.Problemf("remove it, or remove readable = false", "a point that cannot be read is never known to be unchanged")
	case d.Wears():
		field.Problemf("remove it", "every write to an actuate, a flash or a point with max_writes counts, also an unchanged one")
	}
}

var writeBackAspect = aspect{
	what:  "write_back",
	spell: func(p *Point) string { return when(p.WriteBack, "a block may write it back unchanged") },
	judge: func(r *revision, c Change) {
		if r.is.WriteBack {
			r.note(c, coverable)
		} else {
			r.note(c, tighter)
		}
	},
}
