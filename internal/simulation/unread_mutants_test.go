//go:build interop

package simulation

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// unreadMutants are for the gate's own test of writes that need no read. Each breaks what that test says of a write.
var unreadMutants = []mutant{
	{"it was charged for less than it moved", "a step counts from an unread value that somebody has changed", "internal/gate/price/in_force.go",
		"history.Nearer(it.To.Value, latest, s.Value) {", "!MUTANT && history.Nearer(it.To.Value, latest, s.Value) {"},
	{"nobody has changed the point elsewhere", "a rounded reading proves a later unread value", "internal/gate/history/unread.go",
		"v.Several || found && !shows", "v.Several || found && !shows && !MUTANT"},
	{"it changes nothing, and was refused", "unread values keep a repeat from being unchanged", "internal/gate/price/in_force.go",
		"case again && k.CaughtUp(", "case !MUTANT && again && k.CaughtUp("},
}

func catchUnread(t *testing.T, binary string) {
	for _, m := range unreadMutants {
		cmd := exec.CommandContext(t.Context(), binary, "-test.run=TestUnreadValues")
		cmd.Dir, cmd.Env = "../gate", append(os.Environ(), "MUTANT="+m.name)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), m.breaks) {
			t.Errorf("%s: it was not caught: %v\n%s", m.name, err, out)
		}
	}
}
