package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"reeflexd/internal/door/view"
)

// PriorityFile has what keepalived adds to this box's priority for the shared address.
const PriorityFile = "priority"

// priorities go with systemd/keepalived.conf, which takes 50 from a daemon that does not answer, and so cannot change the file.
// The active member that does not answer is then below one that is cut off, and still above a standby.
var priorities = map[view.Role]int{view.Active: 100, view.CutOff: 60}

// For heirFor an heir has heirLead more, so it gets the address before keepalived has noticed that the daemon before it is dead.
const heirLead, heirFor = 5, 3 * time.Second

// publishPriority has a goroutine of its own, since the address should move while a Daemon starts or stops.
func (m *Member) publishPriority(ctx context.Context) {
	// systemd's folder is in memory, so a failing disk, which is a cause of takeovers, cannot keep the address here.
	path := filepath.Join(cmp.Or(os.Getenv("RUNTIME_DIRECTORY"), m.first.StateDir), PriorityFile)
	written, failing := -1, false
	publish := func(priority int) {
		if priority == written {
			return
		}
		err := overwrite(path, fmt.Appendf(nil, "%-3d\n", priority))
		if err == nil {
			written = priority
		} else if !failing {
			m.log.Error("keepalived cannot be told this member's role, so the shared address may not follow it", "cause", err)
		}
		failing = err != nil
	}
	defer publish(0)
	for looks, inactive := time.Tick(lookEvery/2), time.Now(); ctx.Err() == nil; <-looks {
		role, lead := m.cluster.Role(), 0
		if role != view.Active {
			inactive = time.Now()
		} else if time.Since(inactive) < heirFor {
			lead = heirLead
		}
		publish(priorities[role] + lead)
	}
}

// overwrite needs no free space for a text of the same length, and never shows a reader an empty file.
func overwrite(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
