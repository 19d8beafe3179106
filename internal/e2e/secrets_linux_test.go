package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"reeflexd/internal/doctor"
	"reeflexd/ot/password"
)

func TestANewPasswordIsGeneratedOrLongAndAnOldShortOneStillLogsIn(t *testing.T) {
	t.Parallel()
	for _, short := range []string{"", "1", strings.Repeat("ä", 15)} {
		cmd := exec.Command(binary, "password")
		cmd.Stdin = strings.NewReader(short + "\n")
		out, _ := cmd.CombinedOutput()
		contains(t, string(out), "at least 16 characters", "--generate")
		equal(t, "that it failed and made no hash", cmd.ProcessState.ExitCode() == 1 && !strings.Contains(string(out), "password_hash"), true)
	}
	var shown strings.Builder
	cmd := exec.Command(binary, "password", "--generate")
	cmd.Stderr = &shown
	line, err := cmd.Output()
	must(t, err)
	generated := lastOf(strings.Fields(shown.String()))
	old, err := password.New("1", password.MinRounds)
	must(t, err)

	g, _ := startLine(t, linePoints, fmt.Sprintf("[clients.old]\npassword_hash = %q\n[clients.new]\n%s", old, line))
	equal(t, "that the password is in the file", strings.Contains(g.text("reeflexd.toml"), generated), false)
	for user, word := range map[string]string{"old": "1", "new": generated} {
		c, err := g.dialLine()
		must(t, err)
		answered(t, "Good", c.LogIn(user, word))
	}
}

// follow carries out the commands in doctor's remedies for permissions.
func (e examined) follow() {
	for _, f := range e.Findings {
		if command, _, _ := strings.Cut(f.Remedy, "; then"); f.Check == doctor.Permissions && command != "" {
			must(e.t, exec.Command("sh", "-c", command).Run())
		}
	}
}

func TestDoctorFindsAHashThatAnyoneCanReadAndItsRemediesWork(t *testing.T) {
	t.Parallel()
	g, _ := newLine(t, linePoints, opcuaTuner(t)+"[people.night]\nroles = ['operator']\nunix_user = 64002\n")
	g.put("reeflexd.toml.bak", "# "+strings.ReplaceAll(opcuaTuner(t), "\n", " "))
	for _, name := range []string{"reeflexd.toml", "reeflexd.toml.bak"} {
		must(t, os.Chmod(g.path(name), 0o644))
	}
	report := g.doctor()
	report.has("failure", "permissions", "reeflexd.toml, and guess")
	report.has("failure", "permissions", "reeflexd.toml.bak, and guess")
	report.has("warning", "permissions", "night reaches the daemon only by reading")
	report.follow()
	g.doctor().has("ok", "permissions", "read no secret")

	g.replace("reeflexd.toml", `state_dir = "state"`, `state_dir = "moved"`)
	report = g.doctor()
	report.has("failure", "permissions", "leads operators to")
	report.follow()
	g.doctor().has("ok", "permissions", "read no secret")

	g.replace("reeflexd.toml", "[clients.tuner]", "[clients.tuner]\nunknown = 1")
	equal(t, "that doctor vouches for a file that does not load", strings.Contains(fmt.Sprint(g.doctor().Findings), "read no secret"), false)
	must(t, os.Chmod(g.path("reeflexd.toml"), 0o644))
	g.doctor().has("failure", "permissions", "reeflexd.toml, and guess")
}

func TestInitsFileIsPrivateAlsoWhereAnEarlierOneWasMovedAway(t *testing.T) {
	t.Parallel()
	g := &gateway{t: t, dir: t.TempDir()}
	for _, state := range []string{"first", "second"} {
		g.cli("init", "--state-dir", state)
		info, err := os.Stat(g.path("reeflexd.toml"))
		must(t, err)
		equal(t, "what others may do", info.Mode()&0o007, 0)
		g.doctor().has("ok", "permissions", "read no secret")
		must(t, os.Remove(g.path("reeflexd.toml")))
	}
}
