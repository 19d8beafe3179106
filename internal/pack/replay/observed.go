package replay

import (
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/ot"
)

// maxWritten bounds the cells whose last written value is kept.
const maxWritten = 1 << 18

type cell struct {
	device string
	ot.Address
}

// noteWritten keeps what a device has acknowledged. The gate reads nothing for some new setpoints, nor at an address that
// an observing device's pack does not let clients write. This is then all that says what a later write has changed.
func (r *replay) noteWritten(q *request, outcome ot.Outcome) {
	if outcome == ot.DeviceRefused || outcome == ot.NotSent {
		return
	}
	if r.written == nil || len(r.written) >= maxWritten {
		r.written = map[cell]ot.Value{}
	}
	for _, w := range q.Writes {
		at := cell{q.Device, w.Address}
		switch before, known := r.written[at]; {
		case outcome != ot.Acknowledged || w.Keep != 0 && !known:
			delete(r.written, at)
		case w.Keep != 0:
			r.written[at] = w.Result(uint16(before.Uint()))
		default:
			r.written[at] = w.Value
		}
	}
}

// stillWritten reports whether no other request has overwritten one. An older release counted repeats after such a request too.
func (r *replay) stillWritten(q *request) bool {
	for _, w := range q.Writes {
		if w.Keep == 0 && !r.written[cell{q.Device, w.Address}].Equal(w.Value) {
			return false
		}
	}
	return true
}

// repeatObserved prices the repeats that an observing device was sent, whatever their verdict. The audit has
// their number and not their times, so they are spread evenly. Once one is free and renews nothing, so are the rest.
func (r *replay) repeatObserved(q *request, record *audit.Record) error {
	from, end := q.counted, r.now
	defer func() { r.now = end }()
	if q.counted = end.Uptime; !r.stillWritten(q) {
		r.skip(record, record.Count)
		return nil
	}
	// What was read came before the first write.
	q.read = withoutCells(q.read, q.Writes)
	var found *Finding
	run := 0
	for i := range record.Count {
		if i == 0 || q.timed {
			early := time.Duration(max(end.Uptime-from, 0)) / time.Duration(record.Count+1) * time.Duration(record.Count-i)
			r.now = holds.Instant{Wall: end.Wall.Add(-early), Uptime: end.Uptime - holds.Span(early)}
			if err := r.price(q); err != nil {
				return err
			}
		}
		if run > 0 && !found.sameAs(q.finding) {
			if err := r.count(record, found, run); err != nil {
				return err
			}
			run = 0
		}
		found, run = q.finding, run+1
	}
	return r.count(record, found, run)
}

func withoutCells(read, written []ot.Write) (kept []ot.Write) {
	gone := map[ot.Address]bool{}
	for _, w := range written {
		gone[w.Address] = w.Keep == 0
	}
	for _, w := range read {
		if !gone[w.Address] {
			kept = append(kept, w)
		}
	}
	return kept
}

func (f *Finding) sameAs(other *Finding) bool {
	if f == nil || other == nil {
		return f == other
	}
	return f.Now == other.Now || f.Now != nil && other.Now != nil && *f.Now == *other.Now
}
