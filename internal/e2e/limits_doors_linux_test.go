//go:build interop

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"reeflexd/ot/modbus/modbustest"
)

// awaitAnswers waits for the first byte on each connection, or for its end.
func awaitAnswers(conns []net.Conn) {
	for _, conn := range conns {
		_, _ = conn.Read(make([]byte, 1))
	}
}

func (g *gateway) peakIsBelow(mebibytes int) {
	g.t.Helper()
	g.logPeak()
	equal(g.t, fmt.Sprint("whether the peak is below ", mebibytes, " MiB"), g.kibibytes("VmHWM")>>10 < mebibytes, true)
}

func largest(e envelope) envelope {
	return e.with(`params={"note":"` + strings.Repeat("x", 255<<10) + `"}`)
}

// startWithLargestHolds has as many holds as a client can have, and returns the id of the last.
func startWithLargestHolds(t *testing.T) (g *gateway, bot caller, id string) {
	g = startCapped(t, httpIdentities)
	bot = g.caller("bot")
	for i := range 20 {
		id = bot.decide(largest(modeChange).in(fmt.Sprint(i))).heldBy("mode_change_live")
	}
	return g, bot, id
}

func TestLargeBodiesBeyondTheLimitWaitTheirTurnAndHoldUpNobodyElse(t *testing.T) {
	g := startCapped(t, httpIdentities)
	bot := g.caller("bot")
	body := largest(edit).String()
	unfinished := fmt.Sprintf("POST /v1/decide HTTP/1.1\r\nHost: gateway\r\nAuthorization: %s\r\nContent-Length: %d\r\n\r\n%s", bot.token, len(body), body[1:])
	conns := unread(t, bot.url, unfinished, 1000, 1)
	bot.decide(edit).allowed()
	bot.as("other").decide(largest(edit)).allowed()
	refused := 0
	for _, conn := range conns {
		if line := make([]byte, len("HTTP/1.1 429")); mayRead(conn, line) && string(line) == "HTTP/1.1 429" {
			refused++
		}
		conn.Close()
	}
	equal(t, "whether most were told to try again", refused > len(conns)/2, true)
	bot.decide(largest(edit)).allowed()
	g.peakIsBelow(256)
}

func mayRead(conn net.Conn, into []byte) bool {
	_, err := io.ReadFull(conn, into)
	return err == nil
}

func TestUnreadListsOfTheLargestHoldsFitTheMemoryCap(t *testing.T) {
	g, bot, id := startWithLargestHolds(t)
	awaitAnswers(unread(t, bot.url, "GET /v1/holds HTTP/1.1\r\nHost: gateway\r\nAuthorization: "+bot.token+"\r\n\r\n", 500, 2))
	bot.decide(edit).allowed()
	bot.as("ann").hold(id)
	g.peakIsBelow(256)
}

func TestHeadersAtTheLimitOnEveryConnectionFitTheMemoryCap(t *testing.T) {
	g := startCapped(t, httpIdentities)
	bot := g.caller("bot")
	request := "GET /healthz HTTP/1.1\r\nHost: gateway\r\n"
	for i := 0; len(request) < 19<<10; i++ {
		request += fmt.Sprintf("%x:\n", i)
	}
	awaitAnswers(unread(t, bot.url, request, 1000, 1))
	bot.decide(edit).allowed()
	g.peakIsBelow(256)
}

func TestUnreadConsoleCardsOfTheLargestHoldFitTheMemoryCap(t *testing.T) {
	g, _, id := startWithLargestHolds(t)
	guest := g.signedIn("guest")
	awaitAnswers(guest.stall("holds/"+id, 800, 20))
	guest.get("state").ok()
	ann := g.signedIn("ann")
	ann.get("holds/" + id).ok()
	ann.post("v1/holds/"+id+"/resolve", `{"decision":"approve"}`).ok()
	g.peakIsBelow(256)
}

func TestConsoleSessionsAndBodiesBeyondTheLimitsLeaveOtherPeopleSignedIn(t *testing.T) {
	g := startCapped(t, httpIdentities)
	bob, first, second := g.signedIn("bob"), g.signedIn("ann"), g.signedIn("ann")
	for range 31 {
		second.fetch(http.MethodGet, "api/decisions", "").ok()
		exchange, err := http.NewRequest(http.MethodPost, bob.url+"api/session", strings.NewReader(`{"token":"token-of-ann"}`))
		must(t, err)
		exchange.Header.Set("Reeflexd-Console", "1")
		contains(t, exchangeOf(exchange), "200 ")
	}
	first.get("state").fails(401, "unauthorized")
	second.get("state").ok()
	padded := func(size int) string { return `{"token":"token-of-bob"}` + strings.Repeat(" ", size-24) }
	bob.post("session", padded(16<<10+1)).fails(400, "invalid_request")
	bob.get("state").ok()
	bob.post("session", padded(16<<10)).ok()
}

func startCappedAgents(t *testing.T, morePoints string) (g *gateway, address string, a agent) {
	g = newGateway(t, modbusDevice("oven", modbustest.NewDevice(t).Addr(), 1)+tuner+agents)
	g.put("mappings/oven/more.toml", morePoints)
	g.capped = true
	g.start()
	return g, g.status().HTTP, g.agent("tuner")
}

func TestMCPMessagesAtTheLimitsOnManyConnectionsFitTheMemoryCap(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for name, body := range map[string]string{
		"many objects": `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_budget","_meta":{"x":[` + strings.Repeat(`{"":0},`, 36_000) + `0]}}}`,
		"many lists":   `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_budget","_meta":{"x":[` + strings.Repeat(`[0],`, 64_000) + `0]}}}`,
		"many digits":  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_budget","_meta":{"x":[` + strings.Repeat(`1,`, 130_000) + `0]}}}`,
		"many values":  rpc("write_points", onDevice("oven")+`,"values":{"fan_speed":[`+strings.Repeat("0,", 130_000)+`0]}`),
		"deep":         rpc("explain_write", `"device":"oven","values":{"fan_speed":`+nested(990)+`}`),
		"deeper":       rpc("explain_write", `"device":"oven","values":{"fan_speed":`+nested(8000)+`}`),
	} {
		t.Run(name, func(t *testing.T) {
			g, address, a := startCappedAgents(t, "")
			awaitAnswers(unread(t, address, onTheWire(t, mcpRequest(t, address, "fanner", body)), 200, 1))
			a.call("get_budget", "").has("physical_writes")
			g.peakIsBelow(256)
		})
	}
}

func TestUnreadMCPListingsAtTheLimitFitTheMemoryCap(t *testing.T) {
	var points strings.Builder
	for i := range 500 {
		fmt.Fprintf(&points, "[points.c%d]\ncoil = %[1]d\ndescription = %q\n", i+1, strings.Repeat("x", 1000))
	}
	g, address, a := startCappedAgents(t, points.String())
	awaitAnswers(unread(t, address, onTheWire(t, mcpRequest(t, address, "fanner", rpc("list_points", `"limit":500`))), 100, 8))
	a.call("list_points", `"limit":500`).has("c49")
	a.call("list_decisions", `"limit":201`).fails("from 1 to 200")
	a.call("list_points", `"limit":501`).fails("from 1 to 500")
	a.call("read_points", `"device":"oven","points":[`+strings.Repeat(`"c1",`, 500)+`"c1"]`).fails("1 to 500")
	var values []string
	for i := range 2001 {
		values = append(values, fmt.Sprintf(`"p%d":1`, i))
	}
	a.write("oven", strings.Join(values, ",")).fails("1 to 2000 values")
	g.peakIsBelow(256)
}

func TestMCPStreamsBeyondTheLimitAreRefusedForThatClientAlone(t *testing.T) {
	_, address, _ := startCappedAgents(t, "")
	listen := func(name string) string {
		return statusLine(t, caller{t: t, url: address}.dial("GET /mcp HTTP/1.1\r\nHost: localhost\r\nMcp-Session-Id: s\r\nAuthorization: Bearer token-of-"+name+"\r\n\r\n"))
	}
	for range 16 {
		contains(t, listen("fanner"), "200")
	}
	contains(t, listen("fanner"), "405")
	contains(t, listen("tuner"), "200")
	contains(t, exchangeOf(mcpRequest(t, address, "fanner", rpc("get_budget", ""))), "200 ")
}

func TestMQTTMessagesBeyondTheLimitAreCutAsTheyArrive(t *testing.T) {
	h := mosquitto(t)
	s := newSite(t, h, "")
	s.capped = true
	s.start()
	s.awaitBroker(true)
	w := h.watch(t)
	id, request := s.hold(w)
	answer := s.ana.answer("approve", id, request)
	padded := func(size int) []byte { return []byte(string(answer) + strings.Repeat(" ", size-len(answer))) }
	w.refusedAnswer(id, padded(16<<10+1), "payload_too_large")
	w.refusedAnswer(id, append([]byte("\n"), padded(128<<20)...), "payload_too_large")
	w.answer(id, padded(16<<10))
	w.outcome(id, "approved")
	s.peakIsBelow(64)
}

func TestDecisionsBeyondWhatTheBrokerTakesAreCountedAndNotKept(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	g := startCapped(t, httpIdentities+"[budgets]\nobjects_touched = 'unlimited'\n[mqtt]\nbroker = 'tcp://"+listener.Addr().String()+"'\n")
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()
	// This broker reads everything and keeps the connection alive, but acknowledges nothing.
	var heard lockedBuffer
	go func() { _, _ = io.Copy(&heard, conn) }() // It ends with the connection.
	const connack, pingresp = "\x20\x02\x00\x00", "\xD0\x00"
	_, err = io.WriteString(conn, connack)
	must(t, err)
	bot, body := g.caller("bot"), largest(edit).String()
	for range 500 {
		request, err := http.NewRequest(http.MethodPost, bot.url+"/v1/decide", strings.NewReader(body))
		must(t, err)
		request.Header.Set("Authorization", bot.token)
		contains(t, exchangeOf(request), `"allow"`)
		_, err = io.WriteString(conn, pingresp)
		must(t, err)
	}
	id := bot.decide(modeChange).heldBy("mode_change_live")
	eventually(t, "the request is published", func() bool { return strings.Contains(heard.String(), "holds/"+id) })
	bot.as("ann").post("/v1/freeze", "").ok()
	eventually(t, "the status counts what was missed", func() bool {
		text := heard.String()
		_, count, _ := strings.Cut(text[max(strings.LastIndex(text, `"missed_records"`), 0):], ":")
		return strings.Contains(text, `"frozen":true`) && !strings.HasPrefix(count, "0")
	})
	equal(t, "whether the heap stayed small", g.kibibytes("RssAnon")>>10 < 110, true)
	t.Logf("anonymous memory: %d MiB", g.kibibytes("RssAnon")>>10)
}

func TestRequestsBeyondTheLimitsOfTheOperatorsTerminalAreNotShown(t *testing.T) {
	h := mosquitto(t)
	keyboard, keys, err := os.Pipe()
	must(t, err)
	defer keys.Close()
	cmd := (&gateway{capped: true}).command("operator", "--broker", h.URL, "--key", newSigner(t, "ana").file)
	cmd.Stdin = keyboard
	terminal := &gateway{t: t, process: launch(t, cmd)}
	terminal.await("Waiting for requests")
	publisher := &watcher{t: t, conn: h.dial(t, edge1+"status")}
	for i, members := range []string{
		`"why":"` + strings.Repeat("x", 8<<20) + `"`,
		`"writes":[` + strings.Repeat("{},", 2<<20) + `{}]`,
		`"writes":[` + strings.Repeat("{},", 20_000) + `{}]`,
		`"exceeds":[` + strings.Repeat("{},", 2<<20) + `{}]`,
		`"writes":[{"to":[` + strings.Repeat("0,", 4_000_000) + `0]}]`,
	} {
		id := fmt.Sprintf("%032x", i)
		publisher.publish("holds/"+id, []byte(`{"site":"north","gateway":"edge-1","id":"`+id+`","summary":"junk",`+members+`}`), false)
		terminal.await(id + " is not shown: it is larger than")
	}
	id := strings.Repeat("f", 32)
	publisher.publish("holds/"+id, []byte(`{"site":"north","gateway":"edge-1","id":"`+id+`","summary":"junk","writes":[`+strings.Repeat("{},", 19_999)+`{}]}`), false)
	terminal.await("[a] approve")
	terminal.peakIsBelow(256)
}
