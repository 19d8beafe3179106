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
	check.Equal(t, "the verdict", ruling.Verdict, deny(RuleInternalError))

	resume()
	check.Eventually(t, "the denial is recorded after the allow that nobody heard", func() bool { return len(r.records(audit.Decision)) == 2 })
	last := r.records(audit.Decision)[1]
	check.Equal(t, "the last word", fmt.Sprint(last.DecisionID, last.Decision), fmt.Sprint(ruling.DecisionID, decide.Deny))
	r.restart()
	touched := budgets.Account{Client: "tuner", Scope: "s", Dimension: budgets.ObjectsTouched}
	check.Equal(t, "the charge", r.ledger.Used(touched, 0), 1)
}

func TestANonceIsRefusedForExactlyTheWindow(t *testing.T) {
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

func TestARollBelowItsBoundStillForgetsWhatHasEnded(t *testing.T) {
	const keptFor = 100
	r, now := roll[int]{until: map[int]time.Duration{}}, holds.Instant{}
	for key := range 100 * keptFor {
		now = now.Add(time.Second)
		check.Equal(t, "there is room", r.hasRoom(key, 1<<30, now), true)
		r.keep(key, now.Uptime.Duration()+keptFor*time.Second)
		check.Equal(t, "the oldest live key is there", r.has(max(key-keptFor+1, 0), now), true)
		check.Equal(t, "it is at most twice what is live", len(r.until) <= 2*keptFor, true)
	}
}

func TestLargeRefusedEnvelopesUseUpTheAllowanceOfRecordsByTheirSize(t *testing.T) {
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

func TestAnActionIsPutIntoWordsAsTheRulesReadIt(t *testing.T) {
	for members, want := range map[string]string{
		`"action":{"verb":"get"}`: `read "a\nb" in dev`,
		`"action":{"verb":"pay","ability":"bank/pay"},"params":{"amount":5,"currency":"E U R"},"magnitude":{"count":2}`:           `transact "a\nb" in dev (count 2, amount 5 "E U R", through "bank/pay")`,
		`"action":{"verb":"set"},"magnitude":{"physical":{"envelope_fraction":0.4,"unit":"degC","requested":48,"range":[20,90]}}`: `update "a\nb" to 48 degC in dev (safe range 20 to 90, envelope_fraction 0.4)`,
		`"action":{"verb":"set"},"magnitude":{"physical":{"envelope_fraction":1}}`:                                                `update "a\nb" in dev (envelope_fraction 1)`,
	} {
		s, err := decide.Parse([]byte(`{"agent":{"session_id":"s"},"target":{"environment":"test","ref":"a\nb"},` + members + "}"))
		check.Must(t, err)
		check.Equal(t, "the action", describeAction(s, new(s.Canonical())), want)
	}
}
