package modbus

import (
	"bytes"
	"context"
	"errors"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"reeflexd/internal/check"
	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

func TestMain(m *testing.M) {
	check.MostlyWaiting()
	goleak.VerifyTestMain(m)
}

const (
	// long is a timeout that no test should reach, and short is one that tests wait out.
	long  = time.Minute
	short = 300 * time.Millisecond
	// The fake gate gives writes to these registers their own lanes.
	stopRegister, heartbeatRegister = 900, 901
)

// fakeGate knows each address but 127.0.0.99 as a client of that name, and forwards every write.
type fakeGate struct {
	banned atomic.Pointer[string] // a device that knows nobody
	// sharing lets every write share its read.
	sharing atomic.Bool
	// decide replaces forward.
	decide atomic.Pointer[func(*passage) ot.Answer]

	mu       sync.Mutex
	entered  []*passage
	sends    []sent
	refusals []ot.Refusal
}

type passage struct {
	*ot.Request
	gate *fakeGate
	ctx  context.Context
}

type sent struct {
	outcome ot.Outcome
	err     error
}

func (g *fakeGate) Identify(device string, from netip.Addr) (ot.Client, bool) {
	banned := g.banned.Load()
	last := byte(1) // on a serial line
	if from.IsValid() {
		last = from.As4()[3]
	}
	return ot.Client{Name: clientNames[last], From: from}, last != 99 && (banned == nil || *banned != device)
}

var clientNames = map[byte]string{1: "one", 2: "two", 3: "three"}

func (g *fakeGate) Enter(ctx context.Context, request *ot.Request) ot.Passage {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := &passage{request, g, ctx}
	g.entered = append(g.entered, p)
	return p
}

func (g *fakeGate) Refused(refusal ot.Refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	refusal.Raw = slices.Clone(refusal.Raw)
	g.refusals = append(g.refusals, refusal)
}

func (g *fakeGate) onFinish(decide func(*passage) ot.Answer) { g.decide.Store(&decide) }

func (p *passage) Lane() ot.Lane {
	return map[uint16]ot.Lane{stopRegister: ot.Urgent, heartbeatRegister: ot.Reserved}[p.Writes[0].Index]
}

func (p *passage) MayShareRead() bool { return p.gate.sharing.Load() }

func (p *passage) Finish() ot.Result {
	if decide := p.gate.decide.Load(); decide != nil {
		return ot.Result{Answer: (*decide)(p)}
	}
	return ot.Result{Answer: p.forward()}
}

func (p *passage) forward() ot.Answer { return p.send(func() bool { return true }) }

func (p *passage) send(claim func() bool) ot.Answer {
	outcome, err := p.Link.Send(p.ctx, p.Lane(), claim)
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	p.gate.sends = append(p.gate.sends, sent{outcome, err})
	if errors.Is(context.Cause(p.ctx), ot.ErrQueueFull) {
		return ot.TooMany
	} else if err != nil {
		return ot.Silent
	}
	return ot.Forwarded
}

// rig is a relay between a fake gate and one device, which is "plc" at unit 1.
type rig struct {
	*testing.T
	gate  *fakeGate
	plc   *mt.Device
	relay *Relay
}

// setup is what a test may change before the relay starts.
type setup struct {
	Device
	patience
	more []Device
}

func newRig(t *testing.T, change func(*setup)) *rig {
	t.Helper()
	return newRigWith(t, mt.NewDevice(t), change)
}

func newRigWith(t *testing.T, plc *mt.Device, change func(*setup)) *rig {
	t.Helper()
	r := &rig{T: t, gate: &fakeGate{}, plc: plc}
	s := setup{patience: defaultPatience, Device: Device{
		Name: "plc", Listen: "127.0.0.1:0", Upstream: r.plc.Addr(), Unit: 1, UpstreamUnit: 1, Timeout: long,
	}}
	if change != nil {
		change(&s)
	}
	var err error
	if r.relay, err = start(append(s.more, s.Device), r.gate, nil, s.patience); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.must(r.relay.Close()) })
	return r
}

func impatient(s *setup) { s.Timeout = short }

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) await(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *rig) client() *mt.Client { return r.clientAt("127.0.0.1") }

func (r *rig) clientAt(source string) *mt.Client {
	return mt.NewClient(r.T, source, r.relay.Addr("plc").String())
}

func (r *rig) do(c *mt.Client, pdu []byte) []byte {
	r.Helper()
	reply, err := c.Do(1, pdu)
	r.must(err)
	return reply
}

// expect sends a request, and checks the exception of its reply, which is 0 for none.
func (r *rig) expect(c *mt.Client, pdu []byte, code exception) {
	r.Helper()
	if reply := r.do(c, pdu); mt.Exception(reply) != byte(code) {
		r.Fatalf("% X got % X, want exception %02X", pdu, reply, code)
	}
}

// expectReply takes the next reply, and checks that it has this id and is no exception.
func (r *rig) expectReply(c *mt.Client, id int) []byte {
	r.Helper()
	f, err := c.Receive()
	if err != nil || int(f.ID) != id || mt.Exception(f.PDU) != 0 {
		r.Fatalf("got reply %d, % X, %v; want reply %d", f.ID, f.PDU, err, id)
	}
	return f.PDU
}

func (r *rig) expectClosed(c *mt.Client) {
	r.Helper()
	if f, err := c.Receive(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		r.Fatalf("the connection is still open: %v, %v", f, err)
	}
}

func (r *rig) expectWrites(want ...[]byte) {
	r.Helper()
	if got := r.plc.Writes(); !slices.EqualFunc(got, want, bytes.Equal) {
		r.Fatalf("the device got the writes % X, want % X", got, want)
	}
}

// awaitItem waits for entry i of one of the gate's lists.
func awaitItem[T any](r *rig, list *[]T, i int) (item T) {
	r.Helper()
	r.await("the gate has been called", func() bool {
		r.gate.mu.Lock()
		defer r.gate.mu.Unlock()
		if i < len(*list) {
			item = (*list)[i]
		}
		return i < len(*list)
	})
	return item
}

func (r *rig) expectSend(i int, outcome ot.Outcome, err error) {
	r.Helper()
	if got := awaitItem(r, &r.gate.sends, i); got.outcome != outcome || !errors.Is(got.err, err) {
		r.Fatalf("send %d ended as %s, %v; want %s, %v", i, got.outcome, got.err, outcome, err)
	}
}

func (r *rig) expectRefusal(i int, cause ot.Cause) {
	r.Helper()
	if got := awaitItem(r, &r.gate.refusals, i); got.Cause != cause || got.Reason == "" {
		r.Fatalf("refusal %d is %+v, want %s", i, got, cause)
	}
}

func (r *rig) awaitQueued(n int) {
	r.Helper()
	u := r.relay.devices["plc"].upstream
	r.await("the requests are queued", func() bool {
		u.mu.Lock()
		defer u.mu.Unlock()
		return u.queue.lanes[0].waiting+u.queue.lanes[1].waiting+u.queue.lanes[2].waiting == n
	})
}

// latch returns a channel and the function that closes it, at the latest when the test ends.
func (r *rig) latch() (<-chan struct{}, func()) {
	opened := make(chan struct{})
	open := sync.OnceFunc(func() { close(opened) })
	r.Cleanup(open)
	return opened, open
}

// record returns a function that lists the requests that the device gets from now on.
func (r *rig) record(hook mt.Hook) func() []mt.Frame {
	var mu sync.Mutex
	var seen []mt.Frame
	r.plc.SetHook(func(f mt.Frame) mt.Action {
		mu.Lock()
		seen = append(seen, f)
		mu.Unlock()
		if hook == nil {
			return mt.Action{}
		}
		return hook(f)
	})
	return func() []mt.Frame {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}

// occupy keeps the device busy with a read until release. order lists the addresses asked after it.
func (r *rig) occupy() (release func(), order func() []uint16) {
	released, release := r.latch()
	seen := r.record(func(mt.Frame) mt.Action {
		<-released
		return mt.Action{}
	})
	r.must(r.clientAt("127.0.0.50").Send(1, read(9999)))
	r.await("the device is busy", func() bool { return len(seen()) == 1 })
	return release, func() (addresses []uint16) {
		for _, f := range seen()[1:] {
			addresses = append(addresses, word(f.PDU, 1))
		}
		return addresses
	}
}

func (r *rig) always(action mt.Action) { r.plc.SetHook(func(mt.Frame) mt.Action { return action }) }

func read(address uint16) []byte { return mt.Read(ot.Holding, address, 1) }

func repeat(pdu []byte, n int) [][]byte { return slices.Repeat([][]byte{pdu}, n) }
