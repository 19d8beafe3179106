package gate

import (
	"slices"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
)

// saveAsSent puts the values of a charged write on disk with its charge, since a crash may leave its outcome unknown.
func (p *passage) saveAsSent(e *state.Entry) {
	// Each copy lasts only until it is encoded.
	var stored history.Stored
	p.savedAsSent, e.Changes = slices.Grow(p.savedAsSent, len(p.Items)), slices.Grow(e.Changes, len(p.Items)+1)
	for i := range p.Items {
		if it := &p.Items[i]; it.Reaches() && (it.Charged() || it.MayChange()) || it.JudgedAtStart {
			stored = it.History.Stored
			stored.Detach()
			if it.Reaches() {
				stored.Course = p.CourseAfter(it, e.Now.Uptime)
				p.noteSent(it, &stored.Knowledge, false, e.Now.Uptime)
			} else {
				stored.NoteJudged()
			}
			state.Put(e, state.Points, it.History.Key, &stored)
			p.savedAsSent, it.History.SavedRenewal = append(p.savedAsSent, i), stored.Renewed.Uptime
			it.History.UnderWay++
		}
	}
}

// remember notes what a request may have left in the device.
func (p *passage) remember(outcome ot.Outcome, now holds.Span) {
	// Of a batch whose items are named one by one, the device may have refused only some.
	sent := outcome != ot.NotSent && (outcome != ot.DeviceRefused || p.Divisible())
	if sent {
		p.noteStops(outcome, now)
	}
	for i := range p.Items {
		it := &p.Items[i]
		m := it.History
		_, saved := slices.BinarySearch(p.savedAsSent, i)
		if saved {
			m.UnderWay--
		}
		due := saved && !sent
		switch {
		case sent && it.Reaches():
			due = p.rememberItem(it, outcome, now) && !saved
		case sent && it.Undoes:
			m.Add(history.Sent{Value: history.Value{Value: it.To.Value}, At: now}, true)
			m.Generation, due = m.Generation+1, true
		case sent && it.Resent:
			m.Add(history.Sent{Value: history.Value{Value: it.To.Value}, At: now}, false)
			due = true
		case sent && it.JudgedAtStart:
			m.NoteJudged()
		case !due:
			continue
		}
		if p.Device.Protected() {
			if m.Unsaved = true; due {
				p.gate.history.SaveSoon(m.History)
			}
		}
	}
}

// rememberItem reports whether the disk should hear of it before the daemon stops.
func (p *passage) rememberItem(it *price.Item, outcome ot.Outcome, now holds.Span) (due bool) {
	m := it.History
	changed := it.MayChange() && !m.Latest().Value.Equal(it.To.Value.Abridged())
	if changed {
		m.Generation++
	}
	if it.Point.ScaleFrom != nil && !it.Partial {
		m.SentRaw = it.Raw(0)
	}
	if course := p.CourseAfter(it, now); course != m.Course {
		m.Course, due = course, true
	}
	p.noteSent(it, &m.Knowledge, outcome == ot.Acknowledged, now)
	if !it.To.Safe && it.Acts() {
		m.Stoppers, m.Rewritten = nil, it.Rewrites
	}
	return due || changed || it.Point.Keepalive && m.RenewalIsDue(it.Point.Parameter, now)
}

// noteSent adds an item's value to some knowledge of its point.
func (p *passage) noteSent(it *price.Item, k *history.Knowledge, acknowledged bool, now holds.Span) {
	v := history.Sent{Value: history.Value{Value: it.To.Value.Abridged()}, At: now, Acknowledged: acknowledged}
	v.Ended = it.Unchanged && k.Latest().Ended && history.StartsSomething(it.To.Value)
	if it.Rewrites && now < k.StopSettles {
		v.StopShows = k.StopSettles
	}
	if it.History.Outdated() {
		v.Value = history.Value{}
	}
	latest := *k.Latest()
	again := latest.Value.Equal(v.Value.Value)
	if it.Counts && (!again || it.Charged() && !it.Carried) {
		if p.alone == nil {
			p.alone = []string{p.Client.Name}
		}
		v.Clients = p.alone
	}
	switch {
	case it.Unjudged && !k.Unjudged:
		k.Unjudged, k.Before = true, history.Value{Value: it.From.Abridged()}
	case it.JudgedAtStart:
		// The carried value may stay in force until this one is seen.
		k.Before = v.Value
	}
	if history.ShownBy(it.Point) == nil && k.Before.Equal(v.Value.Value) {
		k.NoteJudged()
	}
	// A device that has answered this value before, and now does not, may not be getting it.
	if it.Point.Keepalive && (acknowledged || !again || !latest.Acknowledged || it.Charged()) {
		k.Renewed = p.Entered
	}
	k.Resolution = max(k.Resolution, it.ToStep)

	switch shown := it.Unchanged && it.Read.Known() && len(k.Unseen) == 0; {
	case again && len(k.Unseen) == 0 && (shown || history.ShownBy(it.Point) == nil) && !it.Charged():
		k.Last.Merge(v)
	case shown:
		k.Last, k.Exact = v, k.Same(it.Read, it.To.Value)
	case history.ShownBy(it.Point) == nil:
		k.Last, k.Unseen = v, nil
	case it.FromUnread && !it.Carried:
		k.AddUnread(v, p.Settle())
	default:
		k.Add(v, it.Charged() && !it.Carried || k.Displaced || latest.At+p.Settle() <= now && !it.Read.Known())
	}
	if it.To.Safe {
		k.Stopped = true
	} else if it.Acts() {
		k.Stopped, k.StopSettles, k.StopNamed = false, 0, false
	}
}

// learnFromRead keeps what a request's read has shown, and lists the points that somebody else has moved.
// A command that clears itself is none, and nor is a keepalive that has lapsed.
func (p *passage) learnFromRead() {
	for i := range p.Items {
		it := &p.Items[i]
		p.learnCourse(it)
		if !it.Tracked() || !it.Read.Known() || it.History.Outdated() {
			continue
		}
		m := it.History
		lapsed := it.Point.Lapse > 0 && !m.KeepsAlive(it.Point.Parameter, it.Missing, p.Entered.Uptime)
		if m.Knowledge = it.Known; it.Elsewhere {
			m.Generation++
			m.Stoppers, m.Unsaved = nil, true
		}
		// After a crash, a stop would carry the point from the value that is gone.
		if it.Missing.Known() && p.Device.Protected() {
			p.gate.history.SaveSoon(m.History)
		}
		if it.Missing.Known() && !lapsed && it.Point.Verb != decide.Actuate && it.Point.Verb != decide.Flash {
			p.found.Elsewhere = append(p.found.Elsewhere, audit.Change{Point: m.Ref, Acknowledged: it.Missing, Found: it.Read.Abridged()})
		}
	}
}

// learnCourse keeps where a point was found, even by a request that is refused: a dwell time runs from then.
func (p *passage) learnCourse(it *price.Item) {
	if !it.Reaches() || it.JudgedAtStart || p.DeniedUnread {
		return
	}
	p.setCourse(it.History, p.CourseJudged(it))
}

func (p *passage) setCourse(m *history.Point, course *history.Course) {
	before := m.Course.Copy()
	if m.Course == course {
		return
	}
	// A noisy reading moves the course all the time, so only a dwell time or a stop is worth a commit of its own.
	if m.Course = course; p.Device.Protected() {
		if m.Unsaved = true; course.Stays != before.Stays || course.Ended != before.Ended {
			p.gate.history.SaveSoon(m.History)
		}
	}
}
