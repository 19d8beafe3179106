package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/pack/learn"
	"reeflexd/mapping"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// observing configures a device that only observes, with the pack of its name or with none.
func observing(name, upstream string, packed bool) string {
	config := modbusDevice(name, upstream, 1) + "mode = \"observe\"\n"
	if !packed {
		return strings.Replace(config, fmt.Sprintf("pack = %q\n", name), "", 1)
	}
	return config
}

func (g *gateway) in(name string) string { return filepath.Join(g.dir, name) }

// drafted returns the text of a pack, once it has checked that the pack grants nothing.
func (g *gateway) drafted(name string) string {
	g.t.Helper()
	pack, err := mapping.Load(g.in(name))
	must(g.t, err)
	for _, p := range pack.Points {
		equal(g.t, p.Name+" is read only", p.ReadOnly(), true)
	}
	text, err := os.ReadFile(g.in(name + "/pack.toml"))
	must(g.t, err)
	return string(text)
}

const meterRegisters = "Address;Name;Type;Scale;Unit\n11;level;int16;10;%\n21;flow;float32;1;l/s\n31;total;uint32;1;l\n41;serial;string;;\n"

func (g *gateway) importMeter(out, addressing, wordOrder string) string {
	g.put("list.csv", meterRegisters)
	return g.cli("pack", "import", g.in("list.csv"), "--out", g.in(out),
		"--addressing", addressing, "--word-order", wordOrder, "--table", "holding", "--scale", "divides")
}

func meter(t *testing.T) *modbustest.Device {
	device, flow := modbustest.NewDevice(t), math.Float32bits(62.5)
	device.Set(ot.Holding, 10, 555)
	device.Set(ot.Holding, 20, uint16(flow>>16), uint16(flow))
	device.Set(ot.Holding, 30, 0, 1200)
	return device
}

func TestAListIsImportedProbedUnsignedAndThenAllowsNoWrite(t *testing.T) {
	t.Parallel()
	device := meter(t)
	config := modbusDevice("meter", device.Addr(), 1) + "[clients.scada]\nfrom = [\"127.0.0.1\"]\nwrite = [\"meter.*\"]\n"
	g := newGateway(t, config)
	g.put("list.csv", meterRegisters)
	contains(t, g.fails(1, "pack", "import", g.in("list.csv"), "--out", g.in("mappings/meter")), "--addressing", "--table", "--scale", "--word-order")
	contains(t, g.importMeter("mappings/meter", "one-based", "high-first"), `skipped line 5, "serial": it is text`, "3 points")
	contains(t, g.fails(1, "pack", "import", g.in("list.csv"), "--out", g.in("mappings/meter")), "never overwrites")

	g.put("reeflexd.toml", strings.Replace(preamble, "required_reviews = 0", "", 1)+config)
	contains(t, g.cli("probe", "meter"), "55.5 %", "62.5 l/s", "1200 l", "directly")

	g.put("reeflexd.toml", preamble+config)
	g.start()
	eventually(t, "the daemon is connected", func() bool { return g.status().Devices[0].Connected })
	connections := device.Accepted()
	contains(t, g.cli("probe", "meter", "flow"), "62.5 l/s", "through the daemon", "points 1,")
	equal(t, "the number of connections", device.Accepted(), connections)
	reply, err := modbustest.NewClient(t, "127.0.0.1", g.addr("meter")).Do(1, modbustest.WriteRegister(10, 1))
	must(t, err)
	equal(t, "the exception", modbustest.Exception(reply), 2)
	equal(t, "the number of writes", len(device.Writes()), 0)
}

func TestProbeNamesSwappedWordsAndAnOffByOne(t *testing.T) {
	t.Parallel()
	device := meter(t)
	g := startGateway(t, observing("meter", device.Addr(), false))
	contains(t, g.fails(1, "probe", "meter"), "names no pack", "--pack")
	contains(t, g.fails(1, "probe", "metre"), `there is no device "metre"`)

	g.importMeter("swapped", "one-based", "low-first")
	contains(t, g.fails(1, "probe", "meter", "--pack", g.in("swapped")), "word_order it reads 62.5 l/s", "word_order it reads 1200 l",
		"advice: 0 points would be doubtful, not 2, with the other word_order", "2 of 3 points are doubtful")

	g.importMeter("shifted", "wire", "high-first")
	g.put("shifted/pack.toml", strings.Replace(g.drafted("shifted"), `unit = "%"`, "range = [10, 90]", 1))
	contains(t, g.fails(1, "probe", "meter", "--pack", g.in("shifted")), "outside the range [10, 90]; off by one? one address lower it reads 55.5",
		"with every address one lower")
	equal(t, "the number of writes", len(device.Writes()), 0)
}

func TestProbeSaysWhenTheDeviceCannotBeReached(t *testing.T) {
	t.Parallel()
	g := newGateway(t, modbusDevice("oven", freeAddress(t), 1))
	contains(t, g.fails(1, "probe", "oven"), "reading oven at 127.0.0.1:", "not connected")
}

func send(t *testing.T, client *modbustest.Client, pdus ...[]byte) {
	t.Helper()
	for _, pdu := range pdus {
		_, err := client.Do(1, pdu)
		must(t, err)
	}
}

func (g *gateway) learn(device, out string, flags ...string) (needs []learn.Need) {
	var result learn.Result
	must(g.t, json.Unmarshal([]byte(g.cli(append([]string{"pack", "learn", device, "--json", "--out", g.in(out)}, flags...)...)), &result))
	return result.Clients
}

func TestLearnDraftsADeviceWithNoPackWhetherOrNotTheDaemonRuns(t *testing.T) {
	t.Parallel()
	device := modbustest.NewDevice(t)
	g := startGateway(t, observing("press", device.Addr(), false))
	contains(t, g.fails(1, "pack", "learn", "press", "--out", g.in("none")), "no write that was observed")
	client := modbustest.NewClient(t, "127.0.0.1", g.addr("press"))
	for _, value := range []uint16{500, 500, 500, 600, 600, 550} {
		send(t, client, modbustest.WriteRegister(100, value))
	}
	send(t, client, modbustest.WriteCoil(3, true), modbustest.WriteRegisters(200, 0x427A, 0))

	contains(t, g.fails(1, "pack", "learn", "press", "--out", g.in("none")), "--word-order")
	equal(t, "physical_writes", g.learn("press", "running", "--word-order", "high-first")[0].PhysicalWrites, 6)
	g.stop()
	need := g.learn("press", "stopped", "--word-order", "high-first")[0]
	equal(t, "the need", fmt.Sprint(need.Client, need.Known, need.Requests, need.PhysicalWrites, need.PhysicalEnvelope), "127.0.0.1false 8 6 2.5")
	contains(t, g.drafted("stopped"), "[points.coil_3]", "# seen from 127.0.0.1: writes 6, charged 3, values 500, 600, 550",
		"# range = [500, 600]\n# max_step = 100\n# max_travel = { amount = 150, per = \"1h\" }", "the float32 62.5", `# from = ["127.0.0.1"]`)
}

func TestWhatLearnSuggestsIsJustEnoughForTheSameWrites(t *testing.T) {
	t.Parallel()
	device := modbustest.NewDevice(t)
	const tuner = "[clients.tuner]\nfrom = [\"127.0.0.1\"]\nwrite = [\"oven.*\"]\n"
	shift := func(g *gateway) {
		device.Set(ot.Holding, 100, 500)
		client := modbustest.NewClient(t, "127.0.0.1", g.addr("oven"))
		for i := range 24 {
			send(t, client, modbustest.WriteRegister(100, uint16(500+i/2%2*20)))
		}
		g.stop()
	}
	g := startGateway(t, observing("oven", device.Addr(), true)+tuner)
	shift(g)
	need := g.learn("oven", "draft")[0]
	contains(t, g.drafted("draft"), "[points.temp_sp]", "scale = 0.1", "writes 24, charged 11, values 50, 52")

	for spare, wantHeld := range map[float64]bool{0: false, -1: true} {
		g := startGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner+
			fmt.Sprintf("budgets = { physical_writes = %v, physical_envelope = %v }\n", need.PhysicalWrites+spare, need.PhysicalEnvelope))
		shift(g)
		held := false
		for _, r := range g.records(audit.Decision) {
			held = held || *r.Decision != decide.Allow
		}
		equal(t, fmt.Sprint("held with ", spare, " to spare"), held, wantHeld)
	}
}

func TestLearnTellsUnknownClientsApartEvenIfTheyWriteTheSame(t *testing.T) {
	t.Parallel()
	g := startGateway(t, observing("press", modbustest.NewDevice(t).Addr(), false))
	for _, source := range []string{"127.0.0.2", "127.0.0.3"} {
		send(t, modbustest.NewClient(t, source, g.addr("press")), modbustest.WriteRegister(1, 7))
	}
	equal(t, "the number of clients", len(g.learn("press", "draft")), 2)
}

func TestASpreadsheetsTextInjectsNothingIntoAReview(t *testing.T) {
	t.Parallel()
	const hostile = `"<script>x</script> [a](javascript:x) | ""` + "\nverb = 'set'\n# h\x1b[2J\""
	g := newGateway(t, "")
	g.importMeter("old", "wire", "high-first")
	g.put("list.csv", "Address,Type,Name,Description,Unit,Range\n11,int16,level,"+hostile+",<b>u</b>|[a](x),"+hostile+"\n12,"+hostile+","+hostile+"\n")
	printed := g.cli("pack", "import", g.in("list.csv"), "--out", g.in("new"), "--addressing", "wire", "--table", "holding")
	contains(t, printed, "skipped line 7")
	contains(t, g.drafted("new"), "<script>")
	contains(t, g.cli("pack", "check", g.in("new")), "points 1,")
	page := g.cli("pack", "show", g.in("new"), "--format", "html")
	markdown, _ := g.try("pack", "diff", g.in("old"), g.in("new"), "--format", "markdown")
	contains(t, page, "&lt;script&gt;")
	contains(t, markdown, "script")
	outsideCode := regexp.MustCompile("`[^`\n]*`").ReplaceAllString(markdown, "")
	for _, live := range []string{"<script", "<b>u", "\x1b", "\n# h"} {
		equal(t, fmt.Sprintf("%q is live", live), strings.Contains(page+outsideCode, live), false)
	}
	equal(t, "a link is live", strings.Contains(outsideCode, "]("), false)
	equal(t, "the report steers the terminal", strings.Contains(printed, "\x1b"), false)
}
