//go:build interop

package e2e

import (
	bigendian "encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/internal/door/control"
	"reeflexd/internal/door/view"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	ut "reeflexd/ot/opcua/opcuatest"
	"reeflexd/ot/opcua/pki"
	"reeflexd/ot/sim"
)

// The clients of Modbus are known by these addresses.
const emsHost, scadaHost, contractorHost, strangerHost = "127.0.0.2", "127.0.0.3", "127.0.0.4", "127.0.0.5"

// shiftTimeout is that of each device. The guides have the default of 1 s, which a busy machine does not meet.
const shiftTimeout = 3 * time.Second

// Each device loses one answer in this time.
const lossPeriod = 25 * time.Second

// A mixedPlant has the sites of both guides and a reactor behind one cluster, and the people who watch it.
type mixedPlant struct {
	*trio
	battery, station *siteDevices
	reactor          *reactorDevice
	// ports has each member's address for a site, or for "line".
	ports map[*partner]map[string]string

	hub   *hub
	ana   signer
	phone *webhook
	// screens are ana's mosquitto_sub, one for each life of the broker.
	screens []*process
}

func startMixedPlant(t *testing.T) *mixedPlant {
	p := &mixedPlant{
		trio: newTrio(t, nil), ports: map[*partner]map[string]string{}, reactor: newReactorDevice(t),
		// The battery sells up to the export limit, and the morning's inflow needs two pumps.
		battery: newSiteDevices(t, sim.Battery, 18*time.Hour+5*time.Minute), station: newSiteDevices(t, sim.Station, 7*time.Hour+20*time.Minute),
		hub: mosquitto(t), ana: newSigner(t, "ana"), phone: newWebhook(t, 200, httptest.NewServer),
	}
	p.watchBroker()
	shared := strings.Replace(opcuaTuner(t), "tuner]", "optimiser]", 1) + "budgets = { window = '10m', physical_writes = 150, physical_envelope = 5.0 }\n" + opcuaTuner(t) +
		fmt.Sprintf("\n[clients.contractor]\nfrom = [%q]\nwrite = ['battery.power', 'p3.run', 'tank.low']\n", contractorHost) +
		p.hub.config() + p.ana.config("operator") + p.phone.as("shift", "")
	for _, m := range []*partner{p.a, p.b} {
		ports := map[string]string{"battery": freeAddress(t), "station": freeAddress(t), "line": freeAddress(t)}
		p.ports[m] = ports
		m.put("reeflexd.toml", "site_packs = ['export-limit', 'pump-station']\n"+preamble+
			p.battery.asInGuide(t, ports["battery"], emsHost)+p.station.asInGuide(t, ports["station"], scadaHost)+
			strings.NewReplacer("127.0.0.1:0", ports["line"], "10s", shiftTimeout.String(), `pack = "line"`, `pack = "line3"`).Replace(opcuaDevice(p.reactor.URL()))+
			shared+m.section)
		m.put("line.password", ut.Password)
		m.put("mappings/line3/pack.toml", reactorPack(t))
		must(t, m.pki().Install(ut.Identity("gateway", 2048)))
		m.trust(pki.Client, ut.Identity("client", 2048))
		m.trust(pki.Device("line"), p.reactor.Identity)
	}
	for _, m := range p.all() {
		m.start()
	}
	p.whole().awaitDevices()
	p.awaitBroker()
	return p
}

func (p *mixedPlant) mosquittoArgs(topic string, more ...string) []string {
	host, port, _ := net.SplitHostPort(strings.TrimPrefix(p.hub.URL, "tcp://"))
	return append([]string{"-h", host, "-p", port, "-q", "1", "-t", edge1 + topic}, more...)
}

func (p *mixedPlant) watchBroker() {
	p.screens = append(p.screens, spawn(p.t, "mosquitto_sub", p.mosquittoArgs("#", "-v")...))
}

func (p *mixedPlant) awaitBroker() {
	p.screens[len(p.screens)-1].await(`"online":true`)
}

// overMQTT returns the messages that ana has received on the topics that begin so, each with its topic.
func (p *mixedPlant) overMQTT(topic string) (messages []string) {
	for _, screen := range p.screens {
		for line := range strings.Lines(screen.output.String()) {
			if message, is := strings.CutPrefix(line, edge1+topic); is && strings.HasSuffix(line, "\n") {
				messages = append(messages, strings.TrimSpace(message))
			}
		}
	}
	return messages
}

// sharedAddress stands in for keepalived: a connection to it leads to the member that is active, and comes from a client's own host.
func (p *mixedPlant) sharedAddress(port, from string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(p.t, err)
	p.t.Cleanup(func() { listener.Close() })
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}
	carry := func(in, out net.Conn) {
		_, _ = io.Copy(out, in) // Either side may end it.
		out.Close()
	}
	lead := func(near net.Conn) {
		for m, ports := range p.ports {
			if s, err := control.Status.Ask(p.t.Context(), m.control(), control.None{}); err != nil || s.Cluster.Role != view.Active {
				continue
			}
			if far, err := dialer.Dial("tcp", ports[port]); err == nil {
				go carry(near, far)
				carry(far, near)
				return
			}
		}
		near.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go lead(near)
		}
	}()
	return listener.Addr().String()
}

// A deviceLog is what devices have been written, by their own account.
type deviceLog struct {
	mu     sync.Mutex
	writes []loggedWrite
	// lost has the times at which an answer was lost. None is while steady is set.
	lost   []time.Time
	steady atomic.Bool
}

// A loggedWrite is to "UNIT/REGISTER", or to a node.
type loggedWrite struct {
	to    string
	value float64
	at    time.Time
}

func (l *deviceLog) note(to string, value float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes = append(l.writes, loggedWrite{to, value, time.Now()})
}

// values returns what has been written to one place since a time.
func (l *deviceLog) values(to string, since time.Time) (values []float64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, w := range l.writes {
		if w.to == to && !w.at.Before(since) {
			values = append(values, w.value)
		}
	}
	return values
}

func (l *deviceLog) losses() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.lost)
}

// losesAnswer picks a request by chance, once one is due.
func (l *deviceLog) losesAnswer() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.steady.Load() || len(l.lost) > 0 && time.Since(l.lost[len(l.lost)-1]) < lossPeriod || rand.N(50) > 0 {
		return false
	}
	l.lost = append(l.lost, time.Now())
	return true
}

func answerTime() time.Duration { return 2*time.Millisecond + rand.N(6*time.Millisecond) }

// siteDevices are the devices of a guide's site behind one Modbus port. The simulation makes them lag and round.
type siteDevices struct {
	deviceLog
	site   *sim.Site
	plant  *sim.Plant
	server *modbustest.Device
	// drained makes the tank's level read 12 %.
	drained atomic.Bool
}

func newSiteDevices(t *testing.T, site *sim.Site, timeOfDay time.Duration) *siteDevices {
	plant, err := site.Build(timeOfDay, time.Now)
	must(t, err)
	d := &siteDevices{site: site, plant: plant, server: modbustest.NewDevice(t)}
	d.server.SetHook(func(f modbustest.Frame) modbustest.Action {
		reply, err := d.answer(f.Unit, f.PDU)
		if err != nil {
			return modbustest.Action{Exception: 2}
		}
		return modbustest.Action{Delay: answerTime(), Reply: reply, Ignore: d.losesAnswer()}
	})
	return d
}

func (d *siteDevices) answer(unit uint8, pdu []byte) ([]byte, error) {
	function, first, count := pdu[0], bigendian.BigEndian.Uint16(pdu[1:]), bigendian.BigEndian.Uint16(pdu[3:])
	if modbustest.IsWrite(pdu) {
		words := []uint16{count}
		if function == 16 {
			words = modbustest.Values(append([]byte{3}, pdu[5:]...))
		}
		for i, word := range words {
			d.note(fmt.Sprintf("%d/%d", unit, int(first)+i), float64(int16(word)))
		}
		return slices.Clone(pdu[:5]), d.plant.Write(unit, first, words)
	}
	area := map[byte]ot.Area{3: ot.Holding, 4: ot.Input}[function]
	words, err := d.plant.Read(unit, area, first, count)
	if err == nil && d.drained.Load() && unit == tankUnit && area == ot.Input && first == 0 {
		words[0] = 120
	}
	reply := []byte{function, byte(2 * len(words))}
	for _, word := range words {
		reply = bigendian.BigEndian.AppendUint16(reply, word)
	}
	return reply, err
}

// asInGuide returns the devices and the controller of the guide's configuration.
func (d *siteDevices) asInGuide(t *testing.T, listen, controller string) string {
	guide := readText(t, "../../docs/guides/"+d.site.Name+".md")
	return "\n" + strings.NewReplacer("127.0.0.1:5502", listen, "127.0.0.1:5020", d.server.Addr(), `["127.0.0.1"]`, fmt.Sprintf("[%q]", controller),
		`"production"`, fmt.Sprintf("\"production\"\ntimeout = \"%v\"", shiftTimeout)).Replace(guide[strings.Index(guide, "[devices."):strings.Index(guide, "[people.")])
}

// gauge reads the plant itself.
func (d *siteDevices) gauge(t testing.TB, name string) float64 {
	values, err := d.site.ReadGauges(d.plant)
	must(t, err)
	return values[slices.IndexFunc(d.site.Gauges, func(g sim.Gauge) bool { return g.Name == name })]
}

func reactorPack(t testing.TB) string {
	return strings.ReplaceAll(readText(t, "../../mappings/line3/pack.toml"), sim.Namespace, ut.Namespace)
}

// A reactorDevice shows a write after a second, and rounds to a quarter of a degree.
type reactorDevice struct {
	deviceLog
	*ut.Device
}

func newReactorDevice(t *testing.T) *reactorDevice {
	d := &reactorDevice{Device: ut.NewDevice(t, ut.Encrypted)}
	for name, value := range map[string]any{"TempSP": 40.0, "Mode": int32(1), "PressureTrip": 6.0, "LidOpen": false} {
		d.Set("Reactor."+name, value)
	}
	type order struct {
		node  string
		value any
		due   time.Time
	}
	orders := make(chan order, 1000)
	go func() {
		for {
			select {
			case o := <-orders:
				time.Sleep(time.Until(o.due))
				d.Set(o.node, o.value)
			case <-t.Context().Done():
				return
			}
		}
	}()
	d.Intercept(func(request ua.Request) (ua.Response, bool) {
		time.Sleep(answerTime())
		write, is := request.(*ua.WriteRequest)
		if !is {
			_, reads := request.(*ua.ReadRequest)
			return nil, reads && d.losesAnswer()
		}
		for _, item := range write.NodesToWrite {
			node, value := item.NodeID.StringID(), item.Value.Value.Value()
			if number, is := value.(float64); is {
				d.note(node, number)
				value = math.Round(4*number) / 4
			} else {
				d.note(node, float64(item.Value.Value.Int()))
			}
			orders <- order{node, value, time.Now().Add(time.Second)}
		}
		if d.losesAnswer() {
			return nil, true
		}
		return &ua.WriteResponse{Results: make([]ua.StatusCode, len(write.NodesToWrite))}, true
	})
	return d
}
