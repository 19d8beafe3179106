package e2e

import (
	"fmt"
	"testing"

	"reeflexd/internal/audit"
	"reeflexd/internal/door/view"
	"reeflexd/ot"
)

// cook is an operator who may press the oven's buttons.
var cook = "\n[people.cook]\nroles = ['operator']\nwrite = ['oven.*']\nbudgets = { physical_envelope = 10.0 }\n" + tokenLine("cook")

func TestAButtonRunsInThePersonsNameAndNeedsAnothersApproval(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, cook+httpIdentities)
	cook, digest := g.signedIn("cook"), g.status().Devices[0].Mapping
	press := func(v visitor, digest, degrees string) consoleReply {
		return v.post("panels/oven/run", fmt.Sprintf(`{"mapping":%q,"recipe":"preheat","arguments":{"degrees":%q}}`, digest, degrees))
	}
	cook.sees("panels/oven/readings", `"temp_sp":{"text":"20 degC","at":20,"quality":"good"}`)
	cook.get("panels/drive").fails(404, "not_found")
	press(cook, "another", "45").fails(409, "remapped")
	press(cook, digest, "95").is("deny", "bad_value")
	press(g.signedIn("guest"), digest, "45").is("deny", "not_permitted")

	id := press(cook, digest, "45").heldBy("mode_change_live")
	cook.sees("holds/"+id, "run recipe preheat(degrees = 45)")
	cook.post("v1/holds/"+id+"/resolve", `{"decision":"approve"}`).fails(403, "actor_is_approver")
	g.signedIn("ann").post("v1/holds/"+id+"/resolve", `{"decision":"approve"}`).ok()
	equal(t, "done", bodyOf[view.Run](press(cook, digest, "45").reply).Done, true)
	equal(t, "the setpoint", device.Get(ot.Holding, tempSP), 450)
	decisions := g.records(audit.Decision)
	equal(t, "who wrote", decisions[len(decisions)-1].Client, "cook")

	device.Close()
	cook.sees("panels/oven/readings", `"quality":"stale"`)
}
