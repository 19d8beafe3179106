package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/view"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

const ovenPack = "mappings/oven/pack.toml"

func (g *gateway) path(name string) string { return filepath.Join(g.dir, name) }

func (g *gateway) text(name string) string {
	g.t.Helper()
	text, err := os.ReadFile(g.path(name))
	must(g.t, err)
	return string(text)
}

func (g *gateway) replace(name, old, replacement string) {
	g.t.Helper()
	contains(g.t, g.text(name), old)
	g.put(name, strings.Replace(g.text(name), old, replacement, 1))
}

func lastOf[T any](list []T) T { return list[len(list)-1] }

func TestAReloadKeepsConnectionsAndBudgetsAndAuditsTheDiff(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	m, before := g.oven(), g.status().Devices[0].Mapping
	m.expect(passed, tempSP, 800)
	m.expect(badValue, tempSP, 910)

	g.replace(ovenPack, "[20.0, 90.0]", "[20.0, 120.0]")
	contains(t, g.cli("pack", "list"), "NOT IN FORCE")
	contains(t, g.cli("reload"), "temp_sp: upper limit 90 → 120 degC, LOOSER")
	m.expect(passed, tempSP, 910)
	equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), 2)
	equal(t, "the connections to the device", device.Accepted(), 1)
	record := lastOf(g.records(audit.Mapping))
	equal(t, "the record", fmt.Sprint(record.By, record.Mapping, record.Diff.From, record.Diff.Looser), fmt.Sprint("human:lead", g.status().Devices[0].Mapping, before, 1))

	g.replace("reeflexd.toml", `"oven.*"`, `"oven.fan_speed"`)
	must(t, g.cmd.Process.Signal(syscall.SIGHUP))
	g.await("SIGHUP reloaded the configuration: clients.tuner.write changed")
	m.expect(2, tempSP, 920)
}

func TestABadReloadChangesNothingAndSaysSoEverywhere(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	m := g.oven()
	g.replace(ovenPack, "[20.0, 90.0]", "[20.0, 30.0]")
	g.replace("reeflexd.toml", `"10s"`, `"9s"`)
	contains(t, g.fails(1, "reload"), "nothing was reloaded", "devices.oven.timeout: was changed, which needs a restart")
	g.replace("reeflexd.toml", `"9s"`, `"10s"`)
	g.replace(ovenPack, "max_step", "max_stpe")
	must(t, g.cmd.Process.Signal(syscall.SIGHUP))
	g.await("level=ERROR msg=\"the reload by SIGHUP was refused")
	eventually(t, "status has the refusal", func() bool { return g.status().Reload.By == "SIGHUP" })
	contains(t, g.cli("status"), "REFUSED", "max_stpe")
	contains(t, lastOf(g.records(audit.ReloadRefused)).Reason, "max_stpe")
	m.expect(passed, tempSP, 500)

	g.replace(ovenPack, "max_stpe", "max_step")
	g.cli("reload")
	equal(t, "the problem", g.status().Reload.Problem, "")
	m.expect(badValue, tempSP, 510)
}

func TestAPackThatChangedWhileTheDaemonWasDownIsAuditedWithItsDiff(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	g.kill()
	g.replace(ovenPack, "[20.0, 90.0]", "[20.0, 80.0]")
	g.start()
	contains(t, strings.Join(lastOf(g.records(audit.Mapping)).Diff.Changes, "\n"), "upper limit 90 → 80 degC")

	g.stop()
	must(t, os.RemoveAll(g.path("state/packs")))
	g.replace(ovenPack, "[20.0, 80.0]", "[20.0, 70.0]")
	g.start()
	equal(t, "whether the old pack is lost", lastOf(g.records(audit.Mapping)).Diff.Lost, true)
}

func TestGoingFromObserveToEnforceShutsOutAStrangerWhoIsConnected(t *testing.T) {
	t.Parallel()
	device := modbustest.NewDevice(t)
	g := startGateway(t, modbusDevice("oven", device.Addr(), 1)+"mode = \"observe\"\n"+tuner)
	stranger, known := connect(t, "127.0.0.9", g.addr("oven"), 1), g.oven()
	stranger.expect(passed, tempSP, 990)
	known.expect(passed, tempSP, 990)

	g.replace("reeflexd.toml", "observe", "enforce")
	contains(t, g.cli("reload"), "in enforce mode")
	if reply, err := stranger.Do(1, modbustest.Read(ot.Holding, tempSP, 1)); err == nil {
		t.Errorf("the stranger got %x", reply)
	}
	known.expect(badValue, tempSP, 980)
	equal(t, "the writes at the device", len(device.Writes()), 2)
}

func TestATokenThatAReloadTakesAwayIsRefusedEvenHalfwayThroughARequest(t *testing.T) {
	t.Parallel()
	g, bot, _ := startHTTP(t, "")
	conn, err := net.Dial("tcp", strings.TrimPrefix(bot.url, "http://"))
	must(t, err)
	defer conn.Close()
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	body, replies := stepOf("0.1").String(), bufio.NewReader(conn)
	exchange := func(text string) int {
		fmt.Fprint(conn, text)
		response, err := http.ReadResponse(replies, nil)
		must(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	head := fmt.Sprintf("POST /v1/decide HTTP/1.1\r\nHost: %s\r\nAuthorization: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", conn.RemoteAddr(), bot.token, len(body))
	equal(t, "the first status", exchange(head), http.StatusContinue)
	g.replace("reeflexd.toml", tokenLine("bot"), tokenLine("renewed"))
	g.cli("reload")
	equal(t, "the status", exchange(body), http.StatusUnauthorized)
	bot.as("renewed").decide(stepOf("0.1")).allowed()

	g.replace("reeflexd.toml", "127.0.0.1:0", "127.0.0.2:0")
	contains(t, g.fails(1, "reload"), "http.listen: was changed, which needs a restart")
}

// pairPack maps some pairs of registers. The first of each pair may go up to one limit, and the second up to another.
func pairPack(pairs, first, second int) string {
	text := "format = 1\npack = \"oven\"\nversion = \"1\"\n[modbus]\naddressing = \"wire\"\nword_order = \"high-first\"\n"
	for i := range 2 * pairs {
		text += fmt.Sprintf("[points.p%d]\nholding = %[1]d\ntype = \"uint16\"\nverb = \"set\"\nrange = [0, %d]\n", i, []int{first, second}[i%2])
	}
	return text
}

const tireless = `writes_per_second = "unlimited"
budgets = { physical_writes = "unlimited", physical_envelope = "unlimited" }
`

func TestReloadingUnderLoadLosesNoRequestAndMixesNoPacks(t *testing.T) {
	t.Parallel()
	const writers, reloads, mostRounds = 4, 12, 5000
	device := modbustest.NewDevice(t)
	g := newGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner+tireless)
	limits := [2][2]int{{100, 50}, {50, 100}}
	must(t, os.RemoveAll(g.path("mappings/oven")))
	g.put(ovenPack, pairPack(writers, 100, 50))
	g.start()
	limitsOf := map[string][2]int{g.status().Devices[0].Mapping: limits[0]}

	var done atomic.Bool
	var allowed atomic.Int64
	var load sync.WaitGroup
	for i := range uint16(writers) {
		m := g.oven()
		load.Go(func() {
			for n := uint16(0); !done.Load() && n < mostRounds; n++ {
				// Each pack allows the first write. Only a mix of the two would allow the second.
				fine, mixed := m.send(modbustest.WriteRegisters(2*i, 1+n%2, 1+n%2)), m.send(modbustest.WriteRegisters(2*i, 70, 70))
				if read := m.send(modbustest.Read(ot.Holding, 2*i, 2)); fine != passed || mixed != badValue || read != passed {
					t.Errorf("got the exceptions %d, %d and %d", fine, mixed, read)
					return
				}
				allowed.Add(1)
			}
		})
	}
	probe := g.oven()
	for i := 1; i <= reloads; i++ {
		g.put(ovenPack, pairPack(writers+1, limits[i%2][0], limits[i%2][1]))
		limitsOf[cliJSON[view.Reloaded](g, "reload").Mappings[0].Mapping] = limits[i%2]
		probe.expect(badValue, uint16(2*writers+1-i%2), 70)
	}
	done.Store(true)
	load.Wait()

	equal(t, "the writes at the device", int64(len(device.Writes())), allowed.Load())
	equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), float64(2*allowed.Load()))
	equal(t, "the connections to the device", device.Accepted(), 1)
	seen := map[[2]int]bool{}
	for _, r := range g.records(audit.Decision) {
		if *r.Decision == decide.Allow {
			got := [2]int{int(r.Writes[0].Envelope.Magnitude.Physical.Range[1]), int(r.Writes[1].Envelope.Magnitude.Physical.Range[1])}
			equal(t, "the ranges that a decision used", got, limitsOf[r.Mapping])
			seen[got] = true
		}
	}
	equal(t, "the packs that decided under load", len(seen), 2)
}

func TestAnOperatorDisablesAPointFromTheCommandLine(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	pack := g.text(ovenPack)
	contains(t, g.fails(1, "point", "disable", "temp_sp"), "DEVICE.POINT")
	g.cli("point", "disable", "oven.temp_sp", "--reason", "new sensor\x1b[2J")
	g.kill()
	g.start()
	g.oven().expect(refused, tempSP, 300)
	for _, out := range []string{g.cli("status"), g.cli("point", "list")} {
		contains(t, out, "DISABLED", "oven.temp_sp", "human:lead", `new sensor\x1b[2J`)
	}
	equal(t, "the pack", g.text(ovenPack), pack)
	contains(t, g.cli("point", "enable", "oven.temp_sp_float"), "writes to oven.temp_sp are decided as usual")
	contains(t, g.cli("point", "enable", "oven.temp_sp"), "was not disabled")
	g.oven().expect(passed, tempSP, 300)

	g.replace("reeflexd.toml", "operator", "viewer")
	g.cli("reload")
	contains(t, g.fails(1, "point", "disable", "oven.temp_sp"), "only an operator")
}
