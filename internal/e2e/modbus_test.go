package e2e

import (
	"bytes"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// The example packs' registers and values, and the exceptions that clients see.
const (
	tempSP, watchdog  = 100, 120
	controlWord       = 0
	running, stopped  = 0x047F, 0x047E
	passed, held      = 0, 6
	badValue, refused = 3, 4
)

const tuner = `
[clients.tuner]
from = ["127.0.0.1"]
write = ["oven.*"]
`

// A master is a Modbus client of one unit.
type master struct {
	*modbustest.Client
	t    testing.TB
	unit uint8
}

func connect(t testing.TB, from, address string, unit uint8) master {
	return master{modbustest.NewClient(t, from, address), t, unit}
}

// send returns the exception code, or 0. It may be called from any goroutine.
func (m master) send(pdu []byte) byte {
	reply, err := m.Do(m.unit, pdu)
	if err != nil {
		m.t.Errorf("sending %x: %v", pdu, err)
		return 0xFF
	}
	return modbustest.Exception(reply)
}

func (m master) expect(want byte, register uint16, values ...uint16) {
	m.t.Helper()
	if got := m.send(modbustest.WriteRegisters(register, values...)); got != want {
		m.t.Fatalf("writing %v to %d got exception %d, want %d", values, register, got, want)
	}
}

func startOven(t testing.TB, more string) (*gateway, *modbustest.Device) {
	device := modbustest.NewDevice(t)
	device.Set(ot.Holding, tempSP, 200)
	return startGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner+more), device
}

func (g *gateway) oven() master { return connect(g.t, "", g.addr("oven"), 1) }

func TestReconnectingRestartingAndKillingBuyNoBudget(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	value := uint16(200)
	steps := func(m master, n int) {
		for range n {
			value += 10
			m.expect(passed, tempSP, value)
		}
	}
	first := g.oven()
	steps(first, 2)
	steps(g.oven(), 2)
	first.Close()
	steps(g.oven(), 2)
	g.stop()
	g.start()
	steps(g.oven(), 2)
	g.kill()
	g.start()
	steps(g.oven(), 2)
	g.oven().expect(held, tempSP, value+10)
	hold := g.onlyHold()

	g.kill()
	g.start()
	g.oven().expect(held, tempSP, value+10)
	equal(t, "the hold after kill -9", g.onlyHold().ID, hold.ID)
	equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), 10)
	equal(t, "the writes at the device", len(device.Writes()), 10)
	equal(t, "the number of outcomes", len(g.records(audit.Outcome)), 10)
}

func TestAWriteInFlightAtACrashStaysChargedAndHasAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	device.SetHook(func(f modbustest.Frame) modbustest.Action { return modbustest.Action{Mute: modbustest.IsWrite(f.PDU)} })
	must(t, g.oven().Send(1, modbustest.WriteRegister(tempSP, 300)))
	eventually(t, "the device has the write", func() bool { return len(device.Writes()) == 1 })
	g.kill()
	equal(t, "the decisions on disk, with no daemon", len(g.records(audit.Decision)), 1)

	g.start()
	outcomes := g.records(audit.Outcome)
	equal(t, "the number of outcomes", len(outcomes), 1)
	equal(t, "the outcome", outcomes[0].Outcome, ot.Unanswered)
	equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), 1)
	equal(t, "the writes at the device", len(device.Writes()), 1)
}

func race(masters []master, pdu func(i int) []byte) (passes int) {
	var count atomic.Int32
	var wg sync.WaitGroup
	for i, m := range masters {
		wg.Go(func() {
			if m.send(pdu(i)) == passed {
				count.Add(1)
			}
		})
	}
	wg.Wait()
	return int(count.Load())
}

func TestFiftyWritersNeverOverspendABudgetNorUseAnApprovalTwice(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, `writes_per_second = "unlimited"`)
	address := g.addr("oven")
	masters := make([]master, 50)
	for i := range masters {
		masters[i] = connect(t, "", address, 1)
	}
	equal(t, "the writes that passed", race(masters, func(i int) []byte { return modbustest.WriteRegister(tempSP, uint16(201+i)) }), 10)
	equal(t, "the writes at the device", len(device.Writes()), 10)

	// A purge is never "unchanged", so each of the fifty could only pass on the approval.
	purge := func(int) []byte { return modbustest.WriteCoil(0, true) }
	device.Set(ot.Coil, 0, 1)
	equal(t, "the purges that passed unapproved", race(masters, purge), 0)
	pending := g.pending()
	equal(t, "the holds", len(pending), 2)
	g.cli("holds", "approve", pending[1].ID)
	equal(t, "the purges that passed on one approval", race(masters, purge), 1)
	equal(t, "the writes at the device", len(device.Writes()), 11)
}

const driveClients = `
[clients.scada]
from = ["127.0.0.1"]
write = ["drive.*"]
standing = ["drive.run", "drive.speed_ref"]
budgets = { physical_writes = "unlimited", physical_envelope = "unlimited" }

[clients.agent]
from = ["127.0.0.2"]
write = ["drive.*"]
budgets = { physical_writes = 1 }
`

func TestAScadaWithAStandingApprovalRunsADriveAndAnAgentCanAlwaysStopIt(t *testing.T) {
	t.Parallel()
	device := modbustest.NewDevice(t)
	device.Set(ot.Holding, controlWord, stopped)
	g := startGateway(t, modbusDevice("drive", device.Addr(), 2)+driveClients)
	scada, agent := connect(t, "127.0.0.1", g.addr("drive"), 2), connect(t, "127.0.0.2", g.addr("drive"), 2)
	cycle := func(word, reference uint16) {
		for range 2 {
			scada.expect(passed, controlWord, word, reference)
			time.Sleep(100 * time.Millisecond)
		}
	}
	cycle(stopped, 0)
	for reference := uint16(0); reference <= 16000; reference += 4000 {
		cycle(running, reference)
	}
	cycle(stopped, 0)
	cycle(running, 8000)
	equal(t, "the holds", len(g.pending()), 0)
	equal(t, "the writes at the device", len(device.Writes()), 16)

	agent.expect(passed, 1, 8200)
	agent.expect(held, 1, 8400)
	g.cli("freeze")
	scada.expect(passed, controlWord, running, 8200)
	agent.expect(passed, controlWord, stopped, 0)
	scada.expect(refused, controlWord, running, 8200)
	equal(t, "the control word", device.Get(ot.Holding, controlWord), stopped)

	rules := map[decide.Rule]int{}
	for _, r := range g.records(audit.Decision) {
		rules[r.Rule]++
	}
	equal(t, "the starts under the standing approval", rules[price.RuleStanding], 2)
}

func TestNoEarlierStartLandsAfterAStop(t *testing.T) {
	t.Parallel()
	device := modbustest.NewDevice(t)
	device.Set(ot.Holding, controlWord, stopped)
	g := startGateway(t, modbusDevice("drive", device.Addr(), 2)+"max_inflight = 4\n"+driveClients)
	scada, agent := connect(t, "127.0.0.1", g.addr("drive"), 2), connect(t, "127.0.0.2", g.addr("drive"), 2)

	// The start is kept waiting for its read until it has been answered, which only the stop can bring about.
	reading, proceed := make(chan struct{}), make(chan struct{})
	var once sync.Once
	device.SetHook(func(modbustest.Frame) modbustest.Action {
		once.Do(func() {
			close(reading)
			<-proceed
		})
		return modbustest.Action{}
	})
	start := make(chan byte, 1)
	go func() {
		start <- scada.send(modbustest.WriteRegisters(controlWord, running, 8000))
		close(proceed)
	}()
	<-reading
	stop := modbustest.WriteRegister(controlWord, stopped)
	equal(t, "the stop's exception", agent.send(stop), passed)
	equal(t, "the start's exception", <-start, refused)
	if writes := device.Writes(); !slices.EqualFunc(writes, [][]byte{stop}, bytes.Equal) {
		t.Fatalf("the device got %x, want only the stop", writes)
	}
}

func TestRubbishAndIdleSocketsReachNoDeviceAndStarveNobody(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	address := g.addr("oven")
	for range 100 {
		connect(t, "", address, 1)
	}
	write := modbustest.Frame{ID: 1, Unit: 1, PDU: modbustest.WriteRegister(tempSP, 300)}.Bytes()
	for _, rubbish := range [][]byte{
		write[:9],
		append([]byte{0, 1, 0, 7}, write[4:]...),
		append([]byte{0, 1, 0, 0, 0xFF, 0xFF, 1, 16}, make([]byte, 70_000)...),
		{0, 1, 0, 0, 0, 0},
		modbustest.Frame{Unit: 1, PDU: append(modbustest.WriteRegister(tempSP, 300), 0)}.Bytes(),
		modbustest.Frame{Unit: 1, PDU: []byte{16, 0, tempSP, 0, 2, 2, 1, 44}}.Bytes(),
		modbustest.Frame{Unit: 1, PDU: append(modbustest.Read(ot.Holding, 0, 1), write...)}.Bytes(),
		[]byte("GET / HTTP/1.1\r\n\r\n"),
	} {
		_, _ = connect(t, "", address, 1).Write(rubbish) // The gateway may hang up first.
	}

	m := g.oven()
	for _, b := range write {
		_, err := m.Write([]byte{b})
		must(t, err)
	}
	reply, err := m.Receive()
	must(t, err)
	equal(t, "the exception to a write sent byte by byte", modbustest.Exception(reply.PDU), passed)
	must(t, m.Send(1, modbustest.WriteRegister(tempSP, 310), modbustest.WriteRegister(tempSP, 950), modbustest.WriteRegister(tempSP, 320)))
	for _, want := range []byte{passed, badValue, passed} {
		reply, err := m.Receive()
		must(t, err)
		equal(t, "the exception to a pipelined write", modbustest.Exception(reply.PDU), want)
	}
	equal(t, "the writes at the device", len(device.Writes()), 3)
	equal(t, "the setpoint", device.Get(ot.Holding, tempSP), 320)
}

func TestAnUnknownClientIsDisconnectedAndRecorded(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	if reply, err := connect(t, "127.0.0.9", g.addr("oven"), 1).Do(1, modbustest.Read(ot.Holding, tempSP, 1)); err == nil {
		t.Fatalf("an unknown client was answered %x", reply)
	}
	g.await("127.0.0.9")
	contains(t, g.cli("audit", "tail"), "DENIED 127.0.0.9", "reeflexd.ot/unknown_client", "[clients]")
	equal(t, "the requests at the device", device.Requests(), 0)
}

func TestTheLogAndTheAuditSayWhatWasRefusedWhyAndWhatToDo(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	device.Set(ot.Holding, tempSP, 850)
	g.oven().expect(badValue, tempSP, 920)
	words := []string{"DENIED tuner: oven.temp_sp from 85 to 92 degC is outside the safe range [20, 90] degC", "oven/pack.toml:", "Next: write a value inside"}
	g.await("DENIED")
	contains(t, g.output.String(), words...)
	contains(t, g.cli("audit", "tail"), words...)
}
