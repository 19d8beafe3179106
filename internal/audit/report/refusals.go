package report

import (
	"cmp"
	"strings"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/audit/index"
)

// Denial counts the requests of one client at one device that one rule denied.
type Denial struct {
	Rule   decide.Rule `json:"rule"`
	Client string      `json:"client"`
	Device string      `json:"device,omitzero"`
	Count  int         `json:"count"`
	Last   string      `json:"last_reason"`
}

// Trip counts how often one rule has cut one client off at one device.
type Trip struct {
	Denial `json:",inline"`
	At     time.Time `json:"last_tripped"`
}

// Refusal counts the answers and orders of one sender that were not carried out, for one cause.
type Refusal struct {
	Rule decide.Rule `json:"rule"`
	// Sender is human:NAME, or via:DOOR where nobody was proved.
	Sender string `json:"sender"`
	Count  int    `json:"count"`
	Last   string `json:"last_reason"`
}

func denialOf(e *index.Entry) Denial { return Denial{Rule: e.Rule, Client: e.Client, Device: e.Device} }

// latest keeps the words of a record of its own. A count of repeats comes up to a minute late, and may be of an older one.
func latest(before string, e *index.Entry) string {
	if e.Kind == audit.Repeat {
		return cmp.Or(before, e.Text)
	}
	return e.Text
}

func (t *tally) addDenial(e *index.Entry) {
	d := row(t, t.denials, denialOf(e), func() *Denial { return new(denialOf(e)) })
	d.Count, d.Last = d.Count+max(e.Count, 1), latest(d.Last, e)
}

// addTrip takes the reason of its denial, which is recorded just before it.
func (t *tally) addTrip(e *index.Entry) {
	trip := row(t, t.trips, denialOf(e), func() *Trip { return &Trip{Denial: denialOf(e)} })
	trip.Count, trip.At, trip.Last = trip.Count+1, e.Time, e.Text
	if d := t.denials[denialOf(e)]; d != nil {
		trip.Last = d.Last
	}
}

func isRefusal(e *index.Entry) bool {
	return e.Kind == audit.Refusal || e.Kind == audit.Repeat && strings.HasPrefix(string(e.Rule), "reeflexd.answer/")
}

// addRefusal finds the sender of repeats in their client.
func (t *tally) addRefusal(e *index.Entry) {
	of := Refusal{Rule: e.Rule, Sender: cmp.Or(e.Client, e.By, "via:"+e.Address)}
	r := row(t, t.refusals, of, func() *Refusal { return new(of) })
	r.Count, r.Last = r.Count+max(e.Count, 1), latest(r.Last, e)
}

func mostFirst(a, b *Denial) int {
	return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Client, b.Client), cmp.Compare(a.Device, b.Device))
}

func (t *tally) finishRefusals() {
	t.Denials = sorted(t.denials, mostFirst)
	t.Trips = sorted(t.trips, func(a, b *Trip) int { return mostFirst(&a.Denial, &b.Denial) })
	t.Refusals = sorted(t.refusals, func(a, b *Refusal) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Sender, b.Sender))
	})
}

func (r *Report) denials() section {
	s := section{title: "Denials by rule", none: "Nothing was denied.", columns: []string{"rule", "client", "device", "denied", "latest"}}
	for _, d := range r.Denials {
		s.add(string(d.Rule), who(d.Client), d.Device, count(d.Count), d.Last)
	}
	return s
}

func (r *Report) trips() section {
	s := section{title: "Trips", none: "No client was tripped.", columns: []string{"client", "device", "trips", "last (UTC)", "why"}}
	for _, t := range r.Trips {
		s.add(t.Client, t.Device, count(t.Count), t.At.UTC().Format(minuteTime), t.Last)
	}
	return s
}

func (r *Report) refusals() section {
	s := section{title: "Refused answers", none: "No answer or order of an operator was refused.", columns: []string{"rule", "sender", "refused", "latest"}}
	for _, refusal := range r.Refusals {
		s.add(string(refusal.Rule), refusal.Sender, count(refusal.Count), refusal.Last)
	}
	return s
}
