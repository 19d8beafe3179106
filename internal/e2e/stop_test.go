package e2e

import (
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/internal/audit"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	ut "reeflexd/ot/opcua/opcuatest"
)

// interruption is for a device that has a write. It sends SIGTERM, and returns when a careless daemon would be gone.
func (g *gateway) interruption() func() {
	return sync.OnceFunc(func() {
		if err := g.cmd.Process.Signal(syscall.SIGTERM); err != nil {
			g.t.Error(err)
		}
		select {
		case <-g.exited:
		case <-time.After(time.Second):
		}
	})
}

func (g *gateway) interruptWrites(device *modbustest.Device) {
	interrupt := g.interruption()
	device.SetHook(func(f modbustest.Frame) modbustest.Action {
		if modbustest.IsWrite(f.PDU) {
			interrupt()
		}
		return modbustest.Action{}
	})
}

// endsWith waits for a clean exit, and checks the outcomes that the daemon itself recorded.
func (g *gateway) endsWith(acknowledged int) {
	g.t.Helper()
	g.awaitExit()
	outcomes := g.records(audit.Outcome)
	equal(g.t, "the number of outcomes", len(outcomes), acknowledged)
	for _, r := range outcomes {
		equal(g.t, "the outcome", r.Outcome, ot.Acknowledged)
	}
	equal(g.t, "the number of stop records", len(g.records(audit.Stop)), 1)
}

func TestSIGTERMLetsModbusWritesInFlightAndInLineFinish(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	m := g.oven()
	g.interruptWrites(device)
	must(t, m.Send(1, modbustest.WriteRegister(tempSP, 210), modbustest.WriteRegister(tempSP, 220)))
	for range 2 {
		reply, err := m.Receive()
		must(t, err)
		equal(t, "the exception", modbustest.Exception(reply.PDU), passed)
	}
	g.endsWith(2)
	equal(t, "the writes at the device", len(device.Writes()), 2)
}

func TestSIGTERMLetsAnOPCUAWriteInFlightFinish(t *testing.T) {
	t.Parallel()
	g, device := startLine(t, linePoints, opcuaTuner(t))
	c, interrupt := g.line(), g.interruption()
	device.Intercept(func(q ua.Request) (ua.Response, bool) {
		if _, is := q.(*ua.WriteRequest); is {
			interrupt()
		}
		return nil, false
	})
	answered(t, "Good", c.Write(ut.Item("Temp", 55.0))...)
	g.endsWith(1)
}

func TestSIGTERMLetsARecipesStepInFlightFinishAndStartsNoOther(t *testing.T) {
	t.Parallel()
	device := modbustest.NewDevice(t)
	device.Set(ot.Holding, tempSP, 200)
	device.Set(ot.Input, 0, 300)
	g := startCook(t, `write = ["oven.*"]`, modbusDevice("oven", device.Addr(), 1), map[string]string{"mappings/oven/soak.toml": slowRecipe})
	g.interruptWrites(device)
	out, _ := g.try("recipe", "run", "soak")
	contains(t, out, "is stopping")
	g.endsWith(1)
	equal(t, "the writes at the device", len(device.Writes()), 1)
}

func TestSIGTERMLetsAnAgentsWriteOverMCPFinish(t *testing.T) {
	t.Parallel()
	g, device, tuner := startAgents(t)
	g.interruptWrites(device)
	tuner.write("oven", `"temp_sp":56`).has("acknowledged")
	g.endsWith(1)
}

func TestSIGTERMLosesNoDecisionThatHTTPHasAnswered(t *testing.T) {
	t.Parallel()
	g, bot, _ := startHTTP(t, "[budgets]\nobjects_touched = 'unlimited'\nphysical_writes = 'unlimited'\nphysical_envelope = 'unlimited'\n")
	const callers, each = 4, 500
	var clients sync.WaitGroup
	answers := make(chan struct{}, callers*each)
	for range callers {
		clients.Go(func() {
			for range each {
				if !bot.tryDecide(stepOf("0.01")) {
					return
				}
				answers <- struct{}{}
			}
		})
	}
	eventually(t, "decisions are under way", func() bool { return len(answers) >= 20 })
	g.stop()
	clients.Wait()
	equal(t, "the decisions recorded", len(g.records(audit.Decision)), len(answers))
}

func (c caller) tryDecide(e envelope) bool {
	request, err := http.NewRequest(http.MethodPost, c.url+"/v1/decide", strings.NewReader(e.String()))
	if err != nil {
		return false
	}
	request.Header.Set("Authorization", c.token)
	response, err := c.client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
