package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"reeflexd/internal/door/view"
)

func TestAFailingDiskShowsEverywhereAndMakesTheGatewayUnready(t *testing.T) {
	t.Parallel()
	w := watch(newSite(t, embeddedHub(t), httpIdentities))
	failing := func(s view.Status) bool { return !s.Disk.OK }
	m, repair := w.oven(), w.breakDisk()
	m.expect(refused, tempSP, 210)
	w.shows(true, "FAILING", "reeflexd_disk_ok", 0, failing)
	equal(t, "the status of /readyz", w.viewer.get("/readyz").status, http.StatusServiceUnavailable)
	w.doctor().has("failure", "space", "charged writes are refused")
	repair()
	w.shows(false, "FAILING", "reeflexd_disk_ok", 0, failing)
	equal(t, "the decisions", w.viewer.metric("reeflexd_decisions_total"), 1)
	equal(t, "the refusals", w.viewer.metric("reeflexd_decisions_total", "cannot_record"), 1)
}

func TestUnderJournaldEachLineHasAPriorityAndFieldsAndNoTime(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	g.stop()
	path := filepath.Join(g.dir, "journal")
	journal, err := os.Create(path)
	must(t, err)
	defer journal.Close()
	var stat syscall.Stat_t
	must(t, syscall.Stat(path, &stat))
	cmd := exec.Command(binary, g.args("run")...)
	cmd.Stderr, cmd.Env = journal, append(os.Environ(), fmt.Sprintf("JOURNAL_STREAM=%d:%d", stat.Dev, stat.Ino))
	must(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	logged := func(text string) (all string) {
		eventually(t, "the log has "+text, func() bool {
			content, _ := os.ReadFile(path)
			all = string(content)
			return strings.Contains(all, text) && strings.HasSuffix(all, "\n")
		})
		return all
	}
	logged("<6>msg=ready")
	g.oven().expect(3, tempSP, 950)
	g.cli("freeze", "--reason", "leak\n<0>forged")

	all := logged("kind=freeze by=human:lead")
	contains(t, all, "decision=deny rule=reeflex.policy/outside_operating_envelope_prod client=tuner address=127.0.0.1 device=oven")
	form := regexp.MustCompile(`^<[46]>msg=`)
	for line := range strings.Lines(all) {
		equal(t, "the form of "+line, form.MatchString(line) && !strings.Contains(line, " time="), true)
	}
}
