package gate

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/mapping"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

const recipes = `
[recipes.fire]
description = "Opens the damper, waits for the door, and lights the burner"
card = { points = ["damper", "burner", "working_sp", "drive"], verbs = ["set", "mode"] }
params = [{ name = "level", type = "integer", range = [0, 100] }]
steps = [
  { write = "damper", value = 30 },
  { wait = "working_sp", min = 5, timeout = "20s" },
  { write = "burner", param = "level" },
]

[recipes.cycle]
description = "Stops the drive, sets its speed, and starts it"
card = { points = ["drive", "speed", "working_sp"], verbs = ["set", "mode"] }
params = [{ name = "speed", type = "number", unit = "%", range = [0, 100] }]
steps = [
  { write = "drive", value = "stopped" },
  { write = "speed", param = "speed" },
  { wait = "working_sp", min = 5, timeout = "20s" },
  { write = "drive", value = "running" },
]

[recipes.impatient]
description = "Waits in vain"
card = { points = ["damper", "burner", "door_open"], verbs = ["set"] }
steps = [{ write = "damper", value = 40 }, { wait = "door_open", equals = 1, timeout = "10ms" }, { write = "burner", value = 10 }]
`

func recipeRig(t *testing.T) *rig {
	r := newRig(t)
	r.edit("packs/plant/pack.toml", "[functions.download]", recipes+"[functions.download]")
	r.restartWithRecipes()
	r.device.Set(ot.Input, 0, 5)
	return r
}

// restartWithRecipes registers them without the dry runs, which are built on this package.
func (r *rig) restartWithRecipes() {
	r.restart()
	for _, recipe := range r.Config().Recipes {
		recipe.DryRuns = nil
	}
}

// These mirror the package recipe, which imports this one. RunRecipe is set in runner_test.go.
type (
	RecipeCall struct {
		Client         ot.Client
		Device, Recipe string
		Arguments      mapping.Arguments
		Stated         string
		OnStep         func(step int)
		Cancelled      context.Context
	}
	RecipeResult struct {
		Receipt
		Steps   []audit.Step
		Failure string
	}
)

var RunRecipe func(context.Context, *Gate, RecipeCall, ot.Target) RecipeResult

func (r *rig) cook(client, recipe, parameter string, value float64, onStep func(int)) RecipeResult {
	call := RecipeCall{Client: ot.Client{Name: client}, Device: "plant", Recipe: recipe, OnStep: onStep}
	if parameter != "" {
		call.Arguments = mapping.Arguments{parameter: ot.Real(ot.Float64, value)}
	}
	return RunRecipe(r.t.Context(), r.Gate, call, r.relay.Target("plant", call.Client))
}

func expectRun(t *testing.T, run RecipeResult, rule decide.Rule, steps string) {
	t.Helper()
	var statuses []string
	for _, step := range run.Steps {
		statuses = append(statuses, string(step.Status))
	}
	if run.Rule != rule || strings.Join(statuses, " ") != steps {
		t.Fatalf("got %s and the steps %v (%s; %s), want %s and %q", run.Rule, statuses, run.Reason, run.Failure, rule, steps)
	}
}

func at(step int, do func()) func(int) {
	return func(i int) {
		if i == step {
			do()
		}
	}
}

func (r *rig) approveLast() {
	all := r.Holds()
	_, err := r.Resolve(r.t.Context(), lead, all[len(all)-1].ID, Approve)
	check.Must(r.t, err)
}

func TestARecipeIsPricedWithEachStepFromTheOneBefore(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	expectRun(t, r.cook("tuner", "fire", "level", 20, nil), decide.DefaultAllow, "ran ran ran")
	check.Equal(t, "the burner, whose interlock only the first step meets", r.device.Get(ot.Holding, 110), 20)
	r.restart()
	check.Equal(t, "the charges", r.playQuestion("used", []string{"tuner"}), "physical_envelope=0.5 physical_writes=2")
	check.Equal(t, "the steps in the last record", len(r.records(audit.Run)[0].Steps), 3)
}

func TestADenialOfAnyStepRefusesTheWholeRecipe(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	expectRun(t, r.cook("tuner", "cycle", "speed", 42, nil), price.RuleBadValue, "")
	expectRun(t, r.cook("tuner", "cycle", "speed", 50.5, nil), price.RuleBadValue, "")
	expectRun(t, r.cook("tuner", "cycle", "speed", 101, nil), price.RuleBadValue, "")
	expectRun(t, r.cook("tuner", "cycle", "sped", 50, nil), price.RuleBadValue, "")
	expectRun(t, r.cook("agent", "cycle", "speed", 50, nil), price.RuleNotPermitted, "")
	expectRun(t, r.cook("tuner", "bake", "", 0, nil), price.RuleNoRecipe, "")
	r.Config().Recipes["fire"].Card.Verbs = nil
	expectRun(t, r.cook("tuner", "fire", "level", 20, nil), price.RuleOffCard, "")
	r.restart()
	expectRun(t, r.cook("tuner", "fire", "level", 20, nil), price.RuleNoRecipe, "")
	r.expectWrites()
	check.Equal(t, "the writes charged", r.writesUsed("tuner"), 0)
}

func TestOneHoldCoversARecipeAndItsArgumentsOnce(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	expectRun(t, r.cook("tuner", "cycle", "speed", 50, nil), decide.ModeChangeLive, "")
	expectRun(t, r.cook("tuner", "cycle", "speed", 50, nil), decide.ModeChangeLive, "")
	check.Equal(t, "the holds", len(r.Holds()), 1)
	check.Equal(t, "the sentence", record.Sentence(r.Holds()[0]), "tuner wants to run recipe cycle(speed = 50), and so set plant.drive to stopped, raise plant.speed from 0 to 50 % (safe range 0 to 100 %), "+
		"change plant.drive from stopped to running, which is held because plant.drive changes how the live plant runs")
	r.approveLast()
	expectRun(t, r.cook("tuner", "cycle", "speed", 90, nil), decide.ModeChangeLive, "")
	check.Equal(t, "the exception to the start alone", r.send("tuner", start), 6)
	r.expectWrites()

	expectRun(t, r.cook("tuner", "cycle", "speed", 50, nil), price.RuleApproved, "ran ran ran ran")
	check.Equal(t, "the control word", r.device.Get(ot.Holding, 10), 0x047F)
	r.device.Set(ot.Holding, 10, 0x047E, 0)
	expectRun(t, r.cook("tuner", "cycle", "speed", 50, nil), decide.ModeChangeLive, "")
}

func TestARecipesStepsTogetherCanExceedABudget(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	run := r.cook("tuner", "fire", "level", 80, nil)
	expectRun(t, run, decide.CumulativeBudget, "")
	if !strings.Contains(run.Reason, "with 0 used and 1.1 asked for") {
		t.Error(run.Reason)
	}
	r.approveLast()
	expectRun(t, r.cook("tuner", "fire", "level", 80, nil), price.RuleApproved, "ran ran ran")
}

func TestARunningRecipeKeepsItsChargeAndItsPoints(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	expectRun(t, r.cook("tuner", "fire", "level", 60, at(1, func() {
		check.Equal(t, "the exception to a write that would spend the reserved budget", r.send("tuner", modbustest.WriteRegister(100, 700)), 6)
		check.Equal(t, "the exception to a write of a reserved point", r.send("bulk", modbustest.WriteRegister(110, 1)), 6)
		check.Equal(t, "its rule", r.lastResult().Rule, string(price.RuleReserved))
		check.Equal(t, "the exception to an unchanged value", r.send("bulk", modbustest.WriteRegister(110, 0)), 0)
		check.Equal(t, "the exception to another point", r.send("bulk", nudge), 0)
		expectRun(t, r.cook("bulk", "fire", "level", 1, nil), price.RuleReserved, "")
	})), decide.DefaultAllow, "ran ran ran")
	check.Equal(t, "the exception afterwards", r.send("bulk", modbustest.WriteRegister(110, 1)), 0)
}

func TestAStepThatHasGrownSinceItWasPricedStopsTheRecipeAndAsksNobody(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	run := r.cook("tuner", "fire", "level", 10, at(2, func() { r.device.Set(ot.Holding, 110, 100) }))
	expectRun(t, run, decide.DefaultAllow, "ran ran failed")
	check.Equal(t, "the failure names the rule", strings.Contains(run.Failure, string(price.RuleOutgrown)), true)
	check.Equal(t, "the holds", len(r.Holds()), 0)
}

func TestAFailureStopsARecipeAndGivesBackWhatWasNotSpent(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	run := r.cook("tuner", "impatient", "", 0, nil)
	expectRun(t, run, decide.DefaultAllow, "ran failed not_run")
	check.Equal(t, "the failure", run.Failure, "step 2, wait until door_open is 1, failed: after 10ms it is 0")
	check.Equal(t, "the writes charged", r.writesUsed("tuner"), 1)
}

func TestWhatEndsAWaitingRecipe(t *testing.T) {
	t.Parallel()
	for why, end := range map[error]func(*rig){
		errRunStopped:  func(r *rig) { check.Equal(r.t, "the stop's exception", r.send("agent", stop), 0) },
		errRunFrozen:   func(r *rig) { check.Must(r.t, r.Freeze(r.t.Context(), lead)) },
		errRunDisabled: func(r *rig) { check.Must(r.t, r.DisableRecipe(r.t.Context(), lead, "cycle")) },
	} {
		r := recipeRig(t)
		r.device.Set(ot.Input, 0, 0)
		run := r.cook("bulk", "cycle", "speed", 50, at(2, func() { end(r) }))
		expectRun(t, run, decide.DefaultAllow, "ran ran failed not_run")
		check.Equal(t, "why", run.Steps[2].Problem, why.Error())
		check.Equal(t, "the control word", r.device.Get(ot.Holding, 10), 0x047E)
	}
}

func TestADisabledRecipeStaysSoAcrossARestart(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	r.cook("tuner", "cycle", "speed", 50, nil)
	r.approveLast()
	check.Must(t, r.DisableRecipe(t.Context(), lead, "cycle"))
	check.Equal(t, "the approval's ending", r.Holds()[0].Ending, holds.Disabled)
	r.restartWithRecipes()
	expectRun(t, r.cook("bulk", "cycle", "speed", 50, nil), price.RuleRecipeDisabled, "")
	check.Equal(t, "a viewer's enabling", fmt.Sprint(r.EnableRecipe(t.Context(), Act{Person: "guest"}, "cycle")), ErrNotOperator.Error())
	check.Must(t, r.EnableRecipe(t.Context(), lead, "cycle"))
	expectRun(t, r.cook("bulk", "cycle", "speed", 50, nil), decide.DefaultAllow, "ran ran ran ran")
}

func TestARecipeThatChangesNothingCannotFillTheAudit(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	expectRun(t, r.cook("bulk", "fire", "level", 20, nil), decide.DefaultAllow, "ran ran ran")
	r.mu.Lock()
	r.repeats.Take("bulk", record.Free, recordBurst, r.time())
	r.mu.Unlock()
	expectRun(t, r.cook("bulk", "fire", "level", 20, nil), price.RuleRateLimit, "")
	expectRun(t, r.cook("bulk", "fire", "level", 21, nil), decide.DefaultAllow, "ran ran ran")
}
