package gate

import (
	"fmt"
	"slices"
	"testing"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
)

// raiseMany has some clients raise all the holds that they may, which is more than one entry ends.
func (r *rig) raiseMany(clients ...string) (raised []string) {
	for i := range len(clients) * holds.MaxPending {
		s, err := decide.Parse(fmt.Appendf(nil, `{"agent":{"session_id":"s"},"action":{"verb":"mode"},"target":{"environment":"production","ref":"%d"},"axes":{"externality":"physical","blast_radius":"single"},"magnitude":{"physical":{"envelope_fraction":0}}}`, i))
		check.Must(r.t, err)
		ruling, err := r.Decide(ot.Client{Name: clients[i%len(clients)]}, s)
		check.Must(r.t, err)
		raised = append(raised, ruling.HoldID)
	}
	check.Equal(r.t, "more are pending than one entry ends", r.PendingHolds() > agedAtOnce, true)
	return raised
}

// endedBy lists the holds that the audit has as ended for some cause.
func (r *rig) endedBy(why holds.Ending) (ended []string) {
	for _, record := range r.records(audit.Hold) {
		if record.Ending == why {
			ended = append(ended, record.HoldID)
		}
	}
	return ended
}

func TestAReloadReturnsOnceAllThatItOutdatesHaveEnded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	raised, next := r.raiseMany("tuner", "scada", "bulk", "slow"), *r.Config()
	next.Clients = map[string]*config.Client{}
	_, err := r.Reload(&next, "test")
	check.Must(t, err)
	check.Equal(t, "they all ended once, from the oldest", slices.Equal(r.endedBy(holds.Remapped), raised), true)
}

func TestAReloadEndsEveryApprovalAtOnceAndNobodyAnswersTheHoldsThatItLeavesForLater(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	raised := r.raiseMany("tuner", "scada")
	approved, pending := raised[len(raised)-1], raised[len(raised)-2]
	_, err := r.Resolve(t.Context(), lead, approved, Approve)
	check.Must(t, err)
	_, err = r.enact(func(e *state.Entry) error {
		r.endRemapped(e, func(*state.Hold) bool { return true })
		check.Equal(t, "the holds in the first entry", len(e.Holds.Changed), agedAtOnce+1)
		check.Equal(t, "the approval", e.Holds.Get(approved).Status, holds.Expired)
		check.Equal(t, "the last hold", e.Holds.Get(pending).Status, holds.Pending)
		return nil
	})
	check.Must(t, err)
	after, _ := r.Resolve(t.Context(), lead, pending, Approve)
	check.Equal(t, "why it cannot be approved", after.Ending, holds.Remapped)
}
