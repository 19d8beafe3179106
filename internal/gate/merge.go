package gate

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

// Merge takes in what another member of a cluster has done on a state that is out of date, as while it was cut off.
// It takes only what lets less through, and the records of that and of what has reached a device. The changes along go into the same entry.
func (g *Gate) Merge(member string, made store.Entry, along ...store.Change) store.Commit {
	records, halts, left := mergeable(made.Records)
	commit, _ := g.enact(func(e *state.Entry) error {
		if len(records)+left > 0 {
			reason := fmt.Sprintf("the next %d records were made by member %s while it was not active", len(records), member)
			if left > 0 {
				reason += fmt.Sprintf("; %d more are left out, since what they record is not in force", left)
			}
			e.Record(&audit.Record{Kind: audit.Cluster, Reason: reason})
		}
		e.Records, e.Audit, e.Changes = append(e.Records, records...), append(e.Audit, halts...), append(e.Changes, along...)
		// The two uptimes have run apart. Each charge and trip keeps the time that it had left.
		shift := e.Now.Uptime - holds.Span(made.Uptime)
		for _, c := range made.Charges {
			if c.Amount >= 0 && c.Until > made.Uptime {
				c.Until += shift.Duration()
				e.Charges = append(e.Charges, c)
			}
		}
		var freezes []store.Freeze
		for _, c := range made.Changes {
			if f := (store.Freeze{}); c.Table == state.Freezes && json.Unmarshal(c.Value, &f) == nil {
				freezes = append(freezes, f.All()...)
			}
			g.mergeChange(e, c, shift)
		}
		g.mergeFreezes(e, freezes)
		g.saveHistories(e)
		return nil
	})
	return commit
}

// mergeable returns the records that stay true, those of them that operators must hear of, and how many do not.
func mergeable(made [][]byte) (records [][]byte, halts []*audit.Record, left int) {
	starting := false
	for _, body := range made {
		var head struct {
			Kind audit.Kind `json:"kind"`
		}
		_ = json.Unmarshal(body, &head) // What has no kind is left out.
		// A start ends each write and run that its state has as unfinished. The active member knows better.
		if starting = head.Kind == audit.Start || starting && (head.Kind == audit.Outcome || head.Kind == audit.Run); starting {
			continue
		}
		switch r := new(audit.Record); head.Kind {
		case audit.Freeze, audit.Disable, audit.Trip, audit.Withdrawal:
			if json.Unmarshal(body, r) == nil {
				halts = append(halts, r)
			}
			fallthrough
		case audit.Decision, audit.Outcome, audit.Repeat, audit.Refusal, audit.Repair, audit.Run, audit.Gap, audit.Cluster:
			records = append(records, body)
		case audit.Stop:
		default:
			left++
		}
	}
	return records, halts, left
}

func (g *Gate) mergeChange(e *state.Entry, c store.Change, shift holds.Span) {
	var trip state.Trip
	var point history.Stored
	var hold state.Hold
	var disabled state.DisabledPoint
	var recipe state.DisabledRecipe
	switch {
	case c.Value == nil && c.Table == state.Grants && g.grant(c.Key) != nil:
		e.Delete(c.Table, c.Key)
		e.Holds.EndAll(holds.Withdrawn, func(h *state.Hold) bool { return h.Answer.Grant == c.Key })
	case c.Value == nil:
	case c.Table == state.DisabledPoints && json.Unmarshal(c.Value, &disabled) == nil:
		e.Changes = append(e.Changes, c)
		if d := disabled.DeviceIn(g.Config()); d != nil && g.state.DisabledPoints()[c.Key] == nil {
			recordIfLacking(e, disabling(&disabled, d))
			g.haltPoint(e, &disabled, d)
		}
	case c.Table == state.DisabledRecipes && json.Unmarshal(c.Value, &recipe) == nil && g.state.DisabledRecipe(c.Key) == nil:
		e.Changes = append(e.Changes, c)
		recordIfLacking(e, disablingRecipe(c.Key, &recipe))
		g.haltRecipe(e, c.Key)
	case c.Table == state.Holds && json.Unmarshal(c.Value, &hold) == nil:
		hold.Deadline = byOwnClock(e.Now, hold.Deadline.Uptime+shift)
		mergeHold(e, &hold)
	case c.Table == state.Trips && json.Unmarshal(c.Value, &trip) == nil:
		if trip.Until != 0 {
			trip.Until += shift
		}
		if !slices.ContainsFunc(g.state.Trips(), trip.OutlastedBy) {
			state.Put(e, state.Trips, c.Key, &trip)
		}
	case c.Table == state.Points && json.Unmarshal(c.Value, &point) == nil:
		g.history.MergeStop(c.Key, point, shift)
	}
}

// recordIfLacking is for a halt that was given again on the other member, which makes no record, and was ended on this one.
func recordIfLacking(e *state.Entry, halt *audit.Record) {
	if !slices.ContainsFunc(e.Audit, func(r *audit.Record) bool { return r.Kind == halt.Kind && slices.Equal(r.Points, halt.Points) }) {
		e.Record(halt)
	}
}

// mergeHold takes a rejection, and the end of a hold by a stop.
func mergeHold(e *state.Entry, other *state.Hold) {
	switch own := e.Holds.Get(other.ID); {
	case own != nil && own.Open() && other.Ending == holds.Stopped:
		e.Holds.End(own.ID, holds.Stopped)
	case other.Status != holds.Rejected, e.Now.Reached(other.Deadline), own != nil && own.Status == holds.Rejected:
	case own != nil && own.Open():
		e.Holds.Reject(own.ID, other.Answer)
		rejected := *e.Holds.Get(own.ID)
		// An approval given here has set an earlier one.
		rejected.Deadline, rejected.Detail.Physical = other.Deadline, other.Detail.Physical
		e.Holds.Put(rejected)
	default:
		e.Holds.Extend(other, record.NewID(), other.Client)
	}
}

// mergeFreezes adds those who froze the other member to the freeze in force, or makes one of them.
func (g *Gate) mergeFreezes(e *state.Entry, others []store.Freeze) {
	if len(others) == 0 {
		return
	}
	var all []store.Freeze
	if before := g.state.Freeze(); before != nil {
		all = before.All()
	} else {
		last := others[len(others)-1]
		recordIfLacking(e, &audit.Record{Kind: audit.Freeze, By: last.By, Reason: last.Reason})
	}
	for _, f := range others {
		if !slices.ContainsFunc(all, func(had store.Freeze) bool {
			return had.By == f.By && had.Since.Equal(f.Since) && had.Reason == f.Reason
		}) {
			all = append(all, f)
		}
	}
	merged := all[0]
	merged.Later = all[max(len(all)-maxLaterFreezes, 1):]
	g.halt(e)
	state.Put(e, state.Freezes, store.FreezeKey, merged)
}
