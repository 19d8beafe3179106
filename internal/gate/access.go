package gate

import (
	"fmt"
	"slices"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// Access is the best that a client can expect of a point. Budgets, limits and interlocks may still stand in the way.
type Access string

const (
	MayRead  Access = "read"
	MayAsk   Access = "write_with_approval"
	MayWrite Access = "write"
)

// AccessTo judges a small change to a value that is not a safe one, if the point has such a value.
func AccessTo(cfg *config.Config, client *config.Client, d *config.Device, point *mapping.Point) Access {
	switch {
	case point.ReadOnly() || !client.Write.Has(d.Name, point.Parameter):
		return MayRead
	case point.Heartbeat || point.Area == ot.Method && len(point.Safe) > 0 || !d.Environment.Live():
		return MayWrite
	}
	e := decide.Envelope{
		Action: decide.Action{Ability: ability(d, point)},
		Target: decide.Target{Ref: d.Name + "." + point.Primary.Name, Environment: decide.Word(d.Environment)},
	}
	point.Describe(&e, mapping.Reading{}, mapping.Move{})
	verdict, _ := cfg.Policy.Decide(e.Canonical(), decide.Overspent{}, nil)
	held := verdict.Decision == decide.RequireApproval || d.Environment == decide.Production && point.Reversibility == decide.Irreversible
	switch {
	case verdict.Decision == decide.Deny || point.SafetyFunction:
		return MayRead
	case held && !client.Standing.Has(d.Name, point.Parameter):
		return MayAsk
	}
	return MayWrite
}

// DisabledAmong reports, for each of some points of a device, whether an operator has disabled it.
func (g *Gate) DisabledAmong(device string, points []*mapping.Point) []bool {
	disabled := make([]bool, len(points))
	g.mu.Lock()
	defer g.mu.Unlock()
	if bars := g.devices[device].bars; len(bars) > 0 {
		for i, point := range points {
			disabled[i] = bars.meets(mapping.Bits{Address: point.Address, Mask: point.Mask()})
		}
	}
	return disabled
}

// Allowance is a budget or a point's limit, as it stands for one client.
type Allowance struct {
	Gauge
	Environment decide.Environment
	// Relief is how long it is until the oldest charge ends.
	Relief time.Duration
}

// Allowances lists what a client's writes to a device draw on, with the limits of
// some of its points. A twin has none. The cost does not grow with the pack.
func (g *Gate) Allowances(client, device string, points []string) (list []Allowance, _ error) {
	cfg := g.Config()
	c, d := cfg.Clients[client], cfg.Devices[device]
	if c == nil || d == nil {
		return nil, fmt.Errorf("%w: there is no device %.80q for %s", ErrInvalid, device, client)
	}
	found, err := pointsNamed(d, points)
	if err != nil || !d.Environment.Live() {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(point *mapping.Point) bool { return point.MaxTravel == nil && point.MaxWrites == nil })
	memories := make([]memory, len(found))
	for i, point := range found {
		memories[i].name(d, point.Parameter)
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	now, ledger := g.clock(), g.ledgerOf(d)
	for _, dimension := range [...]budgets.Dimension{budgets.PhysicalWrites, budgets.PhysicalEnvelope} {
		account := budgets.Account{Client: client, Scope: g.senderOf(client).session(client, d.Environment), Dimension: dimension}
		list = append(list, Allowance{g.sessionGauge(ledger, account, &c.Budgets, now), d.Environment, relief(ledger, account, now)})
	}
	for i, point := range found {
		m := &memories[i]
		add := func(dimension budgets.Dimension, limit *budgets.Limit, granted float64) {
			if limit != nil {
				account := m.fullest(ledger, dimension, now)
				gauge := g.gauge(ledger, account, limit.Amount+granted, limit.Per, now)
				gauge.Point, gauge.Granted = m.ref, granted
				list = append(list, Allowance{gauge, d.Environment, relief(ledger, account, now)})
			}
		}
		add(budgets.PointTravel, point.MaxTravel, g.grantedTravel(client, m.ref, now))
		add(budgets.PointWrites, point.MaxWrites, 0)
	}
	return list, nil
}

func relief(ledger *budgets.Ledger, account budgets.Account, now holds.Instant) time.Duration {
	if until := ledger.Relief(account); until != untilReleased {
		return max(until-now.Uptime.Duration(), 0)
	}
	return 0
}
