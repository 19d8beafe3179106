package gate

import (
	"reeflexd/decide/holds"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
)

// forgetOwnStops makes a stop fresh after its client has asked for anything else, even in vain.
func forgetOwnStops(p *price.Plan) {
	for i := range p.Items {
		if it := &p.Items[i]; it.Resolved && it.Moves() {
			delete(it.History.Stoppers, p.Client.Name)
		}
	}
}

// noteStops notes that a request's stops were sent: in their own points, and in those that they concern.
func (p *passage) noteStops(outcome ot.Outcome, now holds.Span) {
	if !p.Any((*price.Item).WritesStop) {
		return
	}
	running, rewritten := p.Running()
	cyclic, last, written := p.StopsCyclically(), p.LastStop(), map[*history.Point]*price.Item{}
	p.gate.history.Stops++
	inStep := true
	for i := range p.Items {
		it := &p.Items[i]
		if it.Reaches() && len(p.Concerned) > 0 && !p.EndsBesideStop(it) {
			written[it.History] = it
		}
		if !it.WritesStop() {
			continue
		}
		m := it.History
		s, repeated := m.Stoppers[p.Client.Name]
		switch {
		case !repeated || !s.InStep(now, p.Settle()):
			s.Idle, inStep = 0, false
		case running == rewritten:
			s.Idle++
		case s.Idle < history.IdleRepeats:
			s.Idle = 0
		}
		if !repeated || running > 0 {
			m.Generation++
		}
		if m.Stoppers == nil {
			m.Stoppers = map[string]history.Stopper{}
		}
		if !repeated {
			s.At = now
		}
		m.Stoppers[p.Client.Name] = history.Stopper{
			At: now, Period: now - s.At, Number: p.gate.history.Stops, Idle: s.Idle, Acknowledged: s.Acknowledged || outcome == ot.Acknowledged,
		}
	}
	for m, c := range p.Concerned {
		news := last == 0 || m.ChangedSince(last)
		if !m.Stopped {
			m.Stopped, m.StoppedBy = true, p.gate.history.Stops
		}
		it := written[m]
		switch of := c.Parameter; {
		case !of.HasTrack() || !c.Named && cyclic:
		case !c.Named && inStep && len(of.Safe) == 0:
			// A stop never turns cyclic beside the cyclic writes of a mode that cannot be read, and each would count as a start.
		case it == nil || len(of.Safe) == 0 && !history.StartsSomething(it.To.Value):
			p.setCourse(m, m.Course.Stopped(c, it != nil, now))
		}
		if it == nil && m.NoteStop(c, news, cyclic, now, p.Settle()) && p.Device.Protected() {
			p.gate.history.SaveSoon(m.History)
		}
	}
}
