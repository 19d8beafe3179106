package gate

import (
	"context"
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

const moreRecipes = `
[recipes.halt]
description = "Stops the drive"
card = { points = ["drive"], verbs = ["mode"] }
steps = [{ write = "drive", value = "stopped" }]

[recipes.pulse]
description = "Raises the export limit, and takes it back"
card = { points = ["export"], verbs = ["set"] }
steps = [{ write = "export", value = 50 }, { write = "export", value = 0 }]

[recipes.launch]
description = "Starts the drive, and speeds it up"
card = { points = ["drive", "speed"], verbs = ["set", "mode"] }
steps = [{ write = "drive", value = "running" }, { write = "speed", value = 80 }]
`

func moreRecipesRig(t *testing.T) *rig {
	r := recipeRig(t)
	r.edit("packs/plant/pack.toml", "[functions.download]", moreRecipes+"[functions.download]")
	r.restartWithRecipes()
	return r
}

func TestTheWriteRateDoesNotLeaveARecipeHalfDone(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	expectRun(t, r.cook("slow", "fire", "level", 20, nil), decide.DefaultAllow, "ran ran ran")
	expectRun(t, r.cook("slow", "fire", "level", 21, nil), decide.DefaultAllow, "ran ran ran")
	expectRun(t, r.cook("slow", "fire", "level", 22, nil), price.RuleRateLimit, "")
}

func TestARecipeThatOnlyStopsEndsOneThatRunsOnItsPoints(t *testing.T) {
	t.Parallel()
	r := moreRecipesRig(t)
	run := r.cook("bulk", "launch", "", 0, at(1, func() { expectRun(t, r.cook("agent", "halt", "", 0, nil), decide.DefaultAllow, "ran") }))
	expectRun(t, run, decide.DefaultAllow, "ran failed")
	r.expectWrites(start, stop)
}

func TestAKeepaliveInARecipeIsPricedFromTheStepBefore(t *testing.T) {
	t.Parallel()
	r := moreRecipesRig(t)
	check.Equal(t, "the exception", r.send("bulk", modbustest.WriteRegister(130, 0)), 0)
	expectRun(t, r.cook("tuner", "pulse", "", 0, nil), decide.CumulativeBudget, "")
	r.approveLast()
	expectRun(t, r.cook("tuner", "pulse", "", 0, nil), price.RuleApproved, "ran ran")
}

func TestAStopBehindARecipesStartEndsTheRecipeThoughItEnteredAsARepeat(t *testing.T) {
	t.Parallel()
	r := moreRecipesRig(t)
	check.Equal(t, "the exception", r.send("agent", stop), 0)
	stopped := make(chan byte, 1)
	r.device.SetHook(func(f modbustest.Frame) modbustest.Action {
		if string(f.PDU) == string(start) {
			go func() { stopped <- r.send("agent", stop) }()
			r.awaitLine(2)
		}
		return modbustest.Action{}
	})
	run := r.cook("bulk", "launch", "", 0, at(1, func() { check.Equal(t, "the stop's exception", <-stopped, 0) }))
	expectRun(t, run, decide.DefaultAllow, "ran failed")
}

func TestARecipeThatAReloadOvertakesRaisesNoHoldForRightsThatAreGone(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	stalled, resume := r.stallReads()
	ended := make(chan RecipeResult)
	go func() { ended <- r.cook("tuner", "cycle", "speed", 50, nil) }()
	<-stalled
	r.edit("reeflexd.toml", `write = ["plant.*"]`, `write = ["plant.fan"]`)
	reloaded := r.swap()
	resume()
	expectRun(t, <-ended, price.RuleCancelled, "")
	check.Must(t, <-reloaded)
	check.Equal(t, "the holds", len(r.Holds()), 0)
}

func TestARecipeThatOutlastsTheWindowKeepsItsReservation(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	expectRun(t, r.cook("tuner", "fire", "level", 60, at(1, func() {
		r.wait(r.Config().Clients["tuner"].Budgets.Window)
		check.Equal(t, "the exception to a write that would spend the reserved budget", r.send("tuner", modbustest.WriteRegister(100, 900)), 6)
	})), decide.DefaultAllow, "ran ran ran")
}

// A crowded device has no room in its queue for a read.
type crowded struct{ ot.Target }

func (crowded) Read(context.Context, ot.Lane, []ot.Span, []ot.Value) error { return ot.ErrQueueFull }

func (c crowded) Link([]ot.Write) ot.Link { return c }

func (crowded) Send(context.Context, ot.Lane, func() bool) (ot.Outcome, error) {
	return ot.NotSent, ot.ErrQueueFull
}

func TestAFullQueueEndsARecipeAsItDoesAWrite(t *testing.T) {
	t.Parallel()
	r, client := recipeRig(t), ot.Client{Name: "tuner"}
	device, level := crowded{r.relay.Target("plant", client)}, map[string]ot.Value{"level": ot.Real(ot.Float64, 20)}
	write := r.WritePoints(t.Context(), price.InUnits{Client: client, Device: "plant", Values: level}, device)
	check.Equal(t, "the write's rule", write.Rule, price.RuleRateLimit)
	run := RunRecipe(t.Context(), r.Gate, RecipeCall{Client: client, Device: "plant", Recipe: "fire", Arguments: level}, device)
	expectRun(t, run, write.Rule, "")
	check.Equal(t, "the advice", run.Next, write.Next)
}
