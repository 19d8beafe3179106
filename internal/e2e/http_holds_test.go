package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
	"reeflexd/ot"
)

const overBudget = "cumulative_budget"

func TestAnApprovalReleasesExactlyWhatWasSeenOnce(t *testing.T) {
	t.Parallel()
	g, bot, ann := startHTTP(t, "")
	bot.decide(stepOf("0.8")).allowed()
	asked := setpoint.with(`params={"batch":9007199254740993,"note":"a"}`)
	first := bot.decide(asked)
	id := first.heldBy(overBudget)
	equal(t, "a repeat's hold", bot.decide(asked.with(`meta.nonce="1"`)).heldBy(overBudget), id)
	contains(t, g.cli("holds", "show", id), `bot, as "tuner", wants to set "oven.temp_sp" to 48 degC in production (safe range 20 to 90`, "9007199254740993")
	bot.decide(asked.approved(id)).unreleased("not_approved")

	approved := bodyOf[view.Hold](ann.post("/v1/holds/"+id+"/resolve", `{"decision":"approve","principal":{"type":"human","id":"ann"},"reason":"ok"}`))
	equal(t, "the answer", fmt.Sprint(approved.Status, " ", *approved.DecidedBy, " ", *approved.Reason), "approved human:ann ok")
	equal(t, "the hold of a repeat that names no approval", bot.decide(asked).heldBy(overBudget), id)
	again := asked.approved(id)
	for _, change := range []string{
		`magnitude.physical.envelope_fraction=0.9`, `magnitude.physical.requested=83`, `target.safety_function=true`, `target.ref="oven.trip_limit"`,
		`target.unknown=1`, `action.ability="modbus/other"`, `axes.blast_radius="scoped"`, `params={"batch":9007199254740992,"note":"a"}`, `params=`,
	} {
		bot.decide(again.with(change)).unreleased("envelope_mismatch")
	}
	bot.as("other").decide(again).unreleased("actor_mismatch")
	bot.decide(again.with(`agent.id="rogue"`)).unreleased("actor_mismatch")
	bot.decide(again.with(`agent.on_behalf_of="user:eve"`)).unreleased("actor_mismatch")
	bot.decide(asked.approved(strings.Repeat("0", 32))).unreleased("not_found")
	bot.decide(asked.with(`approval={"present":true,"by":"ann"}`)).unreleased("not_found")

	released := bot.decide(again.in("restarted").with(`params={ "note":"\u0061", "batch":9007199254740993 }`, `magnitude.physical.requested=48`))
	equal(t, "the parent", released.is("allow", "approved_resubmission").Parent, first.ID)
	g.kill()
	g.start()
	bot = g.caller("bot")
	bot.decide(again).unreleased("consumed")
	equal(t, "consumed_ts is set", bot.hold(id).Consumed != nil, true)
	equal(t, "the hold's hash", bot.hold(id).EnvelopeHash, approved.EnvelopeHash)
	bot.decide(stepOf("0.7").in("restarted")).heldBy(overBudget)
	record := g.recordsBy(audit.Decision, "approved_resubmission")[0]
	equal(t, "the record", record.DecisionID+record.HoldID, released.ID+id)
	contains(t, string(record.Envelope), "9007199254740993")
}

func TestAnAdaptersHoldIsApprovedOverMQTT(t *testing.T) {
	t.Parallel()
	h := embeddedHub(t)
	s, w := startSite(t, h, httpIdentities), h.watch(t)
	bot, asked := s.caller("bot"), modeChange.with(`params={"note":"`+strings.Repeat("x", 250<<10)+`"}`)
	id := bot.decide(asked).heldBy("mode_change_live")
	w.answer(id, s.ana.answer("approve", id, w.request(id)))
	w.outcome(id, "approved")
	bot.decide(asked.approved(id)).is("allow", "approved_resubmission")
	conforming(t, "decision", w.latest("decisions", func(p []byte) bool { return strings.Contains(string(p), "approved_resubmission") }))
}

func TestAnUnnamedAgentIsItsSession(t *testing.T) {
	t.Parallel()
	_, bot, ann := startHTTP(t, "")
	unnamed := modeChange.with(`agent.id=`)
	id := bot.decide(unnamed).heldBy("mode_change_live")
	ann.resolve(id, "approve").ok()
	bot.decide(unnamed.in("another").approved(id)).unreleased("actor_mismatch")
	bot.decide(unnamed.approved(id)).is("allow", "approved_resubmission")
}

func TestRejectedAndExpiredHoldsReleaseNothing(t *testing.T) {
	t.Parallel()
	g, bot, ann := startHTTP(t, "[holds]\napproval_ttl = '1ms'\n")
	rejected := bot.decide(modeChange).heldBy("mode_change_live")
	ann.resolve(rejected, "reject").ok()
	ann.resolve(rejected, "approve").fails(409, "not_resolvable")
	bot.decide(modeChange.approved(rejected)).unreleased("rejected")

	id := bot.decide(modeChange).heldBy("mode_change_live")
	g.kill()
	g.start()
	bot = g.caller("bot")
	equal(t, "the hold after a restart", bot.decide(modeChange).HoldID, id)
	g.cli("holds", "approve", id)
	eventually(t, "the approval lapses", func() bool { return bot.hold(id).Status == holds.Expired })
	bot.decide(modeChange.approved(id)).unreleased("expired")
}

func TestOnlyAnotherOperatorAnswersAHold(t *testing.T) {
	t.Parallel()
	g, bot, ann := startHTTP(t, "")
	id := bot.decide(modeChange.with(`agent.on_behalf_of="user:Bob"`)).heldBy("mode_change_live")
	path := "/v1/holds/" + id + "/resolve"
	for range 50 {
		bot.as("nobody").resolve(id, "approve").fails(401, "unauthorized")
		bot.resolve(id, "approve").fails(403, "principal_not_verified")
		bot.as("guest").resolve(id, "approve").fails(403, "principal_not_verified")
	}
	bot.as("bob").resolve(id, "approve").fails(403, "actor_is_approver")
	ann.post(path, `{"decision":"approve","principal":{"type":"human","id":"bob"}}`).fails(403, "principal_mismatch")
	ann.post(path, `{"decision":"approve","principal":{"type":"agent","id":"ann"}}`).fails(403, "principal_mismatch")
	for _, body := range []string{``, `[]`, `{"decision":"yes"}`, `{"decision":1}`, `{"decision":"grant"}`, `{"decision":"approve","principal":{}}`} {
		ann.post(path, body).fails(400, "invalid_request")
	}
	ann.post(path, `{"decision":"reject","decision":"approve"}`).fails(400, "invalid_json")
	ann.resolve(strings.Repeat("0", 32), "approve").fails(404, "not_resolvable")
	equal(t, "the hold", ann.hold(id).Status, holds.Pending)

	equal(t, "the records of unknown tokens", len(g.recordsBy(audit.Decision, "unauthorized")), 1)
	equal(t, "their repeats", g.recordsBy(audit.Repeat, "unauthorized")[0].Count, 49)
	equal(t, "the records of the client's and the viewer's answers", len(g.recordsBy(audit.Refusal, "principal_not_verified")), 2)
}

func TestAnAgentAnswersOnlyItsOwnRules(t *testing.T) {
	t.Parallel()
	_, bot, _ := startHTTP(t, "")
	warden := bot.as("warden")
	bot.decide(stepOf("0.8")).allowed()
	both := bot.decide(setpoint.with(`action.ability="plc/install"`)).heldBy(overBudget)
	for _, decision := range []string{"approve", "reject", "grant"} {
		warden.resolve(both, decision).fails(403, "principal_type_not_allowed")
	}
	warden.post("/v1/freeze", "").fails(403, "principal_type_not_allowed")
	warden.post("/v1/unfreeze", "").fails(403, "principal_type_not_allowed")
	warden.post("/v1/grants", `{"client":"bot","budgets":{"money":1},"seconds":60}`).fails(403, "principal_type_not_allowed")

	id := bot.decide(setpoint).heldBy(overBudget)
	equal(t, "the approver", *bodyOf[view.Hold](warden.resolve(id, "approve")).DecidedBy, "agent:warden")
	bot.decide(setpoint.approved(id)).is("allow", "approved_resubmission")

	removal := setpoint.with(`action.verb="delete"`)
	id = bot.decide(removal).heldBy(overBudget)
	warden.resolve(id, "approve").ok()
	bot.decide(edit.with(`action.verb="delete"`, `magnitude.count=20`)).allowed()
	bot.decide(removal.approved(id)).heldBy("session_delete_budget")
	equal(t, "the end of an approval for fewer rules", *bot.hold(id).Ending, holds.Outgrown)
}

func TestOfRacingAnswersAndResubmissionsOneCounts(t *testing.T) {
	t.Parallel()
	_, bot, ann := startHTTP(t, "")
	for round := range 5 {
		asked := modeChange.in(fmt.Sprint(round))
		id := bot.decide(asked).heldBy("mode_change_live")
		var answers, releases, steps atomic.Int32
		count := func(n *atomic.Int32, counts bool) {
			if counts {
				n.Add(1)
			}
		}
		together(8, 1, func(worker int) {
			decision := []string{"approve", "reject"}[worker%2*(round%2)]
			count(&answers, ann.as([]string{"ann", "bob"}[worker%2]).resolve(id, decision).status == http.StatusOK)
		})()
		approved := ann.hold(id).Status == holds.Approved
		together(8, 1, func(int) { count(&releases, bot.decide(asked.approved(id)).Decision == "allow") })()
		together(8, 2, func(int) { count(&steps, bot.decide(stepOf("0.18").in(id)).Decision == "allow") })()
		equal(t, "the answers that counted", answers.Load(), 1)
		equal(t, "the releases", releases.Load(), map[bool]int32{true: 1}[approved])
		equal(t, "the steps within one budget", steps.Load(), 5)
	}
}

func TestOperatorsFreezeAndGrantOverHTTP(t *testing.T) {
	t.Parallel()
	_, bot, ann := startHTTP(t, "")
	id := bot.decide(modeChange).heldBy("mode_change_live")
	ann.resolve(id, "approve").ok()
	bot.post("/v1/freeze", "").fails(403, "principal_not_verified")
	equal(t, "who froze", bodyOf[view.Status](ann.post("/v1/freeze", `{"reason":"leak"}`)).Freeze.By, "human:ann")
	bot.decide(edit.with(`target.environment="dev"`)).is("deny", "frozen")
	bot.decide(modeChange.approved(id)).is("deny", "frozen")
	bot.decide(edit.with(`action.verb="get"`)).is("allow", "read_only_internal")
	bot.as("guest").post("/v1/unfreeze", "").fails(403, "principal_not_verified")
	ann.post("/v1/unfreeze", "").ok()
	equal(t, "frozen", bodyOf[view.Status](bot.as("guest").get("/v1/status")).Frozen, false)
	bot.decide(modeChange.approved(id)).unreleased("expired")

	bot.decide(stepOf("1")).allowed()
	ann.resolve(bot.decide(stepOf("0.5")).heldBy(overBudget), "grant").ok()
	bot.decide(stepOf("0.6")).allowed()
	bot.decide(stepOf("0.7")).heldBy(overBudget)
	contains(t, ann.post("/v1/grants", `{"client":"bot","sesion":"s","budgets":{"money":1},"seconds":60}`).fails(400, "invalid_request").Detail, "sesion")
	ann.post("/v1/grants", `{"client":"bot","budgets":{"mony":1},"seconds":60}`).fails(400, "invalid_request")
	ann.post("/v1/grants", `{"client":"bot","session":"s","budgets":{"physical_envelope":0.3},"seconds":60,"reason":"trial"}`).ok()
	bot.decide(stepOf("0.7")).allowed()
	equal(t, "the session's grants", len(bodyOf[gate.Usage](bot.get("/v1/budgets?session_id=s")).Grants), 2)
	equal(t, "another client's", len(bodyOf[gate.Usage](bot.as("other").get("/v1/budgets?session_id=s")).Grants), 0)
}

func TestHoldsAreListedInPagesToThoseWhoMaySeeThem(t *testing.T) {
	t.Parallel()
	type page struct {
		Items []view.Hold `json:"items"`
		Next  *string     `json:"next_cursor"`
	}
	_, bot, ann := startHTTP(t, "")
	var ids, listed []string
	// The first is one too many, and ends.
	for i := range 1 + holds.MaxPending {
		ids = append(ids, bot.decide(modeChange.in(fmt.Sprint(i))).heldBy("mode_change_live"))
	}
	others := bot.as("other").decide(modeChange).heldBy("mode_change_live")
	bot.get("/v1/holds/"+others).fails(404, "not_found")
	for cursor := new(""); cursor != nil; {
		p := bodyOf[page](bot.get("/v1/holds?status=pending&limit=7&cursor=" + *cursor))
		for _, h := range p.Items {
			listed = append(listed, h.ID)
			ann.resolve(h.ID, "reject").ok()
		}
		cursor = p.Next
	}
	equal(t, "the holds listed", fmt.Sprint(listed), fmt.Sprint(ids[1:]))
	equal(t, "all that a viewer sees", len(bodyOf[page](bot.as("guest").get("/v1/holds?limit=5000")).Items), len(ids)+1)
	equal(t, "those pending", len(bodyOf[page](ann.get("/v1/holds?status=pending")).Items), 1)
	for _, query := range []string{"status=open", "limit=many", "cursor=x"} {
		ann.get("/v1/holds?"+query).fails(400, "invalid_request")
	}
}

func TestADeviceHoldIsAnsweredOverHTTPAndUsedOnlyByItsWrite(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, tokenLine("tuner")+httpIdentities)
	m, tuner := g.oven(), g.caller("tuner")
	tuner.decide(stepOf("0.9").in("tuner/production")).allowed()
	m.expect(held, tempSP, 400)
	h := tuner.hold(g.onlyHold().ID)
	equal(t, "the point", h.Writes[0].Point, "oven.temp_sp")
	tuner.as("ann").resolve(h.ID, "approve").ok()
	tuner.post("/v1/decide", strings.Replace(string(h.Envelope), `"present":false`, `"present":true,"hold_id":"`+h.ID+`"`, 1)).unreleased("envelope_mismatch")
	m.expect(passed, tempSP, 400)
	equal(t, "the setpoint", device.Get(ot.Holding, tempSP), 400)
}
