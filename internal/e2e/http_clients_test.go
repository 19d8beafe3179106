package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/door/mqtt"
)

func TestNewSessionsARenameAndAKillBuyNoBudgetAndFreeNoNonce(t *testing.T) {
	t.Parallel()
	g, bot, _ := startHTTP(t, "")
	move := func(i int) envelope { return stepOf("1").in(fmt.Sprint(i)).with(fmt.Sprintf(`meta.nonce="%d"`, i)) }
	for i := range 10 {
		bot.decide(move(i)).allowed()
	}
	bot.decide(move(10)).heldBy("cumulative_budget")
	bot.decide(move(11).with("magnitude.physical.envelope_fraction=2")).is("deny", "outside_operating_envelope_prod")
	g.kill()

	text, err := os.ReadFile(filepath.Join(g.dir, "reeflexd.toml"))
	must(t, err)
	g.put("reeflexd.toml", strings.Replace(string(text), "[clients.bot]", "[clients.renamed]", 1))
	g.start()
	bot = g.caller("bot")
	for i := range 12 {
		bot.decide(move(i)).fails(http.StatusBadRequest, "invalid_envelope")
	}
	bot.decide(move(12)).heldBy("cumulative_budget")
	bot.get("/v1/budgets?session_id=12").ok()
	contains(t, strings.Join(strings.Fields(g.cli("budgets")), " "), "renamed all sessions physical_envelope 10 10 1h")
	contains(t, g.cli("audit", "tail"), "renamed has the token that bot had")
	contains(t, g.signedIn("ann").sees("budgets?q=renamed", `"limit":10`), `{"client":"renamed","dimension":"physical_envelope"`)
}

func TestASecretInAnEnvelopeIsShownNowhereAndItsApprovalIsUsedOnce(t *testing.T) {
	t.Parallel()
	h, ana := embeddedHub(t), newSigner(t, "ana")
	g, bot, _ := startHTTP(t, h.config()+ana.config("operator"))
	w := h.watch(t)
	w.status(func(now mqtt.Status) bool { return now.Online })
	login := modeChange.with(`params={"user":"remote-user","login":{"PassWord":"hunter2"}}`, `context={"note":"remote-note","api_key":"hunter2"}`)
	bot.post("/v1/decide", `{"params":{"password":"hunter2",}}`).fails(http.StatusBadRequest, "invalid_json")
	bot.decide(login.with("action.verb=")).fails(http.StatusBadRequest, "invalid_envelope")
	id := bot.decide(login).heldBy("mode_change_live")
	request := w.request(id)
	answer := ana.answer("approve", id, request)

	g.kill()
	g.start()
	bot, ann := g.caller("bot"), g.caller("ann")
	(&site{gateway: g}).awaitBroker(true)
	w.answer(id, answer)
	w.outcome(id, "approved")
	bot.decide(login.with(`params={"user":"remote-user","login":{"PassWord":"hunter3"}}`).approved(id)).unreleased("envelope_mismatch")
	bot.decide(login.approved(id)).is("allow", "approved_resubmission")
	decision := conforming(t, "decision", w.latest("decisions", func(p []byte) bool { return strings.Contains(string(p), "approved_resubmission") }))
	contains(t, string(decision), `"ref":"oven.temp_sp"`)
	equal(t, "the decisions have params or context", strings.Contains(fmt.Sprintf("%s", w.on("decisions")), "remote-"), false)

	for where, text := range map[string]string{
		"the request": string(request), "the hold": string(ann.get("/v1/holds/" + id).body), "holds show": g.cli("holds", "show", id),
		"the export": g.cli("audit", "export"), "the console": string(g.signedIn("ann").get("holds/" + id).body),
	} {
		contains(t, text, "remote-user")
		contains(t, text, decide.DigestPrefix)
		equal(t, where+" has the secret", strings.Contains(text, "hunter"), false)
	}
	equal(t, "the log has the secret", strings.Contains(g.output.String(), "hunter"), false)

	g.kill()
	g.start()
	(&site{gateway: g}).awaitBroker(true)
	w.refusedAnswer(id, answer, "not_resolvable")
	g.caller("bot").decide(login.approved(id)).unreleased("consumed")
}
