package gate

import (
	"cmp"
	"maps"
	"slices"

	"reeflexd/budgets"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/state"
)

// Usage is the state of all budgets.
type Usage struct {
	Gauges []Gauge `json:"budgets"`
	// Totals are the budgets that all of a client's sessions share.
	Totals []Gauge       `json:"all_sessions"`
	Grants []state.Grant `json:"grants"`
}

func (u *Usage) add(gauges ...Gauge) {
	for _, gauge := range gauges {
		if gauge.Session == "" {
			u.Totals = append(u.Totals, gauge)
		} else {
			u.Gauges = append(u.Gauges, gauge)
		}
	}
}

// Telling lists the gauges for a person, without the totals that one session has used alone.
func (u *Usage) Telling() []Gauge {
	type total struct {
		client    string
		dimension budgets.Dimension
		observed  bool
	}
	sessions := map[total]int{}
	for _, g := range u.Gauges {
		if g.Used > 0 {
			sessions[total{g.Client, g.Dimension, g.Observed}]++
		}
	}
	shared := slices.DeleteFunc(slices.Clone(u.Totals), func(g Gauge) bool { return sessions[total{g.Client, g.Dimension, g.Observed}] < 2 })
	return append(shared, u.Gauges...)
}

// gaugesAtOnce keeps a look at the many sessions of adapters from holding up a write.
const gaugesAtOnce = 100

// Usage lists each device session's two budgets, and every other account that has a charge.
func (g *Gate) Usage() Usage {
	cfg := g.Config()
	usage := g.pointUsage(cfg)
	for _, observing := range []bool{false, true} {
		usage.add(g.sessionGauges(cfg, observing, g.sessionAccounts(cfg, observing))...)
	}
	for _, gauges := range [][]Gauge{usage.Gauges, usage.Totals} {
		slices.SortFunc(gauges, func(a, b Gauge) int {
			return cmp.Or(cmp.Compare(a.Point, b.Point), cmp.Compare(a.Client, b.Client), cmp.Compare(a.Session, b.Session), cmp.Compare(a.Dimension, b.Dimension))
		})
	}
	return usage
}

// SessionUsage is Usage for one session, and takes the same time however many there are.
func (g *Gate) SessionUsage(client *config.Client, session string) (usage Usage) {
	g.mu.Lock()
	defer g.mu.Unlock()
	v := g.view(g.clock(), false)
	for _, dimension := range budgets.SessionDimensions {
		account := budgets.Account{Client: client.Name, Scope: session, Dimension: dimension}
		usage.add(sessionGauge(&v, account, &client.Budgets), sessionGauge(&v, account.Total(), &client.Budgets))
	}
	for _, grant := range g.state.Grants() {
		if grant.TopsUp(budgets.Account{Client: client.Name, Scope: session}, v.Now) {
			usage.Grants = append(usage.Grants, *grant)
		}
	}
	return usage
}

// DeviceBudgets has the budgets of the sessions that write to protected devices,
// and none of the many that adapters name for themselves.
func (g *Gate) DeviceBudgets() []Gauge {
	cfg := g.Config()
	accounts := slices.Collect(maps.Keys(deviceAccounts(cfg)))
	return g.sessionGauges(cfg, false, accounts)
}

// TotalBudgets has the budgets that all of a client's sessions share, for each client that can open sessions at will.
func (g *Gate) TotalBudgets() []Gauge {
	cfg := g.Config()
	var accounts []budgets.Account
	for _, client := range cfg.TokenHolders() {
		for _, dimension := range budgets.SessionDimensions {
			accounts = append(accounts, budgets.Account{Client: client.Name, Dimension: dimension})
		}
	}
	return g.sessionGauges(cfg, false, accounts)
}

func (g *Gate) sessionAccounts(cfg *config.Config, observing bool) (accounts []budgets.Account) {
	g.mu.Lock()
	v := g.view(g.clock(), observing)
	v.Ledger.Sweep(v.Now.Uptime.Duration())
	for account := range v.Ledger.Accounts() {
		if account.Client != "" {
			accounts = append(accounts, account)
		}
	}
	g.mu.Unlock()
	if observing {
		return accounts
	}
	idle := deviceAccounts(cfg)
	for _, account := range accounts {
		delete(idle, account)
	}
	return slices.AppendSeq(accounts, maps.Keys(idle))
}

func deviceAccounts(cfg *config.Config) map[budgets.Account]bool {
	accounts := map[budgets.Account]bool{}
	for _, client := range cfg.Clients {
		for name := range client.Write.Devices() {
			d := cfg.Devices[name]
			if d == nil || !d.Protected() {
				continue
			}
			session := client.Session(d.Environment)
			accounts[budgets.Account{Client: client.Name, Scope: session, Dimension: budgets.PhysicalWrites}] = true
			accounts[budgets.Account{Client: client.Name, Scope: session, Dimension: budgets.PhysicalEnvelope}] = true
		}
	}
	return accounts
}

func (g *Gate) sessionGauges(cfg *config.Config, observing bool, accounts []budgets.Account) (gauges []Gauge) {
	gauges = slices.Grow(gauges, len(accounts))
	for some := range slices.Chunk(accounts, gaugesAtOnce) {
		g.mu.Lock()
		v := g.view(g.clock(), observing)
		for _, account := range some {
			limits := &cfg.Budgets
			if client := cfg.Clients[account.Client]; client != nil {
				limits = &client.Budgets
			}
			gauges = append(gauges, sessionGauge(&v, account, limits))
		}
		g.mu.Unlock()
	}
	return gauges
}

// pointUsage has the grants too. It walks the packs, which may be large, without the mutex.
func (g *Gate) pointUsage(cfg *config.Config) (usage Usage) {
	usage.Grants = g.Grants()
	granted := map[string][]string{}
	for _, grant := range usage.Grants {
		for ref := range grant.TopUp.Travel {
			granted[ref] = append(granted[ref], grant.TopUp.Client)
		}
	}
	for _, d := range cfg.Devices {
		for _, point := range d.Pack.Points {
			if point != point.Primary {
				continue
			}
			for _, allowance := range g.pointAllowances(d, point, granted[d.Name+"."+point.Name]...) {
				if allowance.Used > 0 {
					usage.Gauges = append(usage.Gauges, allowance.Gauge)
				}
			}
		}
	}
	return usage
}

// Grants lists those that are in force.
func (g *Gate) Grants() (grants []state.Grant) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.clock()
	for _, grant := range g.state.Grants() {
		if !now.Reached(grant.Deadline) {
			grants = append(grants, *grant)
		}
	}
	return grants
}
