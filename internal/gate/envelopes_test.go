package gate

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
)

func (r *rig) submit(session, nonce string) (Ruling, error) {
	s, err := decide.Parse(fmt.Appendf(nil, `{"agent":{"session_id":%q},"action":{"verb":"update"},"target":{"environment":"production"},
		"axes":{"reversibility":"reversible","blast_radius":"single","externality":"internal"},"meta":{"nonce":%q}}`, session, nonce))
	check.Must(r.t, err)
	return r.Decide(ot.Client{Name: "tuner"}, s)
}

func TestAnEnvelopeIsNotAllowedWhileItsCommitHangs(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, resume := r.stallDisk()
	ruling, err := r.submit("s", "")
	check.Must(t, err)
	check.Equal(t, "the verdict", ruling.Verdict, price.Deny(price.RuleInternalError))

	resume()
	check.Eventually(t, "the denial is recorded after the allow that nobody heard", func() bool { return len(r.records(audit.Decision)) == 2 })
	last := r.records(audit.Decision)[1]
	check.Equal(t, "the last word", fmt.Sprint(last.DecisionID, last.Decision), fmt.Sprint(ruling.DecisionID, decide.Deny))
	r.restart()
	touched := budgets.Account{Client: "tuner", Scope: "s", Dimension: budgets.ObjectsTouched}
	check.Equal(t, "the charge", r.state.Ledger().Used(touched, 0), 1)
}

func TestANonceIsRefusedForExactlyTheWindow(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, err := r.submit("s", "once")
	check.Must(t, err)
	r.wait(r.Config().Clients["tuner"].Budgets.Window - time.Millisecond)
	_, err = r.submit("another", "once")
	check.Equal(t, "a replay is refused", errors.Is(err, decide.ErrInvalidEnvelope), true)
	r.wait(time.Millisecond)
	_, err = r.submit("s", "once")
	check.Must(t, err)
}

func TestLargeRefusedEnvelopesUseUpTheAllowanceOfRecordsByTheirSize(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	check.Must(t, r.Freeze(t.Context(), lead))
	for i := range 20 {
		s, err := decide.Parse(fmt.Appendf(nil, `{"agent":{"session_id":"s"},"action":{"verb":"update"},"target":{"environment":"dev"},"context":[%d,%q]}`,
			i, strings.Repeat("x", 200<<10)))
		check.Must(t, err)
		ruling, err := r.Decide(ot.Client{Name: "tuner"}, s)
		check.Must(t, err)
		check.Equal(t, "the rule", ruling.Rule, decide.Frozen)
	}
	check.Equal(t, "the records", len(r.records(audit.Decision)), 4)
}

func TestLargeHoldsThatHaveEndedAreForgottenSoonerAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	r, note := newRig(t), strings.Repeat("x", 250<<10)
	for i := range 7 * holds.MaxPending {
		s, err := decide.Parse(fmt.Appendf(nil, `{"agent":{"session_id":"s"},"action":{"verb":"delete"},"target":{"environment":"production","ref":"%d"},"context":%q}`, i, note))
		check.Must(t, err)
		ruling, err := r.Decide(ot.Client{Name: "tuner"}, s)
		check.Must(t, err)
		check.Equal(t, "the decision", ruling.Decision, decide.RequireApproval)
		if (i+1)%holds.MaxPending == 0 {
			r.wait(r.Config().HoldTTL)
		}
		if i+1 == 6*holds.MaxPending {
			check.Equal(t, "the holds", len(r.Holds()), 100)
			r.restart()
		}
	}
	check.Equal(t, "the holds after a restart", len(r.Holds()), 100)
}
