package modbus

import (
	"crypto/tls"
	"crypto/x509"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

type tlsRig struct {
	*rig
	own, tuner *mt.Identity
	holders    sync.Map
}

func newTLSRig(t *testing.T, handshake time.Duration) *tlsRig {
	r := &tlsRig{own: mt.NewIdentity(t, "gateway", nil, time.Hour), tuner: mt.NewIdentity(t, "tuner", nil, time.Hour)}
	r.know(r.tuner)
	r.rig = newRig(t, func(s *setup) {
		s.handshake = handshake
		s.ListenTLS = &ListenTLS{r.own.Certificate, func(_, fingerprint string, from netip.Addr) (ot.Client, bool) {
			_, known := r.holders.Load(fingerprint)
			return ot.Client{Name: "tuner", From: from}, known
		}}
	})
	return r
}

func (r *tlsRig) know(id *mt.Identity) { r.holders.Store(ot.Fingerprint(id.Leaf.Raw), true) }

func (r *tlsRig) as(id *mt.Identity) *mt.Client { return r.client().Secure(id.Config(r.own)) }

func (r *rig) expectReason(i int, part string) {
	r.Helper()
	if got := awaitItem(r, &r.gate.refusals, i); !strings.Contains(got.Reason, part) || got.Client.Name != "" {
		r.Fatalf("refusal %d is %+v, want no client and %q", i, got, part)
	}
}

func TestTheCertificateNamesTheClientForEachRequest(t *testing.T) {
	t.Parallel()
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		r := newTLSRig(t, long)
		config, write := r.tuner.Config(r.own), mt.WriteRegister(1, 2)
		config.MaxVersion = version
		c := r.clientAt("127.0.0.99").Secure(config)
		r.expect(c, write, 0)
		if got := awaitItem(r.rig, &r.gate.entered, 0).Client.Name; got != "tuner" {
			t.Errorf("the client is %q", got)
		}
		r.holders.Clear()
		r.must(c.Send(1, mt.WriteRegister(1, 3)))
		r.expectClosed(c)
		r.expectReason(0, "no client has certificate")
		r.expectWrites(write)
	}
}

func TestOnATLSListenerAKnownAddressNamesNobody(t *testing.T) {
	t.Parallel()
	r := newTLSRig(t, long)
	changed := func(change func(*tls.Config)) *mt.Client {
		config := r.tuner.Config(r.own)
		change(config)
		return r.client().Secure(config)
	}
	expired, namesake := mt.NewIdentity(t, "tuner", nil, -time.Hour), mt.NewIdentity(t, "tuner", r.tuner, time.Hour)
	r.know(expired)
	for i, c := range []struct {
		client *mt.Client
		reason string
	}{
		{r.client(), "does not look like a TLS handshake"},
		{r.as(namesake), "no client has certificate"},
		{r.as(expired), "is valid only from"},
		{changed(func(c *tls.Config) { c.Certificates = nil }), "didn't provide a certificate"},
		{changed(func(c *tls.Config) { c.Certificates[0].PrivateKey = namesake.PrivateKey }), "invalid signature"},
		{changed(func(c *tls.Config) { c.MinVersion, c.MaxVersion = tls.VersionTLS10, tls.VersionTLS11 }), "unsupported versions"},
	} {
		if reply, err := c.client.Do(1, mt.WriteRegister(1, 2)); err == nil {
			t.Fatalf("client %d got % X", i, reply)
		}
		r.expectReason(i, c.reason)
	}
	r.expectWrites()
}

func TestAStalledHandshakeIsClosed(t *testing.T) {
	t.Parallel()
	r := newTLSRig(t, short)
	r.expectClosed(r.client())
	r.expectReason(0, "not complete after")
}

func TestStalledHandshakesCrowdOutOnlyThoseOfTheirOwnAddress(t *testing.T) {
	t.Parallel()
	r := newTLSRig(t, long)
	slow, oldest := r.as(r.tuner), r.clientAt("127.0.0.2")
	for range maxHandshakes - 1 {
		r.clientAt("127.0.0.2")
	}
	r.expectClosed(oldest)
	r.expectRefusal(0, ot.OverLimit)
	r.expect(slow, read(0), 0)
}

func TestRepliesOverTLSSurviveAClientThatReadsLate(t *testing.T) {
	t.Parallel()
	const requests = 3000
	r := newTLSRig(t, long)
	c := r.as(r.tuner)
	r.expect(c, read(0), 0)
	conn := r.relay.openConnections.all()[0]
	r.must(conn.socket.(socketEnd).SetWriteBuffer(4096))
	sent := make(chan error, 1)
	go func() { sent <- c.Send(1, repeat(mt.Read(ot.Holding, 0, 125), requests)...) }()
	r.await("replies back up", func() bool {
		conn.mu.Lock()
		defer conn.mu.Unlock()
		return len(conn.backlog) > 0
	})
	for i := range requests {
		r.expectReply(c, 2+i)
	}
	r.must(<-sent)
}

func TestAnUpstreamsCertificateIsAlwaysVerified(t *testing.T) {
	t.Parallel()
	ca, other := mt.NewIdentity(t, "plant", nil, time.Hour), mt.NewIdentity(t, "other", nil, time.Hour)
	own, plc, expired := mt.NewIdentity(t, "gateway", ca, time.Hour), mt.NewIdentity(t, "plc", ca, time.Hour), mt.NewIdentity(t, "plc", ca, -time.Hour)
	for name, c := range map[string]struct {
		device, trusted *mt.Identity
		name, problem   string
	}{
		"by its issuer":      {plc, ca, "127.0.0.1", ""},
		"by itself":          {plc, plc, "plc.example", ""},
		"another name":       {plc, ca, "plc.example", "is not trusted"},
		"another issuer":     {plc, other, "127.0.0.1", "is not trusted"},
		"expired":            {expired, ca, "127.0.0.1", "expired"},
		"itself and expired": {expired, expired, "127.0.0.1", "valid only from"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRigWith(t, mt.NewTLSDevice(t, c.device.Config(ca)), func(s *setup) {
				s.UpstreamTLS = &UpstreamTLS{own.Certificate, []*x509.Certificate{c.trusted.Leaf}, c.name}
			})
			write := mt.WriteRegister(1, 2)
			if c.problem == "" {
				r.expect(r.client(), write, 0)
				r.expectWrites(write)
				return
			}
			r.expect(r.client(), write, noResponse)
			r.await("the status says why", func() bool { return strings.Contains(r.relay.Health("plc").Problem, c.problem) })
			r.expectWrites()
		})
	}
}
