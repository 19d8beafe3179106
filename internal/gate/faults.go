package gate

import (
	"github.com/go-json-experiment/json"

	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

const noStoreReason = "the store cannot be used"

// WithoutStore makes a gate whose charges, disabled points and freeze are unknown, and that is
// therefore frozen. Its journal must fail, which keeps anyone from ending the freeze.
func WithoutStore(cfg *config.Config, failing Journal) (*Gate, error) {
	clock := SystemClock(0)
	frozen := store.Freeze{By: "reeflexd", Since: clock().Wall, Reason: noStoreReason}
	return New(cfg, store.State{Tables: map[store.Table]map[string][]byte{state.Freezes: {store.FreezeKey: audit.Encode(frozen)}}}, failing, clock)
}

// MergeHalts takes in what operators froze and disabled in a gate without a store. That gate's own freeze is left out.
func (g *Gate) MergeHalts(halts []store.Change) {
	var given []store.Change
	for _, c := range halts {
		if f := (store.Freeze{}); c.Table == state.Freezes && json.Unmarshal(c.Value, &f) == nil && f.Reason == noStoreReason && len(f.Later) > 0 {
			f.Later[0].Later = f.Later[1:]
			c.Value = audit.Encode(f.Later[0])
		}
		given = append(given, c)
	}
	g.Merge("", store.Entry{Changes: given})
	// The configuration may have changed since they were given.
	_, _ = g.enact(func(e *state.Entry) error {
		g.followDisabled(e)
		return nil
	})
}

// LastPack returns the digest and the base of the pack that a stored state has for a device. The digest is empty if it has none.
func LastPack(kept store.State, device string) (digest string, base int) {
	var governed record.Governance
	if json.Unmarshal(kept.Tables[state.Mappings][device], &governed) != nil {
		return "", 0
	}
	return governed.Mapping, governed.Base
}

// Note records something that the daemon has found, and that changes nothing in the gate.
func (g *Gate) Note(r *audit.Record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.writeRecord(r, store.Soon, g.clock())
}
