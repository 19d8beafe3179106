package gate

import (
	"context"
	"errors"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// refusal is the client's view of a verdict that is no allow. Its caller sets the Answer of one that is undecided.
func refusal(p *price.Plan, r *audit.Record) *ot.Result {
	result := &ot.Result{Answer: ot.Held, Rule: string(r.Rule), Reason: r.Reason, Next: r.Next, HoldID: r.HoldID}
	if p.Verdict.Decision == decide.RequireApproval || p.Undecided != nil {
		return result
	}
	// To a client, a takeover is an outage until the heir takes changes, and no refusal.
	if p.Verdict.Rule == price.RuleCannotRecord && errors.Is(p.Trouble, state.ErrJustTakenOver) {
		result.Answer = ot.Unreachable
		return result
	}
	if result.Answer = answerTo(p.Verdict.Rule, p.Decisive); p.Decisive == nil || p.Decisive.Implied || p.Decisive.Verdict != p.Verdict {
		return result
	}
	result.Items = make([]ot.Answer, len(p.Request.Writes))
	for i := range result.Items {
		result.Items[i] = ot.Withheld
	}
	for i := range p.Items {
		if it := &p.Items[i]; it.Counts && !it.Implied && it.Verdict.Decision == decide.Deny {
			for cell := range it.Writes {
				result.Items[it.First+cell] = answerTo(it.Verdict.Rule, it)
			}
		}
	}
	return result
}

// answerTo is what a client is told of a denial.
func answerTo(rule decide.Rule, it *price.Item) ot.Answer {
	switch rule {
	case price.RuleNotPermitted, price.RuleNotValid, decide.SafetyFunctionOverride, decide.Rule(ot.UnknownClient):
		return ot.AccessDenied
	case decide.OutsideOperatingEnvelope:
		return ot.OutOfRange
	case price.RuleBadValue:
		if it.To.Flaw == mapping.WrongType || it.Point == nil {
			return ot.WrongType
		}
		return ot.OutOfRange
	case price.RuleUnmapped, decide.IrreversibleSystemic:
		if it.Point == nil && it.Writes[0].Area.Message() {
			return ot.Unsupported
		}
		if it.Row == price.RowUnmapped {
			return ot.AccessDenied
		}
	case price.RuleReserved, price.RuleInDoubt:
		return ot.TooMany
	case price.RuleCannotRecord:
		return ot.CannotRecord
	}
	return ot.NotAllowed
}

// failure names what ended a request of any kind before it was decided or sent. The gate's mutex is held.
func (p *passage) failure(err error) (ot.Answer, *price.Undecided) {
	if why, ok := errors.AsType[*price.Undecided](err); ok && why.Rule == price.RuleRateLimit {
		return ot.TooMany, why
	} else if ok {
		return ot.NotAllowed, why
	}
	if cause := context.Cause(p.ctx); errors.Is(cause, ot.ErrQueueFull) || errors.Is(cause, ot.ErrStale) || errors.Is(cause, ot.ErrStopping) {
		err = cause
	}
	switch {
	case p.place.Withdrawal != nil:
		return ot.NotAllowed, &price.Undecided{Cause: p.place.Withdrawal, Rule: price.RuleCancelled}
	case errors.Is(err, ot.ErrQueueFull):
		return ot.TooMany, &price.Undecided{Cause: err, Rule: price.RuleRateLimit}
	case errors.Is(err, ot.ErrUnreachable), errors.Is(err, ot.ErrStale), errors.Is(err, ot.ErrStopping):
		return ot.Unreachable, &price.Undecided{Cause: err, Rule: price.RuleNoAnswer}
	case errors.Is(err, ot.ErrRedefined):
		return ot.Unreachable, &price.Undecided{Cause: err, Rule: price.RuleCancelled}
	case errors.Is(err, context.Canceled):
		return ot.NotAllowed, &price.Undecided{Cause: errors.New("its client left"), Rule: price.RuleCancelled}
	case errors.Is(err, context.DeadlineExceeded):
		err = ot.ErrSilent
	}
	return ot.Silent, &price.Undecided{Cause: err, Rule: price.RuleNoAnswer}
}
