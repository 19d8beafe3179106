package e2e

import (
	"testing"

	"github.com/gopcua/opcua/ua"

	ut "reeflexd/ot/opcua/opcuatest"
)

func TestAStructureBeforeALimitedArgumentCannotHideAnotherValue(t *testing.T) {
	t.Parallel()
	g, device := startPLC(t, `
[methods]
load = { object = "@Line", method = "@Load", verb = "actuate", args = [{ name = "motor", type = "structure" }, { name = "litres", type = "float64", range = [0, 5] }] }
note = { object = "@Line", method = "@Note", verb = "actuate", args = [{ name = "motor", type = "structure" }, { name = "count", type = "float64", any = true }] }
`, "standing = ['line.*']\n"+opcuaUnlimited)
	large, err := ua.MustVariant(900.0).Encode()
	must(t, err)
	c, hiding := g.line(), motorWith(func(m *motor) { m.Extra = string(large) })

	answered(t, "BadTypeMismatch", c.Call(ut.Node("Line"), ut.Node("Load"), hiding, 1.0))
	g.await("9 bytes follow its last field")
	equal(t, "the calls that reached the device", len(ut.Received[*ua.CallRequest](device.Device)), 0)
	answered(t, "Good", c.Call(ut.Node("Line"), ut.Node("Load"), high(60), 1.0))

	device.download()
	answered(t, "BadTypeMismatch", c.Call(ut.Node("Line"), ut.Node("Load"), high(60), 2.0))
	answered(t, "Good", c.Call(ut.Node("Line"), ut.Node("Note"), high(60), 2.0))
}
