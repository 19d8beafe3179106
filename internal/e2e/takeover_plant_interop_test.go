//go:build interop

package e2e

import (
	"context"
	bigendian "encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	ut "reeflexd/ot/opcua/opcuatest"
	"reeflexd/ot/opcua/pki"
)

// The client "capped" always wants more than this.
const cappedLimit, cappedWindow = 5, 12 * time.Second

// loadTimeout is that of both devices.
const loadTimeout = 3 * time.Second

const loadedOven = `format = 1
pack = "oven"
version = "1"
modbus = { addressing = "wire", word_order = "high-first" }
[points]
run = { holding = 0, type = "uint16", verb = "mode", values = { stopped = 0, running = 1 }, safe = "stopped" }
steady = { holding = 100, type = "uint16", unit = "rpm", verb = "set", range = [0, 65535] }
capped = { holding = 101, type = "uint16", unit = "rpm", verb = "set", range = [0, 65535] }
`

const loadedLine = `[points]
run = { node = "@Run", type = "int32", verb = "mode", values = { stopped = 0, running = 1 }, safe = "stopped" }
speed = { node = "@Speed", type = "int32", unit = "rpm", verb = "set", range = [0, 65535] }
`

// A loadedTrio has clients that write to both gateways all the time, which is worse than any fault of the shared address.
type loadedTrio struct {
	*trio
	*deviceLogs
	line    *ut.Device
	writers map[*partner]*uaWriter
	// rest ends the load.
	rest func()
}

// startingTrio has one start at a time, since Python takes long over that on a busy machine.
var startingTrio sync.Mutex

func startLoadedTrio(t *testing.T) *loadedTrio {
	startingTrio.Lock()
	defer startingTrio.Unlock()
	l := &loadedTrio{line: ut.NewDevice(t, ut.Encrypted), writers: map[*partner]*uaWriter{}, deviceLogs: newDeviceLogs()}
	const roomy = "\nwrites_per_second = 'unlimited'\nbudgets = { window = '24h', physical_writes = 100000, physical_envelope = 'unlimited', objects_touched = 'unlimited' }\n"
	l.trio = newTrio(t, func(m *partner) string {
		address := strings.Replace(freeAddress(t), "127.0.0.1", strings.Split(m.ovenPort, ":")[0], 1)
		l.writers[m] = &uaWriter{peer: asyncua.start(t, "writer", ut.Identity("client", 2048), "opc.tcp://"+address)}
		return roomy + strings.NewReplacer("127.0.0.1:0", address, "10s", loadTimeout.String()).Replace(opcuaDevice(l.line.URL())) +
			strings.Replace(optimiserOnce(t), "tuner]", "optimiser]", 1) + roomy +
			fmt.Sprintf("[clients.capped]\nfrom = ['127.0.0.2']\nwrite = ['oven.capped']\n"+
				"budgets = { window = '%v', physical_writes = %d, physical_envelope = 'unlimited', objects_touched = 'unlimited' }\n", cappedWindow, cappedLimit)
	})
	l.keepLogs()
	for m := range l.writers {
		m.replaceOvenPack(loadedOven)
		m.put("line.password", ut.Password)
		m.put("mappings/line/pack.toml", linePack(ut.Namespace, loadedLine))
		must(t, m.pki().Install(ut.Identity("gateway", 2048)))
		m.trust(pki.Client, ut.Identity("client", 2048))
		m.trust(pki.Device("line"), l.line.Identity)
	}
	for _, m := range l.all() {
		m.start()
	}
	l.whole()

	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	l.rest = func() { cancel(); clients.Wait() }
	t.Cleanup(l.rest)
	for m, writer := range l.writers {
		writer.await("ready")
		clients.Go(func() {
			l.repeat(ctx, change{client: "tuner", device: "oven", via: m}, func(v int) bool { return m.mbpoll(100, v) })
		})
		clients.Go(func() { l.repeat(ctx, change{client: "capped", device: "oven", via: m}, m.writeCapped) })
		clients.Go(func() {
			l.repeat(ctx, change{client: "optimiser", device: "line", via: m}, func(v int) bool { return writer.write("Speed", v) })
		})
	}
	return l
}

// optimiserOnce gives both members one hash. Two hashes of one password differ, and so would their rules.
func optimiserOnce(t *testing.T) string {
	optimiser.Do(func() { optimiser.text = opcuaTuner(t) })
	return optimiser.text
}

var optimiser struct {
	sync.Once
	text string
}

func (l *loadedTrio) keepLogs() {
	l.oven.SetHook(func(f modbustest.Frame) modbustest.Action {
		if !modbustest.IsWrite(f.PDU) {
			return modbustest.Action{}
		}
		l.note("oven", int(bigendian.BigEndian.Uint16(f.PDU[len(f.PDU)-2:])))
		return modbustest.Action{Delay: 20 * time.Millisecond} // so that many faults meet a write in flight
	})
	l.line.Set("Speed", int32(0))
	l.line.Set("Run", int32(1))
	l.line.Intercept(func(request ua.Request) (ua.Response, bool) {
		if w, is := request.(*ua.WriteRequest); is {
			l.note("line", int(w.NodesToWrite[0].Value.Value.Int()))
		}
		return nil, false
	})
}

// awaitChanges waits until each device has a change that is sent from now on, through a member that the test names.
func (l *loadedTrio) awaitChanges(via func(*partner) bool) {
	l.t.Helper()
	now := time.Now()
	for _, client := range []string{"tuner", "optimiser"} {
		l.awaitConfirmed(l.t, client, func(c *change) bool { return via(c.via) && c.sent.After(now) })
	}
}

// stopBoth stops both devices through one member, and returns when each got its stop.
func (l *loadedTrio) stopBoth(m *partner) map[string]time.Time {
	l.t.Helper()
	l.oven.Set(ot.Holding, controlWord, 1)
	l.line.Set("Run", int32(1))
	began, stops := time.Now(), map[string]time.Time{}
	eventually(l.t, "the oven is stopped through "+m.name, func() bool { return m.mbpoll(controlWord, 0) })
	eventually(l.t, "the line is stopped through "+m.name, func() bool { return l.writers[m].write("Run", 0) })
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range slices.Backward(l.arrivals) {
		if a.value == 0 && a.at.After(began) {
			stops[a.device] = a.at
		}
	}
	equal(l.t, "the devices that got a stop", len(stops), 2)
	return stops
}

func (m *partner) mbpoll(register, value int) (confirmed bool) {
	out, _ := mbpoll(m.ovenPort, []string{"-r", strconv.Itoa(register)}, strconv.Itoa(value))
	return strings.Contains(out, "Written 1 references")
}

// writeCapped is not mbpoll, which cannot choose its own address.
func (m *partner) writeCapped(value int) (confirmed bool) {
	client, err := modbustest.Dial("127.0.0.2", m.ovenPort)
	if err != nil {
		return false
	}
	defer client.Close()
	client.Timeout = 10 * time.Second
	reply, err := client.Do(1, modbustest.WriteRegister(101, uint16(value)))
	return err == nil && modbustest.Exception(reply) == passed
}

// A uaWriter is asyncua, with one write at a time.
type uaWriter struct {
	peer
	mu     sync.Mutex
	writes int
}

func (w *uaWriter) write(node string, value int) (confirmed bool) {
	return w.send(node, strconv.Itoa(value)) == "Good"
}

// send returns the status, or the name of asyncua's own error.
func (w *uaWriter) send(node, value string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.writes++
	fmt.Fprintln(w.input, node, value)
	for began := time.Now(); time.Since(began) < 2*patience; time.Sleep(10 * time.Millisecond) {
		if _, answer, _ := strings.Cut(w.prints.String(), fmt.Sprintf("#%d ", w.writes)); strings.HasSuffix(answer, "\n") {
			return strings.TrimSpace(answer)
		}
	}
	w.t.Error("asyncua does not answer")
	return ""
}
