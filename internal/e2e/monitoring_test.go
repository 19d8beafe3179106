package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"reeflexd/internal/door/mqtt"
	"reeflexd/internal/door/view"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

func (c caller) scrape() string {
	c.t.Helper()
	request, err := http.NewRequest(http.MethodGet, c.url+"/metrics", nil)
	must(c.t, err)
	request.Header.Set("Authorization", c.token)
	response, err := c.client.Do(request)
	must(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(c.t, err)
	equal(c.t, "the status of a scrape", response.StatusCode, http.StatusOK)
	return string(body)
}

// metric adds up the series of one name that have all the labels, and wants at least one.
func (c caller) metric(name string, labels ...string) (sum float64) {
	c.t.Helper()
	text, found := c.scrape(), false
	for line := range strings.Lines(text) {
		matches := strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")
		for _, label := range labels {
			matches = matches && strings.Contains(line, label)
		}
		if matches {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			must(c.t, err)
			sum, found = sum+value, true
		}
	}
	if !found {
		c.t.Fatalf("no %s%v in:\n%s", name, labels, text)
	}
	return sum
}

// A watched site is seen in three ways: by the command line, by Prometheus and over MQTT.
type watched struct {
	*site
	viewer  caller
	watcher *watcher
}

func watch(s *site) watched {
	s.start()
	s.awaitBroker(true)
	return watched{s, s.caller("guest"), s.hub.watch(s.t)}
}

// shows waits until all three agree that a condition holds, or that it does not.
func (w watched) shows(want bool, word, metric string, whenTrue float64, holds func(view.Status) bool) {
	w.t.Helper()
	eventually(w.t, fmt.Sprintf("%s is %v", word, want), func() bool { return holds(w.status()) == want })
	equal(w.t, word+" in status", strings.Contains(w.cli("status"), word), want)
	equal(w.t, metric, w.viewer.metric(metric) == whenTrue, want)
	w.watcher.status(func(s mqtt.Status) bool { return s.Online && holds(s.Status) == want })
}

func (w watched) down(want bool) {
	w.t.Helper()
	w.shows(want, "DOWN", "reeflexd_device_up", 0, func(s view.Status) bool { return !s.Devices[0].Up() })
}

func (w watched) refusing(want bool) {
	w.t.Helper()
	w.shows(want, "REFUSING", "reeflexd_device_refusing", 1, func(s view.Status) bool { return s.Devices[0].Refusing })
}

func (w watched) unprotected(want bool) {
	w.t.Helper()
	w.shows(want, "UNPROTECTED", "reeflexd_device_protected", 0, func(s view.Status) bool { return !s.Devices[0].Protected })
}

// refuse makes a device answer one function at one address with exception 02.
func refuse(device *modbustest.Device, function byte, address uint16) {
	device.SetHook(func(request modbustest.Frame) (action modbustest.Action) {
		if request.PDU[0] == function && uint16(request.PDU[1])<<8|uint16(request.PDU[2]) == address {
			action.Exception = 2
		}
		return action
	})
}

func behave(modbustest.Frame) modbustest.Action { return modbustest.Action{} }

func TestARefusingDeviceShowsEverywhereUntilThatAddressWorksAgain(t *testing.T) {
	t.Parallel()
	w := watch(newSite(t, embeddedHub(t), httpIdentities))
	m := w.oven()
	w.refusing(false)

	refuse(w.device, 16, tempSP)
	m.expect(2, tempSP, 210)
	m.expect(passed, watchdog, 1)
	w.refusing(true)
	contains(t, w.status().Devices[0].Refusal, "a write to holding 100")
	equal(t, "the writes refused", w.viewer.metric("reeflexd_device_writes_total", `outcome="device_refused"`), 1)
	w.device.SetHook(behave)
	m.expect(passed, tempSP, 210)
	w.refusing(false)

	refuse(w.device, 3, tempSP)
	m.expect(held, tempSP, 220)
	w.refusing(true)
	contains(t, w.status().Devices[0].Refusal, "read of holding 100")
	w.device.SetHook(behave)
	m.expect(passed, tempSP, 215)
	w.refusing(false)
}

func TestADeviceThatIsDownOrUnprotectedShowsEverywhere(t *testing.T) {
	t.Parallel()
	w := watch(newSite(t, embeddedHub(t), httpIdentities))
	w.down(false)
	w.unprotected(false)
	w.viewer.get("/readyz").ok()

	w.replace("reeflexd.toml", `pack = "oven"`, "pack = \"oven\"\nmode = \"observe\"")
	w.cli("reload")
	w.unprotected(true)

	address := w.device.Addr()
	w.device.Close()
	w.down(true)
	unready := w.viewer.get("/readyz")
	equal(t, "the status of /readyz", unready.status, http.StatusServiceUnavailable)
	contains(t, string(unready.body), "oven is down")

	again, err := modbustest.Listen(address)
	must(t, err)
	defer again.Close()
	w.down(false)
	w.viewer.get("/readyz").ok()
}

func TestADeviceThatIsConnectedAndSilentIsDown(t *testing.T) {
	t.Parallel()
	s := newSite(t, embeddedHub(t), httpIdentities)
	s.replace("reeflexd.toml", `timeout = "10s"`, `timeout = "1s"`)
	w := watch(s)
	w.device.SetHook(func(modbustest.Frame) modbustest.Action { return modbustest.Action{Ignore: true} })
	w.oven().send(modbustest.Read(ot.Holding, tempSP, 1))
	w.down(true)
}

func TestABrokerThatIsAwayShowsInStatusAndMetricsAndLeavesTheGatewayReady(t *testing.T) {
	t.Parallel()
	w := watch(newSite(t, embeddedHub(t), httpIdentities))
	w.down(false)
	equal(t, "the broker", w.viewer.metric("reeflexd_broker_up"), 1)
	w.hub.stop()
	w.awaitBroker(false)
	contains(t, w.cli("status"), w.hub.URL+", DOWN")
	equal(t, "the broker", w.viewer.metric("reeflexd_broker_up"), 0)
	w.viewer.get("/readyz").ok()

	w.hub.start()
	w.hub.watch(t).status(func(s mqtt.Status) bool { return s.Online && s.Broker.Up() })
	equal(t, "the broker", w.viewer.metric("reeflexd_broker_up"), 1)
}

func TestEveryDecisionIsCountedOnceRepeatsIncluded(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "budgets = { physical_envelope = 0.3 }\n"+httpIdentities)
	m, viewer := g.oven(), g.caller("guest")
	m.expect(passed, tempSP, 210)
	m.expect(passed, tempSP, 210)
	device.Set(ot.Holding, tempSP, 220)
	for range 7 {
		m.expect(passed, tempSP, 220)
		m.expect(3, tempSP, 950)
		m.expect(held, tempSP, 600)
	}
	viewer.as("bot").decide(stepOf("0.1")).allowed()
	viewer.as("bot").decide(stepOf("1.5"))

	const decisions = "reeflexd_decisions_total"
	for rule, want := range map[string]float64{"default_allow": 1, "unchanged": 8, "outside_operating_envelope_prod": 7, "cumulative_budget": 7} {
		equal(t, rule, viewer.metric(decisions, `client="tuner",device="oven"`, "/"+rule+`",observed="false"`), want)
	}
	equal(t, "the adapter's allows", viewer.metric(decisions, `client="bot",device="",decision="allow"`), 1)
	equal(t, "all decisions", viewer.metric(decisions), 25)
	equal(t, "the writes acknowledged", viewer.metric("reeflexd_device_writes_total", `outcome="acknowledged"`), 9)
	equal(t, "the changes elsewhere", viewer.metric("reeflexd_changed_elsewhere_total"), 1)
	equal(t, "the writes used", viewer.metric("reeflexd_budget_used", `client="tuner"`, "physical_writes"), 1)
	equal(t, "the pending holds", viewer.metric("reeflexd_pending_holds"), 1)
}

func TestNothingThatAClientChoosesAddsASeries(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, httpIdentities)
	viewer := g.caller("guest")
	try := func(n int) int {
		name := fmt.Sprint("chosen-", n)
		viewer.as("bot").decide(stepOf("0.1").in(name).with(`agent.id="`+name+`"`, `target.ref="`+name+`"`)).allowed()
		viewer.as(name).get("/"+name).fails(http.StatusUnauthorized, "unauthorized")
		g.oven().send(modbustest.WriteRegister(uint16(5000+n), 1))
		connect(t, "", g.addr("oven"), uint8(10+n)).send(modbustest.WriteRegister(tempSP, 210))
		return strings.Count(viewer.scrape(), "\n")
	}
	first := try(0)
	for n := range 5 {
		equal(t, "the lines of a scrape", try(1+n), first)
	}
	equal(t, "a client's text in a scrape", strings.Contains(viewer.scrape(), "chosen"), false)
}

func TestMetricsAndReadinessNeedAPersonsToken(t *testing.T) {
	t.Parallel()
	_, bot, _ := startHTTP(t, "")
	for _, route := range []string{"/metrics", "/readyz"} {
		bot.get(route).fails(http.StatusForbidden, "forbidden")
		bot.as("nobody").get(route).fails(http.StatusUnauthorized, "unauthorized")
	}
}

func TestACertificateThatRunsOutShowsInMetricsAndToDoctor(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "[clients.soon]\ncertificate = 'soon.der'\n[clients.late]\ncertificate = 'late.der'\n"+httpIdentities)
	soon := modbustest.NewIdentity(t, "soon", nil, 48*time.Hour).Certificate.Leaf
	g.put("soon.der", string(soon.Raw))
	g.put("late.der", string(modbustest.NewIdentity(t, "late", nil, -time.Minute).Certificate.Leaf.Raw))
	g.start()
	equal(t, "the expiry", g.caller("guest").metric("reeflexd_certificate_expiry_time_seconds", "clients.soon.certificate"), float64(soon.NotAfter.Unix()))
	report := g.doctor()
	report.has("warning", "certificates", "clients.soon.certificate expires")
	report.has("failure", "certificates", "clients.late.certificate expired")
}
