package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

// upstreamKey has the environment, since a twin or a rig that lends its name to the live device is another machine.
func upstreamKey(d *config.Device) string { return d.Name + " " + string(d.Environment) }

// followUpstreams stores where each device is. One that has moved takes along what was counted at its old
// address. The old address keeps all, since another device may be there.
func (g *Gate) followUpstreams(e *state.Entry, before map[string]string, histories map[string]history.Stored) (pointsMoved bool) {
	arrived, now := map[string]history.Stored{}, map[string]string{}
	known := slices.Collect(maps.Values(before))
	for _, d := range g.Config().SortedDevices() {
		from, to := before[upstreamKey(d)], d.Address()
		if now[upstreamKey(d)] = to; from == to {
			continue
		}
		state.Put(e, state.Upstreams, upstreamKey(d), to)
		if from == "" {
			continue
		}
		g.moveRejections(e, from, to)
		charges, points := g.chargesMoved(from, to, e.Now), 0
		e.Charges = append(e.Charges, charges...)
		for key, past := range histories {
			// An address that had another name knows its own points best.
			if at, moved := movedKey(key, from, to); moved && (!slices.Contains(known, to) || histories[at].Encoding == "") {
				// It may be another machine, where the same write would be a start.
				past.Renewed = holds.Instant{}
				arrived[at], points = past, points+1
			}
		}
		if len(charges)+points > 0 {
			e.Record(&audit.Record{Kind: audit.Rename, Device: d.Name, Reason: fmt.Sprintf(
				"%s has moved from %s to %s, and keeps the charges (%d) and histories (%d) of its points", d.Name, from, to, len(charges), points)})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(arrived)) {
		state.Put(e, state.Points, key, new(arrived[key]))
	}
	taken := slices.Collect(maps.Values(now))
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if now[key] == "" && slices.Contains(taken, before[key]) {
			e.Delete(state.Upstreams, key)
		}
	}
	return len(arrived) > 0
}

// movedKey returns a point's physical address on another upstream and unit.
func movedKey(key, from, to string) (_ string, moved bool) {
	onDevice, moved := strings.CutPrefix(key, from+"/")
	return to + "/" + onDevice, moved
}

// chargesMoved returns the charges of the points at one address that those at another lack.
func (g *Gate) chargesMoved(from, to string, now holds.Instant) (charges []budgets.Charge) {
	ledger := g.state.Ledger()
	for account := range ledger.Accounts() {
		if scope, moved := movedKey(account.Scope, from, to); moved && account.Client == "" {
			for _, c := range ledger.Charges(account, now.Uptime.Duration()) {
				c.Scope = scope
				charges = append(charges, c)
			}
		}
	}
	return lacking(ledger, nil, charges, now)
}

// moveRejections adds the new addresses to each rejection, for a name that changes later.
func (g *Gate) moveRejections(e *state.Entry, from, to string) {
	for _, h := range g.state.Holds().All() {
		if e.Now.Reached(h.Deadline) {
			continue
		}
		physical, added := maps.Clone(e.Holds.Get(h.ID).Detail.Physical), false
		for ref, addresses := range h.Detail.Physical {
			for _, address := range addresses {
				if at, moved := movedKey(address, from, to); moved && !slices.Contains(physical[ref], at) {
					physical[ref], added = append(slices.Clip(physical[ref]), at), true
				}
			}
		}
		if added {
			e.Holds.Amend(h.ID, func(d *state.Detail) { d.Physical = physical })
		}
	}
}

// followTrips gives each trip its device's present name and address, so that it is found after the other of the two has changed as well.
func (g *Gate) followTrips(now holds.Instant) {
	devices := g.Config().SortedDevices()
	for _, t := range g.state.Trips() {
		on := slices.DeleteFunc(slices.Clone(devices), func(d *config.Device) bool { return !t.On(d) })
		if len(on) != 1 || t.Device == on[0].Name && t.Upstream == on[0].Address() {
			continue
		}
		e, moved := g.state.NewEntry(now), *t
		moved.Device, moved.Upstream = on[0].Name, on[0].Address()
		if moved.Key() != t.Key() && slices.ContainsFunc(g.state.Trips(), func(other *state.Trip) bool { return other.Key() == moved.Key() }) {
			continue
		}
		e.Delete(state.Trips, t.Key())
		state.Put(e, state.Trips, moved.Key(), moved)
		g.write(e, store.Soon)
	}
}
