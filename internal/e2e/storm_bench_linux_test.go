//go:build interop

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/decide/holds"
	"reeflexd/ot/modbus/modbustest"
)

const (
	stormDevices, stormClients = 200, 500
	// Each device has its motors from register 0, and its setpoints from firstSetpoint.
	motors, firstSetpoint = 10, 100
)

// A stormPlant is a large site with a broker and an open console. SCADA runs its motors, and each other client has setpoints that it may not jump.
type stormPlant struct {
	*gateway
	scada, clients []master
	// bypass writes straight to a device.
	bypass master
	// published counts the requests that an operator has got from the broker.
	published atomic.Int64
}

func stormPack() string {
	var pack strings.Builder
	pack.WriteString("format = 1\npack = 'oven'\nversion = '1.0.0'\n[modbus]\naddressing = 'wire'\nword_order = 'high-first'\n")
	for i := range motors {
		fmt.Fprintf(&pack, "[points.motor%d]\nholding = %[1]d\ntype = 'uint16'\nverb = 'mode'\nvalues = { stopped = 0, running = 1 }\nsafe = ['stopped']\n", i)
	}
	for i := range holds.MaxPending {
		fmt.Fprintf(&pack, "[points.sp%d]\nholding = %d\ntype = 'uint16'\nverb = 'set'\nrange = [0, 100]\nmax_step = 5\n", i, firstSetpoint+i)
	}
	return pack.String()
}

func startStormPlant(b *testing.B) *stormPlant {
	var config strings.Builder
	var everything []string
	for i := range stormDevices {
		name := fmt.Sprint("d", i)
		config.WriteString(strings.Replace(modbusDevice(name, modbustest.NewDevice(b).Addr(), 1+i), fmt.Sprintf("pack = %q", name), "pack = 'oven'", 1))
		everything = append(everything, fmt.Sprintf("'%s.*'", name))
	}
	from := func(client int) string { return fmt.Sprintf("127.0.%d.%d", 1+client/250, 1+client%250) }
	for i := range stormClients {
		fmt.Fprintf(&config, "[clients.c%d]\nfrom = [%q]\nwrite = ['d%d.*']\n", i, from(i), i%stormDevices)
	}
	fmt.Fprintf(&config, "[clients.scada]\nfrom = ['127.0.0.1']\nwrite = [%s]\nstanding = [%[1]s]\n%s", strings.Join(everything, ", "), unlimited)
	h := startMosquitto(b, "allow_anonymous true\nmax_queued_messages 0")
	p := &stormPlant{gateway: newGateway(b, config.String()+h.config()+httpIdentities)}
	p.replaceOvenPack(stormPack())
	p.start()
	eventually(b, "the broker is connected", func() bool { return p.status().Broker.Connected })

	p.bypass = connect(b, "", modbustest.NewDevice(b).Addr(), 1)
	// The devices share one port, each with a unit of its own.
	address := p.addr("d0")
	for i := range stormDevices {
		p.scada = append(p.scada, connect(b, "", address, uint8(1+i)))
	}
	for i := range stormClients {
		p.clients = append(p.clients, connect(b, from(i), address, uint8(1+i%stormDevices)))
	}
	operator := h.dial(b, edge1+"holds/+")
	<-operator.Subscribed
	go func() {
		for {
			select {
			case <-operator.Inbox:
				p.published.Add(1)
			case <-operator.Done():
				return
			}
		}
	}()
	return p
}

// follow asks for the console's state as its page does.
func (v visitor) follow(ctx context.Context) {
	var state struct {
		Version int `json:"version"`
		Holds   struct {
			Mark string `json:"mark"`
		} `json:"holds"`
	}
	for ; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		body := v.fetch(http.MethodGet, fmt.Sprintf("api/state?after=%d&holds=%s", state.Version, state.Holds.Mark), "").ok().body
		if err := json.Unmarshal(body, &state); err != nil {
			v.t.Error(err)
		}
	}
}

// stops are timed through the gateway and past it, since a storm also slows this process, with its devices and clients.
type stops struct{ guarded, direct trial }

// stopMotors starts all motors, and then times a stop of another one every 10 ms, for as long as some work lasts.
func (p *stormPlant) stopMotors(t *stops, work func()) {
	for _, m := range p.scada {
		m.expect(passed, 0, slices.Repeat([]uint16{1}, motors)...)
	}
	var over atomic.Bool
	var working sync.WaitGroup
	working.Go(func() { work(); over.Store(true) })
	defer working.Wait()
	for i := 0; i < motors*stormDevices && !over.Load(); i++ {
		stop := func(t *trial, m master) {
			time.Sleep(5 * time.Millisecond)
			start := time.Now()
			m.expect(passed, uint16(i/stormDevices), 0)
			t.samples = append(t.samples, time.Since(start))
		}
		stop(&t.guarded, p.scada[i%stormDevices])
		stop(&t.direct, p.bypass)
	}
}

// jump has each client ask for a jump of each of its setpoints, one in each cycle of 100 ms. Their cycles are not in step.
func (p *stormPlant) jump() {
	const cycle = 100 * time.Millisecond
	begin := time.Now()
	together(stormClients, 1, func(client int) {
		for i := range holds.MaxPending {
			time.Sleep(time.Until(begin.Add(time.Duration(i)*cycle + time.Duration(client)*cycle/stormClients)))
			if code := p.clients[client].send(modbustest.WriteRegister(uint16(firstSetpoint+i), 20)); code != held {
				p.t.Errorf("a jump got exception %d", code)
			}
		}
	})()
}

// BenchmarkStopInAStorm times stops at 200 devices: in calm, while 500 clients raise 10,000 holds in two seconds,
// while they ask again for those at the same rate, and while the holds only wait.
func BenchmarkStopInAStorm(b *testing.B) {
	var calm, raised, repeated, waiting stops
	rest := func() { time.Sleep(time.Second) }
	for b.Loop() {
		p := startStormPlant(b)
		ctx, closeConsole := context.WithCancel(b.Context())
		var console sync.WaitGroup
		page := p.signedIn("ann")
		console.Go(func() { page.follow(ctx) })

		p.stopMotors(&calm, rest)
		p.stopMotors(&raised, p.jump)
		equal(b, "the pending holds", p.status().PendingHolds, stormClients*holds.MaxPending)
		eventually(b, "the operator has every request", func() bool { return p.published.Load() >= stormClients*holds.MaxPending })
		p.stopMotors(&repeated, p.jump)
		p.stopMotors(&waiting, rest)

		closeConsole()
		console.Wait()
		p.kill()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(calm.guarded.p50(), "calm-µs")
	for name, t := range map[string]*stops{"raised": &raised, "repeated": &repeated, "waiting": &waiting} {
		b.ReportMetric(t.guarded.p50()/calm.guarded.p50(), name+"/calm")
		b.ReportMetric(t.direct.p50()/calm.direct.p50(), "direct-"+name+"/calm")
	}
}
