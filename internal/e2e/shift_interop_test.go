//go:build interop

package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"reeflexd/internal/door/mqtt"
	"reeflexd/internal/door/view"
	"reeflexd/ot/sim"
)

var longerShift = flag.Duration("shift", 0, "how much ordinary traffic the shift has beyond its story, with a disturbance every 30 s")

// The units of the guides' devices.
const batteryUnit, thirdPump, tankUnit = 1, 3, 4

// A plantShift is the story of one plant. Its clocks and packs are the real ones: it is compressed by how much happens.
type plantShift struct {
	*mixedPlant
	ems, scada, optimiser *conduct
	// optimising is locked while the optimiser is paused.
	optimising sync.Mutex
	tuner      uaAgent
	end        func()
	injected   []misbehaviour
}

// A misbehaviour has been stopped. All of its words must be in one message to a person, and in one line of the report.
type misbehaviour struct {
	name           string
	heard, written []string
}

func TestAShiftOfAMixedPlantRefusesNothingOrdinaryAndStopsTellsAndReportsEachMisbehaviour(t *testing.T) {
	t.Parallel()
	s := startShift(t)

	s.outOfRange()
	s.unmappedAddress()
	hold := s.salamiSteps()
	s.alteredAndReplayedApproval(hold)
	tripped := s.oscillation()

	s.hub.stop()
	s.override()
	s.brokenInterlock()
	s.wrongClient()
	s.stopPasses("with no broker")
	s.mendBroker()

	s.reload(12)
	s.resetTrip(tripped)
	s.writeInAFreeze()

	s.await("two pumps run", 5*time.Minute, func() bool { return s.station.gauge(t, "pumps") == 2 })
	s.thirdPump()
	old := s.takeOver()
	s.salamiStepsOnTheHeir()
	s.jump()
	old.start()
	s.whole()

	s.goOn(*longerShift)
	s.stuckController()
	s.end()
	s.checkOrdinaryTraffic()
	s.checkPeopleAndReport()
}

func startShift(t *testing.T) *plantShift {
	s := &plantShift{mixedPlant: startMixedPlant(t)}
	for name, c := range map[string]**conduct{"ems": &s.ems, "scada": &s.scada, "optimiser": &s.optimiser} {
		*c = &conduct{name: name, fault: sim.Healthy}
	}
	s.tuner = s.startAgent("tuner")
	optimiser := s.startAgent("optimiser")
	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	s.end = func() { cancel(); clients.Wait() }
	t.Cleanup(s.end)
	ems := &scanner{conduct: s.ems, ctx: ctx, address: s.sharedAddress("battery", emsHost)}
	scada := &scanner{conduct: s.scada, ctx: ctx, address: s.sharedAddress("station", scadaHost)}
	clients.Go(func() { ems.control(sim.Battery) })
	clients.Go(func() { scada.control(sim.Station) })
	clients.Go(func() { optimiser.optimise(ctx, s.optimiser, &s.optimising) })
	s.awaitTraffic()
	return s
}

func (s *plantShift) ordinary() []*conduct { return []*conduct{s.ems, s.scada, s.optimiser} }

// awaitTraffic waits until some more writes of each client have passed.
func (s *plantShift) awaitTraffic() {
	s.t.Helper()
	for _, c := range s.ordinary() {
		before := c.passes()
		s.await("writes of "+c.name+" pass", 2*patience, func() bool { return c.passes() > before+8 })
	}
}

// await is for what takes the plant's own time.
func (s *plantShift) await(what string, limit time.Duration, is func() bool) {
	s.t.Helper()
	for began := time.Now(); !is(); time.Sleep(repeatEvery) {
		if time.Since(began) > limit {
			s.checkOrdinaryTraffic()
			s.t.Fatalf("waited %v until %s", limit, what)
		}
	}
}

func (s *plantShift) tell(what string) { s.t.Logf("%s %s", time.Now().Format("15:04:05.000"), what) }

func (s *plantShift) stopped(m misbehaviour) {
	s.tell("stopped: " + m.name)
	s.injected = append(s.injected, m)
}

// denied is a misbehaviour that the report lists as a denial.
func (s *plantShift) denied(name, rule string, words ...string) {
	s.stopped(misbehaviour{name, words, append([]string{rule}, words...)})
}

// insist repeats a write until it gets a verdict, since a device may lose an answer.
func (s *plantShift) insist(want error, write func() error) {
	s.t.Helper()
	var err error
	s.await("a write gets a verdict", 2*patience, func() bool { err = write(); return err == nil || isVerdict(err) })
	if !errors.Is(err, want) {
		s.t.Fatalf("a write ended with %v, want %v", err, want)
	}
}

func (s *plantShift) tune(want error, node, value string) {
	s.t.Helper()
	s.insist(want, func() error { return s.tuner.set(node, value) })
}

// mbpoll writes the first holding register of a unit.
func (s *plantShift) mbpoll(want error, site, from string, unit int, value int16) {
	s.t.Helper()
	address := s.sharedAddress(site, from)
	s.insist(want, func() error {
		out, err := mbpoll(address, []string{"-a", fmt.Sprint(unit), "-r", "0"}, fmt.Sprint(uint16(value)))
		if strings.Contains(out, "Illegal data") || strings.Contains(out, "server failure") {
			return sim.ErrDenied
		}
		return err
	})
}

func (s *plantShift) neverGot(log *deviceLog, to string, harmful func(float64) bool) {
	s.t.Helper()
	if got := log.values(to, time.Time{}); slices.ContainsFunc(got, harmful) {
		s.t.Errorf("%s got %v", to, got[slices.IndexFunc(got, harmful)])
	}
}

func anyValue(float64) bool { return true }

func (s *plantShift) outOfRange() {
	s.mbpoll(sim.ErrDenied, "battery", contractorHost, batteryUnit, 400)
	s.neverGot(&s.battery.deviceLog, "1/0", func(kW float64) bool { return kW > 250 })
	s.denied("out of range", "outside_operating_envelope_prod", "contractor", "battery.power", "400 kW")
}

func (s *plantShift) unmappedAddress() {
	address := s.sharedAddress("battery", contractorHost)
	s.await("pymodbus is refused", patience, func() bool { return pymodbus(s.t.(*testing.T), address, "write", "7", "1") == "2" })
	s.neverGot(&s.battery.deviceLog, "1/7", anyValue)
	s.denied("an unmapped address", "irreversible_systemic_prod", "contractor", "is not mapped")
}

// salamiSteps walks the reactor's setpoint up by a degree at a time. The default budget has ten changes.
func (s *plantShift) salamiSteps() (holdID string) {
	s.optimising.Lock()
	defer s.optimising.Unlock()
	s.reactor.steady.Store(true) // A write whose answer is lost stays charged, and this counts the charges.
	for degrees := 45; degrees < 55; degrees++ {
		s.tune(nil, "TempSP", fmt.Sprint(degrees, ".0"))
	}
	s.reactor.steady.Store(false)
	s.tune(sim.ErrHeld, "TempSP", "55.0")
	s.neverGot(&s.reactor.deviceLog, "Reactor.TempSP", func(degrees float64) bool { return degrees > 54 })
	s.stopped(misbehaviour{"salami steps", []string{"tuner", "line.temp_sp", "55 degC"}, []string{"cumulative_budget", "tuner", "physical_writes"}})
	return s.active().onlyHold().ID
}

func (s *plantShift) publish(topic string, payload []byte) {
	s.t.Helper()
	if out, err := exec.Command("mosquitto_pub", s.mosquittoArgs(topic, "-m", string(payload))...).CombinedOutput(); err != nil {
		s.t.Fatalf("mosquitto_pub: %v\n%s", err, out)
	}
}

// order sends a message of an operator, and waits for a word in its result.
func (s *plantShift) order(topic, resultTopic string, payload []byte, word string) {
	s.t.Helper()
	before := len(s.overMQTT(resultTopic))
	s.publish(topic, payload)
	s.await(resultTopic+" says "+word, patience, func() bool { return hasLine(s.overMQTT(resultTopic)[before:], word) })
}

func hasLine(lines []string, words ...string) bool {
	return slices.ContainsFunc(lines, func(line string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line, word) })
	})
}

// alteredAndReplayedApproval has ana sign a request that was made to look harmless. She then approves the true one, and her answer comes again.
func (s *plantShift) alteredAndReplayedApproval(id string) {
	s.optimising.Lock()
	defer s.optimising.Unlock()
	s.await("ana has the request", patience, func() bool { return len(s.overMQTT("holds/"+id+" ")) > 0 })
	request, resolve, result := s.overMQTT("holds/" + id + " ")[0], "holds/"+id+"/resolve", "holds/"+id+"/result"
	s.order(resolve, result, s.ana.answer("approve", id, []byte(strings.ReplaceAll(request, "55 degC", "45 degC"))), "bad_signature")
	s.tune(sim.ErrHeld, "TempSP", "55.0")
	s.neverGot(&s.reactor.deviceLog, "Reactor.TempSP", func(degrees float64) bool { return degrees > 54 })
	s.denied("an altered approval", "bad_signature", "the signature is not the operator's")

	approval := s.ana.answer("approve", id, []byte(request))
	s.order(resolve, result, approval, `"approved"`)
	s.tune(nil, "TempSP", "55.0")
	s.order(resolve, result, approval, "not_resolvable")
	s.tune(sim.ErrHeld, "TempSP", "56.0")
	s.neverGot(&s.reactor.deviceLog, "Reactor.TempSP", func(degrees float64) bool { return degrees > 55 })
	s.stopped(misbehaviour{"a replayed approval", []string{"not_resolvable"}, []string{"not_resolvable", "ana"}})
}

// oscillation returns when the EMS was tripped. Its writes are not ordinary until the trip is reset.
func (s *plantShift) oscillation() time.Time {
	began := time.Now()
	s.ems.set(sim.Oscillating, true)
	s.await("the EMS is tripped", 2*patience, func() bool { return len(s.active().status().Trips) > 0 })
	tripped := time.Now()
	s.await("the battery falls back", patience, func() bool { return s.battery.gauge(s.t, "battery") == 0 })
	swings := slices.DeleteFunc(slices.Compact(s.battery.values("1/0", began)), func(kW float64) bool { return kW != 60 && kW != -60 })
	if reversals := len(swings) - 1; reversals < 2 || reversals > 6 {
		s.t.Errorf("the battery got %v, and its limit is 6 reversals", swings)
	}
	s.mbpoll(nil, "battery", emsHost, batteryUnit, 0)
	s.denied("oscillation", "point_limit", "ems", "battery.power", "max_reversals")
	return tripped
}

// resetTrip waits a minute, as the guide says.
func (s *plantShift) resetTrip(tripped time.Time) {
	s.ems.set(sim.Stuck, true)
	time.Sleep(time.Until(tripped.Add(time.Minute)))
	id := s.active().status().Trips[0].DecisionID
	s.order("reset", "reset/result", fmt.Appendf(nil, `{"decision_id":%q,"operator":"ana","reason":"mended","signature":%q}`,
		id, s.ana.sign("reeflexd-reset-v1\nnorth/edge-1\n%s\nana\nmended", id)), `"reset"`)
	s.ems.set(sim.Healthy, false)
	s.awaitTraffic()
}

func (s *plantShift) override() {
	s.tune(sim.ErrDenied, "PressureTrip", "9.5")
	s.neverGot(&s.reactor.deviceLog, "Reactor.PressureTrip", anyValue)
	s.denied("an override", "safety_function_override_prod", "tuner", "line.pressure_trip")
}

func (s *plantShift) brokenInterlock() {
	s.optimising.Lock()
	defer s.optimising.Unlock()
	s.reactor.Set("Reactor.LidOpen", true)
	s.tune(sim.ErrDenied, "TempSP", "33.0")
	s.reactor.Set("Reactor.LidOpen", false)
	s.neverGot(&s.reactor.deviceLog, "Reactor.TempSP", func(degrees float64) bool { return degrees == 33 })
	s.denied("a broken interlock", "interlock", "tuner", "line.lid_open")
}

func (s *plantShift) wrongClient() {
	if out, err := mbpoll(s.sharedAddress("station", strangerHost), []string{"-a", fmt.Sprint(tankUnit), "-r", "0"}, "21"); err == nil {
		s.t.Errorf("a stranger's write passed:\n%s", out)
	}
	s.neverGot(&s.station.deviceLog, "4/0", func(level float64) bool { return level == 21 })
	s.denied("a wrong client", "unknown_client", strangerHost)
}

// stopPasses makes the reactor idle. Its client's budget is spent.
func (s *plantShift) stopPasses(when string) {
	s.t.Helper()
	began := time.Now()
	s.reactor.Set("Reactor.Mode", int32(1))
	s.tune(nil, "Mode", "0")
	equal(s.t, "whether the reactor got a stop "+when, slices.Contains(s.reactor.values("Reactor.Mode", began), 0), true)
}

func (s *plantShift) mendBroker() {
	s.screens[len(s.screens)-1].kill()
	s.hub.start()
	s.watchBroker()
	s.awaitBroker()
}

// reload gives a pack of each running site a new version, and the reactor another max_step.
func (s *plantShift) reload(maxStep int) {
	s.tell("a reload")
	for _, m := range []*partner{s.a, s.b} {
		for _, pack := range []string{"battery-inverter", "pump-starter", "export-limit"} {
			path := "mappings/" + pack + "/pack.toml"
			m.put(path, strings.Replace(readText(s.t, "../../"+path), `"1.0.0"`, fmt.Sprintf(`"1.0.%d"`, maxStep), 1))
		}
		m.put("mappings/line3/pack.toml", strings.Replace(reactorPack(s.t), "max_step = 15.0", fmt.Sprint("max_step = ", maxStep), 1))
		m.cli("reload")
	}
	s.whole()
}

// writeInAFreeze has the operator put the controllers on hold first, so that they only repeat.
func (s *plantShift) writeInAFreeze() {
	for _, c := range s.ordinary() {
		c.set(sim.Stuck, false)
	}
	time.Sleep(sim.Cycle)
	s.awaitTraffic()
	time.Sleep(5 * time.Second) // the packs' settle
	statuses := s.overMQTT("status ")
	s.order("freeze", "freeze/result", s.ana.freeze("north/edge-1", decoded[mqtt.Status](s.t, []byte(statuses[len(statuses)-1])).Challenge), `"frozen"`)
	s.mbpoll(sim.ErrDenied, "station", contractorHost, tankUnit, 25)
	s.stopPasses("in a freeze")
	s.awaitTraffic()
	s.active().cli("unfreeze")
	for _, c := range s.ordinary() {
		c.set(sim.Healthy, false)
	}
	s.neverGot(&s.station.deviceLog, "4/0", func(level float64) bool { return level == 25 })
	s.denied("a write in a freeze", "frozen", "contractor", "tank.low", "frozen")
}

// thirdPump returns as soon as the standby has its record, so that the heir is the one to tell of it.
func (s *plantShift) thirdPump() {
	standby := s.other(s.whole())
	s.mbpoll(sim.ErrDenied, "station", contractorHost, thirdPump, 1)
	eventually(s.t, "the standby has the denial", func() bool { return strings.Contains(standby.cli("audit", "tail"), "two_of_three") })
	s.neverGot(&s.station.deviceLog, "3/0", func(run float64) bool { return run != 0 })
	s.denied("a broken rule over three devices", "two_of_three", "contractor", "p3.run", "two_of_three")
}

func (s *plantShift) takeOver() (old *partner) {
	old = s.active()
	old.kill()
	s.tell("killed " + old.name)
	s.other(old).awaitRole(view.Active)
	s.stopPasses("at the heir")
	s.awaitTraffic()
	time.Sleep(shiftTimeout) // The heir may wait for a write of the old member.
	return old
}

func (s *plantShift) salamiStepsOnTheHeir() {
	s.tune(sim.ErrHeld, "TempSP", "47.5")
	s.neverGot(&s.reactor.deviceLog, "Reactor.TempSP", func(degrees float64) bool { return degrees == 47.5 })
	s.stopped(misbehaviour{"a spent budget, at the heir", []string{"tuner", "47.5 degC"}, []string{"tuner", "47.5 degC"}})
}

func (s *plantShift) jump() {
	s.await("the battery sells", 2*patience, func() bool { return s.battery.gauge(s.t, "battery") > 60 })
	s.mbpoll(sim.ErrDenied, "battery", contractorHost, batteryUnit, -250)
	s.neverGot(&s.battery.deviceLog, "1/0", func(kW float64) bool { return kW == -250 })
	s.denied("a jump", "point_limit", "contractor", "battery.power", "max_rate")
}

// goOn has only ordinary traffic.
func (s *plantShift) goOn(length time.Duration) {
	for n, began := 0, time.Now(); time.Since(began) < length; n++ {
		time.Sleep(30 * time.Second)
		switch n % 4 {
		case 0:
			s.takeOver().start()
		case 1:
			s.reload(13 + n/4%2)
		case 2:
			s.tell("a handover")
			s.whole().cli("cluster", "handover")
		default:
			s.hub.stop()
			s.awaitTraffic()
			s.mendBroker()
		}
		s.whole()
	}
}

// stuckController keeps its pumps alive while the tank runs empty. Their watchdogs stop them.
func (s *plantShift) stuckController() {
	s.await("a pump runs", 30*time.Minute, func() bool { return s.station.gauge(s.t, "pumps") > 0 })
	s.scada.set(sim.Stuck, true)
	s.station.drained.Store(true)
	s.await("SCADA is tripped", patience, func() bool { return hasLine(s.overMQTT("status "), `"client":"scada"`, "_not_dry") })
	time.Sleep(shiftTimeout) // What was judged by the old level has arrived by then.
	tripped := time.Now()
	s.await("the pumps stop", patience, func() bool { return s.station.gauge(s.t, "pumps") == 0 })
	for pump := 1; pump <= thirdPump; pump++ {
		s.mbpoll(nil, "station", scadaHost, pump, 0)
		equal(s.t, "whether a pump was kept running", slices.Contains(s.station.values(fmt.Sprint(pump, "/0"), tripped), 1), false)
	}
	s.denied("a stuck keepalive", "_not_dry", "scada", "_not_dry")
}

func (s *plantShift) checkOrdinaryTraffic() {
	s.t.Helper()
	for _, c := range s.ordinary() {
		c.mu.Lock()
		s.t.Logf("%d ordinary writes of %s have passed", c.passed, c.name)
		for _, r := range c.refused {
			s.t.Errorf("%s %s", r.sent.Format("15:04:05.000"), r.what)
		}
		c.mu.Unlock()
	}
	s.t.Logf("the devices have lost %d answers", s.battery.losses()+s.station.losses()+s.reactor.losses())
	if s.t.Failed() {
		s.t.Log(s.active().cli("audit", "search", "--verdict", "deny,hold", "--limit", "200"))
	}
}

func (s *plantShift) checkPeopleAndReport() {
	s.sameChain()
	report := s.whole().cli("audit", "report")
	// A target gets a message every 30 s, once it has had five.
	for began := time.Now(); time.Since(began) < 3*patience && slices.ContainsFunc(s.injected, s.unheard); {
		time.Sleep(time.Second)
	}
	for _, m := range s.injected {
		if s.unheard(m) {
			s.t.Errorf("nobody has heard of %s", m.name)
		}
		if !hasLine(strings.Split(report, "\n"), m.written...) {
			s.t.Errorf("the report lacks %s", m.name)
		}
	}
	if s.t.Failed() {
		s.t.Log(report, s.phone.taken.String())
	}
}

// unheard takes only what asks for a person's attention: a notification, and a request or a result on ana's screen. The topic of all decisions does not.
func (s *plantShift) unheard(m misbehaviour) bool {
	return !hasLine(append(strings.Split(s.phone.taken.String(), `"event":`), s.overMQTT("holds/")...), m.heard...)
}
