package e2e

import (
	"fmt"
	"testing"

	"reeflexd/internal/audit"
	"reeflexd/ot/modbus/modbustest"
)

func TestADiffKnowsWhatASitesRuleMakesOfANarrowerRange(t *testing.T) {
	const pack = `format = 1
pack = %q
version = "1"
modbus = { addressing = "wire", word_order = "high-first" }
points.power = { holding = 0, type = "int16", verb = "set", range = [0, %d] }
points.fan = { holding = 1, type = "int16", verb = "set", range = [0, %d] }
`
	device := modbustest.NewDevice(t)
	g := newGateway(t, modbusDevice("kiln", device.Addr(), 1)+modbusDevice("east", device.Addr(), 2))
	for folder, name := range map[string]string{"mappings/kiln": "kiln", "mappings/east": "east", "old": "kiln"} {
		g.put(folder+"/pack.toml", fmt.Sprintf(pack, name, 100, 100))
	}
	g.put("mappings/supply/pack.toml", "format = 1\npack = 'supply'\nversion = '1'\nrules.total.require = 'kiln.power + east.power <= 150'\n")
	g.put("reeflexd.toml", "site_packs = ['supply']\n"+g.text("reeflexd.toml"))
	g.start()

	g.put("new/kiln/pack.toml", fmt.Sprintf(pack, "kiln", 100, 50))
	contains(t, g.cli("pack", "diff", g.in("old"), g.in("new/kiln")), "only tighter")
	// A kiln that does not answer counts as 50 and no longer as 100, so the other may take more.
	g.put("new/kiln/pack.toml", fmt.Sprintf(pack, "kiln", 50, 100))
	contains(t, g.fails(1, "pack", "diff", g.in("old"), g.in("new/kiln")), "power: in the rule total of supply", "counts as fewer values")

	g.put("mappings/kiln/pack.toml", fmt.Sprintf(pack, "kiln", 50, 100))
	g.cli("reload")
	records := g.records(audit.Mapping)
	equal(t, "the looser changes in the record", records[len(records)-1].Diff.Looser, 1)
}
