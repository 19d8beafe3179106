package e2e

import "testing"

func TestAPackReplayedOnItsOwnRecipesShowsNoChange(t *testing.T) {
	t.Parallel()
	g, _, a := startAgents(t)
	for range 2 {
		g.cli("holds", "approve", a.call("recipe_preheat", preheat).is("require_approval", "mode_change_live", "wait_for_approval").HoldID)
		a.call("recipe_preheat", preheat).has(`"done":true`)
		a.write("oven", `"run":"stopped"`).has(`"done":true`)
		a.write("oven", `"temp_sp":50`).has(`"done":true`)
		g.kill()
		g.start()
		a = g.agent("tuner")
	}
	contains(t, g.cli("pack", "replay", g.path("mappings/oven")), "requests 10: looser 0, tighter 0, unknown 0")
}
