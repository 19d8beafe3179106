package e2e

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// sendAndDrop makes a request, and returns a function that drops its connection.
func sendAndDrop(client *http.Client, request *http.Request) (drop func()) {
	ctx, cancel := context.WithCancel(request.Context())
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		if response, err := client.Do(request.WithContext(ctx)); err == nil {
			<-ctx.Done()
			response.Body.Close()
		}
	}()
	return func() {
		cancel()
		<-gone
	}
}

// callersOfGlow start the recipe glow through each door.
var callersOfGlow = map[string]func(*testing.T, *gateway) (leave func()){
	"MCP": func(t *testing.T, g *gateway) func() {
		return sendAndDrop(http.DefaultClient, mcpRequest(t, g.status().HTTP, "tuner", rpc("recipe_glow", onDevice("oven"))))
	},
	"MCP with progress": func(t *testing.T, g *gateway) func() {
		call := strings.Replace(rpc("recipe_glow", onDevice("oven")), `"params":{`, `"params":{"_meta":{"progressToken":1},`, 1)
		return sendAndDrop(http.DefaultClient, mcpRequest(t, g.status().HTTP, "tuner", call))
	},
	"the console": func(t *testing.T, g *gateway) func() {
		v, press := g.signedIn("cook"), fmt.Sprintf(`{"mapping":%q,"recipe":"glow"}`, g.status().Devices[0].Mapping)
		request, err := http.NewRequest(http.MethodPost, v.url+"api/panels/oven/run", strings.NewReader(press))
		must(t, err)
		request.Header.Set("Reeflexd-Console", "1")
		return sendAndDrop(v.client, request)
	},
	"the command line, killed": func(t *testing.T, g *gateway) func() { return launch(t, g.command("recipe", "run", "glow")).kill },
	"the command line, interrupted": func(t *testing.T, g *gateway) func() {
		command := launch(t, g.command("recipe", "run", "glow"))
		return func() {
			must(t, command.cmd.Process.Signal(os.Interrupt))
			command.await("a recipe that has begun to write goes on")
			<-command.exited
		}
	},
}

func TestARecipeThatHasBegunToWriteGoesOnWhenItsCallerIsGone(t *testing.T) {
	t.Parallel()
	for door, call := range callersOfGlow {
		t.Run(door, func(t *testing.T) {
			t.Parallel()
			device := modbustest.NewDevice(t)
			g := startCook(t, "write = ['oven.*']\n", modbusDevice("oven", device.Addr(), 1)+tuner+agents+cook, map[string]string{"mappings/oven/more.toml": glow})
			g.awaitDevices()
			leave := call(t, g)
			eventually(t, "the lamp is on", func() bool { return device.Get(ot.Holding, 0) != 0 })
			leave()
			// Time for the daemon to notice. A run that outlives its caller passes however long this takes.
			time.Sleep(300 * time.Millisecond)
			device.Set(ot.Discrete, 0, 1)
			eventually(t, "the run ends", func() bool { return len(g.records(audit.Run)) > 0 })
			contains(t, g.records(audit.Run)[0].Sentence(), "to its end")
			equal(t, "the lamp's word", device.Get(ot.Holding, 0), 0)
		})
	}
}
