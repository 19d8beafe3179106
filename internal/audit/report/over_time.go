package report

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit/index"
	"reeflexd/mapping"
)

// A course plays all clients' moves of a point through its limits over time, as the gate counts them.
type course struct {
	point *mapping.Parameter
	began time.Time
	track mapping.Track
	peaks map[budgets.Dimension]*Peak
}

func newCourse(point *mapping.Parameter) *course {
	return &course{point: point, peaks: map[budgets.Dimension]*Peak{}}
}

func (c *course) add(w *index.Write, at time.Time) {
	if c == nil {
		return
	}
	if c.began.IsZero() {
		c.began = at
	}
	s := mapping.Shift{From: c.point.LevelOf(w.From), To: c.point.LevelOf(w.To), At: holds.Span(at.Sub(c.began))}
	if math.IsNaN(s.From) {
		s.From = c.track.Level()
	}
	if math.IsNaN(s.To) {
		return
	}
	c.track = c.track.After(c.point, s)
	for _, limit := range mapping.Limits {
		if x, counts := limit.Gauge(c.point, c.track, s.At); counts {
			if c.peaks[limit.Dimension()] == nil {
				c.peaks[limit.Dimension()] = &Peak{Limit: x.Amount}
			}
			peak := c.peaks[limit.Dimension()]
			peak.Used = max(peak.Used, finite(x.Used))
		}
	}
}

func (m *Move) overTimeWords() string {
	var parts []string
	for _, limit := range slices.Sorted(maps.Keys(m.OverTime)) {
		if used := m.OverTime[limit].words(""); used != "" {
			parts = append(parts, string(limit)+" "+used)
		}
	}
	return strings.Join(parts, ", ")
}
