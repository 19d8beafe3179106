package gate

import (
	"context"
	"errors"
	"fmt"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
)

// Why a person's action is refused.
var (
	ErrNotOperator   = errors.New("only an operator may do this")
	ErrOwnHold       = errors.New("nobody may answer their own request")
	ErrNoHold        = errors.New("there is no such hold")
	ErrNotResolvable = errors.New("the hold can no longer be answered")
	ErrInvalid       = errors.New("the request is not valid")
)

// MaxReason is the most characters in a reason that a person gives.
const MaxReason = 1000

// Choice is an operator's answer to a hold.
type Choice string

const (
	Approve     Choice = "approve"
	Reject      Choice = "reject"
	AcceptOffer Choice = "grant"
)

// Act is who does something, and why. The door has proved who the person is.
type Act struct {
	Person string
	Reason string
}

// Resolve answers a hold. Of two racing answers, the second gets ErrNotResolvable.
func (g *Gate) Resolve(ctx context.Context, act Act, id string, choice Choice) (after Hold, err error) {
	err = g.act(ctx, func(e *entry) error {
		person, err := g.approver(act)
		h := g.book.Get(id)
		switch {
		case err != nil:
			return err
		case h == nil:
			return ErrNoHold
		}
		if err := MayAnswer(person, h); err != nil {
			return err
		}
		err = g.answer(e, h, choice, holds.Answer{By: person.Principal(), At: e.now.Wall, Reason: act.Reason})
		after = *h
		return err
	})
	return after, err
}

func (g *Gate) answer(e *entry, h *Hold, choice Choice, answer holds.Answer) error {
	switch {
	case choice != Approve && choice != Reject && choice != AcceptOffer:
		return fmt.Errorf("%w: the decision must be approve, reject or grant", ErrInvalid)
	case choice == AcceptOffer:
		return g.acceptOffer(e, h, answer)
	case h.Status != holds.Pending:
		return notResolvable(h)
	case choice == Reject:
		g.book.Reject(h, answer)
		return nil
	}
	if err := g.CheckDisk(); err != nil {
		return err
	}
	g.book.Approve(h, answer, e.now, g.Config().ApprovalTTL)
	return nil
}

func notResolvable(h *Hold) error {
	if h.Status == holds.Expired {
		return fmt.Errorf("%w: %s", ErrNotResolvable, audit.WhyEnded(h.Ending))
	}
	return fmt.Errorf("%w: it is %s", ErrNotResolvable, h.Status)
}
