package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
	"reeflexd/ot/modbus/modbustest"
)

// fails runs a command that must end with an exit code, and returns what it printed.
func (g *gateway) fails(code int, args ...string) string {
	g.t.Helper()
	out, err := g.try(args...)
	if exit := (*exec.ExitError)(nil); !errors.As(err, &exit) || exit.ExitCode() != code {
		g.t.Fatalf("reeflexd %s ended with %v, want exit code %d:\n%s", strings.Join(args, " "), err, code, out)
	}
	return out
}

func TestAnOperatorSeesAndAnswersHoldsFromTheCommandLine(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	m := g.oven()
	m.expect(passed, tempSP, 900)
	m.expect(held, tempSP, 800)
	id := cliJSON[[]view.Hold](g, "holds", "list")[0].ID[:8]
	equal(t, "the pending holds", cliJSON[view.Status](g, "status").PendingHolds, 1)
	contains(t, g.cli("holds", "list"), id, "tuner wants to lower oven.temp_sp from 90 to 80 degC (safe range 20 to 90 degC)")
	contains(t, g.cli("holds", "show", id), "physical_envelope", "1 more physical_envelope to tuner for 1h")
	contains(t, g.cli("explain", "oven.temp_sp", "80", "--client", "tuner"), "require_approval", id)
	contains(t, g.cli("explain", "oven.temp_sp", "-5", "--client", "tuner"), "deny", "from 90 to -5 degC is outside")

	g.cli("holds", "reject", id, "--reason", "not now\x1b[2J")
	m.expect(refused, tempSP, 810)
	contains(t, g.cli("holds", "show", id), "rejected", "human:lead", `not now\x1b[2J`)
	contains(t, g.fails(1, "holds", "approve", id), "it is rejected")
	contains(t, g.fails(1, "holds", "approve", "abcdef12"), "no such hold", "hint:")

	g.cli("budgets", "grant", "tuner", "physical_envelope=0.5", "--for", "10m")
	contains(t, g.cli("budgets"), "1.5 (0.5 granted)", "human:lead granted")
	equal(t, "the grants", len(cliJSON[gate.Usage](g, "budgets").Grants), 1)
	m.expect(refused, tempSP, 810)
	m.expect(passed, fanSpeed, 10)
	contains(t, g.fails(1, "budgets", "grant", "tuner", "envelope=1"), "none of the budgets")

	g.cli("freeze", "--reason", "shift change")
	contains(t, g.cli("status"), "FROZEN by human:lead", "shift change", "connected")
	g.stop()
	contains(t, g.cli("audit", "tail", "-n", "3"), "human:lead froze the gateway: shift change")
	contains(t, g.fails(1, "status"), "not running", "hint:")
}

func TestAViewerMayLookButNotAct(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "")
	g.put("reeflexd.toml", strings.Replace(preamble, "operator", "viewer", 1)+modbusDevice("oven", freeAddress(t), 1)+tuner)
	g.start()
	contains(t, g.cli("status"), "DOWN")
	contains(t, g.fails(1, "freeze"), "only an operator", `roles = ["operator"]`)
	contains(t, g.cli("check"), "nobody can approve")
}

func TestAWrongCommandLineIsToldApartFromAFailure(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "")
	for _, args := range [][]string{
		{"stats"}, {"holds", "aprove", "x"}, {"holds", "show"}, {"status", "--jsn"}, {"explain", "a.b", "1"},
		{"audit", "export", "--csv", "--json"}, {"audit", "export", "--since", "1h", "--until", "2h"}, {"recipe", "run", "preheat", "hot"},
		{"budgets", "grant", "tuner", "5"}, {"budgets", "grant", "tuner", "physical_writes=5", "physical_writes=-4"},
	} {
		contains(t, g.fails(2, args...), "error:", "hint:")
	}
	contains(t, g.fails(2, "holds", "show"), "`reeflexd holds show ID`")
	contains(t, g.fails(1, "audit", "tail"), "there is no store", "hint:")
}

func TestABadConfigurationOrPackStopsTheStartWithEveryErrorItsPlaceAndAHint(t *testing.T) {
	t.Parallel()
	g := newGateway(t, modbusDevice("oven", freeAddress(t), 1)+"max_inflght = 2\n"+strings.Replace(tuner, "127.0.0.1", "127.0.0.300", 1))
	g.put("mappings/oven/more.toml", "[points.a]\nholding = 300\ntype = \"int16\"\nverb = \"set\"\nrange = [9, 1]\n")
	for _, command := range []string{"check", "run"} {
		out := g.fails(1, command)
		contains(t, out, "reeflexd.toml:19:", "max_inflight", "reeflexd.toml:22:", "more.toml:5:")
		equal(t, "the hints", strings.Count(out, "hint:"), 3)
	}
}

// startsWithFault starts the daemon, wants its status to say some things of a fault, and stops it.
func (g *gateway) startsWithFault(parts ...string) {
	g.t.Helper()
	g.start()
	contains(g.t, g.cli("status"), append(parts, "FAULT")...)
	g.stop()
}

func TestADamagedStoreFreezesTheGatewayAndTheDocumentedWayOnWorks(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	g.oven().expect(passed, tempSP, 300)
	contains(t, g.fails(1, "run"), "in use")
	g.stop()
	path := filepath.Join(g.dir, "state", "reeflexd.db")
	stored, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(stored), `"mode":"enforce"`, `"mode":"observe"`)), 0o600))

	g.start()
	contains(t, g.cli("status"), "FROZEN", "is damaged", "left as they are")
	g.cli("freeze")
	contains(t, g.cli("audit", "export"), `"point":"oven.temp_sp"`)
	g.stop()
	must(t, os.Rename(path, filepath.Join(g.dir, "kept.db")))
	g.start()
	contains(t, g.cli("status"), "it is missing")
	g.cli("restore")
	g.oven().expect(passed, watchdog, 1)
	g.stop()
	g.start()
	g.cli("unfreeze")
	g.oven().expect(passed, tempSP, 310)
}

func TestALongStateFolderStillHasItsSocket(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "")
	g.put("reeflexd.toml", strings.Replace(preamble, `"state"`, `"`+strings.Repeat("long", 40)+`"`, 1)+modbusDevice("oven", freeAddress(t), 1))
	g.start()
	equal(t, "the site", g.status().Site, "north")
}

func TestTheDemoPlaysItsStoryAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	demo := exec.Command(binary, "demo", "--once")
	demo.Dir, demo.Env = dir, []string{"TMPDIR=" + dir}
	out, err := demo.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	contains(t, string(out), "default_allow", "outside_operating_envelope_prod", "safety_function_override_prod", "cumulative_budget", "approved_resubmission")
	left, err := os.ReadDir(dir)
	must(t, err)
	equal(t, "the files left", len(left), 0)
}

func TestTheDemoStaysUpForTheCommandsThatItSuggests(t *testing.T) {
	t.Parallel()
	demo := spawn(t, binary, "demo")
	demo.await(" freeze\n")
	config := regexp.MustCompile(`REEFLEXD_CONFIG=(\S+)`).FindStringSubmatch(demo.output.String())[1]
	g := &gateway{t: t, dir: filepath.Dir(config)}
	equal(t, "the exception", g.oven().send(modbustest.WriteRegister(tempSP, 600)), held)
	g.cli("holds", "approve", g.onlyHold().ID)
	g.oven().expect(passed, tempSP, 600)
	demo.await("to 60 degC, approved by")
	must(t, demo.cmd.Process.Signal(syscall.SIGHUP))
	demo.awaitExit()
	_, err := os.Stat(g.dir)
	equal(t, "that its folder is gone once the terminal has closed", os.IsNotExist(err), true)
}

func TestTheDemoEndsAndTidiesUpWhenNobodyReadsIt(t *testing.T) {
	t.Parallel()
	read, write, err := os.Pipe()
	must(t, err)
	must(t, read.Close())
	defer write.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	dir, demo := t.TempDir(), exec.CommandContext(ctx, binary, "demo")
	demo.Stdout, demo.Env = write, []string{"TMPDIR=" + dir}
	equal(t, "its end", fmt.Sprint(demo.Run()), "exit status 1")
	left, err := os.ReadDir(dir)
	must(t, err)
	equal(t, "the files left", len(left), 0)
}

func TestFollowingTheAuditOutlastsADaemonThatHasTheStoreButNoSocket(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	tail := launch(t, g.command("audit", "tail", "--follow"))
	tail.await("started")
	must(t, os.Remove(g.path("state/reeflexd.sock")))
	tail.await("in use")
	g.stop()
	g.start()
	g.cli("freeze")
	tail.await("froze the gateway")
	equal(t, "the stops printed", strings.Count(tail.output.String(), "the gateway stopped"), 1)
	tail.stop()
}

func TestACommandWhoseOutputIsLostFails(t *testing.T) {
	t.Parallel()
	readOnly, err := os.Open(os.DevNull)
	must(t, err)
	defer readOnly.Close()
	var said strings.Builder
	token := exec.Command(binary, "token")
	token.Stdout, token.Stderr = readOnly, &said
	equal(t, "whether it fails", token.Run() != nil, true)
	contains(t, said.String(), "error:", "stdout")
}

func TestOneSignalEndsAnExportThatNobodyReads(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	for range 20 { // More than a pipe holds.
		g.cli("freeze", "--reason", strings.Repeat("\U0001F9CA", 1000))
		g.cli("unfreeze", "--reason", strings.Repeat("\U0001F525", 1000))
	}
	g.stop()
	export := g.command("audit", "export")
	out, err := export.StdoutPipe()
	must(t, err)
	must(t, export.Start())
	defer time.AfterFunc(patience, func() { _ = export.Process.Kill() }).Stop()
	_, err = out.Read(make([]byte, 1))
	must(t, err)
	must(t, export.Process.Signal(syscall.SIGTERM))
	equal(t, "its end", fmt.Sprint(export.Wait()), "signal: terminated")
}
