package e2e

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"reeflexd/internal/audit"
)

func (c caller) dial(request string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(c.url, "http://"))
	must(c.t, err)
	c.t.Cleanup(func() { conn.Close() })
	must(c.t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, request)
	must(c.t, err)
	return conn
}

// unread sends a request some times over on each of many connections, and reads nothing.
func unread(t testing.TB, address, request string, connections, copies int) (conns []net.Conn) {
	text := []byte(strings.Repeat(request, copies))
	for range connections {
		conn := caller{t: t, url: address}.dial("")
		must(t, conn.(*net.TCPConn).SetReadBuffer(1024))
		go func() { _, _ = conn.Write(text) }() // It ends when either side closes.
		conns = append(conns, conn)
	}
	return conns
}

func onTheWire(t testing.TB, request *http.Request) string {
	var text strings.Builder
	must(t, request.Write(&text))
	return text.String()
}

func statusLine(t testing.TB, conn net.Conn) string {
	line, err := bufio.NewReader(conn).ReadString('\n')
	must(t, err)
	return line
}

func TestSlowAndOversizedRequestsAreBounded(t *testing.T) {
	t.Parallel()
	bot := startCapped(t, httpIdentities).caller("bot")
	head := "POST /v1/decide HTTP/1.1\r\nHost: gateway\r\nAuthorization: " + bot.token + "\r\n"
	silent, slowBody := bot.dial(""), bot.dial(head+"Content-Length: 100\r\n\r\n{")

	const limit = 256 << 10
	padded := func(size int) string { return edit.String() + strings.Repeat(" ", size-len(edit.String())) }
	bot.post("/v1/decide", padded(limit)).allowed()
	bot.post("/v1/decide", padded(limit+1)).fails(413, "payload_too_large")
	contains(t, statusLine(t, bot.dial(head+"Content-Length: 99999999999\r\n\r\n")), "413")
	contains(t, statusLine(t, bot.dial(head+"Padding: "+strings.Repeat("x", 32<<10)+"\r\n\r\n")), "431")

	chunked := func(body string) string {
		return statusLine(t, bot.dial(fmt.Sprintf("%sTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", head, len(body), body)))
	}
	contains(t, chunked(edit.String()), "200")
	contains(t, chunked(padded(limit)), "200")
	contains(t, chunked(padded(limit+1)), "413")
	lines := func(n int) string { return strings.Repeat("Padding: "+strings.Repeat("x", 60)+"\r\n", n) }
	contains(t, statusLine(t, bot.dial("GET /healthz HTTP/1.1\r\nHost: gateway\r\n"+lines(99)+"\r\n")), "200")
	contains(t, statusLine(t, bot.dial("GET /healthz HTTP/1.1\r\nHost: gateway\r\n"+lines(101))), "400")
	bot.post("/v1/decide", edit.String()+strings.Repeat("\n", 10_000)).allowed()

	contains(t, statusLine(t, slowBody), "408")
	_, err := io.ReadAll(silent)
	must(t, err)
	bot.decide(edit).allowed()
}

func TestAConnectionBeyondTheBoundTakesThePlaceOfTheIdlest(t *testing.T) {
	t.Parallel()
	bot := startCapped(t, httpIdentities).caller("bot")
	const health = "GET /healthz HTTP/1.1\r\nHost: gateway\r\n\r\n"
	silent := bot.dial("")
	var last net.Conn
	for range 1024 {
		last = bot.dial(health)
		contains(t, statusLine(t, last), "200")
	}
	_, _ = io.WriteString(silent, health) // It should be closed.
	n, _ := silent.Read(make([]byte, 1))
	equal(t, "the bytes that the idlest still gets", n, 0)
	bot.as("ann").post("/v1/freeze", "").ok()
	_, err := io.WriteString(last, health)
	must(t, err)
	contains(t, statusLine(t, last), "200")
}

func TestSessionsAndNoncesAreRefusedAtTheirBoundsAndNeverEvicted(t *testing.T) {
	t.Parallel()
	g := startCapped(t, httpIdentities+"max_sessions = 2\nmax_nonces = 2\n")
	bot := g.caller("bot")
	other := bot.as("other")
	bot.decide(stepOf("1").with(`meta.nonce="a"`)).allowed()
	bot.decide(edit.in("second").with(`meta.nonce="b"`)).allowed()
	bot.decide(edit.in("third")).is("deny", "too_many_sessions")
	bot.decide(edit.with(`meta.nonce="c"`)).is("deny", "too_many_nonces")
	contains(t, bot.decide(edit.with(`meta.nonce="a"`)).fails(400, "invalid_envelope").Detail, "meta.nonce")
	bot.decide(stepOf("0.1")).heldBy(overBudget)
	bot.decide(edit).allowed()
	other.decide(edit.in("third").with(`meta.nonce="a"`)).allowed()

	g.kill()
	g.start()
	g.caller("bot").decide(edit.in("third")).is("deny", "too_many_sessions")
}

func TestSessionsAndNoncesLeaveWithTheWindow(t *testing.T) {
	t.Parallel()
	_, bot, _ := startHTTP(t, "max_sessions = 1\nmax_nonces = 1\n[budgets]\nwindow = '100ms'\n")
	bot.decide(edit.with(`meta.nonce="a"`)).allowed()
	tries := 0
	eventually(t, "a new session and a new nonce find room", func() bool {
		tries++
		return bot.decide(edit.in("next").with(fmt.Sprintf(`meta.nonce="%d"`, tries))).Decision == "allow"
	})
}

func TestARepeatedDenialIsOneRecordAndACount(t *testing.T) {
	t.Parallel()
	g, bot, _ := startHTTP(t, "")
	const rule = "outside_operating_envelope_prod"
	id := bot.decide(stepOf("2")).is("deny", rule).ID
	for range 20 {
		equal(t, "the id of a repeat", bot.decide(stepOf("2")).is("deny", rule).ID, id)
	}
	records := g.recordsBy(audit.Decision, rule)
	equal(t, "the records", fmt.Sprint(len(records), records[0].DecisionID), "1"+id)
	equal(t, "the count", g.recordsBy(audit.Repeat, rule)[0].Count, 20)
}

func TestATokenFromTheCommandLineWorksOverTLS(t *testing.T) {
	t.Parallel()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})

	g := newGateway(t, "")
	g.put("cert.pem", string(chain))
	g.put("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	lines := strings.Split(g.cli("token"), "\n")
	g.put("reeflexd.toml", preamble+"[http]\nlisten = '127.0.0.1:0'\ncert = 'cert.pem'\nkey = 'key.pem'\n[clients.bot]\n"+lines[4])
	g.start()

	bot, roots := g.caller("bot"), x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	bot.client.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}
	contains(t, bot.url, "https://")
	bot.get("/healthz").ok()
	hint, _ := io.ReadAll(caller{t: t, url: strings.TrimPrefix(bot.url, "https://")}.dial("GET / HTTP/1.0\r\n\r\n")) // The text shows any failure.
	contains(t, string(hint), "takes https://")
	for _, wrong := range []string{"", "Bearer", lines[1], "Basic " + lines[1], "Bearer " + strings.Split(lines[4], `"`)[1]} {
		bot.token = wrong
		bot.get("/v1/holds").fails(401, "unauthorized")
	}
	bot.token = "bearer " + lines[1]
	bot.decide(edit).allowed()
}

func TestAGatewayWithNoTokenOpensNoPort(t *testing.T) {
	t.Parallel()
	equal(t, "the API's address", startGateway(t, "").status().HTTP, "")
}
