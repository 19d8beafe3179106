package opcua

import (
	"context"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gopcua/opcua/ua"
	"go.uber.org/goleak"

	"reeflexd/internal/check"
	"reeflexd/ot"
	"reeflexd/ot/opcua/channel"
	ut "reeflexd/ot/opcua/opcuatest"
	"reeflexd/ot/opcua/pki"
	"reeflexd/ot/password"
)

func TestMain(m *testing.M) {
	check.MostlyWaiting()
	goleak.VerifyTestMain(m)
}

var good = ua.StatusOK

// rig is a relay in front of a test device. It is its own gate and directory.
type rig struct {
	*testing.T
	*Relay
	device *ut.Device
	own    *pki.Identity
	store  *pki.Store

	mu       sync.Mutex
	users    map[string]password.Hash
	holders  map[string]string
	address  string
	judge    func(context.Context, *ot.Request) ot.Result
	writes   []ot.Write
	clients  []string
	outcomes []ot.Outcome
	refusals []ot.Refusal
}

func hash(plain string) password.Hash {
	h, err := password.New(plain, password.MinRounds)
	if err != nil {
		panic(err)
	}
	return h
}

// newRig waits until the relay is connected.
func newRig(t *testing.T, change ...func(*rig, *Device)) *rig {
	r := startRig(t, change...)
	r.connected()
	return r
}

func startRig(t *testing.T, change ...func(*rig, *Device)) *rig {
	t.Parallel()
	r := &rig{
		T: t, own: ut.Identity("gateway", 2048), store: pki.Open(t.TempDir()), device: ut.NewDevice(t, ut.Encrypted),
		users: map[string]password.Hash{"tuner": hash("tuner's"), "scada": hash("scada's")}, holders: map[string]string{},
	}
	r.trust(pki.Client, ut.Identity("client", 2048))
	r.trust(pki.Device("line"), r.device.Identity)
	device := Device{
		Name: "line", Listen: "127.0.0.1:0", Modes: []Mode{SignAndEncrypt}, Upstream: r.device.URL(), UpstreamMode: SignAndEncrypt,
		User: ut.User, Password: ut.Password, Timeout: check.Patience, MaxSessions: 8,
	}
	for _, apply := range change {
		apply(r, &device)
	}
	var err error
	r.Relay, err = Start([]Device{device}, r, Trust{r.own, r.store, r}, slog.New(slog.DiscardHandler))
	r.must(err)
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) trust(role pki.Role, who *pki.Identity) {
	r.Helper()
	_, err := r.store.Trust(role, who.Certificate)
	r.must(err)
}

func (r *rig) connected() {
	r.Helper()
	check.Eventually(r, "the relay is connected", func() bool { return r.Health("line").Connected })
}

func (r *rig) problem(text string) {
	r.Helper()
	check.Eventually(r, "the problem is "+text, func() bool { return strings.Contains(r.Health("line").Problem, text) })
}

func (r *rig) dialAs(who string, security channel.Security) (*ut.Client, error) {
	return ut.Dial(r, r.Addr("line").String(), ut.Identity(who, 2048), r.own.Certificate, security)
}

func (r *rig) dial(security channel.Security) *ut.Client {
	r.Helper()
	c, err := r.dialAs("client", security)
	r.must(err)
	return c
}

func (r *rig) logIn(user string) *ut.Client {
	r.Helper()
	c := r.dial(ut.Encrypted)
	r.is(c.LogIn(user, user+"'s"), good)
	return c
}

func (r *rig) is(got, want ua.StatusCode) {
	r.Helper()
	r.are([]ua.StatusCode{got}, want)
}

func (r *rig) are(got []ua.StatusCode, want ...ua.StatusCode) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Fatalf("got %v, want %v", got, want)
	}
}

func (r *rig) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// recorded waits for a refusal.
func (r *rig) recorded(cause ot.Cause, text string) (found ot.Refusal) {
	r.Helper()
	check.Eventually(r, "a refusal says "+text, func() (ok bool) {
		r.locked(func() {
			for _, refusal := range r.refusals {
				if refusal.Cause == cause && strings.Contains(refusal.Reason, text) {
					found, ok = refusal, true
				}
			}
		})
		return ok
	})
	return found
}

// saw checks the writes that reached the gate since it was last called.
func (r *rig) saw(want ...string) {
	r.Helper()
	var got []string
	r.locked(func() {
		for _, w := range r.writes {
			got = append(got, w.String()+" = "+w.Value.Type().String()+" "+w.Value.String())
		}
		r.writes = nil
	})
	if !slices.Equal(got, want) {
		r.Fatalf("the gate saw\n%q, want\n%q", got, want)
	}
}

func (r *rig) deviceGot(writes int) {
	r.Helper()
	if got := len(ut.Received[*ua.WriteRequest](r.device)); got != writes {
		r.Fatalf("the device got %d writes, want %d", got, writes)
	}
}

func (r *rig) Password(client string) (h password.Hash, ok bool) {
	r.locked(func() { h, ok = r.users[client] })
	return h, ok
}

func (r *rig) Holder(fingerprint string) (client string, ok bool) {
	r.locked(func() { client, ok = r.holders[fingerprint] })
	return client, ok
}

func (r *rig) HasHolders() (ok bool) {
	r.locked(func() { ok = len(r.holders) > 0 })
	return ok
}

func (r *rig) Identify(_ string, from netip.Addr) (client ot.Client, ok bool) {
	r.locked(func() { client = ot.Client{Name: r.address, From: from} })
	return client, client.Name != ""
}

func (*rig) MapsMembers(string, ot.Address) bool { return false }

func (*rig) LimitsArgumentsAfter(string, ot.Address, int) bool { return false }

func (r *rig) Refused(refusal ot.Refusal) {
	r.locked(func() { r.refusals = append(r.refusals, refusal) })
}

func (r *rig) Enter(ctx context.Context, request *ot.Request) ot.Passage {
	p := passage{ctx: ctx, request: request, judge: r.forward}
	r.locked(func() {
		r.writes, r.clients = append(r.writes, request.Writes...), append(r.clients, request.Client.Name)
		if r.judge != nil {
			p.judge = r.judge
		}
	})
	return p
}

func (r *rig) judgeBy(judge func(context.Context, *ot.Request) ot.Result) {
	r.locked(func() { r.judge = judge })
}

func (r *rig) forward(ctx context.Context, request *ot.Request) ot.Result {
	outcome, _ := request.Link.Send(ctx, ot.Ordinary, func() bool { return true })
	r.locked(func() { r.outcomes = append(r.outcomes, outcome) })
	return ot.Result{Answer: map[ot.Outcome]ot.Answer{
		ot.Acknowledged: ot.Forwarded, ot.DeviceRefused: ot.Forwarded, ot.NotSent: ot.Unreachable, ot.Unanswered: ot.Silent,
	}[outcome]}
}

func (r *rig) outcomesAre(want ...ot.Outcome) {
	r.Helper()
	var got []ot.Outcome
	check.Eventually(r, "the writes have ended", func() bool {
		r.locked(func() { got = slices.Clone(r.outcomes) })
		return len(got) >= len(want)
	})
	if !slices.Equal(got, want) {
		r.Fatalf("the outcomes are %v, want %v", got, want)
	}
}

type passage struct {
	ctx     context.Context
	request *ot.Request
	judge   func(context.Context, *ot.Request) ot.Result
}

func (p passage) Finish() ot.Result { return p.judge(p.ctx, p.request) }

func (passage) MayShareRead() bool { return false }

func (p passage) Lane() ot.Lane {
	if strings.HasSuffix(p.request.Writes[0].Name, "Stop") {
		return ot.Urgent
	}
	return ot.Ordinary
}
