package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

// A rename is a credential that has passed from one name to another.
type rename struct{ from, to, kind string }

// A clientState is all that counts against one name.
type clientState struct {
	charges, observed []budgets.Charge
	nonces            map[state.Nonce]time.Duration
	rejections        []*state.Hold
}

// carryOver can be repeated, since it adds only what a name lacks.
func (g *Gate) carryOver(e *state.Entry, renames []rename) {
	if len(renames) == 0 {
		return
	}
	// All are taken first, so that of names that move up by one, each gets only its predecessor's.
	states := map[string]*clientState{}
	for _, r := range renames {
		states[r.from] = &clientState{nonces: g.state.Nonces(r.from, e.Now), rejections: g.state.Rejections(r.from, e.Now)}
	}
	for account := range g.state.Ledger().Accounts() {
		if s := states[account.Client]; s != nil && !account.IsTotal() {
			s.charges = append(s.charges, g.state.Ledger().Charges(account, e.Now.Uptime.Duration())...)
		}
	}
	for account := range g.observed.Accounts() {
		if s := states[account.Client]; s != nil && !account.IsTotal() {
			s.observed = append(s.observed, g.observed.Charges(account, e.Now.Uptime.Duration())...)
		}
	}
	drafted := map[string][]budgets.Charge{}
	for _, r := range renames {
		s, rejections := states[r.from], 0
		charges := lacking(g.state.Ledger(), drafted[r.to], r.renamed(s.charges), e.Now)
		g.observed.Add(lacking(&g.observed, nil, r.renamed(s.observed), e.Now))
		drafted[r.to] = append(drafted[r.to], charges...)
		e.Charges = append(e.Charges, charges...)
		for nonce, until := range s.nonces {
			if !g.state.HasUsed(r.to, nonce, e.Now) {
				e.Charges = append(e.Charges, nonce.Charge(r.to, until))
			}
		}
		for _, h := range s.rejections {
			if e.Holds.Extend(h, record.NewID(), r.to) {
				rejections++
			}
		}
		if len(charges)+rejections > 0 {
			e.Record(&audit.Record{Kind: audit.Rename, Client: r.to, Reason: fmt.Sprintf(
				"%s has the %s that %s had, and takes over its charges (%d) and rejections (%d)", r.to, r.kind, r.from, len(charges), rejections)})
		}
	}
}

// renamed returns some charges of the old name as those of the new.
func (r rename) renamed(charges []budgets.Charge) []budgets.Charge {
	charges = slices.Clone(charges)
	for i := range charges {
		charges[i].Client, charges[i].Scope = r.to, r.session(charges[i].Scope)
	}
	return charges
}

// lacking leaves out the charges that a ledger has already, or is about to get. A charge is known by its end, to the nanosecond.
func lacking(ledger *budgets.Ledger, drafted, charges []budgets.Charge, now holds.Instant) (lacked []budgets.Charge) {
	has, looked := map[budgets.Charge]int{}, map[budgets.Account]bool{}
	for _, c := range drafted {
		has[c]++
	}
	for _, c := range charges {
		if !looked[c.Account] {
			looked[c.Account] = true
			for _, own := range ledger.Charges(c.Account, now.Uptime.Duration()) {
				has[own]++
			}
		}
		if has[c] > 0 {
			has[c]--
		} else {
			lacked = append(lacked, c)
		}
	}
	return lacked
}

// session renames the sessions of device writes, which are named after their client.
func (r rename) session(id string) string {
	if environment, own := strings.CutPrefix(id, r.from+"/"); own && slices.Contains(decide.Environments, decide.Environment(environment)) {
		return r.to + "/" + environment
	}
	return id
}

// finishRenames carries over what the requests under way at a reload were charged under their old names.
func (g *Gate) finishRenames(renames []rename) {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.state.NewEntry(g.clock())
	if g.carryOver(e, renames); !e.Empty() {
		g.write(e, store.Soon)
	}
}
