// Package history is what the gate knows of each point's value: what it has read, what it has
// sent and not yet seen, and which stops have concerned the point. It is pure: time is an argument.
//
// Reads add to it all the time, so it is not part of the state. What a
// restart must not lose is copied into the state's table of points.
package history

import (
	"maps"
	"slices"

	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/mapping"
)

// Set has the history of every point that has been written or stopped.
type Set struct {
	byAddress map[string]*History
	// config is the one in force, and points has what has been looked up since it came.
	config   *config.Config
	points   map[pointKey]*Point
	concerns map[concernsKey]map[*Point]Concern
	due      []*History
	// Stops counts the stops that the gate has sent.
	Stops uint64
}

type pointKey struct {
	device    *config.Device
	parameter *mapping.Parameter
}

// Restore goes on from what was stored, and takes the time for which the daemon was down from each
// keepalive. No repeat stays free, since that time is not known for sure, and the disk may lack a stop.
// Unless the store is whole, no keepalive goes on either.
func Restore(stored map[string]Stored, whole bool, cfg *config.Config, now holds.Instant) *Set {
	set := &Set{byAddress: map[string]*History{}, config: cfg, points: map[pointKey]*Point{}, concerns: map[concernsKey]map[*Point]Concern{}}
	for key, s := range stored {
		s.Latest().Clients, s.Latest().restored = nil, true
		if renewed := &s.Renewed; !whole || now.Wall.Before(renewed.Wall) {
			*renewed = holds.Instant{}
		} else if !renewed.Wall.IsZero() {
			renewed.Uptime = min(renewed.Uptime, now.Uptime-holds.Span(now.Wall.Sub(renewed.Wall)))
		}
		set.byAddress[key] = &History{Stored: s, Key: key}
	}
	return set
}

// Reload is for a new configuration, whose points find their histories by address.
func (s *Set) Reload(cfg *config.Config) {
	s.config = cfg
	clear(s.points)
	clear(s.concerns)
}

// Of returns what is known of a parameter, which may be nothing yet.
func (s *Set) Of(d *config.Device, parameter *mapping.Parameter) *Point {
	if p := s.points[pointKey{d, parameter}]; p != nil {
		return p
	}
	p := NewPoint(d, parameter)
	for i, point := range d.Pack.PointsOf(parameter) {
		if p.History == nil && s.byAddress[p.Physical[i]] != nil {
			p.History, p.Meaning = s.byAddress[p.Physical[i]], encodingOf(point)
		}
	}
	switch {
	case p.History == nil:
		p.Meaning = encodingOf(parameter.Primary)
		p.History = &History{Stored: Stored{Encoding: p.Meaning}, Key: p.Physical[0]}
		s.byAddress[p.Key] = p.History
	case p.Outdated() && d == s.config.Devices[d.Name]:
		p.recode(p.Meaning)
	}
	s.points[pointKey{d, parameter}] = p
	return p
}

// ForgetStoppers does to the stops what a restart does: each client's next one is fresh.
func (s *Set) ForgetStoppers() {
	for _, h := range s.byAddress {
		h.Stoppers = nil
	}
}

// SaveSoon has the next call of SaveDue save a history.
func (s *Set) SaveSoon(h *History) {
	if !h.due {
		h.due, s.due = true, append(s.due, h)
	}
}

// SaveAllSoon is for the daemon's stop.
func (s *Set) SaveAllSoon() {
	for _, key := range slices.Sorted(maps.Keys(s.byAddress)) {
		if h := s.byAddress[key]; h.Unsaved {
			s.SaveSoon(h)
		}
	}
}

// SaveDue leaves a history for later while the disk has a write of it that is still under way.
func (s *Set) SaveDue(save func(*History)) {
	s.due = slices.DeleteFunc(s.due, func(h *History) bool {
		if h.UnderWay == 0 {
			save(h)
			h.Unsaved, h.due, h.SavedRenewal = false, false, h.Renewed.Uptime
		}
		return !h.due
	})
}
