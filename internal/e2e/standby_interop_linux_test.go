//go:build interop

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"reeflexd/internal/door/view"
)

func TestTheConsoleShowsALostStandby(t *testing.T) {
	c := startTrio(t, func(*partner) string { return httpIdentities })
	b := openBrowser(t, desktop)
	active := c.whole()
	standby := c.other(active)
	b.signIn(active.gateway, "ann")
	b.sees("main", "Standby")
	standby.kill()
	b.sees("#strip", "Lost: Member "+standby.name)
	b.open("health")
	b.sees("main", "This console runs on it")
	b.look("lost-standby")
	standby.start()
	b.sees("main", "Standby")
}

// A vrrp is keepalived with the shipped file, in a network namespace that has only loopback.
//
// keepalived refuses to speak VRRP on loopback. So the file's interface is missing, the instance stays in its FAULT state, and no
// address moves. It still follows the member, and logs the priority that it would advertise.
type vrrp struct{ *process }

// keepalivedFile changes only addresses, paths and the user.
func (m *partner) keepalivedFile() string {
	shipped, err := os.ReadFile("../../systemd/keepalived.conf")
	must(m.t, err)
	m.put("keepalived.conf", strings.NewReplacer(
		"192.0.2.", "127.0.0.", "/usr/bin/reeflexd", binary, "/etc/reeflexd", m.dir, "/run/reeflexd/priority", m.priorityPath(), "script_user reeflexd", "script_user root",
	).Replace(string(shipped)))
	return filepath.Join(m.dir, "keepalived.conf")
}

func (m *partner) startKeepalived() vrrp {
	p := spawn(m.t, "unshare", "--net", "/usr/sbin/keepalived", "--dont-fork", "--log-console", "--log-detail", "--no-syslog", "--vrrp",
		"--use-file", m.keepalivedFile(), "--pid", filepath.Join(m.dir, "parent.pid"), "--vrrp_pid", filepath.Join(m.dir, "vrrp.pid"))
	m.t.Cleanup(p.stop)
	p.await("FAULT")
	return vrrp{p}
}

var newPriority = regexp.MustCompile(`effective priority from \d+ to (\d+)`)

// awaitPriority knows that keepalived begins at 100, and logs only changes.
func (v vrrp) awaitPriority(want string) {
	v.t.Helper()
	eventually(v.t, "keepalived has the priority "+want, func() bool {
		changes := newPriority.FindAllStringSubmatch(v.output.String(), -1)
		if len(changes) == 0 {
			return want == "100" && strings.Contains(v.output.String(), "(answers) succeeded")
		}
		return changes[len(changes)-1][1] == want
	})
}

func TestKeepalivedTakesTheShippedFileAndRanksTheActiveMemberFirst(t *testing.T) {
	needRoot(t)
	c := startTrio(t, nil)
	old := c.whole()
	equal(t, "what keepalived says of the file", runIn(t, "", "unshare", "--net", "/usr/sbin/keepalived", "--config-test", "--use-file", old.keepalivedFile()), "")

	contains(t, textOf(t, old.keepalivedFile()), "\n    track_interface {\n        $PLANT\n")

	// The missing interface is a lost link to the clients, so the active member hands over.
	of := map[*partner]vrrp{c.other(old): c.other(old).startKeepalived()}
	of[c.other(old)].awaitPriority("100")
	of[old] = old.startKeepalived()
	c.other(old).awaitRole(view.Active)
	contains(t, c.sameChain(), "hands over to "+c.other(old).name+": keepalived")

	for _, o := range []struct {
		begin    func(*partner) (mend func())
		priority string
	}{
		{func(m *partner) func() { m.kill(); return m.start }, "150"},
		{func(m *partner) func() { m.signal(syscall.SIGSTOP); return func() { m.signal(syscall.SIGCONT) } }, "150"},
		{func(m *partner) func() { c.isolate(m); return c.heal }, "160"},
		{func(m *partner) func() { m.cli("cluster", "handover"); return func() {} }, "100"},
	} {
		old = c.whole()
		of[old].awaitPriority("200")
		of[c.other(old)].awaitPriority("100")
		heir := of[c.other(old)]
		logged, mend := len(heir.output.String()), o.begin(old)
		// That is above the old member, whether its keepalived has noticed anything or not.
		eventually(t, "the heir has had the priority 205", func() bool { return strings.Contains(heir.output.String()[logged:], " to 205") })
		of[old].awaitPriority(o.priority)
		mend()
	}
}
