package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"reeflexd/budgets"
)

// A delta is what some commits add to the store.
type delta struct {
	uptime  time.Duration
	records []linked
	// bytes counts those of the records.
	bytes   uint64
	charges []budgets.Charge
	changes []Change
}

// newDelta makes an empty one, with room.
func newDelta(records, charges, changes int) delta {
	return delta{records: make([]linked, 0, records), charges: make([]budgets.Charge, 0, charges), changes: make([]Change, 0, changes)}
}

// A linked record has its place in the chain, and its stored form: hash, then body.
type linked struct {
	seq    uint64
	stored []byte
}

func (l linked) link() Link { return Link{l.seq, Hash(l.stored)} }

func (d *delta) addRecord(record linked) {
	d.records, d.bytes = append(d.records, record), d.bytes+uint64(len(record.stored))
}

// delta chains a batch's records to a link. It fails for what bbolt would refuse, since that must not get into the log.
func (b *batch) delta(link Link) (d delta, err error) {
	var records, charges, changes int
	for i := range b.entries {
		e := &b.entries[i]
		records, charges, changes = records+len(e.Records), charges+len(e.Charges), changes+len(e.Changes)
	}
	d = newDelta(records, charges, changes)
	record := func(body []byte) {
		next := link.extend(body)
		link = next.link()
		d.addRecord(next)
	}
	for i := range b.entries {
		entry := &b.entries[i]
		d.uptime = max(d.uptime, entry.Uptime)
		d.charges, d.changes = append(d.charges, entry.Charges...), append(d.changes, entry.Changes...)
		for _, body := range entry.Records {
			record(body)
		}
	}
	if b.lost > 0 {
		record(backlogGap(b.lost).record())
	}
	if i := slices.IndexFunc(d.changes, func(c Change) bool { return c.Key == "" || len(c.Key) > bolt.MaxKeySize }); i >= 0 {
		err = fmt.Errorf("a key of %d bytes cannot be kept in the table %s", len(d.changes[i].Key), d.changes[i].Table)
	}
	return d, err
}

// needed reports whether the gate would allow more without the delta.
func (d delta) needed() bool {
	return len(d.charges) > 0 || slices.ContainsFunc(d.changes, func(c Change) bool { return c.Value != nil })
}

// plus only appends, so whoever has a copy of d may go on reading it.
func (d delta) plus(next delta) delta {
	return delta{
		max(d.uptime, next.uptime), append(d.records, next.records...), d.bytes + next.bytes,
		append(d.charges, next.charges...), append(d.changes, next.changes...),
	}
}

// plus returns the head that a delta leads to, but for its checksum and its serial.
func (h head) plus(d delta) head {
	if len(d.records) > 0 {
		h.Link = d.records[len(d.records)-1].link()
	}
	h.uptime, h.bytes = max(h.uptime, d.uptime), h.bytes+d.bytes
	return h
}

// appendTo writes the uptime, the records, the changes and the charges. The first two lists stand behind their counts.
func (d delta) appendTo(b []byte) []byte {
	b = binary.AppendUvarint(b, uint64(d.uptime))
	b = binary.AppendUvarint(b, uint64(len(d.records)))
	for _, record := range d.records {
		b = appendField(binary.AppendUvarint(b, record.seq), record.stored)
	}
	b = binary.AppendUvarint(b, uint64(len(d.changes)))
	for _, c := range d.changes {
		if b = appendField(appendField(b, c.Table), c.Key); c.Value == nil {
			b = append(b, noField)
		} else {
			b = appendField(b, c.Value)
		}
	}
	return appendCharges(b, d.charges)
}

func decodeDelta(b []byte) (d delta, err error) {
	in := fields{rest: b}
	d.uptime = time.Duration(in.count())
	for n := in.count(); n > 0 && !in.failed; n-- {
		record := linked{in.count(), in.field()}
		in.failed = in.failed || len(record.stored) < leastStored
		d.addRecord(record)
	}
	for n := in.count(); n > 0 && !in.failed; n-- {
		d.changes = append(d.changes, Change{Table(in.field()), string(in.field()), in.field()})
	}
	if in.failed {
		return delta{}, errors.New("a commit cannot be read")
	}
	return d, eachCharge(in.rest, func(c budgets.Charge) { d.charges = append(d.charges, c) })
}
