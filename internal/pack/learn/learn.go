// Package learn drafts a pack from the writes that an observing device let through.
//
//	learn.go      the audit's decisions, outcomes and repeat counts become samples
//	track.go      samples add up, for each point and client
//	needs.go      the peaks of a rolling window are what each client needed
//	over_time.go  the moves of a point, in their order, give its rates and dwell times
//	draft.go      points are read only, with what was seen as comments
package learn

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/audit"
	"reeflexd/mapping"
	"reeflexd/ot"
	"reeflexd/store"
)

// Traffic is what has been seen of one device.
type Traffic struct {
	Device string
	// Pack gives names, types and units to the addresses that it maps. It may be empty.
	Pack *mapping.Pack
	// Window is the period of the budgets.
	Window time.Duration
	// Since leaves out what is older.
	Since time.Time

	// seq is the record at hand.
	seq         uint64
	first, last time.Time
	tracks      map[trackKey]*track
	clients     map[string]*client
	// failed counts the writes that the device did not take, and untold those that the audit has only a count of.
	failed, untold int
	// recent and older have the requests that an outcome or a count may still name.
	recent, older map[string]*request
	turned        time.Time
}

// A request is one recorded decision.
type request struct {
	client  *client
	samples []sample
	// Its repeats have been counted up to this time, and this record.
	counted time.Time
	seq     uint64
	// settled is set once its outcome is known.
	settled bool
	// governed says that the pack of the time let clients write all of its points, so that each change of them has a record.
	governed bool
}

// forgetAfter is well over the minute after which the gate counts a decision's repeats, or forgets it.
const forgetAfter = 10 * time.Minute

// Read goes through the audit once.
func (l *Traffic) Read(records iter.Seq2[store.Record, error], progress func(seq uint64) error) error {
	l.tracks, l.clients, l.recent = map[trackKey]*track{}, map[string]*client{}, map[string]*request{}
	mark := append([]byte(`"device":`), audit.Encode(l.Device)...)
	for stored, err := range records {
		if err = cmp.Or(err, progress(stored.Seq)); err != nil {
			return err
		}
		if !bytes.Contains(stored.Body, mark) {
			continue
		}
		var r audit.Record
		if err := json.Unmarshal(stored.Body, &r); err != nil {
			return fmt.Errorf("record %d cannot be read: %w", stored.Seq, err)
		}
		if r.Device == l.Device {
			l.seq = stored.Seq
			l.take(&r)
		}
	}
	return nil
}

func (l *Traffic) take(r *audit.Record) {
	q := cmp.Or(l.recent[r.DecisionID], l.older[r.DecisionID])
	switch {
	case r.Kind == audit.Decision && r.Observed:
		if r.Time.Sub(l.turned).Abs() > forgetAfter {
			l.older, l.recent, l.turned = l.recent, map[string]*request{}, r.Time
		}
		l.recent[r.DecisionID] = &request{client: l.client(r), samples: l.samples(r), counted: r.Time, seq: l.seq, governed: governed(r)}
	case r.Kind == audit.Repeat && r.DecisionID == "" && r.Outcome != "" && !r.Time.Before(l.Since):
		l.untold += r.Count
	case q == nil:
	case r.Kind == audit.Outcome:
		l.count(q, r.Outcome, q.counted, 1)
		q.settled = true
	case r.Kind == audit.Repeat:
		l.count(q, r.Outcome, r.Time, r.Count)
		q.counted, q.seq, l.recent[r.DecisionID] = r.Time, l.seq, q
	}
}

func governed(r *audit.Record) bool {
	return len(r.Writes) > 0 && !slices.ContainsFunc(r.Writes, func(w audit.Write) bool { return w.Envelope.Target.Kind != "point" })
}

// count adds a request that was sent some times, from when it was last counted until now.
func (l *Traffic) count(q *request, outcome ot.Outcome, now time.Time, times int) {
	switch {
	case now.Before(l.Since):
		return
	case outcome == ot.DeviceRefused || outcome == ot.NotSent:
		l.failed += times
		return
	case l.first.IsZero():
		l.first = now
	}
	l.last = now
	q.client.sent(q.counted, now, times)
	for i := range q.samples {
		l.track(&q.samples[i]).add(q, &q.samples[i], l.seq, now, times)
	}
}

// client knows an unknown sender by its address.
func (l *Traffic) client(r *audit.Record) *client {
	name := cmp.Or(r.Client, r.Address, "unknown")
	if l.clients[name] == nil {
		l.clients[name] = &client{name: name, known: r.Client != "", perSecond: map[int64]float64{}}
	}
	return l.clients[name]
}
