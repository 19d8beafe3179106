package price

import (
	"slices"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/audit"
)

// A RecordedCharge is what a decision has taken from the two physical budgets of a session.
type RecordedCharge struct {
	Session  string  `json:"session"`
	Writes   float64 `json:"physical_writes,omitzero"`
	Envelope float64 `json:"physical_envelope,omitzero"`
}

var freeRules = []decide.Rule{RuleSafeValue, RuleHeartbeat, RuleUnchanged, RuleRepeated}

// ChargedWrites picks from a record the writes that its decision has charged.
func ChargedWrites(r *audit.Record) func(*audit.Write) bool {
	// A stop's request has a free rule, and may carry a value that is charged.
	charges := isEnforcedAllow(r) && (!slices.Contains(freeRules, r.Rule) || slices.ContainsFunc(r.Writes, func(w audit.Write) bool { return w.Free }))
	return func(w *audit.Write) bool {
		return charges && !w.Free && !w.Carried && decide.Environment(w.Envelope.Target.Environment).Live()
	}
}

func isEnforcedAllow(r *audit.Record) bool {
	return r.Kind == audit.Decision && r.Decision != nil && *r.Decision == decide.Allow && !r.Observed
}

// ChargeOf works out a decision's charge from its record. It is nil if there was none.
func ChargeOf(r *audit.Record) *RecordedCharge {
	var cost budgets.Cost
	var session string
	charged := ChargedWrites(r)
	for i := range r.Writes {
		if w := &r.Writes[i]; charged(w) {
			facts := w.Envelope.Canonical()
			cost.Move(facts.Count, facts.Fraction)
			session = w.Envelope.Agent.SessionID
		}
	}
	if len(r.Envelope) > 0 && isEnforcedAllow(r) {
		if s, err := decide.Parse(r.Envelope); err == nil {
			addPhysical(&cost, s.Canonical())
			session = s.Agent.SessionID
		}
	}
	if cost == (budgets.Cost{}) {
		return nil
	}
	return &RecordedCharge{session, cost.Of(budgets.PhysicalWrites), cost.Of(budgets.PhysicalEnvelope)}
}
