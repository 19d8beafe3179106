package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"reeflexd/internal/pack/dryrun"
	"reeflexd/internal/pack/replay"
	"reeflexd/mapping"
)

// propose copies one of the gateway's packs, with some text of its pack.toml replaced, and returns both folders.
func (g *gateway) propose(name string, edits ...string) (old, proposed string) {
	g.t.Helper()
	old, proposed = filepath.Join(g.dir, "mappings", name), filepath.Join(g.t.TempDir(), name)
	must(g.t, os.CopyFS(proposed, os.DirFS(old)))
	text, err := os.ReadFile(filepath.Join(old, "pack.toml"))
	must(g.t, err)
	must(g.t, os.WriteFile(filepath.Join(proposed, "pack.toml"), []byte(strings.NewReplacer(edits...).Replace(string(text))), 0o600))
	return old, proposed
}

func TestPackDiffExitsWithOneOnlyForALooserPack(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "")
	old, wider := g.propose("oven", "90.0]", "120.0]", "max_step = 25", "max_step = 10")
	contains(t, g.fails(1, "pack", "diff", old, wider), "temp_sp: upper limit 90 → 120 degC, LOOSER\nfan_speed: max_step 25 % → 10 %, tighter\n")
	contains(t, g.fails(1, "pack", "diff", old, wider, "--format", "markdown"), "| `temp_sp` | `upper limit 90 → 120 degC` | **LOOSER** | `oven/pack.toml:")
	var difference mapping.Difference
	must(t, json.Unmarshal([]byte(g.fails(1, "pack", "diff", old, wider, "--json")), &difference))
	equal(t, "the summary", difference.Summary(), "1 looser, 1 tighter, 0 neutral")

	_, narrower := g.propose("oven", "90.0]", "80.0]")
	_, windows := g.propose("oven", "\n", "\r\n")
	_, broken := g.propose("oven", "90.0]", "10.0]")
	contains(t, g.cli("pack", "diff", old, narrower), "only tighter")
	contains(t, g.cli("pack", "diff", old, windows), "no change")
	contains(t, g.fails(1, "pack", "diff", t.TempDir(), old), "no pack → oven 1.1.0")
	contains(t, g.fails(2, "pack", "diff", old, broken), "error:", "is empty", "hint:")
	contains(t, g.fails(2, "pack", "diff", old+"x", old), "cannot be read")
	contains(t, g.fails(2, "pack", "diff", old, old, "--format", "pdf"), "text, markdown")
}

func TestPackCheckAndTestCatchWhatAReviewerWould(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "")
	old, careless := g.propose("oven", "[20.0, 90.0]", "[0.0, 3276.7]")
	_, broken := g.propose("oven", "max_step", "max_stp")
	contains(t, g.cli("pack", "check", old, "--strict"), "ok: oven 1.1.0", "warnings 0")
	contains(t, g.cli("pack", "check", careless), "warning:", "[wide_range]", "hint:")
	contains(t, g.fails(1, "pack", "check", careless, "--strict", "--format", "lines"), filepath.Join(careless, "pack.toml")+":37: warning: points.temp_sp.range:")
	contains(t, g.fails(1, "pack", "check", broken, "--json"), `"key": "points.fan_speed.max_stp"`, `"line": 52`)

	equal(t, "the failures", cliJSON[dryrun.Report](g, "pack", "test", old).Failed, 0)
	contains(t, g.fails(1, "pack", "test", careless), "FAIL  the setpoint may not go above 90 degC", "tests.toml:7: expected deny, but got allow")
	contains(t, g.cli("pack", "show", "oven"), "range: [20, 90] degC", "| # Simulated oven")
	contains(t, g.cli("pack", "show", careless, "--format", "html"), "<h2>Warnings</h2>")
}

func TestPackReplayListsTheSameChangesWithTheDaemonRunningOrNot(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	m := g.oven()
	m.expect(passed, tempSP, 300)
	m.expect(passed, tempSP, 850)
	m.expect(badValue, 101, 101)
	old, proposed := g.propose("oven", "90.0]", "80.0]", "[0, 100]", "[0, 200]")
	contains(t, g.cli("pack", "replay", old), "requests 3: looser 0, tighter 0, unknown 0, the same 3")

	requests := device.Requests()
	running := g.cli("pack", "replay", proposed)
	contains(t, running, "allow → deny  tuner: oven.temp_sp from 30 to 85 degC is outside the safe range [20, 80]", "deny → hold  tuner: oven.fan_speed")
	equal(t, "the device's requests", device.Requests(), requests)
	g.stop()
	equal(t, "the replay", g.cli("pack", "replay", proposed), running)
	g.put("reeflexd.toml", strings.Replace(preamble, "required_reviews = 0", "", 1)+modbusDevice("oven", device.Addr(), 1)+tuner)
	equal(t, "the replay, with no pack signed", g.cli("pack", "replay", proposed), running)
	contains(t, g.cli("pack", "replay", proposed, "--since", "1ns"), "requests 0")

	lines := strings.Split(strings.TrimSpace(g.cli("pack", "replay", proposed, "--json")), "\n")
	var first replay.Finding
	must(t, json.Unmarshal([]byte(lines[0]), &first))
	equal(t, "the first finding", fmt.Sprint(first.Was.Decision, first.Now.Decision, len(lines)), "allow deny 3")

	other, _ := g.propose("drive")
	contains(t, g.fails(1, "pack", "replay", other), "no device has a pack named drive", "--device")
	contains(t, g.cli("pack", "replay", other, "--device", "oven"), "holding 100 is not mapped")
}

// largePack writes a pack with every kind of rule. One in a hundred of its ranges ends at top.
func largePack(t testing.TB, points, top int) string {
	var text strings.Builder
	text.WriteString("format = 1\npack = 'large'\nversion = '1'\n[modbus]\naddressing = 'wire'\nword_order = 'high-first'\n")
	for i := range points / 4 {
		most := 90
		if i%100 == 0 {
			most = top
		}
		fmt.Fprintf(&text, `[points.door%[1]d]
discrete = %[1]d
[points.level%[1]d]
holding = %[2]d
type = "int16"
[points.run%[1]d]
coil = %[1]d
verb = "mode"
values = { stopped = 0, running = 1 }
safe = "stopped"
[points.sp%[1]d]
holding = %[3]d
type = "int16"
scale = 0.1
unit = "degC"
verb = "set"
range = [20, %[4]d]
max_step = 10
interlocks = [{ point = "door%[1]d", equals = 0 }]
`, i, 2*i, 2*i+1, most)
	}
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "pack.toml"), []byte(text.String()), 0o600))
	return dir
}

// BenchmarkPackCheckAndDiff reports how many times longer ten times the points take: 10 is linear.
func BenchmarkPackCheckAndDiff(b *testing.B) {
	g := newGateway(b, "")
	var trials []*trial
	for _, points := range []int{10_000, 100_000} {
		old, proposed := largePack(b, points, 90), largePack(b, points, 80)
		trials = append(trials,
			&trial{name: fmt.Sprint("check-", points), do: func() { g.cli("pack", "check", old) }},
			&trial{name: fmt.Sprint("diff-", points), do: func() { g.cli("pack", "diff", old, proposed) }})
	}
	interleave(b, 1, trials...)
	b.ReportMetric(trials[2].p50()/trials[0].p50(), "check-ratio")
	b.ReportMetric(trials[3].p50()/trials[1].p50(), "diff-ratio")
}
