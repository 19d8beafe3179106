package gate

import (
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
)

// Holds returns every hold that is in force and the latest that have ended, from the oldest. They are shared, and must not be changed.
func (g *Gate) Holds() []*state.Hold {
	g.lockToAge()
	defer g.mu.Unlock()
	g.ageHolds(g.clock())
	return g.state.Holds().All()
}

// Hold returns one hold.
func (g *Gate) Hold(id string) (state.Hold, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if h := g.state.Holds().Get(id); h != nil {
		g.ageHoldsOf(h.Client, g.clock())
	}
	if h := g.state.Holds().Get(id); h != nil {
		return *h, nil
	}
	return state.Hold{}, ErrNoHold
}

// PendingHolds counts the holds that wait for an answer.
func (g *Gate) PendingHolds() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state.Holds().Pending()
}

// Subscribe follows the records that the gate makes. It never slows the gate.
func (g *Gate) Subscribe() *record.Subscription { return g.feed.Subscribe(nil) }

// SubscribeTo follows only some records. It asks under the gate's mutex which.
func (g *Gate) SubscribeTo(wanted func(*audit.Record) bool) *record.Subscription {
	return g.feed.Subscribe(wanted)
}

// Tally returns a copy of the counts.
func (g *Gate) Tally() record.Tally {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.tally.Clone()
}

// Refusing says what a device answers with errors, or nothing.
func (g *Gate) Refusing(device string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if d := g.devices[device]; d != nil {
		return d.errors.Oldest()
	}
	return ""
}
