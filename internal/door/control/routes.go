package control

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

// None is the argument, or the answer, of a call that has none.
type None struct{}

// Resolution answers a hold, which the start of its id may name.
type Resolution struct {
	ID     string      `json:"id"`
	Choice gate.Choice `json:"decision"`
	Reason string      `json:"reason"`
}

// Granting is a grant, and why.
type Granting struct {
	TopUp  audit.TopUp `json:"top_up"`
	Reason string      `json:"reason"`
}

// Ending names a grant to withdraw, or the freeze that its operator has seen, and says why.
type Ending struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// The calls that the daemon answers.
const (
	Status   call[None, view.Status]               = "status"
	Holds    call[[]holds.Status, []view.Hold]     = "holds"
	Hold     call[string, view.Hold]               = "hold"
	Resolve  call[Resolution, view.Hold]           = "resolve"
	Budgets  call[None, gate.Usage]                = "budgets"
	Grant    call[Granting, state.Grant]           = "grant"
	Freeze   call[string, view.Status]             = "freeze"
	Withdraw call[Ending, state.Grant]             = "withdraw"
	Unfreeze call[Ending, view.Status]             = "unfreeze"
	Explain  call[gate.Question, gate.Explanation] = "explain"

	auditHead   call[None, store.Link]  = "audit/head"
	auditVerify call[None, store.Proof] = "audit/verify"
	// These two answers have any length, and carry their own errors.
	auditRecords = "audit/records"
	auditBackup  = "audit/backup"
)

func (s *Server) routes() {
	Status.serve(s, func(context.Context, None) (view.Status, error) { return s.gateway.Status(), nil })
	Holds.serve(s, s.holds)
	Hold.serve(s, s.hold)
	Resolve.serve(s, s.resolve)
	Budgets.serve(s, func(context.Context, None) (gate.Usage, error) { return s.gate.Usage(), nil })
	Grant.serve(s, func(ctx context.Context, g Granting) (state.Grant, error) {
		return s.gate.Grant(ctx, s.act(ctx, g.Reason), g.TopUp)
	})
	Withdraw.serve(s, s.withdraw)
	Freeze.serve(s, func(ctx context.Context, reason string) (view.Status, error) {
		err := s.gate.Freeze(ctx, s.act(ctx, reason))
		return s.gateway.Status(), err
	})
	Unfreeze.serve(s, func(ctx context.Context, in Ending) (view.Status, error) {
		act := s.act(ctx, in.Reason)
		act.Seen = in.ID
		err := s.gate.Unfreeze(ctx, act)
		return s.gateway.Status(), err
	})
	Explain.serve(s, func(ctx context.Context, q gate.Question) (gate.Explanation, error) {
		return s.gate.Explain(ctx, q, s.gateway.Reader)
	})
	s.routeReads()
	s.routeChanges()
	s.routeRecipes()
	s.routeAudit()
	s.routeCluster()
}

func (s *Server) holds(_ context.Context, statuses []holds.Status) (list []view.Hold, _ error) {
	for _, h := range s.gate.Holds() {
		if slices.Contains(statuses, h.Status) {
			list = append(list, view.HoldOf(h))
		}
	}
	return list, nil
}

// shortestID keeps a slip of the finger from naming a hold.
const shortestID = 6

func (s *Server) hold(_ context.Context, id string) (view.Hold, error) {
	found := slices.DeleteFunc(s.gate.Holds(), func(h *state.Hold) bool { return !strings.HasPrefix(h.ID, strings.ToLower(id)) })
	switch {
	case len(id) < shortestID:
		return view.Hold{}, fmt.Errorf("%w: give at least %d digits of its id", gate.ErrNoHold, shortestID)
	case len(found) == 0:
		return view.Hold{}, fmt.Errorf("%w: %q", gate.ErrNoHold, id)
	case len(found) > 1:
		return view.Hold{}, fmt.Errorf("%d holds start with %q: give more of the id", len(found), id)
	}
	return view.HoldOf(found[0]), nil
}

func (s *Server) resolve(ctx context.Context, r Resolution) (view.Hold, error) {
	found, err := s.hold(ctx, r.ID)
	if err != nil {
		return found, err
	}
	h, err := s.gate.Resolve(ctx, s.act(ctx, r.Reason), found.ID, r.Choice)
	if err != nil {
		return found, refusedAnswer{err, found.ID}
	}
	return view.HoldOf(&h), nil
}

// withdraw takes the start of a grant's id, if only one has it.
func (s *Server) withdraw(ctx context.Context, in Ending) (state.Grant, error) {
	found := slices.DeleteFunc(s.gate.Grants(), func(g state.Grant) bool { return !strings.HasPrefix(g.ID, strings.ToLower(in.ID)) })
	if len(in.ID) >= shortestID && len(found) == 1 {
		in.ID = found[0].ID
	}
	return s.gate.Withdraw(ctx, s.act(ctx, in.Reason), in.ID)
}
