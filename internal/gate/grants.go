package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
)

// ErrNoGrant refuses to withdraw a grant that is not in force.
var ErrNoGrant = errors.New("there is no such grant, or it has ended")

// maxGrants bounds the grants in force.
const maxGrants = 1000

// Grant tops up a client's budgets, or what it may add to a point's max_travel.
func (g *Gate) Grant(ctx context.Context, act Act, topUp audit.TopUp) (grant state.Grant, err error) {
	err = g.operate(ctx, act, func(e *state.Entry, by string) (err error) {
		if topUp.Client == act.Person {
			return ErrOwnHold
		}
		if topUp, err = checkTopUp(g.Config(), topUp); err != nil {
			return fmt.Errorf("%w: %w", ErrInvalid, err)
		}
		if grant, err = g.addGrant(e, topUp, holds.Answer{By: by, Reason: act.Reason}, ""); err == nil {
			settle(e, &grant, func(*state.Hold) bool { return false })
		}
		return err
	})
	return grant, err
}

// checkTopUp also gives each point its primary name.
func checkTopUp(cfg *config.Config, t audit.TopUp) (audit.TopUp, error) {
	switch {
	case cfg.Clients[t.Client] == nil:
		return t, fmt.Errorf("there is no client %q", t.Client)
	case len(t.Session) > decide.MaxSessionID:
		return t, fmt.Errorf("no session has a name of more than %d bytes", decide.MaxSessionID)
	case len(t.Budgets)+len(t.Travel) == 0:
		return t, fmt.Errorf("it grants %s nothing", t.Client)
	case t.Seconds < 1 || t.Seconds > int64(state.MaxGrantTime/time.Second):
		return t, fmt.Errorf("a grant lasts from 1s to %s", audit.Period(state.MaxGrantTime))
	}
	for dimension, amount := range t.Budgets {
		if !slices.Contains(budgets.SessionDimensions[:], dimension) {
			return t, fmt.Errorf("%q is none of the budgets %v", dimension, budgets.SessionDimensions)
		}
		if err := checkAmount(string(dimension), amount); err != nil {
			return t, err
		}
	}
	travel := map[string]float64{}
	for ref, amount := range t.Travel {
		device, point, err := cfg.FindPoint(ref)
		switch {
		case err != nil:
			return t, err
		case point.MaxTravel == nil:
			return t, fmt.Errorf("%s has no max_travel", ref)
		}
		if err := checkAmount(ref, amount); err != nil {
			return t, err
		}
		travel[device.Name+"."+point.Primary.Name] += amount
	}
	t.Travel = travel
	return t, nil
}

func checkAmount(of string, amount float64) error {
	if amount > 0 && amount <= budgets.MaxAmount {
		return nil
	}
	return fmt.Errorf("the amount for %s must be a finite number above 0", of)
}

func (g *Gate) addGrant(e *state.Entry, topUp audit.TopUp, answer holds.Answer, holdID string) (state.Grant, error) {
	if err := g.CheckDisk(); err != nil {
		return state.Grant{}, err
	}
	if g.ageGrants(e) >= maxGrants {
		return state.Grant{}, fmt.Errorf("%w: %d grants are in force, which is the most; `reeflexd budgets` shows when each ends", ErrInvalid, maxGrants)
	}
	grant := state.Grant{ID: record.NewID(), TopUp: topUp, By: answer.By, Deadline: e.Now.Add(topUp.Lasts())}
	state.Put(e, state.Grants, grant.ID, &grant)
	e.Record(&audit.Record{Kind: audit.Grant, Uptime: e.Now.Uptime, Client: topUp.Client, HoldID: holdID, By: answer.By, Reason: answer.Reason, Grant: &topUp, GrantID: grant.ID})
	return grant, nil
}

// settle answers the offers of the holds that a new grant makes room for, and of some others, so that one need is
// granted once. Those that only a budget holds end: the client's next request passes, or asks for what is still lacking.
func settle(e *state.Entry, grant *state.Grant, also func(*state.Hold) bool) {
	for _, h := range e.Holds.SpendOffers(grant.TopUp.Client, func(h *state.Hold) bool {
		return h.Detail.Offer != nil && !e.Now.Reached(h.Deadline) && (h.Detail.Offer.Overlaps(&grant.TopUp) || also(h))
	}) {
		e.Holds.Amend(h.ID, func(d *state.Detail) { d.Given = grant })
		if h.Status == holds.Pending && !slices.ContainsFunc(h.Exceeds, price.BeyondGrants) {
			e.Holds.End(h.ID, holds.Needless)
		}
	}
}

// Withdraw ends a grant at once, even with no disk. What was used under it stays charged.
func (g *Gate) Withdraw(ctx context.Context, act Act, id string) (grant state.Grant, err error) {
	err = g.act(ctx, func(e *state.Entry) error {
		person, err := g.approver(act)
		if err == nil {
			grant, err = g.withdraw(e, id, person, act.answer(person, e), "")
		}
		return err
	})
	return grant, err
}

func (g *Gate) grant(id string) *state.Grant {
	if i := slices.IndexFunc(g.state.Grants(), func(grant *state.Grant) bool { return grant.ID == id }); i >= 0 {
		return g.state.Grants()[i]
	}
	return nil
}

// withdraw also ends the approval that came with the grant. Through is the hold that named the grant, if one did.
func (g *Gate) withdraw(e *state.Entry, id string, person *config.Person, answer holds.Answer, through string) (state.Grant, error) {
	inForce := g.grant(id)
	switch {
	case inForce == nil || e.Now.Reached(inForce.Deadline):
		return state.Grant{}, ErrNoGrant
	case person.Kind() != config.Human && inForce.By != answer.By:
		return state.Grant{}, fmt.Errorf("%w, and withdraws only its own grants", ErrNotTrusted)
	}
	grant := *inForce
	grant.Withdrawn = answer
	e.Delete(state.Grants, id)
	e.Record(&audit.Record{
		Kind: audit.Withdrawal, Uptime: e.Now.Uptime, Client: grant.TopUp.Client, HoldID: through, By: answer.By, Reason: answer.Reason, Grant: &grant.TopUp, GrantID: id,
	})
	for _, h := range g.state.Holds().All() {
		if given := h.Detail.Given; given != nil && given.ID == id {
			e.Holds.Amend(h.ID, func(d *state.Detail) { d.Given = &grant })
		}
	}
	e.Holds.EndAll(holds.Withdrawn, func(h *state.Hold) bool { return h.Answer.Grant == id })
	return grant, nil
}

// ageGrants deletes the grants that have ended, and counts the others.
func (g *Gate) ageGrants(e *state.Entry) (inForce int) {
	for _, grant := range g.state.Grants() {
		if e.Now.Reached(grant.Deadline) {
			e.Delete(state.Grants, grant.ID)
		} else {
			inForce++
		}
	}
	return inForce
}
