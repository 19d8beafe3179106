package gate

import (
	"maps"

	"reeflexd/decide"
	"reeflexd/ot"
)

// Case is a kind of decision. It holds only the configuration's names and the
// gate's own words, so that no client can add to the number of kinds.
type Case struct {
	// Client is empty for a stranger, and Device for a decision that is about none.
	Client, Device string
	decide.Verdict
	// Observed marks a verdict that did not bind.
	Observed bool
}

// Delivery is what became of writes that were let through to a device.
type Delivery struct {
	Device  string
	Outcome ot.Outcome
}

// Tally counts from the start of the daemon. Unlike the feed, it has every repeat.
type Tally struct {
	Decisions  map[Case]uint64
	Deliveries map[Delivery]uint64
	// ChangedElsewhere counts, by device, the points that were not as they were last acknowledged.
	ChangedElsewhere map[string]uint64
}

func newTally() Tally { return Tally{map[Case]uint64{}, map[Delivery]uint64{}, map[string]uint64{}} }

// Tally returns a copy of the counts.
func (g *Gate) Tally() Tally {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Tally{maps.Clone(g.tally.Decisions), maps.Clone(g.tally.Deliveries), maps.Clone(g.tally.ChangedElsewhere)}
}

// count is called once for each decision, when its verdict is final.
func (g *Gate) count(client, device string, verdict decide.Verdict, observed bool) {
	cfg := g.Config()
	if cfg.Clients[client] == nil && cfg.People[client] == nil {
		client = ""
	}
	if cfg.Devices[device] == nil {
		device = ""
	}
	g.tally.Decisions[Case{client, device, verdict, observed}]++
}

// count takes no outcome for a request that was refused.
func (p *passage) count(outcome ot.Outcome) {
	p.gate.count(p.request.Client.Name, p.device.Name, p.verdict, outcome != "" && p.observing())
	if outcome != "" {
		p.gate.tally.Deliveries[Delivery{p.device.Name, outcome}]++
	}
}
