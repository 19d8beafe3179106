package price

import (
	"math"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
)

// countDenied finds a controller that swings between a denied value and a good one, which the device sees as a steady value.
// The denied write counts as the nearest value that would pass, so that trying a value and then taking that one is no swing.
func (p *Plan) countDenied() {
	it := p.Decisive
	if p.Verdict.Decision != decide.Deny || it == nil || !it.Reaches() || it.Point.MaxReversals == nil || it.Point.OnLimit.Response != mapping.Trip ||
		p.trial || p.Trips != nil || p.Stranger || !p.Device.Protected() || it.History.Outdated() {
		return
	}
	nearest, found := p.NearestPassing()
	if !found {
		return
	}
	parameter, asked := it.Point.Parameter, p.courseOf(it).AskedBy(p.Client.Name)
	level, wanted := parameter.LevelOf(nearest), parameter.LevelOf(it.To.Value)
	if last := asked.Level(); !math.IsNaN(last) {
		// What the plant or other clients make of the nearest value is no move of this client.
		level = min(max(level, min(last, wanted)), max(last, wanted))
	}
	if level == asked.Level() {
		return
	}
	asked, exceeded := asked.AfterAsked(parameter, level, p.View.Now.Uptime)
	if p.asked = &asked; exceeded {
		p.Swings = true
		p.Trips = &Breach{Excess: holds.Excess{Rule: RulePointLimit, Of: it.History.Ref + " max_reversals"}, OnLimit: it.Point.OnLimit, Own: true}
	}
}

// courseFound leaves out of courseSeen a reading that may only be late, or a stop would take a running motor for stopped, and begin no dwell time.
func (p *Plan) courseFound(it *Item) *history.Course {
	if it.mayYetShow {
		return p.courseOf(it)
	}
	return p.courseSeen(it)
}

// CourseJudged is courseFound, with the item's write if that was denied and counts.
func (p *Plan) CourseJudged(it *Item) *history.Course {
	found := p.courseFound(it)
	if it != p.Decisive || p.asked == nil {
		return found
	}
	c := found.Copy()
	c.SetAsked(p.Client.Name, p.asked)
	return &c
}

// noteAsked adds a sent write to what its client has asked for, for as long as a denied write may count there.
func (p *Plan) noteAsked(it *Item, c *history.Course, sent holds.Span) (news bool) {
	asked, kept := c.Asked[p.Client.Name]
	if !kept {
		return false
	}
	parameter, level := it.Point.Parameter, it.Point.LevelOf(it.To.Value)
	if news = level != asked.Level(); news && parameter.MaxReversals != nil {
		asked, _ = asked.AfterAsked(parameter, level, sent)
	}
	if !asked.Ages(sent) {
		c.SetAsked(p.Client.Name, nil)
		return true
	}
	if news {
		c.SetAsked(p.Client.Name, &asked)
	}
	return news
}
