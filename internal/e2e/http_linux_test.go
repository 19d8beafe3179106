package e2e

import (
	"net/http"
	"testing"

	"reeflexd/budgets"
	"reeflexd/internal/audit"
)

func TestAFailingDiskIsADenyOverHTTPAndChargesNothing(t *testing.T) {
	t.Parallel()
	g, bot, ann := startHTTP(t, "")
	approved, pending := bot.decide(modeChange).HoldID, bot.decide(modeChange.in("other")).HoldID
	ann.resolve(approved, "approve").ok()
	repair := g.breakDisk()
	for _, e := range []envelope{modeChange.approved(approved), setpoint, modeChange.in("third")} {
		r := bot.decide(e)
		r.want("a fault", r.status == http.StatusInternalServerError && r.Decision == "deny" && r.Rule == "reeflex.core/internal_error")
	}
	bot.decide(stepOf("2")).is("deny", "outside_operating_envelope_prod")
	ann.resolve(pending, "approve").fails(503, "cannot_record")
	equal(t, "the answer to a freeze", ann.post("/v1/freeze", "").status, http.StatusAccepted)

	repair()
	eventually(t, "the disk is well", func() bool { return g.status().Disk.OK })
	ann.post("/v1/unfreeze", "").ok()
	bot.decide(modeChange.approved(approved)).unreleased("expired")
	bot.decide(setpoint).allowed()
	equal(t, "the writes charged", g.used("bot", budgets.PhysicalWrites), 1)
	equal(t, "the faults recorded", len(g.recordsBy(audit.Decision, "internal_error")), 3)
	equal(t, "the releases recorded", len(g.recordsBy(audit.Decision, "approved_resubmission")), 0)
}
