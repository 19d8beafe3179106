package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/internal/audit"
	"reeflexd/ot/opcua/channel"
	ut "reeflexd/ot/opcua/opcuatest"
	"reeflexd/ot/opcua/pki"
)

func secondDevice(t *testing.T, name string) string {
	return strings.Replace(opcuaDevice(ut.NewDevice(t, ut.Encrypted).URL()), "devices.line", "devices."+name, 1)
}

// shownBy asks for a device's certificate as a client does, and checks that it is for the ApplicationUri.
func (g *gateway) shownBy(device, url string) *pki.Certificate {
	g.t.Helper()
	c, err := ut.Dial(g.t, g.addr(device), ut.Identity("client", 2048), nil, channel.None)
	must(g.t, err)
	response, _ := c.Do(&ua.GetEndpointsRequest{EndpointURL: url})
	endpoint := response.(*ua.GetEndpointsResponse).Endpoints[0]
	certificate, err := pki.Parse(endpoint.ServerCertificate)
	must(g.t, err)
	equal(g.t, "the ApplicationUri", endpoint.Server.ApplicationURI, certificate.URI())
	return certificate
}

func TestEachDeviceOfANewGatewayIsAnApplicationOfItsOwnAndStaysTheSame(t *testing.T) {
	t.Parallel()
	g, _ := newTrustingLine(t, linePoints, secondDevice(t, "mill")+opcuaTuner(t))
	g.start()
	line, mill := g.shownBy("line", ""), g.shownBy("mill", "")
	equal(t, "the second ApplicationUri", mill.URI(), line.URI()+":mill")
	contains(t, g.cli("pki", "list"), "server-mill", "Clients of mill must trust")
	g.line()

	g.stop()
	g.put("reeflexd.toml", g.text("reeflexd.toml")+secondDevice(t, "kiln"))
	g.start()
	equal(t, "the first certificate", g.shownBy("line", "").Fingerprint, line.Fingerprint)
	equal(t, "the second certificate", g.shownBy("mill", "").Fingerprint, mill.Fingerprint)
	equal(t, "the third ApplicationUri", g.shownBy("kiln", "").URI(), line.URI()+":kiln")
}

func TestACertificateThatPeersTrustStaysUntilOneIsIssuedWithMoreHosts(t *testing.T) {
	t.Parallel()
	g, device := newTrustingLine(t, linePoints, secondDevice(t, "mill")+opcuaTuner(t))
	own := ut.Identity("gateway", 2048)
	must(t, g.pki().Install(own))
	g.start()
	for _, name := range []string{"line", "mill"} {
		equal(t, "the certificate", g.shownBy(name, "opc.tcp://gateway.example:4840").Fingerprint, own.Fingerprint)
	}
	g.await("name=gateway.example")
	out, _ := g.try("pki", "issue", "line", "--host", "opc.tcp://gateway.example")
	contains(t, out, "is not a host name", "hint:")
	g.cli("pki", "issue", "line", "--host", "gateway.example")
	contains(t, g.cli("pki", "issue", "line", "--host", "203.0.113.7"), "line.der", "restart")

	g.stop()
	g.start()
	issued := g.shownBy("line", "")
	for _, host := range []string{"gateway.example", "203.0.113.7", "127.0.0.1"} {
		must(t, issued.VerifyHostname(host))
	}
	equal(t, "the other device's certificate", g.shownBy("mill", "").Fingerprint, own.Fingerprint)
	c, err := ut.Dial(t, g.addr("line"), ut.Identity("client", 2048), issued, ut.Encrypted)
	must(t, err)
	answered(t, "Good", c.LogIn("tuner", tunerPassword))
	for _, login := range ut.Received[*ua.CreateSessionRequest](device) {
		equal(t, "the gateway's URI at the device", login.ClientDescription.ApplicationURI, own.URI())
	}
}

func TestAnAuthoritysClientsConnectUntilItRevokesThem(t *testing.T) {
	t.Parallel()
	g, device := newLine(t, linePoints, opcuaTuner(t)+"[clients.mes]\ncertificate = 'mes.der'\nwrite = ['line.temp']\n")
	plant := ut.NewAuthority(t, "plant", nil)
	laptop, server, user := plant.Issue("client", "192.0.2.1"), plant.Issue("client", "192.0.2.2"), plant.Issue("user", "192.0.2.3")
	file := func(name string, content []byte) string {
		must(t, os.WriteFile(filepath.Join(g.dir, name), content, 0o600))
		return filepath.Join(g.dir, name)
	}
	file("mes.der", user.Raw)
	authority, empty := file("ca.der", plant.Raw), file("ca.crl", plant.List(time.Now().AddDate(0, 0, -2)))
	for want, args := range map[string][]string{
		"trust-authority":           {"trust", authority, "--role", "client"},
		"needs its revocation list": {"trust-authority", authority, "--role", "client"},
		"is not a role":             {"trust-authority", authority, "--crl", empty},
		"kiln":                      {"trust-authority", authority, "--crl", empty, "--role", "device-kiln"},
		"not a certificate revoc":   {"crl", authority},
		"no trusted authority":      {"crl", empty},
	} {
		out, err := g.try(append([]string{"pki"}, args...)...)
		contains(t, fmt.Sprint(out, err), want, "exit status")
	}
	g.cli("pki", "trust", file("plc.der", device.Identity.Raw), "--role", "device-line")
	out, err := g.try("pki", "trust-authority", authority, "--role", "client", "--crl", empty)
	must(t, err)
	contains(t, out, "authority-client", "a newer one was due")
	g.start()
	g.awaitDevices()
	own, err := g.pki().Own()
	must(t, err)
	dial := func(as *pki.Identity) *ut.Client {
		c, err := ut.Dial(t, g.addr("line"), as, own, ut.Encrypted)
		must(t, err)
		return c
	}
	asUser := func(c *ut.Client) ua.StatusCode {
		answered(t, "Good", c.Create())
		return c.Activate(&ua.X509IdentityToken{CertificateData: user.Raw}, user)
	}
	tuner, mes := dial(laptop), dial(server)
	answered(t, "Good Good", tuner.LogIn("tuner", tunerPassword), asUser(mes))

	contains(t, g.cli("pki", "crl", file("ca.crl", plant.List(time.Now(), laptop, user))), "Certificates on it: 2")
	for _, c := range []*ut.Client{tuner, mes} {
		_, status := c.Next()
		answered(t, "BadConnectionClosed", status)
	}
	_, err = ut.Dial(t, g.addr("line"), laptop, own, ut.Encrypted)
	contains(t, fmt.Sprint(err), "BadSecurityChecksFailed")
	answered(t, "BadIdentityTokenInvalid", asUser(dial(server)))
	g.await("was revoked by")
	contains(t, g.cli("audit", "tail"), "authority-client")
}

func TestARevokedDeviceLosesItsSessionsAndTheNewListIsRecorded(t *testing.T) {
	t.Parallel()
	g, device := newLine(t, linePoints, opcuaTuner(t))
	plant := ut.NewAuthority(t, "plant", nil)
	device.SetIdentity(plant.Issue("device", "127.0.0.1"))
	g.trust(pki.Client, ut.Identity("client", 2048))
	g.put("ca.der", string(plant.Raw))
	g.put("ca.crl", string(plant.List(time.Now().Add(-time.Minute))))
	g.cli("pki", "trust-authority", g.in("ca.der"), "--role", "device-line", "--crl", g.in("ca.crl"))
	g.start()
	g.awaitDevices()
	c := g.line()
	answered(t, "Good", c.Write(ut.Item("Temp", 51.0))...)

	g.put("ca.crl", string(plant.List(time.Now(), device.Identity)))
	g.cli("pki", "crl", g.in("ca.crl"))
	eventually(t, "the status says why", func() bool { return strings.Contains(g.cli("status"), "was revoked by") })
	eventually(t, "the client's session has ended", func() bool { return c.Status(ut.Read("Temp")) != ua.StatusOK })
	eventually(t, "the list is recorded", func() bool { return strings.Contains(g.cli("audit", "tail"), "revokes 1") })
	g.stop()
	g.start()
	must(t, os.RemoveAll(g.in("state/pki/crl")))
	eventually(t, "the loss is recorded", func() bool { return strings.Contains(g.cli("audit", "tail"), "its revocation list is missing") })
	equal(t, "the records of the client and of the authority's three lists", len(g.records(audit.Trust)), 4)
}
