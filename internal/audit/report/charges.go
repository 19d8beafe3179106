package report

import (
	"math"

	"reeflexd/internal/audit/index"
	"reeflexd/ot"
)

// A session has the use of the physical budgets by one session of a client.
type session struct{ writes, envelope *Peak }

// addCharges counts what the gate has kept charged: all that was sent, whatever the device answered.
func (t *tally) addCharges(e *index.Entry) {
	if e.Charge == nil || e.Outcome == ot.NotSent || t.config == nil {
		return
	}
	c := t.client(e.Client)
	s := row(t, t.sessions, [2]string{e.Client, e.Charge.Session}, func() *session { return &session{c.Writes.empty(), c.Envelope.empty()} })
	c.Writes.include(s.writes, e, e.Charge.Writes)
	c.Envelope.include(s.envelope, e, e.Charge.Envelope)
	for i := range e.Writes {
		if w := &e.Writes[i]; w.Charged {
			t.travel(w).charge(e.Time, travelOf(w))
		}
	}
}

func (p *Peak) empty() *Peak {
	if p == nil {
		return nil
	}
	return newPeak(p.Limit, p.window)
}

// include charges one session, and keeps the fullest that any was.
func (p *Peak) include(session *Peak, e *index.Entry, amount float64) {
	if p != nil && session != nil {
		session.charge(e.Time, amount)
		p.Used = max(p.Used, session.Used)
	}
}

// travel returns the use of a point's max_travel, or nil if it has none today.
func (t *tally) travel(w *index.Write) *Peak {
	_, point, err := t.config.FindPoint(w.Point)
	if err != nil || point.Unit != w.Unit || point.MaxTravel == nil {
		return nil
	}
	return row(t, t.travels, w.Point, func() *Peak { return newPeak(point.MaxTravel.Amount, point.MaxTravel.Per) })
}

// travelOf takes the share of the range where the step was a worst case, or is no difference of two quantities.
func travelOf(w *index.Write) float64 {
	span := finite(w.Range[1] - w.Range[0])
	if w.From.IsNumber() && w.To.IsNumber() && (span == 0 || w.FromName == "" && w.ToName == "") {
		return finite(math.Abs(w.To.Minus(w.From)))
	}
	return finite(w.Fraction * span)
}
