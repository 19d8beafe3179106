//go:build interop

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/gate"
)

func TestGrantsBeyondTheLimitAreRefusedAndTheRestStayInForce(t *testing.T) {
	const most = 1000
	g := startCapped(t, httpIdentities)
	bot, session := g.caller("bot"), strings.Repeat("s", decide.MaxSessionID)
	grant := func(session string) reply {
		return bot.as("ann").post("/v1/grants", fmt.Sprintf(`{"client":"bot","session":%q,"budgets":{"deletions":1},"seconds":3600}`, session))
	}
	contains(t, grant(session+"s").fails(http.StatusBadRequest, "invalid_request").Detail, "256 bytes")
	for range most {
		grant(session).ok()
	}
	contains(t, grant(session).fails(http.StatusBadRequest, "invalid_request").Detail, "1000 grants are in force")
	g.logPeak()
	g.kill()
	g.start()
	bot = g.caller("bot")
	equal(t, "the grants", len(cliJSON[gate.Usage](g, "budgets").Grants), most)

	deletion := edit.in(session).with(`action.verb="delete"`)
	bot.decide(deletion.with("magnitude.count=200")).allowed()
	held := bot.decide(deletion).heldBy("cumulative_budget")
	out, err := g.try("holds", "grant", held)
	equal(t, "taking an offer fails", err != nil, true)
	contains(t, out, "1000 grants are in force")
	bot.as("ann").resolve(held, "approve").ok()
	bot.decide(deletion.approved(held)).is("allow", "approved_resubmission")
}

func TestTheLargestHoldsThatHaveEndedAreBoundedByTheirSize(t *testing.T) {
	g := startCapped(t, httpIdentities+"[budgets]\nphysical_writes = 'unlimited'\n")
	t.Cleanup(g.logPeak)
	bot, large := g.caller("bot"), modeChange.with(`context="`+strings.Repeat("x", 255<<10)+`"`)
	var ended []string
	for range 120 {
		id := bot.decide(large).heldBy("mode_change_live")
		bot.as("ann").resolve(id, "approve").ok()
		bot.decide(modeChange.approved(id)).is("allow", "approved_resubmission")
		ended = append(ended, id)
	}
	bot.get("/v1/holds/"+ended[19]).fails(http.StatusNotFound, "not_found")
	equal(t, "the oldest hold that is kept", bot.hold(ended[20]).ID, ended[20])
}
