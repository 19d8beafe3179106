package gate

import (
	"slices"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

// A request is what commit needs of a wire request, a write in units, a recipe or an envelope, besides its price.
type request interface {
	record(now holds.Instant) *audit.Record
	repeatKey(*audit.Record) record.Key
	// holdDetail has what its hold shows and its record does not.
	holdDetail() state.Detail
	// alongside adds what must be stored together with its allow.
	alongside(*state.Entry, *audit.Record)
}

// committed is a decision that is in force.
type committed struct {
	record *audit.Record
	// id is that of the record on disk: the first one's for a repeat, and none beyond the client's allowance.
	id string
	// saving is what the request must wait for, if anything.
	saving store.Commit
	// entry is set for an allow, and approval if that has used one up.
	entry    *state.Entry
	approval string
}

// commit puts a price in force. It comes in the same hold of the mutex as
// the pricing, so that no two requests spend the same budget or approval.
func (g *Gate) commit(r request, p *price.Price, now holds.Instant) committed {
	if p.Raises() {
		p.Hold = &state.Hold{ID: record.NewID()}
	}
	c := committed{record: r.record(now)}
	c.id, c.record.Observed = c.record.DecisionID, false
	if p.Verdict.Decision != decide.Allow {
		g.count(c.record, p.Verdict)
		if !p.Raises() {
			c.id = g.recordOnce(r.repeatKey(c.record), record.Refused, now, func() *audit.Record { return c.record })
			return c
		}
	}
	e := g.state.NewEntry(now)
	e.Record(c.record)
	if p.Raises() {
		detail := r.holdDetail()
		detail.DecisionID, detail.Rule, detail.Why = c.id, p.Verdict.Rule, record.WhyHeld(p)
		detail.Device, detail.Mapping, detail.Writes = c.record.Device, c.record.Mapping, c.record.Writes
		detail.Recipe, detail.Stated = c.record.Recipe, c.record.Stated
		detail.Wish, detail.Cause = record.WishOf(&detail, g.Config()), record.CauseOf(p)
		e.Holds.Raise(p.Hold.ID, p.Question, detail, g.Config().HoldTTL)
		p.Hold = e.Holds.Get(p.Hold.ID)
		g.noteMoved(e, p.Hold)
		g.repeats.Watch(r.repeatKey(c.record), c.record, now)
		c.saving = g.write(e, store.Soon)
		return c
	}

	if c.entry, e.Charges = e, slices.Clone(p.Charges); p.Hold != nil {
		c.approval = p.Hold.ID
		e.Holds.Consume(c.approval, c.id)
	}
	r.alongside(e, c.record)
	// What a stop carries does not wait for the disk. Nor does a recipe: each charged step has a commit of its own, after this one.
	if !p.Governed || len(p.Charges) == 0 {
		g.write(e, store.Soon)
		return c
	}
	if c.saving = g.write(e, store.Required); len(p.Question.Points) > 0 {
		g.changeHolds(now, func(d *holds.Draft[state.Detail]) {
			d.EndOf(p.Question.Client, holds.Needless, func(h *state.Hold) bool { return h.Status == holds.Pending && h.Rivals(&p.Question) })
		})
	}
	return c
}

// landed ends the wait for a Required entry, and takes it back if the disk has refused it.
// Its approval then lapses, since a stop may have passed it by meanwhile.
func (g *Gate) landed(c committed) bool {
	if c.saving.Err() == nil {
		g.feed.Publish(c.entry.Audit)
		return true
	}
	now := g.clock()
	undo := g.state.NewEntry(now)
	undo.Charges = budgets.Refunds(c.entry.Charges)
	undo.Delete(state.Sending, c.id)
	g.apply(undo)
	g.changeHolds(now, func(d *holds.Draft[state.Detail]) { d.End(c.approval, holds.Unrecorded) })
	return false
}

// retract follows an allow that its client never heard with a denial under the same id.
func (g *Gate) retract(r audit.Record, rule decide.Rule, what string, trouble error) {
	g.count(&r, price.Deny(rule))
	r.Decision, r.Rule = new(decide.Deny), rule
	r.Reason, r.Next = record.CannotRecord(what, trouble)
	g.writeRecord(&r, store.Soon, g.clock())
}

func (g *Gate) count(r *audit.Record, verdict decide.Verdict) {
	g.tally.Count(g.Config(), record.Case{Client: r.Client, Device: r.Device, Verdict: verdict})
}

// recordOnce records a decision that nothing waits for, unless it is a repeat. It returns the id under which it counts.
func (g *Gate) recordOnce(key record.Key, class record.Class, now holds.Instant, build func() *audit.Record) (decisionID string) {
	if firstID, admitted := g.repeats.Admit(key, class, now); !admitted {
		return firstID
	}
	r, urgency := build(), store.Later
	if class == record.Refused {
		urgency = store.Soon
	}
	g.repeats.Watch(key, r, now)
	g.writeRecord(r, urgency, now)
	return r.DecisionID
}
