package opcua

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gopcua/opcua"
	"github.com/gopcua/opcua/ua"

	"reeflexd/internal/check"
	"reeflexd/ot/opcua/channel"
	ut "reeflexd/ot/opcua/opcuatest"
	"reeflexd/ot/opcua/pki"
)

// behind puts a network before the device, whose URL has a path.
func behind(network **ut.Network, path string, screen ut.Screen) func(*rig, *Device) {
	return func(r *rig, d *Device) {
		*network = ut.NewNetwork(r, strings.TrimPrefix(r.device.URL(), "opc.tcp://"))
		if screen != nil {
			(*network).ScreenBy(screen)
		}
		d.Upstream = (*network).URL() + path
	}
}

func TestADeviceThatRefusesEveryUnsecuredChannelIsKnownByItsTrustedCertificate(t *testing.T) {
	var network *ut.Network
	r := startRig(t, func(r *rig, _ *Device) {
		r.store = pki.Open(t.TempDir())
		r.trust(pki.Client, ut.Identity("client", 2048))
	}, behind(&network, "", func(_, policy string) ua.StatusCode {
		if policy == channel.None.Policy {
			return ua.StatusBadSecurityPolicyRejected
		}
		return good
	}))
	r.problem("reeflexd pki trust FILE --role device-line")
	r.trust(pki.Device("line"), ut.Identity("gateway", 2048))
	r.trust(pki.Device("line"), r.device.Identity)
	r.connected()
	dials := network.Dials()
	r.are(r.logIn("tuner").Write(temp), good)
	check.Equal(t, "the connections of a login", network.Dials()-dials, 1)
}

func TestADeviceWithADiscoveryURLOfItsOwnIsReachedByEitherURL(t *testing.T) {
	for _, path := range []string{"/milo", "/milo/", "/milo/discovery"} {
		t.Run(path, func(t *testing.T) {
			var network *ut.Network
			r := startRig(t, func(r *rig, _ *Device) {
				r.store = pki.Open(t.TempDir())
				r.trust(pki.Client, ut.Identity("client", 2048))
				r.device.Intercept(func(request ua.Request) (ua.Response, bool) {
					_, discovers := request.(*ua.GetEndpointsRequest)
					return &ua.GetEndpointsResponse{Endpoints: []*ua.EndpointDescription{{
						EndpointURL: "opc.tcp://127.0.0.1:0/milo", ServerCertificate: r.device.Identity.Raw,
						Server:       &ua.ApplicationDescription{ApplicationName: ua.NewLocalizedText("milo")},
						SecurityMode: ut.Encrypted.Mode, SecurityPolicyURI: ut.Encrypted.Policy,
					}}}, discovers
				})
			}, behind(&network, path, func(url, policy string) ua.StatusCode {
				want := map[bool]string{true: "/milo/discovery", false: "/milo"}[policy == channel.None.Policy]
				if !strings.HasSuffix(strings.TrimSuffix(url, "/"), want) {
					return ua.StatusBadSecurityChecksFailed
				}
				return good
			}))
			r.problem("pki trust " + r.device.Identity.Short())
			r.trust(pki.Device("line"), r.device.Identity)
			r.connected()
			r.are(r.logIn("tuner").Write(temp), good)
		})
	}
}

func TestASecureHandshakeMayTakeElevenSeconds(t *testing.T) {
	var network *ut.Network
	newRig(t, behind(&network, "", func(_, policy string) ua.StatusCode {
		if policy != channel.None.Policy {
			time.Sleep(11 * time.Second)
		}
		return good
	}))
	check.Equal(t, "the connections", network.Dials(), 2)
}

func TestClientsThatLogInTogetherDoNotWaitForEachOthersHandshakes(t *testing.T) {
	const clients = 5
	var network *ut.Network
	r := newRig(t, behind(&network, "", nil))
	var begun atomic.Int32
	together, all := context.WithTimeout(t.Context(), check.Patience)
	defer all()
	network.ScreenBy(func(string, string) ua.StatusCode {
		if begun.Add(1) == clients {
			all()
		}
		<-together.Done()
		return good
	})
	var logins sync.WaitGroup
	for range clients {
		c := r.dial(ut.Encrypted)
		logins.Go(func() {
			if status := c.LogIn("tuner", "tuner's"); status != good {
				t.Errorf("a login got %v", status)
			}
		})
	}
	logins.Wait()
}

func TestAClientThatReconnectsWithNoPauseIsSlowedDownAndComesBack(t *testing.T) {
	var device *ut.Network
	r := newRig(t, behind(&device, "", nil))
	front := ut.NewNetwork(t, r.Addr("line").String())
	c := r.gopcua(front.URL(), ut.Encrypted, opcua.AutoReconnect(true))
	began := time.Now()
	device.Cut()
	time.Sleep(4 * time.Second)
	if dials, most := front.Dials(), 2+promptRefusals+2*int(time.Since(began)/refusalPause); dials > most {
		t.Fatalf("the client connected %d times, want at most %d", dials, most)
	}
	device.Mend()
	check.Eventually(t, "the client is back", func() bool { return c.State() == opcua.Connected })
}

func TestAWrongPasswordIsTriedThreeTimesInAll(t *testing.T) {
	r := startRig(t, func(_ *rig, d *Device) { d.Password = "wrong" })
	p := r.fronts["line"].plant
	for tries, next := range []string{"again in 1m0s", "again in 1h0m0s", "restart"} {
		r.problem(next)
		r.problem("BadUserAccessDenied")
		r.is(r.dial(ut.Encrypted).LogIn("tuner", "tuner's"), ua.StatusBadNoCommunication)
		time.Sleep(3 * minBackoff)
		check.Equal(t, "the tries", len(ut.Received[*ua.ActivateSessionRequest](r.device)), tries+1)
		p.mu.Lock()
		p.retry.notBefore = time.Time{}
		p.mu.Unlock()
	}
	time.Sleep(3 * minBackoff)
	check.Equal(t, "the tries", len(ut.Received[*ua.ActivateSessionRequest](r.device)), 3)
}
