package price

import (
	"cmp"
	"math"
	"slices"

	"reeflexd/decide/holds"
	"reeflexd/internal/gate/history"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// courseOf is the course of an item's point, after the earlier steps of its recipe.
func (p *Plan) courseOf(it *Item) *history.Course {
	return cmp.Or(p.forecastCourses[it.Point.Parameter], it.History.Course)
}

// courseSeen returns the course of an item's point, with what the request has found there. It is the same one if that is no news.
func (p *Plan) courseSeen(it *Item) *history.Course {
	c, parameter, now := p.courseOf(it), it.Point.Parameter, p.View.Now.Uptime
	switch {
	case !parameter.HasTrack() || it.History.Outdated():
		return c
	case len(parameter.MinDwell) > 0 && it.Known.StopNamed && it.Known.Interrupted(now), c.Copy().Ended && (it.assumed || p.EndsBesideStop(it)):
		// Its register may still show the start that a stop has ended.
		return c
	case it.Known.FellBack != 0:
		return c.Found(parameter, parameter.LevelOf(it.Read), it.Known.FellBack)
	case !it.Known.Lapsed(parameter, now):
		return c.Found(parameter, parameter.LevelOf(it.foundAt()), now)
	case len(parameter.Safe) == 0:
		return c
	case !it.Known.Renewed.Wall.IsZero():
		now = min(now, it.Known.Renewed.Uptime+holds.Span(parameter.Lapse))
	}
	// A value that has lapsed is taken for a stop, so that a pause is no way round a dwell time.
	return c.Found(parameter, parameter.LevelOf(parameter.Safe[0]), now)
}

// foundAt is From, but for what current_from says once every sent value has settled.
func (it *Item) foundAt() ot.Value {
	switch k, parameter := &it.Known, it.Point.Parameter; {
	case it.Point.CurrentFrom == nil || len(k.Unseen) > 0 || !it.Read.Known() || it.JudgedAtStart:
	case !history.Continuous(parameter) && history.IsSafe(parameter, it.Read):
		// A motor that was stopped elsewhere may keep its start in the written register.
		return it.Read
	case it.Point.WriteOnly && k.Last.Value.Known():
		// Noise around the last value would undo the counted moves bit by bit.
		return k.Last.Value.Value
	}
	return it.From
}

// starts reports whether an item could set going what a stop has ended.
func (it *Item) starts() bool {
	return it.Acts() && !it.To.Safe && history.StartsSomething(it.To.Value)
}

// shiftOf is an item's write on the track that it has seen. Where nothing could be read for it, it counts from the last write.
func (p *Plan) shiftOf(it *Item, seen mapping.Track) mapping.Shift {
	parameter, now := it.Point.Parameter, p.View.Now.Uptime
	s := mapping.Shift{
		From: seen.Level(), To: parameter.LevelOf(it.To.Value), At: now,
		Anew: it.Rewrites || it.starts() && p.courseOf(it).Copy().Ended, Unchecked: it.To.Safe || it.Carried || it.towardSafe,
	}
	neverShown := history.ShownBy(it.Point) == nil
	if !it.To.Safe && !it.Carried && (it.Known.Lapsed(parameter, now) || !it.From.Known() && !neverShown && !p.repeatsUnread(it)) {
		s.From = mapping.NoLevel
	}
	return s
}

// ownShift is as much of a shift as its client would have made as the only writer. What others have moved since its last write is not its own.
func ownShift(s mapping.Shift, own mapping.Track) mapping.Shift {
	switch last := own.Level(); {
	case math.IsNaN(s.From) && math.IsNaN(last):
		s.From = s.To
	case math.IsNaN(s.From):
		s.From = last
	case !math.IsNaN(last):
		s.From = min(max(last, min(s.From, s.To)), max(s.From, s.To))
	}
	s.Anew = false
	return s
}

// CourseAfter returns the course of an item's point once it was sent, at some time. It is the same one if that is no news.
func (p *Plan) CourseAfter(it *Item, sent holds.Span) *history.Course {
	seen, parameter := p.courseSeen(it), it.Point.Parameter
	if seen == nil && !parameter.HasTrack() && it.exempt == (history.Exemptions{}) {
		return nil
	}
	c := seen.Copy()
	news := p.noteExemptions(it, &c)
	if parameter.HasTrack() && it.Resolved && !it.History.Outdated() {
		news = p.noteShift(it, &c, sent) || news
		news = p.noteAsked(it, &c, sent) || news
	}
	if !news {
		return seen
	}
	return new(c)
}

func (p *Plan) noteShift(it *Item, c *history.Course, sent holds.Span) (news bool) {
	parameter, s := it.Point.Parameter, p.shiftOf(it, c.Track)
	if s.At = sent; math.IsNaN(s.To) {
		// A method or an array has no level, and its writes are only counted.
		s.From, s.To = 0, 0
	}
	if !it.Acts() {
		s.From = s.To
	}
	if news = s.From != s.To || s.Anew; news {
		c.Track = c.After(parameter, s)
	} else if len(parameter.MinDwell) > 0 && it.To.Safe && !c.Ended && !history.IsSafe(parameter, it.Read) && it.History.StopInDoubt(parameter) {
		// The stop before may never have arrived, and then it is this one that stops the motor.
		c.Track, news = c.DwellingAnew(parameter, sent), true
	} else if it.Unchanged && len(it.Known.Unseen) > 0 && !it.Known.Latest().Value.Equal(it.To.Value) {
		// A stop's neighbour has gone back to an older value in force.
		c.Track, news = c.Track.Found(parameter, s.To, sent), true
	}
	if started := len(parameter.Safe) == 0 && len(parameter.MinDwell) > 0; it.starts() && (c.Ended || c.Started != started) {
		c.Ended, c.Started, news = false, started, true
	}
	if own := c.Own[p.Client.Name]; parameter.OnLimit.Response == mapping.Trip && !p.Stranger && (news || it.Charged() || own.Level() != s.To) {
		c.SetOwn(p.Client.Name, own.AfterOwn(parameter, ownShift(s, own), it.Charged() && !it.uncounted))
		return true
	}
	return news
}

// applyOverTime sets an item against each limit that goes by its point's track.
func (p *Plan) applyOverTime(it *Item) {
	parameter := it.Point.Parameter
	if !parameter.HasTrack() {
		return
	}
	track := p.courseSeen(it).Copy().Track
	s := p.shiftOf(it, track)
	for _, kind := range mapping.Limits {
		if !kind.OverTime(parameter) {
			continue
		}
		x, exceeded := kind.Check(parameter, track, s)
		if !exceeded && kind.InUnits && it.JudgedAtStart {
			// As with max_step, a small move from a carried value must not get round it.
			fromJudged := s
			fromJudged.From = parameter.LevelOf(it.before())
			x, exceeded = kind.Check(parameter, track, fromJudged)
		}
		if exceeded {
			it.overTime = true
			p.exceedLimit(it, kind, Overrun{Dimension: kind.Dimension(), Used: x.Used, Cost: x.Cost, Limit: x.Amount, Per: x.Per, Wait: x.Wait})
		}
	}
}

// exceededAlone reports whether an item would exceed a limit even if its client were the only one to write the point.
func (p *Plan) exceededAlone(it *Item, kind *mapping.Limit) bool {
	c := p.courseSeen(it).Copy()
	own, s := c.Own[p.Client.Name], p.shiftOf(it, c.Track)
	if math.IsNaN(s.To) {
		s.From, s.To = 0, 0
	}
	return kind.ExceededAlone(it.Point.Parameter, own, ownShift(s, own), p.View.Granted(p.Client.Name, it.History, kind))
}

// limitEdges lists the values, in units, at which the limits of a judged item's point may change their answer now.
// They are not rounded to what the point can hold, nor kept within its range.
func (p *Plan) limitEdges(it *Item) (edges []float64) {
	parameter, track := it.Point.Parameter, p.courseSeen(it).Copy().Track
	from := parameter.LevelOf(it.From)
	edges = append(edges, from, track.Level())
	for _, value := range it.inForce {
		level := parameter.LevelOf(value)
		edges = append(edges, level, level-parameter.MaxStep, level+parameter.MaxStep)
	}
	for _, kind := range mapping.Limits {
		edges = append(edges, kind.Edges(parameter, track, p.View.Now.Uptime)...)
		if now := p.View.Now.Uptime; it.Known.Unjudged {
			edges = append(edges, kind.Edges(parameter, track.Found(parameter, parameter.LevelOf(it.before()), now), now)...)
		}
		if bound, limited := kind.On(parameter); limited && kind.InUnits && bound.Per > 0 {
			left := max(bound.Amount+p.View.Granted(p.Client.Name, it.History, kind)-p.View.Used(p.View.Fullest(it.History, kind)), 0)
			edges = append(edges, from-left, from+left)
		}
	}
	edges = slices.DeleteFunc(edges, math.IsNaN)
	slices.Sort(edges)
	return slices.Compact(edges)
}
