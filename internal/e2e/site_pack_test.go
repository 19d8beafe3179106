package e2e

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

const (
	sitePump = `format = 1
pack = "site-pump"
version = "1.0.0"
settle = "30s"
modbus = { addressing = "wire", word_order = "high-first" }
points.run = { holding = 0, type = "uint16", verb = "mode", values = { stopped = 0, running = 1 }, safe = "stopped", stops = [] }
points.speed = { holding = 1, type = "uint16", unit = "%", verb = "set", range = [0, 100] }
points.feed = { holding = 2, type = "uint16", verb = "set", range = [0, 100], keepalive = "10m" }
`
	siteRules = `format = 1
pack = "works"
version = "1.0.0"
[rules.two_of_three]
require = "p1.run + p2.run + p3.run <= 2"
description = "The supply carries two pumps"
[rules.flow]
require = "p1.speed + p2.speed <= 150"
[[tests]]
name = "a third pump does not start"
environment = "staging"
state = { p1.run = "running" }
unreadable = "p2.run"
writes = { p3.run = "running" }
expect = "deny"
rule = "two_of_three"
`
)

// A pumpSite has three pumps with one pack, each on an upstream of its own, and a fourth that no rule names.
type pumpSite struct {
	*gateway
	pumps   [4]*modbustest.Device
	masters [4]master
}

func newPumpSite(t testing.TB, timeout string) *pumpSite {
	s, config := &pumpSite{}, ""
	for i := range s.pumps {
		name := fmt.Sprint("p", i+1)
		s.pumps[i] = modbustest.NewDevice(t)
		config += strings.NewReplacer(`pack = "`+name, `pack = "site-pump`, "10s", timeout).Replace(modbusDevice(name, s.pumps[i].Addr(), i+1))
	}
	s.gateway = newGateway(t, config+`
[clients.scada]
from = ["127.0.0.1"]
write = ["p1.*", "p2.*", "p3.*", "p4.*"]
standing = ["p1.run", "p2.run", "p3.run", "p4.run"]`+unlimited)
	s.put("reeflexd.toml", "site_packs = [\"works\"]\n"+s.text("reeflexd.toml"))
	s.put("mappings/site-pump/pack.toml", sitePump)
	s.put("mappings/works/pack.toml", siteRules)
	return s
}

func (s *pumpSite) run() {
	s.start()
	for i := range s.masters {
		s.masters[i] = connect(s.t, "", s.addr(fmt.Sprint("p", i+1)), uint8(i+1))
	}
}

func (s *pumpSite) running() (n uint16) {
	for _, pump := range s.pumps[:3] {
		n += pump.Get(ot.Holding, 0)
	}
	return n
}

// stopAll repeats each stop in a block, which is read for, so that the gate sees that it is there.
func (s *pumpSite) stopAll() {
	for _, m := range s.masters[:3] {
		m.expect(passed, 1, 0)
		m.expect(passed, 0, 0, 0)
		m.expect(passed, 0, 0, 0)
	}
}

func TestThreeRacingStartsOnThreeDevicesNeverRunThreePumps(t *testing.T) {
	t.Parallel()
	s := newPumpSite(t, "10s")
	s.run()
	var frames atomic.Int64
	for _, pump := range s.pumps {
		pump.SetHook(func(modbustest.Frame) modbustest.Action {
			return modbustest.Action{Delay: time.Duration(frames.Add(1)*7%5) * time.Millisecond}
		})
	}
	for round := range 40 {
		passes := race(s.masters[:3], func(int) []byte { return modbustest.WriteRegister(0, 1) })
		if passes != 2 || s.running() != 2 {
			t.Fatalf("in round %d, %d starts passed and %d pumps run", round, passes, s.running())
		}
		for _, m := range s.masters[:3] {
			// A block with the speed shows the gate that the pump has started.
			m.send(modbustest.WriteRegisters(0, s.pumps[m.unit-1].Get(ot.Holding, 0), 0))
		}
		s.stopAll()
	}
}

// The first start is stuck at its device for longer than the others wait for their turn.
func TestAStartThatIsStillUnderWayCountsForThoseThatCannotWaitForIt(t *testing.T) {
	t.Parallel()
	s := newPumpSite(t, "10s")
	s.replace("reeflexd.toml", "unit = 2\nenvironment = \"production\"\npack = \"site-pump\"\ntimeout = \"10s\"", "unit = 2\nenvironment = \"production\"\npack = \"site-pump\"\ntimeout = \"4s\"")
	s.replace("reeflexd.toml", "unit = 1\n", "unit = 1\nmax_inflight = 4\n")
	s.run()
	s.masters[2].expect(passed, 0, 1)
	arrived, release := make(chan struct{}), make(chan struct{})
	s.pumps[0].SetHook(func(f modbustest.Frame) modbustest.Action {
		if modbustest.IsWrite(f.PDU) {
			close(arrived)
			<-release
		}
		return modbustest.Action{}
	})
	first := make(chan byte, 1)
	go func() { first <- s.masters[0].send(modbustest.WriteRegister(0, 1)) }()
	<-arrived
	second := s.masters[1].send(modbustest.WriteRegister(0, 1))
	close(release)
	equal(t, "the second start, for which the stuck device answers no read", second, 0x0B)
	equal(t, "the first start", <-first, passed)
	equal(t, "the pumps that run", s.running(), 2)
}

func TestAnIsolatedPumpKeepsOnlyTheSecondOfTheOthersFromStarting(t *testing.T) {
	t.Parallel()
	for name, isolate := range map[string]func(*modbustest.Device){
		"gone": (*modbustest.Device).Close,
		"silent": func(d *modbustest.Device) {
			d.SetHook(func(modbustest.Frame) modbustest.Action { return modbustest.Action{Ignore: true} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newPumpSite(t, "4s")
			s.run()
			s.masters[1].expect(passed, 1, 30)
			isolate(s.pumps[0])
			// SCADA goes on writing to it.
			must(t, s.masters[0].Send(1, modbustest.WriteRegister(0, 1)))
			s.masters[1].expect(passed, 0, 1)
			eventually(t, "the third pump is refused", func() bool {
				answer := s.masters[2].send(modbustest.WriteRegister(0, 1))
				if answer != refused {
					equal(t, "the answer while it may be one lost frame", answer, 0x0B)
				}
				return answer == refused
			})
			contains(t, s.cli("explain", "p3.run", "running", "--client", "scada"), "reeflexd.rule/two_of_three", "p1.run is not known, p2.run is running")

			asked := s.pumps[0].Requests() + s.pumps[2].Requests()
			s.masters[1].expect(passed, 1, 30)
			s.masters[1].expect(passed, 0, 0, 30)
			equal(t, "the reads of other devices for an unchanged set and a stop", s.pumps[0].Requests()+s.pumps[2].Requests(), asked)
		})
	}
}

func TestOneLostAnswerOfAnotherDeviceIsNoBrokenRule(t *testing.T) {
	t.Parallel()
	s := newPumpSite(t, "4s")
	s.run()
	s.masters[1].expect(passed, 0, 1)
	var loses atomic.Bool
	s.pumps[0].SetHook(func(modbustest.Frame) modbustest.Action { return modbustest.Action{Ignore: loses.Swap(false)} })
	loses.Store(true)
	s.masters[2].expect(0x0B, 0, 1)
	equal(t, "the pumps that run", s.running(), 1)
	contains(t, s.cli("audit", "tail"), "p1 did not answer in time, and the rule two_of_three needs it (reeflexd.ot/no_answer)")
	eventually(t, "the repeat passes", func() bool { return s.masters[2].send(modbustest.WriteRegister(0, 1)) == passed })
	s.masters[0].expect(refused, 0, 1)

	s.cli("freeze")
	s.masters[2].expect(passed, 0, 1)
	loses.Store(true)
	s.masters[2].expect(0x0B, 0, 1)
}

func TestARuleReadsAcrossProtocols(t *testing.T) {
	t.Parallel()
	oven := modbustest.NewDevice(t)
	oven.Set(ot.Holding, tempSP, 200)
	g, line := newTrustingLine(t, linePoints, modbusDevice("oven", oven.Addr(), 1)+tuner)
	g.put("reeflexd.toml", "site_packs = [\"works\"]\n"+g.text("reeflexd.toml"))
	g.put("mappings/works/pack.toml", "format = 1\npack = 'works'\nversion = '1'\nrules.below.require = \"oven.temp_sp + 25 <= line.temp or line.product == 'rinse'\"")
	g.start()
	g.awaitDevices()
	g.oven().expect(passed, tempSP, 250)
	g.oven().expect(refused, tempSP, 251)
	line.Set("Product", "rinse")
	g.oven().expect(passed, tempSP, 251)
}

func TestASitePackIsSignedInstalledReloadedAndRecordedLikeAnyOther(t *testing.T) {
	t.Parallel()
	s := newPumpSite(t, "10s")
	s.replace("reeflexd.toml", "required_reviews = 0", "required_reviews = 1")
	s.addKey("first", "--reviewer")
	s.sign("mappings/site-pump", "first")
	must(t, os.Rename(s.path("mappings/works"), s.path("draft")))
	contains(t, s.cli("pack", "check", s.path("draft")), "rules 2, warnings 0")
	contains(t, s.cli("pack", "test", s.path("draft")), "ok    a third pump", "no test expects a refusal by the rule flow")
	contains(t, s.cli("pack", "show", s.path("draft")), "require: p1.speed + p2.speed <= 150", "p1.speed ([0, 100] %)", "given p1.run = running, p2.run unreadable")
	contains(t, s.fails(1, "pack", "install", s.path("draft")), "needs more signed reviews")
	s.sign("draft", "first")
	contains(t, s.cli("pack", "install", s.path("draft")), "puts it in force for the site")
	s.run()
	contains(t, s.cli("pack", "list"), "the site", "in force")
	contains(t, s.cli("status"), "works 1.0.0", "p1,p2,p3")
	contains(t, s.fails(1, "pack", "remove", "works"), "in use by the site")
	s.masters[0].expect(passed, 1, 100)
	s.masters[1].expect(passed, 1, 50)
	s.masters[1].expect(refused, 1, 60)

	s.replace("draft/pack.toml", "<= 150", "<= 120 + 10 * p4.run")
	s.replace("draft/pack.toml", "1.0.0", "1.1.0")
	contains(t, s.cli("pack", "replay", s.path("draft")), "allow → unknown", "p4.run")
	s.replace("draft/pack.toml", "120 + 10 * p4.run", "160")
	contains(t, s.cli("pack", "replay", s.path("draft")), "deny → allow", "looser 1, tighter 0, unknown 0")
	contains(t, s.fails(1, "pack", "diff", s.path("mappings/works"), s.path("draft")), "rule flow")
	s.sign("draft", "first")
	s.cli("pack", "install", s.path("draft"))
	s.cli("reload")
	s.masters[1].expect(passed, 1, 60)

	// A device's pack cannot drop a point that a rule names.
	s.put("pump/pack.toml", strings.NewReplacer("points.speed", "points.pace", "1.0.0", "1.1.0").Replace(sitePump))
	s.sign("pump", "first")
	contains(t, s.fails(1, "pack", "install", s.path("pump")), `p1 has no point "speed"`)

	s.replace("reeflexd.toml", `["works"]`, "[]")
	s.cli("reload")
	s.masters[1].expect(passed, 1, 100)
	var told []string
	for _, r := range s.records(audit.Mapping) {
		if r.Device == "" {
			told = append(told, r.Sentence())
		}
	}
	contains(t, strings.Join(told, "\n"), "the site has pack works 1.0.0, signed by first", "<= 160, LOOSER", "no longer has the pack works")
}

func TestASitePackThatCannotBeUsedFreezesItsDevices(t *testing.T) {
	t.Parallel()
	s := newPumpSite(t, "10s")
	s.put("mappings/works/feed.toml", "rules.feed = { when = 'p1.feed > 0', require = 'p2.speed >= 10' }")
	s.pumps[1].Set(ot.Holding, 1, 10)
	s.run()
	s.masters[0].expect(passed, 0, 1)
	s.masters[0].expect(passed, 2, 40)
	s.masters[3].expect(passed, 2, 40)
	check.Eventually(t, "the copies are kept", func() bool { _, err := os.Stat(s.path("state/packs/devices.json")); return err == nil })
	s.stop()

	s.replace("mappings/works/pack.toml", "<= 2", "=< 2")
	for range 2 {
		s.run()
		contains(t, s.cli("status"), "the devices of the site pack works are frozen (p1, p2, p3)", "UNUSABLE")
		contains(t, s.cli("explain", "p2.run", "running", "--client", "scada"), "the site pack works cannot be used")
		s.masters[1].expect(refused, 0, 1)
		s.masters[3].expect(passed, 0, 1)
		s.masters[0].expect(passed, 2, 40)
		s.pumps[1].Set(ot.Holding, 1, 0)
		s.masters[0].expect(refused, 2, 40)
		s.pumps[1].Set(ot.Holding, 1, 10)
		s.stop()
	}

	must(t, os.RemoveAll(s.path("state/packs")))
	s.run()
	contains(t, s.cli("status"), "every device is frozen")
	s.masters[3].expect(refused, 1, 5)
	s.masters[3].expect(refused, 2, 40)
	s.masters[0].expect(passed, 0, 0)
	s.replace("mappings/works/pack.toml", "=< 2", "<= 2")
	s.cli("reload")
	s.masters[1].expect(passed, 0, 1)
}

func TestASitePackIsNotMistakenForADevicesAndGuardsNothingByATwin(t *testing.T) {
	t.Parallel()
	for want, edit := range map[string][2]string{
		"site-pump is no site pack": {`["works"]`, `["site-pump"]`},
		"listed twice":              {`["works"]`, `["works", "works"]`},
		`there is no pack "work"`:   {`["works"]`, `["work"]`},
		"works is a site pack":      {`pack = "site-pump"`, `pack = "works"`},
		"p1, which is a twin":       {`"production"`, `"dev"`},
	} {
		s := newPumpSite(t, "10s")
		s.put("reeflexd.toml", strings.Replace(s.text("reeflexd.toml"), edit[0], edit[1], 1))
		contains(t, s.fails(1, "check"), want)
	}
}

func BenchmarkWriteBesideRules(b *testing.B) {
	writes := func(rules, on int) *trial {
		s, text := newPumpSite(b, "10s"), ""
		for i := range rules {
			text += fmt.Sprintf("rules.r%d.require = 'p1.feed + p2.feed + p3.speed <= %d'\n", i, 200+i)
		}
		s.put("mappings/works/more.toml", text)
		s.replace("reeflexd.toml", unlimited, ample)
		s.run()
		t := &trial{name: fmt.Sprintf("%d-rules-p%d", rules, on+1)}
		t.do = func() { s.masters[on].expect(passed, 1, uint16(1+len(t.samples)%2)) }
		return t
	}
	none, many, own := writes(0, 3), writes(1000, 3), writes(1000, 2)
	interleave(b, 50, none, many, own)
	b.ReportMetric(many.p50()/none.p50(), "x-none")
	b.ReportMetric(own.p50()/none.p50(), "x-on-own-point")
}
