package control

import (
	"errors"
	"fmt"
	"slices"

	"reeflexd/internal/gate"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

// BrokenAdvice is the hint for store.ErrBroken.
const BrokenAdvice = "put the archive back from a backup, or stop the daemon and let `reeflexd restore [BACKUP]` mend what it can and record the rest"

// Error is the refusal of a call.
type Error struct {
	Message string `json:"error"`
	Advice  string `json:"hint,omitzero"`
	// InForce marks an action that was carried out, but is not on disk yet.
	InForce bool `json:"in_force,omitzero"`
	// NoStore marks the answer of a daemon that runs without its store.
	NoStore bool `json:"no_store,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// Hint says what to do about the error.
func (e *Error) Hint() string { return e.Advice }

func errorFor(uid uint32, err error) Error {
	if own, is := errors.AsType[*Error](err); is {
		return *own
	}
	e := Error{Message: err.Error(), InForce: errors.Is(err, gate.ErrNotSaved), NoStore: errors.Is(err, state.ErrNoStore)}
	switch {
	case errors.Is(err, errStranger):
		e.Advice = fmt.Sprintf(`the configuration needs a person with unix_user = "%d"`, uid)
	case errors.Is(err, gate.ErrNotOperator):
		e.Advice = fmt.Sprintf(`the configuration needs a person with roles = ["operator"] and unix_user = "%d"`, uid)
	case errors.Is(err, state.ErrNoMajority) && e.InForce:
		e.Advice = "it is local to this member until that reaches an active one; if another member is active, repeat it there"
	case errors.Is(err, state.ErrNoMajority):
		e.Advice = "`reeflexd cluster status` shows which members answer"
	case e.NoStore && e.InForce:
		e.Advice = "it will not outlast the restart that the store needs, so repeat it then"
	case e.NoStore:
		e.Advice = "`reeflexd status` says how to mend the store"
	case errors.Is(err, store.ErrBroken):
		e.Advice = BrokenAdvice
	case errors.Is(err, gate.ErrNoHold):
		e.Advice = "`reeflexd holds list` shows the ids"
	case errors.Is(err, gate.ErrNoGrant):
		e.Advice = "`reeflexd budgets` shows the grants and their ids"
	case errors.Is(err, gate.ErrFreezeChanged):
		e.Advice = "`reeflexd status` shows who froze and why, and the freeze's id"
	case e.InForce, errors.Is(err, gate.ErrCannotRecord):
		e.Advice = "free or repair the disk under state_dir; the daemon keeps trying"
	}
	return e
}

// acts are the calls that change something.
var acts = []string{
	string(Resolve), string(Grant), string(Withdraw), string(Freeze), string(Unfreeze), string(Reload),
	string(Disable), string(Enable), string(RunRecipe), string(SwitchRecipe), string(Handover), string(ResetTrips),
}

// A refusedAnswer names the hold that it was for.
type refusedAnswer struct {
	error
	holdID string
}

func (r refusedAnswer) Unwrap() error { return r.error }

// recordRefusal leaves out what is only a look, and what was carried out after all.
func (s *Server) recordRefusal(call string, uid uint32, why error) {
	if s.gate == nil || !slices.Contains(acts, call) || gate.InForce(why) {
		return
	}
	code := gate.RefusalCode(why)
	if errors.Is(why, errStranger) {
		code = "unknown_operator"
	}
	if code != "" {
		answer, _ := errors.AsType[refusedAnswer](why)
		reason := fmt.Sprintf("%s by uid %d: %.500s", call, uid, why) // An error may quote the request.
		s.gate.RecordRefusal(gate.Refusal{Door: "cli", Person: s.person(uid), HoldID: answer.holdID, Code: code, Reason: reason})
	}
}
