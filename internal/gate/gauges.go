package gate

import (
	"fmt"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
)

// Gauge is one budget or point limit, and how much of it is used.
type Gauge struct {
	// Client and Session name a session's budget, Client alone that of all its sessions, and Point a point's limit.
	Client    string            `json:"client,omitzero"`
	Session   string            `json:"session,omitzero"`
	Point     string            `json:"point,omitzero"`
	Dimension budgets.Dimension `json:"dimension"`
	Used      float64           `json:"used"`
	// Limit includes Granted, and is nil where there is none.
	Limit         *float64 `json:"limit"`
	Granted       float64  `json:"granted,omitzero"`
	WindowSeconds float64  `json:"window_seconds"`
	// Observed marks the ledger of the devices that only observe.
	Observed bool `json:"observed,omitzero"`
}

func gaugeOf(v *price.View, account budgets.Account, limit budgets.Limit, granted float64) Gauge {
	gauge := Gauge{
		Dimension: account.Dimension, Used: v.Used(account), Granted: granted,
		WindowSeconds: limit.Per.Seconds(), Observed: v.Ledger != v.State.Ledger(),
	}
	if amount := limit.Amount + granted; amount != budgets.Unlimited {
		gauge.Limit = &amount
	}
	return gauge
}

func sessionGauge(v *price.View, account budgets.Account, limits *budgets.Limits) Gauge {
	gauge := gaugeOf(v, account, budgets.Limit{Amount: limits.On(account), Per: limits.Window}, v.State.Granted(account, v.Now))
	gauge.Client, gauge.Session = account.Client, account.Scope
	return gauge
}

// Allowance is a budget or a point's limit, as it stands for one client.
type Allowance struct {
	Gauge
	Environment decide.Environment
	// Relief is how long it is until the oldest charge ends.
	Relief time.Duration
}

// Allowances lists what a client's writes to a device draw on, with the limits of
// some of its points. A budget is that of all the client's sessions where less is left of that.
// A twin has none. The cost does not grow with the pack.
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
	list = g.sessionAllowances(c, d)
	for _, point := range found {
		list = append(list, g.pointAllowances(d, point, client)...)
	}
	return list, nil
}

func (g *Gate) sessionAllowances(c *config.Client, d *config.Device) (list []Allowance) {
	g.mu.Lock()
	defer g.mu.Unlock()
	v := g.view(g.clock(), d.Mode == config.Observe)
	left := func(a budgets.Account) float64 { return v.Budget(a, &c.Budgets).Amount - v.Used(a) }
	for _, dimension := range [...]budgets.Dimension{budgets.PhysicalWrites, budgets.PhysicalEnvelope} {
		account := budgets.Account{Client: c.Name, Scope: c.Session(d.Environment), Dimension: dimension}
		if left(account.Total()) < left(account) {
			account = account.Total()
		}
		list = append(list, Allowance{sessionGauge(&v, account, &c.Budgets), d.Environment, v.Relief(account)})
	}
	return list
}

// pointAllowances has each limit of a point that keeps an account, with the grants of that one of some clients which may go farthest.
func (g *Gate) pointAllowances(d *config.Device, point *mapping.Point, clients ...string) (list []Allowance) {
	for _, kind := range mapping.Limits {
		if bound, limited := kind.On(point.Parameter); limited && bound.Per > 0 {
			named := history.NewPoint(d, point.Parameter)
			g.mu.Lock()
			v := g.view(g.clock(), d.Mode == config.Observe)
			account := v.Fullest(named, kind)
			granted := 0.0
			for _, client := range clients {
				granted = max(granted, v.Granted(client, named, kind))
			}
			gauge := gaugeOf(&v, account, bound, granted)
			gauge.Point = named.Ref
			list = append(list, Allowance{gauge, d.Environment, v.Relief(account)})
			g.mu.Unlock()
		}
	}
	return append(list, g.overTimeAllowances(d, point)...)
}
