package modbus

import (
	"slices"

	"reeflexd/ot"
)

// Recall drops the connection to a device if a write on it has not arrived yet, so that it never will.
func (r *Relay) Recall(device string) {
	u := r.devices[device].upstream
	u.mu.Lock()
	defer u.unlock()
	if s := u.session; s != nil && slices.ContainsFunc(s.inflight, func(x *exchange) bool { return x.claim != nil && !s.wire.delivered(x) }) {
		u.drop(s, ot.ErrRecalled)
	}
}
