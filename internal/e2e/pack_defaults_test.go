package e2e

import (
	"strings"
	"testing"

	"reeflexd/ot"
)

func TestZeroInTheOvensControlWordStopsItWithTheLampOnEvenInAFreeze(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	const runningAndLit = 1<<3 | 1<<4
	device.Set(ot.Holding, 0, runningAndLit)
	g.cli("freeze")
	g.oven().expect(passed, 0, 0)
	equal(t, "the control word", device.Get(ot.Holding, 0), 0)
}

func TestCheckListsTheLimitsThatAStandingApprovalDoesNotLift(t *testing.T) {
	t.Parallel()
	g := newGateway(t, modbusDevice("oven", freeAddress(t), 1)+`
[clients.scada]
from = ["127.0.0.2"]
write = ["oven.*"]
standing = ["oven.*"]
[clients.starter]
from = ["127.0.0.3"]
write = ["oven.*"]
standing = ["oven.run"]
`)
	g.replace(ovenPack, `safe = ["stopped"]`, `safe = ["stopped"]`+"\n"+`max_writes = { amount = 3, per = "1h" }`)
	out := strings.Join(strings.Fields(g.cli("check")), " ")
	contains(t, out, "scada oven.run max_writes 3 per 1h scada oven.fan_speed max_step 25 % starter oven.run max_writes 3 per 1h")
	equal(t, "points listed", strings.Count(out, " oven."), 3)
	contains(t, g.cli("check", "--json"), `"standing_limits"`, `"oven.fan_speed"`)
}

func TestAnAgentIsToldWhatAStopConcernsAndWhenAValueLapses(t *testing.T) {
	t.Parallel()
	g, _, a := startAgents(t)
	g.replace(ovenPack, "max_step = 25", "max_step = 25\nkeepalive = '6s'")
	g.cli("reload")
	a.call("list_points", `"contains":"heater"`).has(`"stops":["purge"]`)
	a.call("list_points", `"contains":"lamp"`).lacks(`"stops"`)
	a.call("list_points", `"contains":"fan"`).has(`"keepalive_seconds":6`)
}
