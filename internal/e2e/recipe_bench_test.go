package e2e

import (
	"fmt"
	"strings"
	"testing"

	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// BenchmarkStartBesideRecipes times a start until its first read, with ten recipes of 100 steps and with none.
func BenchmarkStartBesideRecipes(b *testing.B) {
	const points = "[points.sp]\nholding = 0\ntype = 'uint16'\nverb = 'set'\nrange = [0, 100]\n"
	var trials []*trial
	for _, recipes := range []int{0, 10} {
		pack := "format = 1\npack = 'oven'\nversion = '1.0.0'\n[modbus]\naddressing = 'wire'\nword_order = 'high-first'\n" + points
		for i := range recipes {
			pack += fmt.Sprintf("[recipes.r%d]\ndescription = 'Swings'\ncard = { points = ['sp'], verbs = ['set'] }\n"+
				"params = [{ name = 'to', type = 'integer', range = [1, 100] }]\nsteps = [%s]\n",
				i, strings.Repeat("{ write = 'sp', param = 'to' }, { write = 'sp', value = 0 }, ", 50))
		}
		address := freeAddress(b)
		g := newGateway(b, strings.Replace(modbusDevice("oven", modbustest.NewDevice(b).Addr(), 1), "127.0.0.1:0", address, 1)+tuner)
		g.replaceOvenPack(pack)
		trials = append(trials, &trial{name: fmt.Sprint("recipes", recipes), do: func() {
			daemon := launch(b, g.command("run"))
			defer daemon.kill()
			awaitListener(b, address)
			equal(b, "the read's exception", connect(b, "", address, 1).send(modbustest.Read(ot.Holding, 0, 1)), passed)
		}})
	}
	interleave(b, 1, trials...)
	b.ReportMetric(trials[1].p50()/trials[0].p50(), "x-none")
}
