package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// startBehindPrivateCA returns the arguments of a bridge to a gateway whose port stays the same across restarts.
func startBehindPrivateCA(t *testing.T) (*gateway, *modbustest.Device, []string) {
	device, address := modbustest.NewDevice(t), freeAddress(t)
	device.Set(ot.Holding, tempSP, 550)
	g := newGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner+tokenLine("tuner")+fmt.Sprintf("[http]\nlisten = %q\ncert = 'c.pem'\nkey = 'k.pem'\n", address))
	must(t, os.Remove(g.path("mappings/oven/panel.toml")))
	ca := modbustest.NewIdentity(t, "plant", nil, time.Hour)
	own := modbustest.NewIdentity(t, "edge-1", ca, time.Hour)
	for name, text := range map[string]string{"ca.pem": ca.CertPEM, "c.pem": own.CertPEM, "k.pem": own.KeyPEM, "token": "\ufefftoken-of-tuner\r\n"} {
		g.put(name, text)
	}
	g.start()
	return g, device, []string{"mcp", "--url", "https://" + address, "--token-file", g.path("token"), "--ca-file", g.path("ca.pem")}
}

func TestTheStdioBridgeOutlivesARestartOfTheDaemon(t *testing.T) {
	t.Parallel()
	g, device, args := startBehindPrivateCA(t)
	a := agent{t: t, schemas: map[string]*jsonschema.Schema{}, news: make(chan struct{}, 100)}
	var err error
	a.session, err = sdk.NewClient(&sdk.Implementation{Name: "test", Version: "1"}, &sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { a.news <- struct{}{} },
	}).Connect(t.Context(), &sdk.CommandTransport{Command: exec.Command(binary, args...)}, nil)
	must(t, err)
	defer a.session.Close()
	contains(t, a.tools(), "write_points!")
	a.write("oven", `"temp_sp":56.300000000000004`).is("allow", "default_allow", "none")
	equal(t, "the setpoint", device.Get(ot.Holding, tempSP), 563)

	g.stop()
	_, err = a.try(t.Context(), "write_points", onDevice("oven")+`,"values":{"temp_sp":59}`)
	contains(t, fmt.Sprint(err), "cannot be reached, so nothing was sent")
	g.put("mappings/oven/more.toml", glow)
	g.start()
	eventually(t, "the host is told to list the tools again", func() bool { return len(a.news) > 0 })
	contains(t, a.tools(), "recipe_glow!")
	equal(t, "the setpoint", device.Get(ot.Holding, tempSP), 563)
	a.write("oven", `"temp_sp":57`).is("allow", "default_allow", "none")
}

func throughBridge(input string, args ...string) string {
	cmd := exec.Command(binary, args...)
	cmd.Stdin = strings.NewReader(input)
	out, _ := cmd.CombinedOutput() // The text says what went wrong.
	return string(out)
}

func TestTheStdioBridgeSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	g, _, args := startBehindPrivateCA(t)
	call := rpc("list_points", "") + "\n"
	contains(t, throughBridge("not json\n\n[]\n"+call, args...), `"id":null,"error":{"code":-32700`, `"id":7,"result"`)
	contains(t, throughBridge(call, args[:5]...), `"id":7,"error"`, "--ca-file names its authority")
	contains(t, throughBridge(call, "mcp", "--url", "http://192.0.2.1:8470", "--token-file", g.path("absent")), "in the clear")
	if out := throughBridge(call, "mcp", "--url", args[2], "--token-file", "rfxd_SECRET"); strings.Contains(out, "SECRET") || !strings.Contains(out, "cannot be read") {
		t.Errorf("a token in place of its file gives %s", out)
	}
	g.put("token", "another")
	contains(t, throughBridge(call, args...), `"id":7,"error"`, "does not know the token")
	g.put("token", "# Give this token\nrfxd_x\n")
	contains(t, throughBridge(call, args...), "the token alone")
}

func TestTheStdioBridgeNeverRepeatsACallThatMayHaveArrived(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		calls.Add(1)
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	g := newGateway(t, "")
	g.put("token", "token-of-tuner")
	contains(t, throughBridge(rpc("write_points", ""), "mcp", "--url", server.URL, "--token-file", g.path("token")), `"id":7,"error"`, "the outcome is unknown")
	equal(t, "the calls", calls.Load(), 1)
}

func TestLongRecipeNamesFitAHostsPrefixAndKeepTheirFullNames(t *testing.T) {
	t.Parallel()
	g, _, a := startAgents(t)
	fits, long := strings.Repeat("a", 42), strings.Repeat("a", 47)
	for _, name := range []string{fits, long + "1", long + "2"} {
		g.put("mappings/oven/"+name+".toml", fmt.Sprintf("[recipes.%s]\ndescription = 'Warm'\ncard = {points = ['temp_sp'], verbs = ['set']}\nsteps = [{write = 'temp_sp', value = 56}]\n", name))
	}
	g.cli("reload")
	eventually(t, "the recipes are listed", func() bool { return strings.Contains(a.tools(), "recipe_"+fits+"!") })
	var ran []string
	for name := range strings.FieldsSeq(strings.ReplaceAll(a.tools(), "!", "")) {
		if len("mcp__reeflexd__"+name) > 64 {
			t.Errorf("%s is too long", name)
		}
		if strings.HasPrefix(name, "recipe_aaa") {
			ran = append(ran, name)
			a.call(name, onDevice("oven")).has(`"done":true`)
		}
	}
	equal(t, "the tools of the three recipes", len(ran), 3)
	contains(t, g.cli("audit", "export"), long+"1", long+"2")
	a.call("recipe_"+long+"1", onDevice("oven")).has(`"done":true`)
}
