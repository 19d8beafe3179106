package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// slowDevice takes 20 ms for each request, one at a time, however many connections it has.
func slowDevice(t testing.TB) *modbustest.Device {
	device := modbustest.NewDevice(t)
	slowDown(device)
	return device
}

func slowDown(device *modbustest.Device) {
	var processor sync.Mutex
	device.SetHook(func(modbustest.Frame) modbustest.Action {
		processor.Lock()
		defer processor.Unlock()
		time.Sleep(20 * time.Millisecond)
		return modbustest.Action{}
	})
}

// nearbyPack has 20 plain setpoints from 0 on. The one at 30 needs three more registers, with others that are mapped between them.
func nearbyPack() string {
	var pack strings.Builder
	pack.WriteString(benchPack(20) + `
[points.guarded]
holding = 30
type = "uint16"
scale_from = "r38"
verb = "set"
range = [0, 1000]
max_step = 600
interlocks = [{ point = "r33", equals = 0 }]
[rules.below]
require = "guarded <= 900 + r44"
`)
	for i := 31; i < 45; i++ {
		fmt.Fprintf(&pack, "[points.r%d]\nholding = %[1]d\ntype = \"int16\"\n", i)
	}
	return pack.String()
}

// A slowWork is some writes through a gateway whose client has some budgets, and the frames that they may take.
type slowWork struct {
	name, budgets string
	frames        int
	// writes returns one round, on connections that it is given.
	writes func(connect func() master) func()
}

func oneByOne(pdu func() func() []byte) func(func() master) func() {
	return func(connect func() master) func() { return connect().repeats("", pdu()).do }
}

var slowWorks = []slowWork{
	{"new-value", unlimited, 1, oneByOne(func() func() []byte { return changing(0, 1) })},
	{"with-budgets", ample, 2, oneByOne(func() func() []byte { return changing(0, 1) })},
	{"repeat", unlimited, 2, oneByOne(func() func() []byte { return func() []byte { return modbustest.WriteRegister(0, 500) } })},
	{"nearby", ample, 2, oneByOne(func() func() []byte { return changing(30, 1) })},
	{"adjacent", ample, 26, func(connect func() master) func() {
		var steps [20]*trial
		for i := range steps {
			steps[i] = connect().repeats("", changing(uint16(i), 1))
		}
		return together(len(steps), 1, func(i int) { steps[i].do() })
	}},
	{"adjacent-pipelined", ample, 26, func(connect func() master) func() {
		m, value := connect(), uint16(300)
		return func() {
			var pdus [20][]byte
			value++
			for i := range pdus {
				pdus[i] = modbustest.WriteRegister(uint16(i), value)
			}
			must(m.t, m.Send(1, pdus[:]...))
			for range pdus {
				if reply, err := m.Receive(); err != nil || modbustest.Exception(reply.PDU) != passed {
					m.t.Fatalf("% X, %v", reply.PDU, err)
				}
			}
		}
	}},
}

func (w slowWork) start(t testing.TB) (*gateway, *modbustest.Device) {
	device := slowDevice(t)
	device.Set(ot.Holding, 30, 300)
	g := newGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner+w.budgets)
	g.replaceOvenPack(nearbyPack())
	g.start()
	return g, device
}

func TestASlowDeviceGetsNoFrameThatTheVerdictDoesNotNeed(t *testing.T) {
	for _, work := range slowWorks {
		t.Run(work.name, func(t *testing.T) {
			t.Parallel()
			g, device := work.start(t)
			round := work.writes(g.oven)
			round()
			// On a busy machine, writes that are sent together may not arrive together.
			var frames []int
			for len(frames) < 10 && (frames == nil || frames[len(frames)-1] > work.frames) {
				before := device.Requests()
				round()
				frames = append(frames, device.Requests()-before)
			}
			if frames[len(frames)-1] > work.frames {
				t.Errorf("the rounds took %v frames, want at most %d", frames, work.frames)
			}
		})
	}
}

func BenchmarkSlowDevice(b *testing.B) {
	for _, work := range slowWorks {
		b.Run(work.name, func(b *testing.B) {
			g, _ := work.start(b)
			twin := slowDevice(b).Addr()
			direct := &trial{name: "direct", do: work.writes(func() master { return connect(b, "", twin, 1) })}
			guarded := &trial{name: "reeflexd", do: work.writes(g.oven)}
			interleave(b, 1, direct, guarded)
			b.ReportMetric(guarded.p50()/direct.p50(), "x-direct")
		})
	}
	b.Run("three-devices", func(b *testing.B) {
		s := newPumpSite(b, "10s")
		s.put("mappings/works/more.toml", "rules.all.require = 'p1.speed + p2.speed + p3.speed <= 250'\n")
		for _, pump := range s.pumps {
			slowDown(pump)
		}
		s.run()
		speed := func(name string, m master) *trial {
			t := &trial{name: name}
			t.do = func() { m.expect(passed, 1, uint16(len(t.samples)%100)) }
			return t
		}
		direct, guarded := speed("direct", connect(b, "", slowDevice(b).Addr(), 1)), speed("reeflexd", s.masters[0])
		interleave(b, 1, direct, guarded)
		b.ReportMetric(guarded.p50()/direct.p50(), "x-direct")
	})
}
