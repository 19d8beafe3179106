package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/store"
)

// rigWith has another pack in the place of the scenarios' own.
func rigWith(t *testing.T, pack string) *rig {
	r := newRig(t)
	check.Must(t, os.WriteFile(filepath.Join(r.dir, "packs/plant/pack.toml"), []byte(pack), 0o600))
	r.edit("reeflexd.toml", `"plant.temp_sp", "plant.fan", "plant.drive", "plant.run"`, `"plant.*"`)
	r.edit("reeflexd.toml", `"plant.drive", "plant.speed", "plant.fan", "plant.trip_limit"`, `"plant.*"`)
	r.edit("reeflexd.toml", `["plant.drive"]`, `["plant.*"]`)
	r.restart()
	return r
}

func shipped(t *testing.T, name string) *rig {
	text, err := os.ReadFile("../../mappings/" + name + "/pack.toml")
	check.Must(t, err)
	return rigWith(t, strings.Replace(string(text), `pack = "`+name+`"`, `pack = "plant"`, 1))
}

func TestTheOvensLampOffRelightsNothing(t *testing.T) {
	t.Parallel()
	play(shipped(t, "oven"), `
		scada fc6 0 8 => 00 standing
		set holding 0 0
		freeze
		wait 2s
		in-units agent lamp off => safe_value
		get 0 => 0`)
}

func TestRefusedStartsAndStopsAreLimited(t *testing.T) {
	t.Parallel()
	r := shipped(t, "oven")
	play(r, "freeze")
	for range 300 {
		r.send("slow", modbustest.WriteRegister(0, 8))
		r.send("slow", modbustest.MaskWrite(0, 0xFFF7, 0))
	}
	if n := len(r.records(audit.Decision)); n > 20 {
		t.Errorf("%d decisions were recorded in no time, at 2 writes a second", n)
	}
}

func TestAStopOverItsRateCancelsAStart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	play(r, "slow each 111 1 2 => 00 default_allow\nslow each 10 0x047E 0x047E 0x047E => 00 safe_value")
	stalled, resume := r.stallDisk()
	start := r.sendAside("bulk", modbustest.WriteRegister(10, 0x047F))
	<-stalled
	stop := r.send("slow", modbustest.WriteRegister(10, 0x047E))
	resume()
	<-start
	check.Equal(t, "the stop's exception", stop, 0)
	check.Equal(t, "the control word", r.device.Get(ot.Holding, 10), 0x047E)
}

const startRecipes = `
[recipes.go]
description = "Waits, and starts the drive"
card = { points = ["drive", "working_sp"], verbs = ["mode"] }
steps = [{ wait = "working_sp", min = 5, timeout = "20s" }, { write = "drive", value = "running" }]

[recipes.belt]
description = "Starts the belt, and opens the damper"
card = { points = ["belt_start", "damper"], verbs = ["set", "mode"] }
steps = [{ write = "belt_start", value = "start" }, { write = "damper", value = 10 }]
`

func startRig(t *testing.T) *rig {
	r := newRig(t)
	r.edit("packs/plant/pack.toml", "[functions.download]", startRecipes+"[functions.download]")
	r.restartWithRecipes()
	r.device.Set(ot.Input, 0, 5)
	return r
}

func TestARecipesApprovalBindsWhatIsCarried(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	play(r, "bulk fc16 10 0x047E 10 => 00 safe_value")
	r.cook("agent", "go", "", 0, nil)
	play(r, "approve 1")
	run := r.cook("agent", "go", "", 0, func(step int) {
		if step == 1 {
			play(r, "bulk fc16 10 0x047E 100 => 00 safe_value")
		}
	})
	if run.Decision == decide.Allow && run.Failure == "" {
		t.Errorf("approved at 10 %%, the drive has %#x at %d %%", r.device.Get(ot.Holding, 10), r.device.Get(ot.Holding, 11))
	}
}

func TestACyclicStopOfOneMotorLeavesAnothersRecipe(t *testing.T) {
	t.Parallel()
	r := startRig(t)
	play(r, "bulk each 10 0x047E 0x047E 0x047E 0x047E => 00 safe_value")
	r.cook("tuner", "belt", "", 0, nil)
	play(r, "approve 1")
	run := r.cook("tuner", "belt", "", 0, func(int) { play(r, "bulk fc6 10 0x047E => 00 safe_value") })
	check.Equal(t, "the rule", run.Rule, price.RuleApproved)
	check.Equal(t, "the failure", run.Failure, "")
}

func TestAStopWithAScaleFactorIsNotOvertaken(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	play(r, "edit pack safe = [0] -> safe = [10]\nset holding 120 50 0\ntuner fc6 180 1 => 06 mode_change_live\napprove 1")
	stalled, resume := r.stallDisk()
	start := r.sendAside("tuner", modbustest.WriteRegister(180, 1))
	<-stalled
	stop := r.sendAside("scada", modbustest.WriteRegister(120, 10))
	check.Eventually(t, "the stop lands", func() bool { return r.device.Get(ot.Holding, 120) == 10 })
	resume()
	<-start
	<-stop
	check.Equal(t, "the start that came before it", r.device.Get(ot.Holding, 180), 0)
}

func TestNoKeepaliveGoesOnFromAStoreThatHasLostCommits(t *testing.T) {
	t.Parallel()
	for gap, want := range map[*store.Gap]decide.Rule{nil: price.RuleUnchanged, {Count: 1}: decide.DefaultAllow} {
		r := newRig(t)
		check.Equal(t, "the exception", r.send("bulk", modbustest.WriteRegister(130, 50)), 0)
		r.stop()
		r.gap = gap
		r.start()
		r.send("bulk", modbustest.WriteRegister(130, 50))
		check.Equal(t, "the rule", decide.Rule(r.lastResult().Rule), want)
	}
}
