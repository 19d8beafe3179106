package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"reeflexd/internal/door/control"
	"reeflexd/internal/door/view"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// A trio is two gateways and a witness. Each has an address of its own, and reaches the others through the test's wires.
type trio struct {
	t       testing.TB
	a, b, w *partner
	oven    *modbustest.Device
	// dropped has, for the way from one member to another, whether nothing gets through.
	dropped map[[2]string]*atomic.Bool
}

// A partner is one member.
type partner struct {
	*gateway
	name string
	// ovenPort is where its clients connect, and section is its [cluster].
	ovenPort, section string
	paused            bool
}

var trios atomic.Int32

// newTrio does not start. Both gateways have the oven, the tuner, and what more returns for them.
func newTrio(t testing.TB, more func(*partner) string) *trio {
	t.Helper()
	c := &trio{t: t, a: &partner{name: "a"}, b: &partner{name: "b"}, w: &partner{name: "w"}, oven: modbustest.NewDevice(t), dropped: map[[2]string]*atomic.Bool{}}
	c.oven.Set(ot.Holding, tempSP, 200)
	listens, number := map[string]string{}, int(trios.Add(1))
	for i, m := range c.all() {
		// A standby's ports are closed, and so look free. With a shared address, a client could reach another test's gateway.
		host := fmt.Sprintf("127.%d.%d.%d", 1+os.Getpid()/256%250, os.Getpid()%256, 1+(3*number+i)%250)
		listens[m.name], m.ovenPort = strings.Replace(freeAddress(t), "127.0.0.1", host, 1), strings.Replace(freeAddress(t), "127.0.0.1", host, 1)
		for _, other := range c.all() {
			c.dropped[[2]string{m.name, other.name}] = new(atomic.Bool)
		}
	}
	for _, m := range c.all() {
		var members []string
		for _, other := range c.all() {
			address := listens[m.name]
			if other != m {
				address = c.wire(m.name, other.name, listens[other.name])
			}
			members = append(members, fmt.Sprintf("%s = %q", other.name, address))
		}
		m.section = fmt.Sprintf("\n[cluster]\nmember = %q\nmembers = { %s }\nwitness = \"w\"\nkey_file = \"cluster.key\"\n", m.name, strings.Join(members, ", "))
		config := ""
		if m != c.w {
			config = strings.NewReplacer("127.0.0.1:0", m.ovenPort, `"10s"`, `"3s"`).Replace(modbusDevice("oven", c.oven.Addr(), 1)) + tuner
			if more != nil {
				config += more(m)
			}
		}
		m.gateway = newGateway(t, config+m.section)
		m.put("cluster.key", "a secret of this test, and of no plant\n")
	}
	return c
}

func startTrio(t testing.TB, more func(*partner) string) *trio {
	t.Helper()
	c := newTrio(t, more)
	c.startEach((*gateway).start)
	return c
}

// startEach returns the active member.
func (c *trio) startEach(start func(*gateway)) *partner {
	for _, m := range c.all() {
		start(m.gateway)
	}
	return c.whole()
}

func (c *trio) all() []*partner { return []*partner{c.a, c.b, c.w} }

// other is the gateway that m is not.
func (c *trio) other(m *partner) *partner {
	if m == c.a {
		return c.b
	}
	return c.a
}

// wire forwards the connections of one member to another. What is dropped waits, as it does in TCP, and is not refused.
func (c *trio) wire(from, to, address string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(c.t, err)
	ctx := c.t.Context()
	var running sync.WaitGroup
	c.t.Cleanup(func() { listener.Close(); running.Wait() })
	await := func(way [2]string) {
		for c.dropped[way].Load() && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
	}
	carry := func(in, out net.Conn, way [2]string) {
		defer out.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, err := in.Read(buffer)
			await(way)
			if _, writeErr := out.Write(buffer[:n]); err != nil || writeErr != nil {
				return
			}
		}
	}
	running.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			if far, err := net.Dial("tcp", address); err != nil {
				near.Close()
			} else {
				running.Go(func() { carry(near, far, [2]string{from, to}) })
				running.Go(func() { carry(far, near, [2]string{to, from}) })
			}
		}
	})
	return listener.Addr().String()
}

// cut drops all that goes from one member to another.
func (c *trio) cut(from, to *partner) { c.dropped[[2]string{from.name, to.name}].Store(true) }

// isolate pulls a member's link to the others. It still reaches the devices.
func (c *trio) isolate(m *partner) {
	for _, other := range c.all() {
		c.cut(m, other)
		c.cut(other, m)
	}
}

func (c *trio) heal() {
	for _, dropped := range c.dropped {
		dropped.Store(false)
	}
}

func (m *partner) signal(s syscall.Signal) {
	m.paused = s == syscall.SIGSTOP
	must(m.t, m.cmd.Process.Signal(s))
}

func (m *partner) control() *control.Client { return control.NewClient(filepath.Join(m.dir, "state")) }

// look returns nil for a member that does not answer.
func (m *partner) look() *view.Status {
	if m.process == nil || m.paused {
		return nil
	}
	status, err := control.Status.Ask(m.t.Context(), m.control(), control.None{})
	if err != nil {
		return nil
	}
	return &status
}

func (m *partner) awaitStatus(what string, is func(*view.Status) bool) {
	m.t.Helper()
	eventually(m.t, m.name+" "+what, func() bool {
		s := m.look()
		return s != nil && is(s)
	})
}

func (m *partner) awaitRole(role view.Role) {
	m.t.Helper()
	m.awaitStatus("is "+string(role), func(s *view.Status) bool { return s.Cluster.Role == role && (role != view.Active || isServing(s)) })
}

func (m *partner) awaitProblem(text string) {
	m.t.Helper()
	m.awaitStatus("says "+text, func(s *view.Status) bool { return strings.Contains(strings.Join(s.Cluster.Problems, "\n"), text) })
}

func isServing(s *view.Status) bool {
	return s != nil && s.Cluster.Role == view.Active && len(s.Devices) > 0 && s.Disk.OK
}

// active waits until a member serves. On a busy machine that can change at any time.
func (c *trio) active() (active *partner) {
	c.t.Helper()
	eventually(c.t, "a member is active", func() bool {
		for _, active = range []*partner{c.a, c.b} {
			if isServing(active.look()) {
				return true
			}
		}
		return false
	})
	return active
}

// whole waits until each member has its vote and nothing to merge, and returns the active one.
func (c *trio) whole() (active *partner) {
	c.t.Helper()
	eventually(c.t, "the cluster is whole", func() bool {
		active = c.active()
		// Each is asked, since what one has heard of another may be seconds old.
		return !slices.ContainsFunc(c.all(), func(m *partner) bool {
			s := m.look()
			return s == nil || m == active && !isServing(s) || s.Cluster.Active != active.name || s.Cluster.LocalFreeze || len(s.Cluster.Problems) > 0 ||
				slices.ContainsFunc(s.Cluster.Members, func(m view.Member) bool {
					return !m.Votes || m.Role == view.Lost || m.Role == view.Joining || m.Unmerged > 0
				})
		})
	})
	return active
}

const unreached = 0xFF

// write sends one write on a new connection, and returns its exception.
func (m *partner) write(register, value uint16) byte {
	return m.send("127.0.0.1", modbustest.WriteRegister(register, value))
}

func (m *partner) send(from string, pdu []byte) byte {
	client, err := modbustest.Dial(from, m.ovenPort)
	if err != nil {
		return unreached
	}
	defer client.Close()
	reply, err := client.Do(1, pdu)
	if err != nil {
		return unreached
	}
	return modbustest.Exception(reply)
}

// awaitWrite repeats a write until it gets some answer, as a client does. A repeat of one that has passed is free.
func (m *partner) awaitWrite(want byte, register, value uint16) {
	m.t.Helper()
	eventually(m.t, fmt.Sprintf("%d to %d gets exception %d from %s", value, register, want, m.name), func() bool { return m.write(register, value) == want })
}

// awaitWrite is that of whichever member is active.
func (c *trio) awaitWrite(want byte, register, value uint16) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("%d to %d gets exception %d", value, register, want), func() bool { return c.active().write(register, value) == want })
}

// edit changes a member's configuration.
func (m *partner) edit(old, text string) {
	m.t.Helper()
	config, err := os.ReadFile(filepath.Join(m.dir, "reeflexd.toml"))
	must(m.t, err)
	contains(m.t, string(config), old)
	m.put("reeflexd.toml", strings.Replace(string(config), old, text, 1))
}

func (m *partner) wipe() { must(m.t, os.RemoveAll(filepath.Join(m.dir, "state"))) }

// sameChain verifies the chain on each member, and waits until each has all that the active one has now.
func (c *trio) sameChain() string {
	c.t.Helper()
	chain := c.whole().cli("audit", "export")
	for _, m := range c.all() {
		eventually(c.t, m.name+" has the same chain", func() bool {
			own, _ := m.try("audit", "export")
			return strings.HasPrefix(own, chain)
		})
		m.cli("audit", "verify")
	}
	return chain
}
