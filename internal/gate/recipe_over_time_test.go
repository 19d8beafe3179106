package gate

import (
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/gate/price"
)

func limitedRecipeRig(t *testing.T, point, limit string) *rig {
	r := newRig(t)
	r.edit("packs/plant/pack.toml", "[functions.download]", `
[recipes.restart_belt]
description = "Stops the belt, and starts it"
card = { points = ["belt_start", "belt_stop"], verbs = ["mode"] }
steps = [{ write = "belt_stop", value = "stop" }, { write = "belt_start", value = "start" }]

[recipes.start_drive]
description = "Starts the drive"
card = { points = ["drive"], verbs = ["mode"] }
steps = [{ write = "drive", value = "running" }]

[functions.download]`)
	r.edit("packs/plant/pack.toml", "[points."+point+"]", "[points."+point+"]\non_limit = \"deny\"\n"+limit)
	r.edit("reeflexd.toml", `standing = ["plant.drive"]`, `standing = ["plant.drive", "plant.belt_start"]`)
	r.restartWithRecipes()
	return r
}

func TestARecipeIsPricedWithWhatItsStopDoesToAnotherPointsLimits(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{`min_dwell = { idle = "5m" }`, `max_changes = { to = "start", amount = 1, per = "1h" }`} {
		r := limitedRecipeRig(t, "belt_start", limit)
		play(r, "bulk fc6 180 1 => 00 standing")
		expectRun(t, r.cook("bulk", "restart_belt", "", 0, nil), price.RulePointLimit, "")
		play(r, "get 181 => 0")
	}
}

func TestADwellTimeRunsFromTheReadOfARefusedRecipe(t *testing.T) {
	t.Parallel()
	r := limitedRecipeRig(t, "drive", `min_dwell = { stopped = "5m" }`)
	play(r, "bulk fc6 10 0x047F => 00 standing\nwait 10m\nset holding 10 0x047E")
	expectRun(t, r.cook("bulk", "start_drive", "", 0, nil), price.RulePointLimit, "")
	play(r, "wait 5m")
	expectRun(t, r.cook("bulk", "start_drive", "", 0, nil), decide.DefaultAllow, "ran")
}
