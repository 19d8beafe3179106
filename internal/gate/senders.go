package gate

import (
	"fmt"
	"time"

	"golang.org/x/time/rate"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
)

// A client's refused writes, and its free ones, are recorded one by one up to
// this burst and rate. Beyond it they are counted, so that no client can fill the disk.
const (
	recordBurst      = 1000
	recordsPerSecond = 1
)

// A sender is the gate's state for one client. All unknown clients share one.
type sender struct {
	// reserved is for heartbeats and repeated stops, so that a flood of other writes cannot starve them.
	ordinary, reserved *rate.Limiter
	refusals, frees    *rate.Limiter
	sessions           map[decide.Environment]string
	known              bool
}

func (g *Gate) senderOf(client string) *sender {
	s := g.senders[client]
	if s == nil {
		s = &sender{
			refusals: rate.NewLimiter(recordsPerSecond, recordBurst),
			frees:    rate.NewLimiter(recordsPerSecond, recordBurst),
			sessions: map[decide.Environment]string{},
			known:    client != "",
		}
		g.senders[client] = s
	}
	return s
}

// session names a client in one environment.
func (s *sender) session(client string, environment decide.Environment) string {
	id, cached := s.sessions[environment]
	if !cached {
		if id = client + "/" + string(environment); s.known {
			s.sessions[environment] = id
		}
	}
	return id
}

// admit takes one write from the client's rate.
func (s *sender) admit(reserved bool, perSecond float64, now holds.Instant) bool {
	if perSecond == budgets.Unlimited {
		return true
	}
	limit, burst := rate.Limit(perSecond), int(min(max(perSecond, 1), 1e9))
	if s.ordinary == nil {
		s.ordinary, s.reserved = rate.NewLimiter(limit, burst), rate.NewLimiter(limit, burst)
	} else if s.ordinary.Limit() != limit {
		// A new limiter would be full, so that a reload bought a burst.
		for _, limiter := range [...]*rate.Limiter{s.ordinary, s.reserved} {
			limiter.SetLimitAt(limiterTime(now), limit)
			limiter.SetBurstAt(limiterTime(now), burst)
		}
	}
	return reserved && take(s.reserved, 1, now) || take(s.ordinary, 1, now)
}

func tooFast(client *config.Client) error {
	return fmt.Errorf("%s writes more than %s times a second", client.Name, audit.Amount(client.WritesPerSecond))
}

func take(limiter *rate.Limiter, n int, now holds.Instant) bool {
	return limiter.AllowN(limiterTime(now), n)
}

// limiterTime runs a limiter on the uptime, which nobody can set.
func limiterTime(now holds.Instant) time.Time { return time.Unix(0, int64(now.Uptime)) }
