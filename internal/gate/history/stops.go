package history

import (
	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/mapping"
)

// IdleRepeats is how often a client repeats a stop, with nothing to stop, before that stop is cyclic.
const IdleRepeats = 2

// A Stopper is a client whose last write to a point was a stop.
type Stopper struct {
	// At is when it came, after a pause of Period.
	At, Period holds.Span
	// Number counts the stops that the gate has sent.
	Number       uint64
	Idle         int
	Acknowledged bool
}

// InStep reports whether a stop at some time keeps to its client's cycle.
func (s Stopper) InStep(now, settle holds.Span) bool {
	return now-s.At < min(max(restartGap, 2*s.Period), settle)
}

// A Concern is a parameter that a stop concerns. Named says that the pack says so, and not only the default.
type Concern struct {
	Parameter *mapping.Parameter
	Named     bool
}

type concernsKey struct {
	device *config.Device
	first  **mapping.Parameter
	named  bool
}

// Concerns looks up one of a pack's lists of what a stop concerns. By default that may be hundreds of points,
// and a stop may come in every cycle, so the answer is kept. It must not be changed.
func (s *Set) Concerns(d *config.Device, list []*mapping.Parameter, named bool) map[*Point]Concern {
	key := concernsKey{d, &list[0], named}
	found := s.concerns[key]
	if found == nil {
		found = make(map[*Point]Concern, len(list))
		for _, parameter := range list {
			found[s.Of(d, parameter)] = Concern{parameter, named}
		}
		s.concerns[key] = found
	}
	return found
}

// ChangedSince does not trust a later stop of another kind, which the device may not apply to this point.
func (m *Point) ChangedSince(stop uint64) bool { return !m.Stopped || m.StoppedBy > stop }

// StopInDoubt reports whether the last value sent is a stop that would have ended something, and that the device has neither acknowledged nor shown.
func (k *Knowledge) StopInDoubt(p *mapping.Parameter) bool {
	latest, before := k.Latest(), k.Shown
	if n := len(k.Unseen); n > 1 {
		before = k.Unseen[n-2].Value
	} else if n == 0 && ShownBy(p.Primary) != nil {
		return false
	}
	return !latest.Acknowledged && IsSafe(p, latest.Value.Value) && !IsSafe(p, before.Value)
}

// NoteStop takes in a stop of another point that concerns this one, and reports whether the disk should hear of it.
func (m *Point) NoteStop(c Concern, news, cyclic bool, now, settle holds.Span) bool {
	switch parameter, latest := c.Parameter, m.Latest(); {
	case len(parameter.Safe) > 0 && ShownBy(parameter.Primary) != nil && !m.Outdated():
		m.Add(Sent{Value: Value{parameter.Safe[0]}, At: now}, true)
	case cyclic && (!news || m.Rewritten && !c.Named):
		// Else a cyclic stop and a cyclic write to a mode would each make the other a change, for ever.
		return false
	default:
		m.StopSettles, m.StopNamed = now+settle, m.StopNamed || c.Named
		latest.Ended = latest.Ended || c.Named && latest.Value.Known() && StartsSomething(latest.Value.Value)
	}
	m.Latest().Clients, m.Latest().Acknowledged, m.Renewed = nil, false, holds.Instant{}
	if news {
		m.Generation++
	}
	return news
}
