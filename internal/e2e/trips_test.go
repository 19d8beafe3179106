package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"reeflexd/internal/audit"
	"reeflexd/internal/door/mqtt"
	"reeflexd/internal/door/view"
	"reeflexd/ot/modbus/modbustest"
)

const batteryPack = `format = 1
pack = "oven"
version = "1"
modbus = { addressing = "wire", word_order = "high-first" }
points.watchdog = { holding = 1, type = "uint16", heartbeat = true }
[points.power]
holding = 0
type = "int16"
unit = "kW"
verb = "set"
range = [-250, 250]
safe = [0]
keepalive = "1h"
max_reversals = { amount = 2, per = "1h", deadband = 20 }
on_limit = "trip"
toward_safe = true
`

func TestATripIsShownAndResetAtEveryDoor(t *testing.T) {
	t.Parallel()
	const power, watchdog, minus250 = 0, 1, 65536 - 250
	h, ana, device := embeddedHub(t), newSigner(t, "ana"), modbustest.NewDevice(t)
	g := newGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner+tokenLine("tuner")+
		"budgets = { physical_writes = 'unlimited', physical_envelope = 'unlimited' }\n"+ana.config("operator")+h.config()+httpIdentities)
	g.replaceOvenPack(batteryPack)
	g.start()
	for _, value := range []uint16{250, minus250, 250} {
		g.oven().expect(passed, power, value)
	}
	trip := func() {
		t.Helper()
		g.oven().expect(passed, watchdog, 1)
		g.oven().expect(refused, power, minus250)
		g.oven().expect(refused, power, 250)
		g.oven().expect(refused, watchdog, 2)
	}
	trip()
	g.kill()
	g.start()
	g.oven().expect(refused, watchdog, 3)
	ann, w := g.caller("ann"), h.watch(t)
	contains(t, g.cli("status"), "TRIPPED")
	contains(t, g.cli("trips"), "oven.power max_reversals")
	contains(t, ann.scrape(), `reeflexd_tripped{client="tuner",device="oven"} 1`)
	agent := g.agent("tuner")
	agent.call("list_points", "").has(`"tripped":[{"device":"oven"`, `"on_limit":"trip"`, `"deadband":20`)
	agent.call("get_budget", `"device":"oven","points":["power"]`).has(`"dimension":"max_reversals"`)
	agent.write("oven", `"power":-100`).is("deny", "tripped", "tell_a_person")
	ann.get("/v1/budgets").ok()
	contains(t, g.cli("trips", "reset", "tuner", "--reason", "mended"), "reset: the writes of tuner to oven")
	g.fails(1, "trips", "reset", "nobody")
	eventually(t, "the refused reset is recorded", func() bool { return len(g.records(audit.Refusal)) == 1 })

	trip()
	for _, other := range []string{"guest", "warden", "tuner"} {
		equal(t, "a reset by "+other, ann.as(other).post("/v1/trips/reset", `{"client":"tuner"}`).status, http.StatusForbidden)
	}
	equal(t, "the trips", len(bodyOf[view.Status](ann.get("/v1/status").ok()).Trips), 1)
	equal(t, "the trips left", len(bodyOf[view.Status](ann.post("/v1/trips/reset", `{"client":"tuner","device":"oven"}`).ok()).Trips), 0)

	trip()
	id := g.status().Trips[0].DecisionID
	w.status(func(now mqtt.Status) bool { return len(now.Trips) == 1 && now.Trips[0].DecisionID == id })
	order := func(gateway string) []byte {
		return conforming(t, "reset", fmt.Appendf(nil, `{"decision_id":%q,"operator":"ana","signature":%q,"reason":"mended"}`, id,
			ana.sign("reeflexd-reset-v1\n%s\n%s\nana\nmended", gateway, id)))
	}
	w.publish("reset", order("north/edge-2"), false)
	w.awaitRefusal("reset/result", order("north/edge-2"), "bad_signature")
	w.publish("reset", order("north/edge-1"), false)
	w.result("reset/result", func(r mqtt.Result) bool { return r.Status == mqtt.TripReset })

	// The same order ends no later trip.
	trip()
	w.publish("reset", order("north/edge-1"), false)
	w.awaitRefusal("reset/result", order("north/edge-1"), "not_found")
	g.oven().expect(passed, power, 100)
	g.oven().expect(passed, power, 0)
	at := terminalOf(t, h, ana)
	at("[t] reset a trip", "t")
	at("tuner is tripped at oven of north/edge-1, by oven.power max_reversals", "y")
	at("Result: human:ana reset", "")
	g.oven().expect(passed, watchdog, 4)
	equal(t, "the trips recorded", len(g.records(audit.Trip)), 4)
	equal(t, "the resets recorded", len(g.records(audit.TripEnded)), 4)
}
