package e2e

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"reeflexd/internal/audit"
	"reeflexd/ot/modbus/modbustest"
)

func TestMCPTakesOnlyAClientsTokenFromNoOtherOrigin(t *testing.T) {
	t.Parallel()
	g, device, _ := startAgents(t)
	url, write := g.status().HTTP, rpc("write_points", onDevice("oven")+`,"values":{"temp_sp":56}`)
	contains(t, exchangeOf(mcpRequest(t, url, "nobody", write)), "401 ")
	contains(t, exchangeOf(mcpRequest(t, url, "ann", write)), "403 ", "a person's")
	contains(t, exchangeOf(mcpRequest(t, url, "tuner", write, "Origin", "http://127.0.0.1:1")), "403 ", "another origin")
	contains(t, exchangeOf(mcpRequest(t, url, "tuner", write, "Origin", "null")), "403 ")
	contains(t, exchangeOf(mcpRequest(t, url, "tuner", " ["+write+"]")), "400 ", "batches")
	contains(t, exchangeOf(mcpRequest(t, url, "tuner", write+strings.Repeat(" ", 256<<10))), "413 ")
	contains(t, exchangeOf(mcpRequest(t, url, "tuner", rpc("get_budget", `"points":[`+strings.Repeat("{},", 256)+"0]"))), "413 ", "256 JSON objects")
	contains(t, exchangeOf(mcpRequest(t, url, "tuner", write[:40])), "400 ")
	contains(t, g.cli("audit", "export"), "reeflexd.http/unauthorized", "a person's", "another origin")

	contains(t, exchangeOf(mcpRequest(t, url, "tuner", rpc("get_budget", ""), "Origin", url)), "200 ", "physical_writes")
	g.replace("reeflexd.toml", tokenLine("tuner"), "")
	g.cli("reload")
	contains(t, exchangeOf(mcpRequest(t, url, "tuner", write)), "401 ")
	equal(t, "the device's writes", len(device.Writes()), 0)
}

func TestAStreamOfNewsEndsWhenAReloadTakesItsTokenAway(t *testing.T) {
	t.Parallel()
	g, _, _ := startAgents(t)
	const listen = `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},"_meta":{` +
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
	url := g.status().HTTP
	older := mcpRequest(t, url, "fanner", "", "Mcp-Session-Id", "s")
	older.Method = http.MethodGet
	var streams []io.Reader
	for _, request := range []*http.Request{older, mcpRequest(t, url, "fanner", listen, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "subscriptions/listen")} {
		response, err := (&http.Client{Timeout: patience}).Do(request)
		must(t, err)
		defer response.Body.Close()
		equal(t, "the kind of answer", response.Header.Get("Content-Type"), "text/event-stream")
		streams = append(streams, response.Body)
	}
	g.replace("reeflexd.toml", tokenLine("fanner"), tokenLine("new"))
	g.cli("reload")
	_, err := io.ReadAll(io.MultiReader(streams...))
	must(t, err)
}

func TestAnAgentsWriteIsNotSentOnceItHasLeft(t *testing.T) {
	t.Parallel()
	g, device, _ := startAgents(t)
	ctx, leave := context.WithCancel(t.Context())
	device.SetHook(func(modbustest.Frame) modbustest.Action {
		leave()
		return modbustest.Action{Ignore: true}
	})
	exchangeOf(mcpRequest(t, g.status().HTTP, "tuner", rpc("write_points", onDevice("oven")+`,"values":{"temp_sp":56}`)).WithContext(ctx))
	eventually(t, "it is decided", func() bool { return len(g.records(audit.Decision)) > 0 })
	contains(t, g.records(audit.Decision)[0].Reason, "its client left")
	equal(t, "the device's writes", len(device.Writes()), 0)
}

// stall sends many copies of a request of "fanner" on each of some connections, and never reads an answer.
func stall(t testing.TB, url, body string, connections, copies int) {
	unread(t, url, onTheWire(t, mcpRequest(t, url, "fanner", body)), connections, copies)
}

func TestACallBeyondTheLimitOfThoseThatWaitForHoldsIsAnsweredAtOnce(t *testing.T) {
	t.Parallel()
	g, _, a := startAgents(t)
	id, url := a.write("oven", `"fan_speed":90`).HoldID, g.status().HTTP
	const calls = 21
	answers := make(chan string, calls)
	for range calls {
		request := mcpRequest(t, url, "tuner", rpc("get_hold", `"hold_id":"`+id+`","wait_seconds":50`))
		go func() { answers <- exchangeOf(request) }()
	}
	contains(t, <-answers, `"status":"pending"`)
	g.cli("holds", "approve", id)
	for range calls - 1 {
		contains(t, <-answers, `"status":"approved"`)
	}
}

func TestAStalledAgentHoldsUpNeitherTheGateNorOtherAgentsNorAStop(t *testing.T) {
	t.Parallel()
	g, device, a := startAgents(t)
	url, fanner := g.status().HTTP, g.agent("fanner")
	id := fanner.write("oven", `"fan_speed":90`).is("require_approval", "point_limit", "wait_for_approval").HoldID
	stall(t, url, rpc("get_hold", `"hold_id":"`+id+`","wait_seconds":50`), 30, 1)
	stall(t, url, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, 2, 400)
	g.oven().expect(passed, tempSP, 560)
	a.write("oven", `"temp_sp":57`).is("allow", "default_allow", "none")
	fanner.write("oven", `"fan_speed":1`).is("allow", "default_allow", "none")

	release := make(chan struct{})
	resume := sync.OnceFunc(func() { close(release) })
	defer resume()
	device.SetHook(func(modbustest.Frame) modbustest.Action {
		<-release
		return modbustest.Action{}
	})
	opened := 0
	eventually(t, "the agent is turned away", func() bool {
		if opened += 5; opened <= 500 {
			stall(t, url, rpc("read_points", `"device":"oven","points":["lamp"]`), 5, 1)
		}
		return strings.HasPrefix(exchangeOf(mcpRequest(t, url, "fanner", rpc("get_budget", ""))), "429 ")
	})
	a.call("get_budget", "").has("physical_writes")
	resume()
	g.stop()
}
