// Package state is all that the gate keeps on disk: charges, holds, grants, the freeze and a few small tables.
//
// It changes in one way. The gate drafts an Entry, and gives it to Apply and to the store.
// After a restart, Apply is given what the store has kept.
package state

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/store"
)

// The tables. Each value is JSON.
const (
	Holds           store.Table = "holds"                    // by id: a Hold
	Grants          store.Table = "grants"                   // by id: a Grant
	Freezes                     = store.FreezeTable          // under store.FreezeKey: the store.Freeze
	DisabledPoints              = store.DisabledPointsTable  // by id: a DisabledPoint
	DisabledRecipes             = store.DisabledRecipesTable // by name: a DisabledRecipe
	Running         store.Table = "running"                  // by decision id: a Run that has not ended
	Sending         store.Table = "sending"                  // by decision id: a charged Write that has no outcome yet
	InFlight        store.Table = "in_flight"                // by decision id: a write that a start found with no outcome
	Points          store.Table = "points"                   // by physical address: what is known of a point's value
	Trust           store.Table = "trust"                    // by role and fingerprint: a certificate whose trust was recorded
	Mappings        store.Table = "mappings"                 // by device: how it was last governed
	Upstreams       store.Table = "upstreams"                // by device and environment: its last physical address
	Credentials     store.Table = "credentials"              // by credential: the clients that have or had it
	Keys            store.Table = "keys"                     // the key of the digests that stand for secrets
)

// ErrNoStore is why nothing is ever recorded by a gateway that was started without a usable store.
var ErrNoStore = errors.New("the gateway runs without its store")

// State is what a list of entries adds up to. The zero State is empty and ready.
type State struct {
	ledger   budgets.Ledger
	sessions map[string]*expiring[string]
	nonces   map[string]*expiring[Nonce]

	book            holds.Book[Detail]
	grants          []*Grant
	grantsOf        map[string][]*Grant
	freeze          *store.Freeze
	disabledPoints  map[string]*DisabledPoint
	disabledRecipes map[string]*DisabledRecipe
	trips           []*Trip
	// rows has the tables that no verdict asks, as they are stored.
	rows map[store.Table]map[string][]byte
}

// Open makes the state that a store has kept.
func Open(kept store.State) (*State, error) {
	e := store.Entry{Uptime: kept.Uptime, Charges: kept.Charges}
	for table, rows := range kept.Tables {
		for key, value := range rows {
			e.Changes = append(e.Changes, store.Change{Table: table, Key: key, Value: value})
		}
	}
	s := &State{}
	return s, s.Apply(e)
}

// Apply takes in an entry. It fails only for a value that cannot be read.
// Drafted may have the entry's holds, in order, which saves decoding large ones while a stop waits.
func (s *State) Apply(e store.Entry, drafted ...*Hold) error {
	s.applyCharges(e.Charges)
	var changed []*Hold
	var forgotten []string
	for _, c := range e.Changes {
		var err error
		switch c.Table {
		case Holds:
			var h *Hold
			if len(changed) < len(drafted) {
				h = drafted[len(changed)]
			} else {
				h, err = decode[Hold](c.Value)
			}
			if h != nil {
				h.Size, changed = len(c.Value), append(changed, h)
			} else {
				forgotten = append(forgotten, c.Key)
			}
		case Grants:
			err = s.applyGrant(c)
		case Freezes:
			s.freeze, err = decode[store.Freeze](c.Value)
		case DisabledPoints:
			err = set(&s.disabledPoints, c)
		case DisabledRecipes:
			err = set(&s.disabledRecipes, c)
		case Trips:
			err = s.applyTrip(c)
		default:
			s.applyRow(c)
		}
		if err != nil {
			return fmt.Errorf("%s %s: %w", c.Table, c.Key, err)
		}
	}
	slices.SortStableFunc(changed, func(a, b *Hold) int { return cmp.Compare(a.Number, b.Number) })
	for _, h := range changed {
		s.book.Put(h)
	}
	for _, id := range forgotten {
		s.book.Delete(id)
	}
	return nil
}

func (s *State) applyCharges(charges []budgets.Charge) {
	if all := charges; slices.ContainsFunc(all, isNonce) {
		charges = nil
		for _, c := range all {
			if isNonce(c) {
				setOf(&s.nonces, c.Client).keep(Nonce([]byte(c.Scope)), c.Until)
			} else {
				charges = append(charges, c)
			}
		}
	}
	s.ledger.Add(charges)
	for i, c := range charges {
		// A session counts against its client for as long as it has a charge.
		if c.Client != "" && c.Amount > 0 && (i == 0 || c.Scope != charges[i-1].Scope || c.Client != charges[i-1].Client || c.Until != charges[i-1].Until) {
			setOf(&s.sessions, c.Client).keep(c.Scope, c.Until)
		}
	}
}

func (s *State) applyRow(c store.Change) {
	if c.Value == nil {
		delete(s.rows[c.Table], c.Key)
		return
	}
	if s.rows == nil {
		s.rows = map[store.Table]map[string][]byte{}
	}
	if s.rows[c.Table] == nil {
		s.rows[c.Table] = map[string][]byte{}
	}
	s.rows[c.Table][c.Key] = c.Value
}

// decode returns nil for a row that is deleted.
func decode[V any](stored []byte) (value *V, err error) {
	if stored != nil {
		err = json.Unmarshal(stored, &value)
	}
	return value, err
}

func set[V any](rows *map[string]*V, c store.Change) error {
	value, err := decode[V](c.Value)
	if delete(*rows, c.Key); value != nil {
		if *rows == nil {
			*rows = map[string]*V{}
		}
		(*rows)[c.Key] = value
	}
	return err
}

// Rows reads one of the tables that no verdict asks.
func Rows[V any](s *State, table store.Table) (map[string]V, error) {
	values := map[string]V{}
	for key, stored := range s.rows[table] {
		var value V
		if err := json.Unmarshal(stored, &value); err != nil {
			return nil, fmt.Errorf("%s %s: %w", table, key, err)
		}
		values[key] = value
	}
	return values, nil
}

// Sweep frees the memory of the charges that have ended. Like SweepHolds and SweepClient, it drops only what no longer counts.
func (s *State) Sweep(now time.Duration) { s.ledger.Sweep(now) }

// SweepHolds files the rejections whose time is up with the holds that have ended.
func (s *State) SweepHolds(now holds.Instant) { s.book.Sweep(now) }

// SweepClient comes before asking for room among a client's sessions and nonces.
func (s *State) SweepClient(client string, now time.Duration, maxSessions, maxNonces int) {
	s.sessions[client].sweep(now, maxSessions)
	s.nonces[client].sweep(now, maxNonces)
}

// Ledger has the charges. It is for reading, like all that a State returns.
func (s *State) Ledger() *budgets.Ledger { return &s.ledger }

// Holds has the holds.
func (s *State) Holds() *holds.Book[Detail] { return &s.book }

// Freeze returns the freeze in force, or nil.
func (s *State) Freeze() *store.Freeze { return s.freeze }

// DisabledPoints has them by id.
func (s *State) DisabledPoints() map[string]*DisabledPoint { return s.disabledPoints }

// DisabledRecipe returns nil for a recipe that is enabled.
func (s *State) DisabledRecipe(name string) *DisabledRecipe { return s.disabledRecipes[name] }
