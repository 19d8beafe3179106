package gate

import (
	"testing"

	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

func TestAnHeirThatWaitsForAnOldWriteLooksLikeAnOutageAndNotLikeARefusal(t *testing.T) {
	r := newRig(t)
	r.Succeed(store.State{Tables: map[store.Table]map[string][]byte{state.Sending: {"1": audit.Encode(state.Write{Device: "plant"})}}}, 0, func() error { return nil })
	check.Equal(t, "the exception", r.send("tuner", nudge), 0x0B)
	r.expectWrites()
}
