package gate

import (
	"cmp"
	"encoding/hex"
	"errors"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/ot"
)

// Refusal is an answer to a hold, or another act of a person, that was not carried out.
type Refusal struct {
	// Door is how it came, such as "mqtt".
	Door string
	// Person is set only if the door has proved who it was.
	Person string
	// HoldID is recorded only if there is such a hold.
	HoldID string
	// Code is one of the door's few words for a refusal. Reason is a sentence of bounded length.
	Code, Reason string
}

var refusalCodes = []struct {
	err  error
	code string
}{
	{ErrNoHold, "not_found"},
	{ErrNoGrant, "not_found"},
	{ErrApprovedAlready, "approved_already"},
	{ErrFreezeChanged, "freeze_changed"},
	{ErrNotOperator, "not_operator"},
	{ErrOwnHold, "actor_is_approver"},
	{ErrNotResolvable, "not_resolvable"},
	{ErrInvalid, "invalid_request"},
	{ErrCannotRecord, "cannot_record"},
}

// RefusalCode returns the word for one of the gate's refusals of a person's act, and nothing for any other error.
func RefusalCode(err error) string {
	for _, c := range refusalCodes {
		if errors.Is(err, c.err) {
			return c.code
		}
	}
	return ""
}

// RecordRefusal records the first of like refusals, and counts the rest. Strangers at
// one door share an allowance of records, and so use up nobody else's.
func (g *Gate) RecordRefusal(r Refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	refusal := &audit.Record{Kind: audit.Refusal, Address: r.Door, Rule: decide.Rule("reeflexd.answer/" + r.Code), Reason: r.Reason}
	if person := g.Config().People[r.Person]; person != nil {
		refusal.By = person.Principal()
	}
	if h := g.state.Holds().Get(r.HoldID); h != nil {
		refusal.HoldID = h.ID
	}
	key := record.KeyOf(cmp.Or(refusal.By, "via:"+r.Door), "", refusal.Rule, r.Door, refusal.HoldID)
	g.recordOnce(key, record.Refused, g.clock(), func() *audit.Record { return refusal })
}

// maxRaw bounds the bytes that a record keeps of a message that was never understood.
const maxRaw = 512

// Refused implements ot.Gate.
func (g *Gate) Refused(r ot.Refusal) { g.refused(r, audit.Record{}) }

// refused takes from asked what a door knows of the request beyond the refusal.
func (g *Gate) refused(r ot.Refusal, asked audit.Record) (decisionID string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	rule := decide.Rule(r.Cause)
	g.tally.Count(g.Config(), record.Case{Client: r.Client.Name, Device: r.Device, Verdict: price.Deny(rule)})
	key := record.KeyOf(r.Client.Name, r.Device, rule, record.Address(r.Client), r.Reason+asked.Stated).About(asked.Points)
	return g.recordOnce(key, record.Refused, g.clock(), func() *audit.Record {
		return &audit.Record{
			Kind: audit.Decision, DecisionID: record.NewID(), Client: r.Client.Name, Address: record.Address(r.Client), Device: r.Device,
			Decision: new(decide.Deny), Rule: rule, Reason: r.Reason, Stated: asked.Stated, Next: cmp.Or(r.Next, record.NextAfter[rule]),
			Points: asked.Points, Recipe: asked.Recipe, Request: hex.EncodeToString(r.Raw[:min(len(r.Raw), maxRaw)]),
		}
	})
}

// TurnAway denies and records a write in units that never gets as far as its device. Only its client need be sound.
func (g *Gate) TurnAway(o price.InUnits, rule decide.Rule, reason, next string) Receipt {
	if g.Config().Devices[o.Device] == nil {
		o.Device = ""
	}
	stated := []rune(o.Stated)
	r := Receipt{Rule: rule, Reason: reason, Next: cmp.Or(next, record.NextAfter[rule])}
	asked := audit.Record{Stated: string(stated[:min(len(stated), price.MaxStated)]), Points: record.PointsOf(g.Config(), &o)}
	if g.Config().Recipes[o.Recipe] != nil {
		asked.Recipe = &audit.Recipe{Name: o.Recipe}
	}
	r.DecisionID = g.refused(ot.Refusal{Client: o.Client, Device: o.Device, Cause: ot.Cause(rule), Reason: reason, Next: next}, asked)
	return r
}
