package state

import (
	"cmp"
	"slices"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/store"
)

// MaxGrantTime is the longest that a grant lasts.
const MaxGrantTime = 24 * time.Hour

// Grant is an operator's time-boxed top-up of one client's limits. It lifts nothing else.
type Grant struct {
	ID       string        `json:"id"`
	TopUp    audit.TopUp   `json:"top_up"`
	By       string        `json:"by"`
	Deadline holds.Instant `json:"deadline"`
	// Withdrawn is set once it has been ended early. It is then kept only in the holds that it answered.
	Withdrawn holds.Answer `json:"withdrawn,omitzero"`
}

func (s *State) applyGrant(c store.Change) error {
	if at := slices.IndexFunc(s.grants, func(g *Grant) bool { return g.ID == c.Key }); at >= 0 {
		old, own := s.grants[at], s.grantsOf[s.grants[at].TopUp.Client]
		s.grants, s.grantsOf[old.TopUp.Client] = slices.Delete(s.grants, at, at+1), slices.DeleteFunc(own, func(g *Grant) bool { return g == old })
	}
	grant, err := decode[Grant](c.Value)
	if grant != nil {
		if s.grantsOf == nil {
			s.grantsOf = map[string][]*Grant{}
		}
		s.grants, s.grantsOf[grant.TopUp.Client] = grant.among(s.grants), grant.among(s.grantsOf[grant.TopUp.Client])
	}
	return err
}

func (g *Grant) among(grants []*Grant) []*Grant {
	at, _ := slices.BinarySearchFunc(grants, g, func(a, b *Grant) int {
		return cmp.Or(cmp.Compare(a.Deadline.Uptime, b.Deadline.Uptime), cmp.Compare(a.ID, b.ID))
	})
	return slices.Insert(grants, at, g)
}

// Grants lists them in the order in which they end. Some may have ended.
func (s *State) Grants() []*Grant { return s.grants }

// TopsUp is true of a client's total for each of its grants, since a session could not use one that left the total full.
func (g *Grant) TopsUp(account budgets.Account, now holds.Instant) bool {
	named := g.TopUp.Session == "" || g.TopUp.Session == account.Scope || account.IsTotal()
	return g.TopUp.Client == account.Client && named && !now.Reached(g.Deadline)
}

// Granted is what grants add to a budget.
func (s *State) Granted(account budgets.Account, now holds.Instant) (amount float64) {
	for _, grant := range s.grantsOf[account.Client] {
		if grant.TopsUp(account, now) {
			amount += grant.TopUp.Budgets[account.Dimension]
		}
	}
	return amount
}

// GrantedTravel is what grants let a client add to a point's max_travel.
func (s *State) GrantedTravel(client, ref string, now holds.Instant) (amount float64) {
	for _, grant := range s.grantsOf[client] {
		if grant.TopsUp(budgets.Account{Client: client}, now) {
			amount += grant.TopUp.Travel[ref]
		}
	}
	return amount
}
