// Package replay decides the audit's requests again under another configuration.
package replay

import (
	"context"
	"encoding/hex"
	"fmt"
	"iter"
	"net/netip"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/pack/dryrun"
	"reeflexd/ot"
	"reeflexd/store"
)

// Options say what is reported, and to whom.
type Options struct {
	// Since is the time from which findings count. Earlier records only carry the budgets along.
	Since time.Time
	// InForce, if set, is the configuration without the proposed pack.
	InForce *config.Config
	// Found is called for each finding, in order, and ends the replay if it fails.
	Found func(Finding) error
	// Progress, if set, is called with the seq of each record.
	Progress func(seq uint64)
}

type replay struct {
	Options
	Summary
	config *config.Config
	gate   *gate.Gate
	now    holds.Instant
	// timed is set from the first record that has the daemon's own uptime.
	timed bool
	// requests has the latest by their decision's id, for the records that count their repeats.
	requests recent[*request]
	// needless has the holds whose request now passes at once, so that no client would retry it.
	needless recent[bool]
	written  map[cell]ot.Value
}

func newReplay(cfg *config.Config, o Options) *replay {
	r := &replay{Options: o, config: cfg}
	r.gate = dryrun.NewGate(cfg, func() holds.Instant { return r.now })
	return r
}

// Run replays records in order, in memory that does not grow with their number.
func Run(ctx context.Context, cfg *config.Config, records iter.Seq2[store.Record, error], o Options) (Summary, error) {
	r := newReplay(cfg, o)
	for stored, err := range records {
		if err == nil {
			err = ctx.Err()
		}
		if err == nil {
			err = r.play(stored)
		}
		if err != nil {
			return r.Summary, err
		}
		if o.Progress != nil {
			o.Progress(stored.Seq)
		}
	}
	return r.Summary, nil
}

func (r *replay) play(stored store.Record) error {
	record := &audit.Record{Seq: stored.Seq}
	if err := json.Unmarshal(stored.Body, record); err != nil {
		return fmt.Errorf("record %d cannot be read: %w", stored.Seq, err)
	}
	r.advance(record)
	switch record.Kind {
	case audit.Decision:
		return r.decide(record)
	case audit.Repeat:
		return r.repeat(record)
	case audit.Outcome:
		if q := r.requests.get(record.DecisionID); q != nil && record.Outcome == ot.NotSent && q.charges != nil {
			r.gate.Refund(q.Client.Name, q.charges)
		} else if q != nil {
			r.noteWritten(q, record.Outcome)
		}
	case audit.Gap:
		r.skip(record, record.Count)
	default:
		r.gate.Follow(record)
	}
	return nil
}

// advance ages charges by the daemon's uptime. For records that lack it, that is the
// time between them, unless the daemon was down or the clock was set back.
func (r *replay) advance(record *audit.Record) {
	switch passed := record.Time.Sub(r.now.Wall); {
	case record.Uptime != 0:
		r.now.Uptime, r.timed = record.Uptime, true
	case !r.timed && passed > 0 && record.Kind != audit.Start && !r.now.Wall.IsZero():
		r.now.Uptime += holds.Span(passed)
	}
	moved := record.Time.Unix() != r.now.Wall.Unix()
	if r.now.Wall = record.Time; moved {
		r.gate.Tick()
	}
}

// A request is a recorded one, ready to be priced.
type request struct {
	ot.Request
	record *audit.Record
	read   []ot.Write
	was    decide.Decision
	// finding is what came of it the last time, or nil.
	finding *Finding
	charges []budgets.Charge
	// timed says that a repeat of it may get another verdict, and assumed that its verdict rests on a value that was only written.
	timed, assumed bool
	// unread is set if it passed with no read, and has the cells that the gate went by instead.
	unread map[ot.Address]ot.Value
	// unproven names the points that its repeats would need read again.
	unproven []string
	// counted is the uptime up to which its repeats are counted.
	counted holds.Span
}

func (r *replay) decide(record *audit.Record) error {
	was, priced := gate.Priced(record)
	if !priced || r.config.Devices[record.Device] == nil {
		r.gate.Follow(record)
		r.skip(record, 1)
		return nil
	}
	if record.Rule == decide.Frozen && r.gate.Frozen() == nil {
		// The record of the freeze may have been archived, or only this device was frozen, for want of its pack.
		r.gate.Follow(&audit.Record{Kind: audit.Freeze})
		defer r.gate.Follow(&audit.Record{Kind: audit.Unfreeze})
	}
	q := r.requestOf(record, was)
	r.requests.put(record.DecisionID, q)
	if was == decide.RequireApproval && r.needless.get(record.HoldID) {
		return r.count(record, nil, 1)
	}
	if err := r.price(q); err != nil {
		return err
	}
	if f := q.finding; f != nil && f.Now != nil && f.Now.Decision == decide.Allow && record.HoldID != "" && record.Rule != price.RuleRejected {
		r.needless.put(record.HoldID, true)
	}
	return r.count(record, q.finding, 1)
}

func (r *replay) requestOf(record *audit.Record, was decide.Decision) *request {
	q := &request{record: record, was: was, counted: r.now.Uptime, Request: ot.Request{Client: ot.Client{Name: record.Client}, Device: record.Device}}
	q.Client.From, _ = netip.ParseAddr(record.Address) // Not every door has one.
	if known := r.config.ClientOf(q.Device, q.Client.From); known != nil && record.Client == "" {
		q.Client.Name = known.Name
	}
	if len(record.Writes) > 0 {
		q.Ability = record.Writes[0].Envelope.Action.Ability
	}
	q.Writes, q.read = audit.WritesOf(record.Cells), audit.WritesOf(record.Read)
	if d := r.config.Devices[record.Device]; d.Connection != nil && d.Connection.Driver.WritesOf != nil && record.RequestSize == 0 {
		raw, _ := hex.DecodeString(record.Request) // A write in units has none.
		if writes := d.Connection.Driver.WritesOf(raw, d.Pack); writes != nil {
			q.Writes = writes
		}
	}
	q.unread = fromUnread(r.config.Devices[record.Device].Pack, record, q.Writes)
	// Many requests are kept, so each keeps only what pricing needs.
	record.Writes, record.Request = nil, ""
	return q
}

func (r *replay) price(q *request) error {
	reader := &reader{pack: r.config.Devices[q.Device].Pack, cells: q.read}
	reader.written = func(at ot.Address) (value ot.Value, known bool) {
		if value, known = q.unread[at]; known {
			return value, value.Known()
		}
		if q.record.Observed || q.unread != nil {
			value, known = r.written[cell{q.Device, at}]
		}
		return value, known
	}
	if points := mappedOtherwise(reader.pack, q.Writes); points != nil {
		q.finding, q.charges = findingOf(q, gate.Redecision{}, points), nil
		return nil
	}
	again, err := r.gate.Redecide(&q.Request, reader, q.record)
	if err != nil {
		return fmt.Errorf("record %d: %w", q.record.Seq, err)
	}
	// The basis is that of the first request, and not of its repeats.
	q.finding, q.charges, q.record.Basis = findingOf(q, again, append(reader.missed, again.Unread...)), again.Charges, nil
	q.timed, q.assumed, q.unproven = again.Timed, reader.assumed, r.unproven(q, again.Renewed)
	return nil
}

// repeat prices the repeats of an allowed write again for as long as they are charged, since they
// may run into a limit. Those of a refused one would not have been sent, had it passed.
func (r *replay) repeat(record *audit.Record) error {
	q, left := r.requests.get(record.DecisionID), record.Count
	if q == nil {
		r.skip(record, left)
		return nil
	}
	r.requests.put(record.DecisionID, q)
	if q.record.Observed && record.Outcome == ot.Acknowledged {
		return r.repeatObserved(q, record)
	}
	for ; left > 0 && q.was == decide.Allow && q.charges != nil; left-- {
		if err := r.price(q); err != nil {
			return err
		}
		if q.charges == nil || q.finding != nil {
			break
		}
	}
	if err := r.count(record, nil, record.Count-left); err != nil || left == 0 {
		return err
	}
	return r.count(record, q.finding, left)
}

func (r *replay) skip(record *audit.Record, n int) {
	if !record.Time.Before(r.Since) {
		r.Skipped += n
	}
}

// count takes n requests with one result into the summary.
func (r *replay) count(record *audit.Record, finding *Finding, n int) error {
	if record.Time.Before(r.Since) {
		return nil
	}
	q := r.requests.get(record.DecisionID)
	if q != nil && q.assumed {
		r.Assumed += n
	}
	if q != nil && record.Kind == audit.Repeat {
		finding = q.ofRepeats(finding)
	}
	if r.Requests += n; finding == nil || n == 0 {
		return nil
	}
	f := *finding
	f.Seq, f.Time, f.Count = record.Seq, record.Time, n
	r.add(&f)
	return r.Found(f)
}
