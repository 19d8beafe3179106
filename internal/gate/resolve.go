package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/state"
)

// Choice is an operator's answer to a hold.
type Choice string

const (
	Approve     Choice = "approve"
	Reject      Choice = "reject"
	AcceptOffer Choice = "grant"
	// WithdrawGrant ends the grant that answered the hold.
	WithdrawGrant Choice = "withdraw"
)

// Resolve answers a hold. Of two racing answers, the second gets ErrNotResolvable.
func (g *Gate) Resolve(ctx context.Context, act Act, id string, choice Choice) (after state.Hold, err error) {
	err = g.act(ctx, func(e *state.Entry) error {
		person, err := g.approver(act)
		h := g.state.Holds().Get(id)
		switch {
		case err != nil:
			return err
		case h == nil:
			return ErrNoHold
		}
		if err := MayAnswer(person, h); err != nil {
			return err
		}
		err = g.answer(e, h, choice, person, act.answer(person, e))
		after = *e.Holds.Get(id)
		return err
	})
	return after, err
}

func (g *Gate) answer(e *state.Entry, h *state.Hold, choice Choice, person *config.Person, answer holds.Answer) error {
	switch {
	case !slices.Contains([]Choice{Approve, Reject, AcceptOffer, WithdrawGrant}, choice):
		return fmt.Errorf("%w: the decision must be approve, reject, grant or withdraw", ErrInvalid)
	case choice == WithdrawGrant && h.Detail.Given == nil:
		return fmt.Errorf("%w: no grant has answered it", ErrInvalid)
	case choice == WithdrawGrant:
		_, err := g.withdraw(e, h.Detail.Given.ID, person, answer, h.ID)
		return err
	case choice == AcceptOffer:
		return g.acceptOffer(e, h, answer)
	case h.Status != holds.Pending:
		return notResolvable(h)
	case choice == Reject:
		e.Holds.Amend(h.ID, func(d *state.Detail) { d.Physical = physicalOf(g.Config(), h.Points) })
		e.Holds.Reject(h.ID, answer)
		return nil
	}
	if err := cmp.Or(MayApprove(person, h), g.mayRelease(h), g.CheckDisk()); err != nil {
		return err
	}
	e.Holds.Approve(h.ID, answer, g.Config().ApprovalTTL)
	if after := e.Holds.Get(h.ID); after.Status == holds.Pending {
		r := state.HoldRecord(after)
		r.Kind, r.Status, r.By, r.Reason = audit.Approval, "", answer.By, answer.Reason
		e.Record(r)
	}
	return nil
}

func physicalOf(cfg *config.Config, refs []string) map[string][]string {
	physical := map[string][]string{}
	for _, ref := range refs {
		if d, point, err := cfg.FindPoint(ref); err == nil {
			physical[ref] = history.NewPoint(d, point.Parameter).Physical
		}
	}
	return physical
}

// A notNow refuses an answer that may be given later.
type notNow string

func (e notNow) Error() string { return string(e) }

func (notNow) Is(target error) bool { return target == ErrNotResolvable }

// mayRelease refuses an approval that would wait for the end of a freeze, and then fire when nobody expects it.
func (g *Gate) mayRelease(h *state.Hold) error {
	if g.state.Freeze() != nil {
		return notNow("no hold is approved while the gateway is frozen; it stays pending, so answer it after the freeze")
	}
	if d := g.Config().Devices[h.Detail.Device]; d != nil && d.Frozen {
		return notNow("no hold is approved while " + d.Name + " is frozen; it stays pending, so answer it once its pack is mended")
	}
	for _, ref := range h.Points {
		if d, point, err := g.Config().FindPoint(ref); err == nil && g.isDisabled(d, point) {
			return notNow("no hold is approved while " + ref + " is disabled; it stays pending, so answer it once that is enabled")
		}
	}
	return nil
}

func notResolvable(h *state.Hold) error {
	if h.Status == holds.Expired {
		return fmt.Errorf("%w: %s", ErrNotResolvable, audit.WhyEnded(h.Ending))
	}
	return fmt.Errorf("%w: it is %s", ErrNotResolvable, h.Status)
}

// acceptOffer also takes a hold that a newer request has superseded, since an
// optimiser's next value comes before most operators' answer.
func (g *Gate) acceptOffer(e *state.Entry, h *state.Hold, answer holds.Answer) error {
	superseded := h.Ending == holds.Superseded && !e.Now.Reached(h.Deadline)
	switch {
	case h.Status != holds.Pending && !superseded:
		return notResolvable(h)
	case h.Detail.Offer == nil:
		return fmt.Errorf("%w: no budget holds it, so it offers no grant", ErrInvalid)
	case h.Granted && h.Detail.Given != nil:
		return fmt.Errorf("%w: %s has granted %s already", ErrNotResolvable, h.Detail.Given.By, h.Detail.Given.TopUp.Plain())
	case h.Granted:
		return fmt.Errorf("%w: its offer, or that of a request like it, has been answered", ErrNotResolvable)
	}
	if err := g.mayRelease(h); err != nil {
		return err
	}
	grant, err := g.addGrant(e, *h.Detail.Offer, answer, h.ID)
	if err != nil {
		return err
	}
	e.Holds.SpendOffers(h.Client, func(other *state.Hold) bool { return other.ID == h.ID })
	e.Holds.Amend(h.ID, func(d *state.Detail) { d.Given = &grant })
	switch answer.Grant = grant.ID; {
	case h.Status != holds.Pending:
	case slices.ContainsFunc(h.Exceeds, price.BeyondGrants):
		// A hold that needs more than the grant ends too, so that it cannot also be rejected. The next request asks for the rest.
		e.Holds.End(h.ID, holds.Needless)
	default:
		e.Holds.Approve(h.ID, answer, g.Config().ApprovalTTL)
	}
	settle(e, &grant, func(other *state.Hold) bool { return other.Rivals(&h.Question) })
	return nil
}
