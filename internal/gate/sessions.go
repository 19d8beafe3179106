package gate

import (
	"maps"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
)

// A roll remembers each of its keys until an uptime, and never forgets one
// sooner: when it is full it refuses, since eviction would free a budget or a nonce.
type roll[K comparable] struct {
	until map[K]time.Duration
	// kept is the size after the last sweep, which was at swept.
	kept  int
	swept time.Duration
}

func rollOf[K comparable](rolls *map[string]*roll[K], client string) *roll[K] {
	if *rolls == nil {
		*rolls = map[string]*roll[K]{}
	}
	r := (*rolls)[client]
	if r == nil {
		r = &roll[K]{until: map[K]time.Duration{}}
		(*rolls)[client] = r
	}
	return r
}

func (r *roll[K]) has(key K, now holds.Instant) bool { return r.until[key] > now.Uptime.Duration() }

func (r *roll[K]) keep(key K, until time.Duration) { r.until[key] = max(r.until[key], until) }

// hasRoom sweeps when the roll has doubled or is full, at most once a second.
func (r *roll[K]) hasRoom(key K, most int, now holds.Instant) bool {
	if _, listed := r.until[key]; listed {
		return true
	}
	if uptime := now.Uptime.Duration(); len(r.until) >= min(2*r.kept, most) && uptime-r.swept >= time.Second {
		maps.DeleteFunc(r.until, func(_ K, until time.Duration) bool { return until <= uptime })
		r.kept, r.swept = len(r.until), uptime
	}
	return len(r.until) < most
}

func (g *Gate) sessionsOf(client string) *roll[string] { return rollOf(&g.sessions, client) }

// keepSessions counts each session against its client for as long as it has a charge.
func (g *Gate) keepSessions(charges []budgets.Charge) {
	for _, c := range charges {
		if c.Client != "" {
			g.sessionsOf(c.Client).keep(c.Scope, c.Until)
		}
	}
}
