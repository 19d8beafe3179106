package e2e

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"reeflexd/ot/modbus/modbustest"
)

func TestADenialIsToldOnceAlsoIfTheDaemonIsKilledBeforeItsMessage(t *testing.T) {
	t.Parallel()
	hook := newWebhook(t, 503, httptest.NewServer)
	g := startGateway(t, modbusDevice("oven", modbustest.NewDevice(t).Addr(), 1)+tuner+hook.as("shift", "on = ['denied']"))
	g.oven().expect(3, tempSP, 920)
	contains(t, g.cli("audit", "search", "--verdict", "deny"), "92 degC")
	g.kill()
	// Whether the notifier has looked yet is chance.
	must(t, os.RemoveAll(g.path("state/notify.json")))
	hook.status.Store(200)
	g.start()
	hook.await("A request of tuner was denied: oven.temp_sp from 0 to 92 degC is outside the safe range")
	g.oven().expect(3, tempSP, 930)
	g.stop()
	g.start()
	g.oven().expect(2, 77, 1)
	hook.await("oven holding 77 is not mapped")
	equal(t, "the messages on the range", strings.Count(hook.taken.String(), "outside the safe range"), 1)
}
