package opcua

import (
	"context"
	"sync"

	"reeflexd/ot"
	"reeflexd/ot/internal/kernel"
)

// channels has a device's upstreams that are open.
type channels struct{ open sync.Map }

func (c *channels) add(u *upstream) {
	c.open.Store(u, nil)
	context.AfterFunc(u.ctx, func() { c.open.Delete(u) })
}

// Recall drops each connection to a device that has bytes which have not arrived yet, so that they never will.
func (r *Relay) Recall(device string) {
	for key := range r.fronts[device].plant.channels.open.Range {
		u := key.(*upstream)
		if n, _ := kernel.Undelivered(u.socket.Raw); n > 0 {
			u.lose(ot.ErrRecalled)
		}
	}
}
