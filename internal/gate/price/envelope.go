package price

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/state"
)

// UnreadableAmount is held as a budget is, and by no grant: nobody knows how much it would need.
var UnreadableAmount = holds.Excess{Rule: decide.CumulativeBudget, Of: "params.amount"}

// AdapterPatience is how long the decision on an envelope waits for the disk.
const AdapterPatience = 3 * time.Second

// An Envelope is an action that an adapter will carry out itself.
type Envelope struct {
	*decide.Submission
	Config *config.Config
	Client *config.Client
	Facts  decide.Facts
	// bound is the binding, once it has been worked out.
	bound string

	Price
	// Refusal is why a resubmission does not match its hold.
	Refusal string
	// Outgrown is the approval that it names, if that no longer covers it.
	Outgrown *state.Hold
}

// Binding is the digest of what an approval releases.
func (p *Envelope) Binding() string {
	if p.bound == "" {
		p.bound = p.Submission.Binding()
	}
	return p.bound
}

// Judge gives an envelope its price. NoRoom says that it has a nonce, and its client as many as it may.
func (p *Envelope) Judge(v View, noRoom bool) {
	p.View, p.Governed = v, true
	switch {
	case !p.Client.Valid.At(v.Now.Wall) && p.Facts.Verb != decide.Read:
		p.Verdict = Deny(RuleNotValid)
	case v.Frozen && p.Facts.Verb != decide.Read:
		p.Verdict = Deny(decide.Frozen)
	case noRoom:
		p.Verdict = Deny(RuleTooManyNonces)
	case p.Approval.Present && !p.findApproval():
		p.Verdict = Deny(RuleHoldValidation)
	case !v.State.HasRoomForSession(p.Client.Name, p.Agent.SessionID, p.Config.HTTP.MaxSessions):
		p.Verdict = Deny(RuleTooManySessions)
	default:
		p.Weigh(v)
		p.consultHolds()
	}
	p.consultDisk(AdapterPatience, RuleInternalError)
}

// findApproval looks up the hold that a resubmission names, and says why it does not release it.
func (p *Envelope) findApproval() bool {
	p.Hold = p.View.State.Holds().Get(p.Approval.HoldID)
	switch h := p.Hold; {
	case h == nil:
		p.Refusal = "not_found"
	case h.Client != p.Client.Name:
		p.Refusal = "actor_mismatch"
	case h.Status == holds.Pending:
		p.Refusal = "not_approved"
	case h.Status != holds.Approved:
		p.Refusal = string(h.Status)
	case h.Detail.Asked == nil || h.Detail.Asked.Binding != p.Binding():
		p.Refusal = "envelope_mismatch"
	case !h.Detail.Asked.Agent.SameActor(p.Agent):
		p.Refusal = "actor_mismatch"
	}
	return p.Refusal == ""
}

// Weigh finds the charges, and what the rules make of them.
func (p *Envelope) Weigh(v View) {
	// Few actions count in more budgets than a physical one.
	const usualCharges = 3
	cost := p.cost()
	p.View, p.Charges = v, make([]budgets.Charge, 0, usualCharges)
	overspent := p.spend(p.Client, p.Agent.SessionID, &cost)
	if p.paysUnknown() {
		overspent.Others, p.Exceeds = true, append(p.Exceeds, UnreadableAmount)
	}
	if p.Verdict, p.holding = p.Config.Policy.Decide(p.Facts, overspent, nil); p.Verdict.Decision == decide.Deny {
		p.Exceeds = nil
	}
	for _, rule := range p.holding {
		if !isBudget(rule) {
			p.Exceeds = append(p.Exceeds, holds.Excess{Rule: rule, Of: p.targetName()})
		}
	}
}

func (p *Envelope) cost() (cost budgets.Cost) {
	count := float64(p.Facts.Count)
	cost.Add(budgets.ObjectsTouched, count)
	if p.Facts.Verb == decide.Delete {
		cost.Add(budgets.Deletions, count)
	}
	if p.Facts.Externality == decide.Outbound {
		cost.Add(budgets.ExternalSends, count)
	}
	addPhysical(&cost, p.Facts)
	cost.Add(budgets.Money, min(p.Client.Budgets.Share(p.Payment.Amount, p.Payment.Currency), budgets.MaxAmount))
	if p.paysUnknown() {
		cost.Add(budgets.Money, p.Client.Budgets.Of(budgets.Money))
	}
	return cost
}

func addPhysical(cost *budgets.Cost, facts decide.Facts) {
	if facts.Environment.Live() {
		cost.Add(budgets.PhysicalEnvelope, min(facts.Fraction, budgets.MaxAmount))
		if facts.Verb.Physical() {
			cost.Add(budgets.PhysicalWrites, float64(facts.Count))
		}
	}
}

// paysUnknown reports whether an amount that cannot be read is in a currency that has a limit.
func (p *Envelope) paysUnknown() bool {
	return p.Payment.Unreadable && p.Client.Budgets.Share(1, p.Payment.Currency) > 0
}

// consultHolds releases a resubmission, or finds a held action its hold. Unlike
// a device's retry, a mere repeat never uses an approval.
func (p *Envelope) consultHolds() {
	if p.Hold != nil && p.Verdict.Decision != decide.Deny {
		// A human has approved the action itself, an agent only the rules that it saw.
		if strings.HasPrefix(p.Hold.Answer.By, string(config.Human)) || p.Hold.Covers(p.Exceeds) {
			p.Verdict = Allow(RuleApproved)
			return
		}
		p.Outgrown = p.Hold
	}
	if p.Verdict.Decision != decide.RequireApproval {
		return
	}
	p.Question = holds.Question{Client: p.Client.Name, Subject: p.Subject()}
	if p.Fate, p.Hold = p.View.State.Holds().Consider(&p.Question, p.View.Now); p.Hold == p.Outgrown {
		p.Fate, p.Hold = holds.Ask, nil
	}
	p.Question.Exceeds = p.Exceeds
}

func (p *Envelope) targetName() string {
	if p.Target.Ref == "" {
		return "the action"
	}
	return string(audit.AppendQuoted(nil, p.Target.Ref))
}

// Subject is the same for a repeated request, whatever its meta and context.
func (p *Envelope) Subject() string {
	digest := sha256.Sum256(fmt.Appendf(nil, "envelope %s %q", p.Binding(), p.Agent))
	return hex.EncodeToString(digest[:])
}
