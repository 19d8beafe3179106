//go:build interop

package e2e

import (
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gopcua/opcua/ua"
	"golang.org/x/sys/unix"

	"reeflexd/internal/audit"
	"reeflexd/internal/door/view"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	ut "reeflexd/ot/opcua/opcuatest"
	"reeflexd/ot/opcua/pki"
)

// A lossyWay leads to a device. It can lose the packets of the connections that it has, so that their senders' kernels keep trying.
type lossyWay struct {
	t       *testing.T
	address string
	mu      sync.Mutex
	open    map[*net.TCPConn]bool
}

func newLossyWay(t *testing.T, device string) *lossyWay {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	w := &lossyWay{t: t, address: listener.Addr().String(), open: map[*net.TCPConn]bool{}}
	go func() {
		for near, err := listener.AcceptTCP(); err == nil; near, err = listener.AcceptTCP() {
			go w.carry(near, device)
		}
	}()
	return w
}

func (w *lossyWay) carry(near *net.TCPConn, device string) {
	defer near.Close()
	far, err := net.Dial("tcp", device)
	if err != nil {
		return
	}
	defer far.Close()
	w.mu.Lock()
	w.open[near] = false
	w.mu.Unlock()
	go func() { _, _ = io.Copy(near, far) }()
	_, _ = io.Copy(far, near) // Either end may hang up.
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.open, near)
}

// lose asks for a TTL that no packet has.
func (w *lossyWay) lose(lost bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for conn := range w.open {
		w.open[conn] = w.open[conn] || lost
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { // It may have just closed.
				_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_MINTTL, map[bool]int{true: 255}[lost])
			})
		}
	}
}

// mend waits until a connection that has lost packets has ended, or the device has the write.
func (w *lossyWay) mend(arrived func() bool) {
	lossy := func() (n int) {
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, lost := range w.open {
			if lost {
				n++
			}
		}
		return n
	}
	before := lossy()
	w.lose(false)
	eventually(w.t, "the old connection is over", func() bool { return lossy() < before || arrived() })
	equal(w.t, "that the old write has arrived", arrived(), false)
}

// cutOffWithAWriteUnderWay returns the heir.
func (c *trio) cutOffWithAWriteUnderWay(old *partner) *partner {
	heir := c.other(old)
	eventually(c.t, "the standby has the decision", func() bool { return len(heir.records(audit.Decision)) == 1 })
	c.isolate(old)
	heir.awaitRole(view.Active)
	return heir
}

func TestAModbusWriteThatWaitsBehindAPulledCableDoesNotFollowTheHeirsStop(t *testing.T) {
	t.Parallel()
	c := newTrio(t, nil)
	way := newLossyWay(t, c.oven.Addr())
	for _, m := range []*partner{c.a, c.b} {
		m.edit(c.oven.Addr(), way.address)
		m.edit(`"3s"`, `"60s"`)
	}
	old := c.startEach((*gateway).start)
	client := connect(t, "127.0.0.1", old.ovenPort, 1)
	equal(t, "a read", client.send(modbustest.Read(ot.Holding, tempSP, 1)), passed)
	var once sync.Once
	c.oven.SetHook(func(modbustest.Frame) (action modbustest.Action) {
		once.Do(func() { way.lose(true) })
		return action
	})
	must(t, client.Send(1, modbustest.WriteRegister(tempSP, 210)))
	c.cutOffWithAWriteUnderWay(old).awaitWrite(passed, controlWord, 0)
	way.mend(func() bool { return c.oven.Get(ot.Holding, tempSP) == 210 })
}

func TestAnOPCUAWriteThatWaitsBehindAPulledCableDoesNotFollowTheHeirsStop(t *testing.T) {
	t.Parallel()
	device := ut.NewDevice(t, ut.Encrypted)
	device.Set("Temp", 50.0)
	device.Set("Door", false)
	way, tuner := newLossyWay(t, strings.TrimPrefix(device.URL(), "opc.tcp://")), strings.Replace(opcuaTuner(t), "[clients.tuner]", "", 1)
	c := newTrio(t, func(*partner) string {
		return strings.Replace(tuner, `write = ["line.*"]`, "", 1) + strings.Replace(opcuaDevice("opc.tcp://"+way.address), "10s", "60s", 1)
	})
	for _, m := range []*partner{c.a, c.b} {
		m.edit(`"oven.*"`, `"oven.*", "line.*"`)
		m.put("line.password", ut.Password)
		m.put("mappings/line/pack.toml", linePack(ut.Namespace, linePoints))
		m.trust(pki.Client, ut.Identity("client", 2048))
		m.trust(pki.Device("line"), device.Identity)
	}
	old := c.startEach((*gateway).start)
	old.awaitDevices()
	client := old.line()
	var lost atomic.Bool
	device.Intercept(func(request ua.Request) (ua.Response, bool) {
		read, _ := request.(*ua.ReadRequest)
		if read != nil && slices.ContainsFunc(read.NodesToRead, func(n *ua.ReadValueID) bool { return n.NodeID.StringID() == "Door" }) && !lost.Swap(true) {
			way.lose(true)
		}
		return nil, false
	})
	client.Post(client.Encode(&ua.WriteRequest{NodesToWrite: []*ua.WriteValue{ut.Item("Temp", 55.0)}}))
	c.cutOffWithAWriteUnderWay(old)
	way.mend(func() bool { return len(ut.Received[*ua.WriteRequest](device)) > 0 })
}

func TestAnHeirReportsAStopThatHasNotLastedUntilItIsSentAgain(t *testing.T) {
	t.Parallel()
	const running, problem = 8, "oven.run was stopped just after a takeover, and does not show that"
	c := newTrio(t, nil)
	c.a.edit(`"3s"`, `"6s"`)
	c.b.edit(`"3s"`, `"6s"`)
	old := c.startEach((*gateway).start)
	old.kill()
	heir := c.other(old)
	// In a slow election it would send the stop while it is cut off, and then begin anew.
	heir.awaitRole(view.Active)
	heir.awaitWrite(passed, controlWord, 0)
	c.oven.Set(ot.Holding, controlWord, running)
	heir.awaitProblem(problem)
	heir.await(problem)
	equal(t, "the writes at the device", len(c.oven.Writes()), 1)
	heir.awaitWrite(passed, controlWord, 0)
	heir.await("this has ended: " + problem)
}
