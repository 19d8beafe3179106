package history

import (
	"fmt"
	"maps"

	"reeflexd/decide/holds"
	"reeflexd/mapping"
)

// An Exemption is a reason for which a write passes that would otherwise be refused. On a keepalive point each lasts one period.
type Exemption uint8

const (
	// TowardSafe is a move toward the point's safe value.
	TowardSafe Exemption = iota
	// NearerToHolding brings a broken rule nearer to holding.
	NearerToHolding
	exemptions
)

// Exemptions has a flag for each.
type Exemptions [exemptions]bool

// A Course is what a point's limits keep of its past. It never changes, so copies may share it. Nil is one with no past.
type Course struct {
	// Track has all clients' writes, and Own those of each client, where a limit trips.
	mapping.Track `json:",inline"`
	Own           map[string]mapping.Track `json:"own,omitempty"`
	// Asked has the reversals of a client's writes and denied writes together, while those may be more than its own.
	Asked map[string]mapping.Track `json:"asked,omitempty"`
	// ExemptUntil is when each exemption ends, or 0 while it has not begun.
	ExemptUntil [exemptions]holds.Span `json:"exempt_until,omitzero"`
	// Ended is set from a stop of another point that concerns this one, until the next start.
	// Started is set from a start that has no safe value until such a stop, also if its register goes back to 0 at once.
	Ended   bool `json:"ended,omitzero"`
	Started bool `json:"started,omitzero"`
}

// Copy returns a course that may be changed, but for its maps.
func (c *Course) Copy() Course {
	if c == nil {
		return Course{}
	}
	return *c
}

// SetOwn replaces a client's track in a copy.
func (c *Course) SetOwn(client string, t mapping.Track) { c.Own = with(c.Own, client, &t) }

// SetAsked replaces or, for nil, removes a client's track in a copy.
func (c *Course) SetAsked(client string, t *mapping.Track) { c.Asked = with(c.Asked, client, t) }

func with(tracks map[string]mapping.Track, client string, t *mapping.Track) map[string]mapping.Track {
	next := map[string]mapping.Track{}
	maps.Copy(next, tracks)
	if delete(next, client); t != nil {
		next[client] = *t
	}
	return next
}

// AskedBy returns the track of all that a client has asked for.
func (c *Course) AskedBy(client string) mapping.Track {
	if asked, kept := c.Copy().Asked[client]; kept {
		return asked
	}
	return c.Copy().Own[client]
}

// SeenBy leaves out the tracks of all other clients.
func (c *Course) SeenBy(client string) Course {
	only := func(tracks map[string]mapping.Track) map[string]mapping.Track {
		if t, has := tracks[client]; has {
			return map[string]mapping.Track{client: t}
		}
		return nil
	}
	return Course{c.Track, only(c.Own), only(c.Asked), c.ExemptUntil, c.Ended, c.Started}
}

// Found returns the course with its point at some level that no write has given it.
func (c *Course) Found(p *mapping.Parameter, level mapping.Level, at holds.Span) *Course {
	next := c.Copy()
	was := next.At
	if next.Track = next.Track.Found(p, level, at); next.At == was {
		return c
	}
	return &next
}

// Stopped returns the course after a stop of another point. With cleared, that request also writes 0 to this one, which is a move of its own.
func (c *Course) Stopped(by Concern, cleared bool, at holds.Span) *Course {
	p, next := by.Parameter, c.Copy()
	if !p.HasTrack() {
		return c
	}
	switch {
	case len(p.Safe) > 0:
		next.Track = next.Track.Found(p, p.LevelOf(p.Safe[0]), at)
	case !by.Named || len(p.MinDwell) == 0:
	case next.Started && next.Level() == 0:
		next.Track = next.DwellingAnew(p, at)
	case !cleared:
		// A start in a register of its own is not started at 0.
		next.Track = next.Track.Found(p, 0, at)
	}
	next.Ended, next.Started = true, next.Started && !by.Named
	if c != nil && c.Ended && c.Started == next.Started && c.At == next.At {
		return c
	}
	return new(next)
}

// recoded keeps what is counted, and forgets the levels, which meant something else.
func (c *Course) recoded() *Course {
	if c == nil {
		return nil
	}
	return &Course{Track: mapping.Track{Counted: c.Counted}, ExemptUntil: c.ExemptUntil, Ended: c.Ended, Started: c.Started}
}

// CourseTerms is all in the pack that the course of a point depends on.
func (m *Point) CourseTerms(p *mapping.Parameter) string {
	if m.terms == "" {
		m.terms = fmt.Sprint(m.Meaning, " ", p.Lapse, " ", p.TowardSafe, " ", p.Primary.Limits())
	}
	return m.terms
}

// Ages reports whether some point's limits still count time from a moment on.
func (s *Set) Ages(from holds.Span) bool {
	for _, h := range s.byAddress {
		if h.Course == nil {
			continue
		}
		for _, asked := range h.Course.Asked {
			if asked.Ages(from) {
				return true
			}
		}
		if h.Course.Ages(from) {
			return true
		}
	}
	return false
}
