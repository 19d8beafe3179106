package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reeflexd/budgets"
	"reeflexd/internal/audit"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// startCook starts a gateway whose operator may write, with what follows in their table.
func startCook(t *testing.T, rights, devices string, files map[string]string) *gateway {
	g := newGateway(t, rights+devices)
	for name, text := range files {
		g.put(name, text)
	}
	g.start()
	return g
}

func TestTheSunSpecRecipeLimitsAnInverterInItsCallersName(t *testing.T) {
	t.Parallel()
	const base = 40227
	device := modbustest.NewDevice(t)
	device.Set(ot.Holding, base, 123, 0, 0, 0, 1, 10000, 0, 0, 0, 1)
	device.Set(ot.Holding, base+23, 0xFFFE)
	inverter := strings.Replace(modbusDevice("inverter", device.Addr(), 1), `pack = "inverter"`, fmt.Sprintf("pack = \"sunspec-123\"\nbase = %d", base), 1)
	g := startCook(t, `write = ["inverter.*"]`, inverter, nil)
	contains(t, g.cli("recipe", "list"), "limit_power", "ready")
	contains(t, g.cli("recipe", "show", "limit_power"), "percent: a number in [0, 100] %", "write <percent> to WMaxLimPct")
	contains(t, g.fails(1, "recipe", "run", "limit_power", "percent=1,5"), "percent must be a number")
	contains(t, g.fails(1, "recipe", "run", "limit_power", "percent=60"), "needs approval", "mode_change_live")
	contains(t, g.fails(1, "holds", "approve", g.onlyHold().ID), "their own request")
	contains(t, g.fails(1, "budgets", "grant", "lead", "physical_writes=5"), "their own request")
	equal(t, "the writes at the device", len(device.Writes()), 0)

	g.put("reeflexd.toml", preamble+"write = [\"inverter.*\"]\nstanding = [\"inverter.WMaxLim_Ena\"]\n"+inverter)
	g.cli("reload")
	contains(t, g.cli("recipe", "run", "limit_power", "percent=60"), "5  ran")
	var values []uint16
	for _, pdu := range device.Writes() {
		values = append(values, uint16(pdu[len(pdu)-2])<<8|uint16(pdu[len(pdu)-1]))
	}
	equal(t, "the values at the device", fmt.Sprint(values), "[6000 0 1]")
	contains(t, g.cli("audit", "tail"), "lead ran recipe limit_power(percent = 60) to its end")
	g.cli("recipe", "disable", "limit_power")
	contains(t, g.fails(1, "recipe", "run", "limit_power", "percent=50"), "recipe_disabled")
}

const slowRecipe = `
[recipes.soak]
description = "Waits for the oven between two steps"
card = { points = ["temp_sp", "temperature"], verbs = ["set"] }
steps = [{ write = "temp_sp", value = 30 }, { wait = "temperature", min = 30, timeout = "1m" }, { write = "temp_sp", value = 40 }]
`

func TestARecipeNeverResumesAfterACrashAndEndsAtAStop(t *testing.T) {
	t.Parallel()
	for why, end := range map[string]func(*process){"does not resume": (*process).kill, "is stopping": (*process).stop} {
		device := modbustest.NewDevice(t)
		device.Set(ot.Holding, tempSP, 200)
		g := startCook(t, `write = ["oven.*"]`, modbusDevice("oven", device.Addr(), 1), map[string]string{"mappings/oven/soak.toml": slowRecipe})
		spawn(t, binary, g.args("recipe", "run", "soak")...)
		eventually(t, "the first step has run", func() bool { return len(device.Writes()) == 1 })
		end(g.process)
		device.Set(ot.Input, 0, 300)
		g.start()
		contains(t, g.records(audit.Run)[0].Reason, why)
		equal(t, "the writes charged", g.used("lead", budgets.PhysicalWrites), 1)
		equal(t, "the writes at the device", len(device.Writes()), 1)
	}
}

func TestARecipeThatFailsItsDryRunsIsNotRegistered(t *testing.T) {
	t.Parallel()
	hot := strings.Replace(slowRecipe, "value = 40 }]", `param = "t" }]`+"\n"+`params = [{ name = "t", type = "number", unit = "degC", range = [20, 95] }]`, 1)
	g := startCook(t, `write = ["oven.*"]`, modbusDevice("oven", modbustest.NewDevice(t).Addr(), 1), map[string]string{"mappings/oven/soak.toml": hot})
	dir := filepath.Join(g.dir, "mappings", "oven")
	contains(t, g.fails(1, "pack", "test", dir), "FAIL  recipe soak", "soak(t = 95)", "outside the safe range")
	contains(t, g.cli("check"), "recipe soak is not registered")
	examined, _ := g.try("doctor")
	contains(t, examined, "recipe soak is not registered: a dry run")
	equal(t, "the recipes that doctor doubts", strings.Count(examined, "is not registered"), 1)
	contains(t, g.fails(1, "recipe", "run", "soak", "t=40"), "not registered")

	looser := filepath.Join(t.TempDir(), "oven")
	must(t, os.CopyFS(looser, os.DirFS(dir)))
	g.put("mappings/oven/soak.toml", strings.Replace(hot, "95", "80", 1))
	contains(t, g.fails(1, "pack", "diff", dir, looser), "recipe soak: parameter 1", "[20, 95] degC, LOOSER")
	contains(t, g.cli("pack", "show", dir), "wait up to 1m0s until temperature is at least 30 degC")
}

func TestARecipeOffItsCardOrWithATakenNameIsAnError(t *testing.T) {
	t.Parallel()
	g := newGateway(t, modbusDevice("oven", freeAddress(t), 1)+modbusDevice("drive", freeAddress(t), 2))
	g.put("mappings/oven/soak.toml", strings.NewReplacer(`"temp_sp", "temperature"`, `"temp_sp"`, `["set"]`, `["mode"]`).Replace(slowRecipe))
	contains(t, g.fails(1, "check"), "temperature is not on the recipe's card", "the verb set, which is not on the recipe's card")
	g.put("mappings/oven/soak.toml", slowRecipe)
	g.put("mappings/drive/soak.toml", "[recipes.Soak]\ndescription = \"x\"\ncard = { points = \"run\", verbs = \"mode\" }\nsteps = [{ write = \"run\", value = \"stopped\" }]")
	contains(t, g.fails(1, "check"), "two recipes are named soak")
}
