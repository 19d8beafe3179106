// Package price gives a request its verdict and its cost. It is pure: it is given the request,
// what was read for it and a View, and changes only its own Plan: looking up a history or a sum may tidy it, but alters no answer.
// It has no socket, disk or clock.
//
//	split.go       the request becomes items, one for each point
//	readings.go    what must be read, and was; others.go has that of other devices
//	unread.go      which requests pass whatever a read would say
//	in_force.go    each item is set against every value that its point may have
//	neighbours.go  which items count as written
//	pack_rules.go  which rules the state after the request may break
//	table.go       each of those gets its row, as in the manual
//	weigh.go       the charges, set against budgets and against the limits of mapping.Limits
//	approvals.go   what operators have said
//	passing.go     which other values would pass
//
// A wire request, a write in units, a recipe's step, explain and replay all go this way. An envelope joins it at the budgets.
package price

import (
	"fmt"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
	"reeflexd/store"
)

// A View is all that a verdict may rest on besides its request and readings, at one instant. It is only read.
type View struct {
	Now   holds.Instant
	State *state.State
	// Ledger is the state's, or the one of the devices that only observe.
	Ledger *budgets.Ledger
	// Runs are the recipes that are running, and Reserved the charges of the steps that they have before them.
	Runs     []*Call
	Reserved []budgets.Charge
	Frozen   bool
	// Disabled has the disabled points, by device.
	Disabled map[string]state.DisabledBits
	Disk     store.Health
}

// Used is how much of an account is charged or reserved.
func (v *View) Used(account budgets.Account) float64 {
	used := v.Ledger.Used(account, v.Now.Uptime.Duration())
	for _, c := range v.Reserved {
		if c.Account == account || c.Client != "" && c.Total() == account {
			used += c.Amount
		}
	}
	return used
}

// Relief is how long it is until an account's oldest charge ends.
func (v *View) Relief(account budgets.Account) time.Duration {
	return max(v.Ledger.Relief(account)-v.Now.Uptime.Duration(), 0)
}

// Budget is the limit on a client's account, with its grants.
func (v *View) Budget(account budgets.Account, limits *budgets.Limits) budgets.Limit {
	return budgets.Limit{Amount: limits.On(account) + v.State.Granted(account, v.Now), Per: limits.Window}
}

// Granted is what grants let a client add to a limit of a point.
func (v *View) Granted(client string, point *history.Point, limit *mapping.Limit) float64 {
	if !limit.Grantable {
		return 0
	}
	return v.State.GrantedTravel(client, point.Ref, v.Now)
}

// Fullest returns the account of a point's limit, at that of its addresses which has been charged the most.
func (v *View) Fullest(point *history.Point, limit *mapping.Limit) (fullest budgets.Account) {
	most := -1.0
	for _, scope := range point.Physical {
		account := budgets.Account{Scope: scope, Dimension: limit.Dimension()}
		if used := v.Used(account); used > most {
			fullest, most = account, used
		}
	}
	return fullest
}

// DiskTrouble returns why nothing can be recorded within some time, or nil.
func DiskTrouble(disk store.Health, patience time.Duration) error {
	if disk.Err == nil && disk.Busy > patience {
		return fmt.Errorf("a commit has been waiting for %s", audit.Period(disk.Busy.Round(time.Millisecond)))
	}
	return disk.Err
}
