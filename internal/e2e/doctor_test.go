package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reeflexd/internal/doctor"
	"reeflexd/internal/door/view"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/store"
)

type examined struct {
	doctor.Report
	t testing.TB
}

// doctor also checks the exit code, and that all that is not well has a remedy.
func (g *gateway) doctor() examined {
	g.t.Helper()
	cmd := exec.Command(binary, g.args("doctor", "--json")...)
	out, _ := cmd.Output()
	report := decoded[doctor.Report](g.t, out)
	equal(g.t, "doctor's exit code", cmd.ProcessState.ExitCode(), min(report.Failures, 1))
	for _, f := range report.Findings {
		equal(g.t, "a remedy for "+f.Detail, f.Remedy != "", f.Grade != doctor.OK)
	}
	return examined{report, g.t}
}

func (e examined) has(grade doctor.Grade, check doctor.Check, text string) {
	e.t.Helper()
	if !slices.ContainsFunc(e.Findings, func(f doctor.Finding) bool {
		return f.Grade == grade && f.Check == check && strings.Contains(f.Detail, text)
	}) {
		e.t.Fatalf("no %s of %s says %q:\n%+v", grade, check, text, e.Findings)
	}
}

func TestDoctorChecksEverythingWritesNothingAndSharesTheDaemonsConnection(t *testing.T) {
	t.Parallel()
	s := newSite(t, embeddedHub(t), "")
	for _, running := range []bool{false, true} {
		report := s.doctor()
		equal(t, "running", report.Running, running)
		report.has("ok", "devices", "answers")
		report.has("ok", "broker", s.hub.URL)
		report.has("ok", "permissions", "")
		report.has("ok", "ports", "127.0.0.1")
		report.has("warning", "signatures", "needs no review")
		for _, check := range []doctor.Check{doctor.Clock, doctor.Certificates, doctor.Space, doctor.Sync} {
			equal(t, string(check)+" is checked", slices.ContainsFunc(report.Findings, func(f doctor.Finding) bool { return f.Check == check }), true)
		}
		if !running {
			_, err := os.Stat(filepath.Join(s.dir, "state"))
			equal(t, "that state_dir is still missing", os.IsNotExist(err), true)
			s.start()
			s.awaitBroker(true)
			eventually(t, "the oven is up", func() bool { return s.status().Devices[0].Up() })
		}
	}
	equal(t, "the connections of one doctor and one daemon", s.device.Accepted(), 2)
	equal(t, "the writes", len(s.device.Writes()), 0)
}

func TestDoctorNamesEachFaultOfABoxInOneRun(t *testing.T) {
	t.Parallel()
	s := newSite(t, embeddedHub(t), "")
	s.replace("reeflexd.toml", "127.0.0.1:0", modbustest.NewDevice(t).Addr())
	s.replace("reeflexd.toml", "required_reviews = 0", "required_reviews = 1")
	s.replace("reeflexd.toml", "[mqtt]", "[mqtt]\nusername = 'edge'\npassword_file = 'secret'")
	s.replace("reeflexd.toml", `timeout = "10s"`, `timeout = "1s"`)
	s.put("secret", "word")
	must(t, os.Chmod(filepath.Join(s.dir, "secret"), 0o644))
	must(t, os.Chmod(filepath.Join(s.dir, "mappings/oven/pack.toml"), 0o666))
	s.device.SetHook(func(modbustest.Frame) modbustest.Action { return modbustest.Action{Ignore: true} })
	s.hub.stop()

	report := s.doctor()
	report.has("failure", "permissions", "anyone can read")
	report.has("failure", "permissions", "pack.toml")
	report.has("failure", "ports", "another program")
	report.has("failure", "devices", "oven")
	report.has("failure", "broker", s.hub.URL)
	report.has("failure", "signatures", "0 of 1")
}

func TestDoctorFindsWhatIsOpenOrDamagedInTheStateFolder(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	g.stop()
	g.put("state/pki/own.key", "")
	g.put("state/pki/trusted/note", "")
	g.put("state/archive/note", "")
	must(t, os.Chmod(g.path("state/archive"), 0o700))
	g.doctor().has("ok", "permissions", "")

	open := map[string]os.FileMode{store.FileName: 0o644, store.LogName: 0o644, "archive": 0o755, "pki/own.key": 0o644, "pki/trusted": 0o777}
	for name, mode := range open {
		must(t, os.Chmod(g.path("state/"+name), mode))
	}
	must(t, os.Truncate(g.path("state/"+store.FileName), 100))
	report := g.doctor()
	for name := range open {
		report.has("failure", "permissions", name)
	}
	report.has("failure", "daemon", "is damaged")
}

func TestDoctorStillAsksTheDaemonWhileTheConfigurationIsBroken(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	refuse(device, 16, tempSP)
	g.oven().expect(2, tempSP, 210)
	g.replace("reeflexd.toml", "unit = 1", "unit = 999")
	report := g.doctor()
	report.has("failure", "configuration", "devices.oven.unit")
	report.has("failure", "devices", "oven is refusing")
}

func TestInitWritesAFileThatChecksAndObservesAndNeverOverwrites(t *testing.T) {
	t.Parallel()
	g, device := &gateway{t: t, dir: t.TempDir()}, modbustest.NewDevice(t)
	g.cli("init", "--device", "oven", "--upstream", device.Addr(), "--listen", "127.0.0.1:0", "--client", "127.0.0.1")
	out, err := g.try("init", "--upstream", device.Addr())
	equal(t, "that a second init fails", err != nil, true)
	contains(t, out, "exists, and was left as it is")
	contains(t, g.cli("check"), "oven", "observe (UNPROTECTED)")
	g.start()
	g.oven().expect(passed, tempSP, 210)
	g.cli("freeze")
}

func TestInitNamesTheFlagThatIsWrongAndWritesNothing(t *testing.T) {
	t.Parallel()
	g := &gateway{t: t, dir: t.TempDir()}
	for flag, value := range map[string]string{
		"device": "a]\nb", "upstream": `x"y`, "listen": "nowhere", "unit": "256", "environment": "live-ish",
		"client": "300.1.1.1", "operator": "no-such-user", "site": "a/b", "broker": "tcp://127.0.0.1:1",
	} {
		out, _ := g.try("init", "--"+flag, value)
		contains(t, out, "error: --"+flag+": ", "hint: ")
	}
	left, err := os.ReadDir(g.dir)
	must(t, err)
	equal(t, "the files left", len(left), 0)
}

func TestInitsDefaultsNameOnlyLoopback(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"init"}, {"init", "--upstream", "opc.tcp://127.0.0.1:4841"}} {
		g := &gateway{t: t, dir: t.TempDir()}
		g.cli(args...)
		d := cliJSON[view.Status](g, "check").Devices[0]
		equal(t, "that both addresses are on loopback", strings.HasPrefix(d.Listen, "127.0.0.1:") && strings.HasPrefix(d.Upstream, "127.0.0.1:"), true)
	}
}
