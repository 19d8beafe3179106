package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// agents go on from a client's table, and give that client the token of "tuner".
var agents = tokenLine("tuner") + "[clients.fanner]\nwrite = ['oven.fan_speed']\n" + tokenLine("fanner") +
	"[people.ann]\nroles = ['operator']\n" + tokenLine("ann") + "[http]\nlisten = '127.0.0.1:0'\n"

func startAgents(t testing.TB) (*gateway, *modbustest.Device, agent) {
	device := modbustest.NewDevice(t)
	device.Set(ot.Holding, tempSP, 550)
	g := newGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner+agents)
	// The panel would add a recipe, and would keep a test from taking preheat away.
	must(t, os.Remove(g.path("mappings/oven/panel.toml")))
	g.capped = true
	g.start()
	return g, device, g.agent("tuner")
}

// An agent is the Go SDK's client. It checks each answer against its tool's output schema.
type agent struct {
	t       testing.TB
	session *sdk.ClientSession
	schemas map[string]*jsonschema.Schema
	// news has a value for each time that the agent is told that its tools have changed.
	news chan struct{}
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer token-of-"+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func (g *gateway) agent(name string) agent {
	g.t.Helper()
	a := agent{t: g.t, schemas: map[string]*jsonschema.Schema{}, news: make(chan struct{}, 100)}
	client := sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { a.news <- struct{}{} },
	})
	var err error
	a.session, err = client.Connect(g.t.Context(),
		&sdk.StreamableClientTransport{Endpoint: g.status().HTTP + "/mcp", HTTPClient: &http.Client{Transport: bearer(name)}}, nil)
	must(g.t, err)
	g.t.Cleanup(func() { a.session.Close() })
	a.tools()
	return a
}

// tools lists the names, with a ! after each that is not read only.
func (a agent) tools() string {
	a.t.Helper()
	list, err := a.session.ListTools(a.t.Context(), nil)
	must(a.t, err)
	var names []string
	for _, tool := range list.Tools {
		text, err := json.Marshal(tool.OutputSchema)
		must(a.t, err)
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		must(a.t, err)
		compiler := jsonschema.NewCompiler()
		must(a.t, compiler.AddResource("urn:output", document))
		a.schemas[tool.Name] = compiler.MustCompile("urn:output")
		names = append(names, tool.Name+map[bool]string{false: "!"}[tool.Annotations.ReadOnlyHint])
	}
	return strings.Join(names, " ")
}

// A toolAnswer has the members that tests follow. They find the others in its text.
type toolAnswer struct {
	Decision string `json:"decision"`
	Rule     string `json:"rule"`
	HoldID   string `json:"hold_id"`
	Next     string `json:"next"`
	Cursor   string `json:"next_cursor"`

	t      testing.TB
	text   string
	failed bool
}

func (a agent) try(ctx context.Context, name, arguments string) (*sdk.CallToolResult, error) {
	return a.session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: jsontext.Value("{" + arguments + "}")})
}

func (a agent) call(name, arguments string) toolAnswer {
	a.t.Helper()
	result, err := a.try(a.t.Context(), name, arguments)
	must(a.t, err)
	answer := toolAnswer{t: a.t, text: result.Content[0].(*sdk.TextContent).Text, failed: result.IsError}
	if result.StructuredContent != nil {
		must(a.t, json.Unmarshal([]byte(answer.text), &answer))
	}
	if schema := a.schemas[name]; schema != nil && (!result.IsError || result.StructuredContent != nil) {
		must(a.t, schema.Validate(result.StructuredContent))
	}
	return answer
}

func onDevice(device string) string {
	return fmt.Sprintf(`"site":"north","gateway":"edge-1","environment":"production","device":%q`, device)
}

func (a agent) write(device, values string) toolAnswer {
	a.t.Helper()
	return a.call("write_points", onDevice(device)+`,"values":{`+values+`}`)
}

// is names the rule by its last part.
func (r toolAnswer) is(decision, rule, next string) toolAnswer {
	r.t.Helper()
	if r.Decision != decision || !strings.HasSuffix(r.Rule, "/"+rule) || r.Next != next {
		r.t.Fatalf("want %s by %s and then %s, got %s", decision, rule, next, r.text)
	}
	return r
}

func (r toolAnswer) has(parts ...string) toolAnswer {
	r.t.Helper()
	contains(r.t, r.text, parts...)
	return r
}

func (r toolAnswer) lacks(parts ...string) toolAnswer {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.text, part) {
			r.t.Fatalf("%q must not be in %s", part, r.text)
		}
	}
	return r
}

func (r toolAnswer) fails(words string) {
	r.t.Helper()
	equal(r.t, "isError of "+r.has(words).text, r.failed, true)
}

// rpc is a call of a tool, as a client from before protocol 2026-07-28 sends it.
func rpc(name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":%q,"arguments":{%s}}}`, name, arguments)
}

func mcpRequest(t testing.TB, url, name, body string, headers ...string) *http.Request {
	request, err := http.NewRequest(http.MethodPost, url+"/mcp", strings.NewReader(body))
	must(t, err)
	headers = append(headers, "Authorization", "Bearer token-of-"+name, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return request
}

// exchangeOf returns the status and the body as one text. It may be called from any goroutine.
func exchangeOf(request *http.Request) string {
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // What is missing fails the test's own check.
	return fmt.Sprintf("%d %s", response.StatusCode, body)
}
