//go:build interop

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

const flooder = `
[clients.flooder]
from = ["127.0.0.2"]
write = ["oven.*"]
`

// startCappedOven has setpoints from register 0 on, and two switches with a safe value.
func startCappedOven(t *testing.T, more string) (*gateway, *modbustest.Device) {
	device := modbustest.NewDevice(t)
	g := newGateway(t, strings.Replace(modbusDevice("oven", device.Addr(), 1), `"10s"`, `"1m"`, 1)+tuner+more)
	pack := benchPack(100)
	for _, register := range []int{firstSwitch, secondSwitch} {
		pack += fmt.Sprintf("[points.run%d]\nholding = %[1]d\ntype = 'uint16'\nverb = 'mode'\nvalues = { stopped = 0, running = 1 }\nsafe = 'stopped'\n", register)
	}
	g.replaceOvenPack(pack)
	g.capped = true
	g.start()
	t.Cleanup(g.logPeak)
	return g, device
}

const firstSwitch, secondSwitch = 200, 201

// logPeak fails the test if the daemon has died.
func (g *gateway) logPeak() { g.t.Logf("peak memory: %d MiB", g.kibibytes("VmHWM")>>10) }

func (m master) hungUp() bool {
	_, err := m.Do(m.unit, modbustest.Read(ot.Holding, 0, 1))
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}

func TestModbusFramesAreServedUpToTheirLimitsAndNoFurther(t *testing.T) {
	g, device := startCappedOven(t, "")
	m := g.oven()
	equal(t, "125 registers", m.send(modbustest.Read(ot.Holding, 0, 125)), passed)
	equal(t, "126 registers", m.send(modbustest.Read(ot.Holding, 0, 126)), badValue)
	equal(t, "2000 bits", m.send(modbustest.Read(ot.Coil, 0, 2000)), passed)
	equal(t, "2001 bits", m.send(modbustest.Read(ot.Coil, 0, 2001)), badValue)
	equal(t, "253 bytes of an unmapped function", m.send(bytes.Repeat([]byte{65}, 253)), 1)
	must(t, m.Send(1, bytes.Repeat([]byte{65}, 254)))
	equal(t, "hung up after 254 bytes", m.hungUp(), true)
	equal(t, "the requests at the device", device.Requests(), 2)
}

func TestModbusConnectionsBeyondTheLimitsCostOnlyTheGreedyTheirOwn(t *testing.T) {
	g, _ := startCappedOven(t, flooder+"[clients.second]\nfrom = ['127.0.0.3']\n")
	address, modest := g.addr("oven"), g.oven()
	equal(t, "the modest client is hung up", modest.hungUp(), false)
	idle := g.descriptors()
	open := func(from string, n, room int) {
		for range n {
			equal(t, "a new connection is hung up", connect(t, from, address, 1).hungUp(), false)
		}
		eventually(t, fmt.Sprint("only ", room, " more are open"), func() bool { return g.descriptors() <= idle+room })
	}
	open("127.0.0.2", 700, 512)
	open("127.0.0.3", 700, 1023)
	equal(t, "the modest client is hung up", modest.hungUp(), false)
}

func TestAStopIsTheDevicesNextRequestWhileAnotherClientFloods(t *testing.T) {
	for name, flood := range map[string]func(n int) []byte{
		"reads":  func(n int) []byte { return modbustest.Read(ot.Holding, uint16(n), 100) },
		"writes": func(n int) []byte { return modbustest.WriteRegister(uint16(n%100), uint16(201+n%600)) },
		"stops":  func(int) []byte { return modbustest.WriteRegister(secondSwitch, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			g, device := startCappedOven(t, flooder+unlimited)
			arrivals, proceed := make(chan []byte, 2), make(chan struct{})
			release := sync.OnceFunc(func() { close(proceed) })
			defer release()
			device.SetHook(func(f modbustest.Frame) modbustest.Action {
				if device.Requests() <= cap(arrivals) {
					arrivals <- f.PDU
				}
				<-proceed
				return modbustest.Action{}
			})
			address := g.addr("oven")
			for connection := range 100 {
				var pdus [][]byte
				for i := range 100 {
					pdus = append(pdus, flood(connection+100*i))
				}
				must(t, connect(t, "127.0.0.2", address, 1).Send(1, pdus...))
			}
			eventually(t, "the device is busy", func() bool { return len(arrivals) == 1 })
			if name == "reads" {
				g.await("queue")
			}

			stop, m := modbustest.WriteRegister(firstSwitch, 0), g.oven()
			must(t, m.Send(1, stop))
			// Nothing outside shows a stop in the queue. The refusal of a later request shows that it is
			// in the gate, and the gate's answers to the command line that it has had its turn to go on.
			equal(t, "the exception for an unknown unit", master{m.Client, t, 9}.send(stop), 0x0A)
			for range 5 {
				g.pending()
			}
			release()
			reply, err := m.Receive()
			must(t, err)
			equal(t, "the stop's exception", modbustest.Exception(reply.PDU), passed)
			<-arrivals
			equal(t, "the next request", fmt.Sprintf("%x", <-arrivals), fmt.Sprintf("%x", stop))
		})
	}
}

func TestWritesBeyondTheRateAreRefusedAndAStopIsNot(t *testing.T) {
	const rate, tries = 5, 2000
	g, device := startCappedOven(t, fmt.Sprintf("writes_per_second = %d\nbudgets = { physical_writes = 'unlimited', physical_envelope = 'unlimited' }\n", rate))
	m, next, start := g.oven(), changing(0, 1), time.Now()
	for range tries {
		m.send(next())
	}
	if got, most := len(device.Writes()), rate+int(rate*time.Since(start).Seconds()); got < rate || got > most {
		t.Fatalf("%d writes of %d passed, want %d to %d", got, tries, rate, most)
	}
	m.expect(passed, firstSwitch, 0)
	contains(t, g.cli("audit", "export"), "reeflexd.ot/rate_limit")
}

func TestAClientsHoldsBeyondTheLimitAreDeniedAndAnothersAreNot(t *testing.T) {
	g, device := startCappedOven(t, flooder+"writes_per_second = 'unlimited'\nbudgets = { physical_writes = 0 }\n")
	m := connect(t, "127.0.0.2", g.addr("oven"), 1)
	for register := range uint16(20) {
		m.expect(held, register, 300)
	}
	for n := range uint16(2000) {
		m.expect(refused, 20+n%80, 201+n%600)
	}
	g.await("reeflexd.ot/too_many_holds")
	g.oven().expect(held, firstSwitch, 1)
	equal(t, "the pending holds", len(g.pending()), 21)
	equal(t, "the writes at the device", len(device.Writes()), 0)
}
