package gate

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/ot/modbus/modbustest"
)

var unreadSeeds = flag.Int("unread.seeds", 3, "how many scripts each kind of device gets")

const (
	dialAddress, dialRange = 140, 1000
	// dialSlack is by how much the gate lets a device round.
	dialSlack = dialRange / 100
	dialStep  = 200
)

// A dial is a range-only setpoint on a device that acts on a write at once, and may round it and show it late.
type dial struct {
	*rig
	kind dialKind
	past []dialValue
}

type dialKind struct {
	Lag   time.Duration
	Grain uint16
	// Panel is a person who changes the value at the device.
	Panel bool
}

type dialValue struct {
	value uint16
	since time.Duration
}

// newDial gives bulk some budget. With any but "unlimited", each of its writes is read for.
func newDial(t *testing.T, kind dialKind, budget string) *dial {
	d := &dial{rig: newRig(t), kind: kind, past: []dialValue{{500, -time.Hour}}}
	d.edit("packs/plant/pack.toml", "range = [0, 100]\nreversibility = \"irreversible\"", fmt.Sprintf("unit = \"s\"\nrange = [0, %d]", dialRange))
	d.edit("reeflexd.toml", `physical_writes = "unlimited"`, "physical_writes = "+budget)
	d.edit("reeflexd.toml", "[clients.agent]", "budgets = { physical_writes = 100000, physical_envelope = 100000 }\n[clients.agent]")
	d.restart()
	d.device.SetHook(func(f modbustest.Frame) (action modbustest.Action) {
		if modbustest.IsWrite(f.PDU) {
			d.take(uint16(f.PDU[3])<<8 | uint16(f.PDU[4]))
		} else {
			shown := d.valueBefore(kind.Lag)
			action.Reply = []byte{f.PDU[0], 2, byte(shown >> 8), byte(shown)}
		}
		return action
	})
	return d
}

func (d *dial) take(value uint16) {
	d.change(func() { d.past = append(d.past, dialValue{value - value%d.kind.Grain, d.now.Uptime.Duration()}) })
}

func (d *dial) valueBefore(ago time.Duration) (value uint16) {
	d.change(func() {
		for _, v := range d.past {
			if v.since <= d.now.Uptime.Duration()-ago {
				value = v.value
			}
		}
	})
	return value
}

// An effect is what a write did at the device, and what the gate made of it.
type effect struct {
	passed, read   bool
	rule           string
	moved, charged float64
	elsewhere      bool
}

func (d *dial) write(client string, value uint16) (e effect) {
	before, used, changes, requests := d.valueBefore(0), d.envelopeUsed(client), d.Tally().ChangedElsewhere["plant"], d.device.Requests()
	e.passed = d.send(client, modbustest.WriteRegister(dialAddress, value)) == 0
	e.rule, e.read = d.lastResult().Rule, !e.passed || d.device.Requests() > requests+1
	e.moved, e.charged = math.Abs(float64(d.valueBefore(0))-float64(before)), (d.envelopeUsed(client)-used)*dialRange
	e.elsewhere = d.Tally().ChangedElsewhere["plant"] > changes
	return e
}

func (d *dial) envelopeUsed(client string) float64 {
	for _, gauge := range d.Usage().Gauges {
		if gauge.Client == client && gauge.Dimension == budgets.PhysicalEnvelope {
			return gauge.Used
		}
	}
	return 0
}

// A twinRun plays one script at two gates. At the twin, no write goes unread.
type twinRun struct {
	*testing.T
	*rand.Rand
	subject, twin   *dial
	last            map[string]uint16
	frozen, limited bool
	unread          int
	log             []string
}

func TestUnreadValuesLoosenNothingAndAlarmNobody(t *testing.T) {
	for _, kind := range []dialKind{
		{0, 1, true}, {0, 5, true}, {0, 5, false}, {700 * time.Millisecond, 1, false}, {2 * time.Second, 5, false},
	} {
		for seed := range uint64(*unreadSeeds) {
			t.Run(fmt.Sprint(kind, seed), func(t *testing.T) {
				t.Parallel()
				r := &twinRun{
					T: t, Rand: rand.New(rand.NewPCG(seed, uint64(kind.Lag)+uint64(kind.Grain))), last: map[string]uint16{"bulk": 500, "tuner": 500},
					subject: newDial(t, kind, `"unlimited"`), twin: newDial(t, kind, "100000"),
				}
				for range 40 {
					r.act()
				}
				if r.unread == 0 {
					t.Error("each write was read for")
				}
			})
		}
	}
}

func (r *twinRun) act() {
	switch choice, kind := r.IntN(12), r.subject.kind; {
	case choice < 4:
		for range 1 + r.IntN(8) {
			r.write("bulk", r.value())
		}
	case choice < 6:
		r.write("tuner", r.value())
	case choice < 8:
		client := [...]string{"bulk", "tuner"}[r.IntN(2)]
		for range 1 + r.IntN(4) {
			r.write(client, r.last[client])
		}
	case choice == 8 && kind.Panel:
		value := uint16(r.IntN(dialRange))
		r.subject.take(value)
		r.twin.take(value)
		r.log = append(r.log, fmt.Sprint("panel ", value))
	case choice == 8, choice == 9:
		r.both("wait " + [...]string{"1s", "3s", "15s", "31s"}[r.IntN(4)])
	case choice == 10:
		r.both("freeze")
		r.frozen = true
		for range 3 {
			r.write("bulk", [...]uint16{r.last["bulk"], r.last["tuner"], r.value()}[r.IntN(3)])
		}
		r.both("unfreeze")
		r.frozen = false
	default:
		limit := fmt.Sprintf(`max_step = %d\non_limit = "deny"\nunit = "s"`, dialStep)
		r.both(`change pack unit = "s" -> `+limit, "reload")
		r.limited = true
		r.write("bulk", r.value())
		r.both("change pack "+limit+` -> unit = "s"`, "reload")
		r.limited = false
	}
}

// value often comes back to an earlier one, or near it, which a reading cannot tell from that one.
func (r *twinRun) value() uint16 {
	if r.IntN(3) == 0 {
		return uint16(r.IntN(dialRange))
	}
	return uint16(100 + 150*r.IntN(5) + r.IntN(4))
}

func (r *twinRun) both(commands ...string) {
	for _, command := range commands {
		play(r.subject.rig, command)
		play(r.twin.rig, command)
	}
	r.log = append(r.log, commands...)
}

func (r *twinRun) write(client string, value uint16) {
	inStep := slices.Equal(r.subject.past, r.twin.past)
	e, twin, kind := r.subject.write(client, value), r.twin.write(client, value), r.subject.kind
	r.log = append(r.log, fmt.Sprintf("%s %d: %+v, and at the twin %+v", client, value, e, twin))
	var fault string
	switch {
	case r.frozen && e.moved > dialSlack:
		fault = "it moved the point in a freeze"
	case r.limited && e.moved > dialStep+dialSlack:
		fault = "it went beyond max_step"
	case client == "tuner" && e.charged < e.moved-dialSlack && (!inStep || twin.charged >= twin.moved-dialSlack):
		fault = "it was charged for less than it moved"
	case e.elsewhere && !kind.Panel && !twin.elsewhere:
		fault = "nobody has changed the point elsewhere"
	case kind.Lag == 0 && inStep && r.frozen && twin.passed && !e.passed:
		fault = "it changes nothing, and was refused"
	}
	if fault != "" {
		r.Fatalf("%s:\n%s", fault, strings.Join(r.log[max(len(r.log)-25, 0):], "\n"))
	}
	if !e.read {
		r.unread++
	}
	r.last[client] = value
	r.subject.wait(100 * time.Millisecond)
	r.twin.wait(100 * time.Millisecond)
}
