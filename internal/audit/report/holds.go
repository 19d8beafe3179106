package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/audit/index"
)

// Day counts the holds of one day in UTC, each under the rule that decided it.
type Day struct {
	Date       string              `json:"date"`
	Holds      int                 `json:"holds"`
	Unanswered int                 `json:"unanswered"`
	Rules      map[decide.Rule]int `json:"rules"`
}

// Rule counts the holds that exceeded one rule on one point or budget. A hold may exceed several.
type Rule struct {
	holds.Excess `json:",inline"`
	Clients      []string `json:"clients"`
	Holds        int      `json:"holds"`
	// Approved includes the holds that a grant answered.
	Approved   int `json:"approved"`
	Rejected   int `json:"rejected"`
	Unanswered int `json:"unanswered"`
	// Last is what the latest of them asked for.
	Last string `json:"last_request,omitzero"`
	// Pesters says why the rule costs more attention than it is worth, or is empty.
	Pesters string `json:"pesters,omitzero"`
}

// Person is who answered, and how long after the hold was raised.
type Person struct {
	Name     string  `json:"name"`
	Approved int     `json:"approved"`
	Rejected int     `json:"rejected"`
	Grants   int     `json:"grants"`
	Median   float64 `json:"median_seconds"`
	Slowest  float64 `json:"slowest_seconds"`

	waits []time.Duration
}

// Hold is one that came to nothing.
type Hold struct {
	ID      string    `json:"hold_id"`
	Raised  time.Time `json:"raised"`
	Client  string    `json:"client"`
	Request string    `json:"request"`
}

// A hold is one that is being followed.
type hold struct {
	Hold
	// seq is that of its latest record.
	seq      uint64
	stage    holds.Stage
	approved bool
	day      *Day
	rules    []*Rule
	answered []string
}

const (
	mostListed = 50
	// A rule pesters if it raised leastPestering holds, and at most one in rarely was rejected.
	leastPestering, rarely = 10, 10
)

func (t *tally) addHold(e *index.Entry) {
	h := t.open[e.HoldID]
	switch {
	case h == nil && e.Kind == audit.Hold && e.Stage == holds.StageWaiting:
		t.raise(e)
		return
	case h == nil:
		return
	}
	h.seq, h.stage, h.approved = e.Seq, e.Stage, h.approved || e.Stage == holds.StageApproved
	switch p := t.answer(h, e); {
	case p == nil:
	case e.Stage == holds.StageRejected:
		p.Rejected++
	default:
		p.Approved++
	}
	if !index.Open(h.stage) {
		t.end(h)
	}
}

func (t *tally) raise(e *index.Entry) {
	date := e.Time.UTC().Format(time.DateOnly)
	h := &hold{Hold: Hold{e.HoldID, e.Time, e.Client, e.Request}, seq: e.Seq, stage: e.Stage}
	h.day = row(t, t.days, date, func() *Day { return &Day{Date: date, Rules: map[decide.Rule]int{}} })
	t.Holds++
	t.client(e.Client).Holds++
	h.day.Holds++
	h.day.Rules[e.Rule]++
	exceeds := e.Exceeds
	if len(exceeds) == 0 {
		exceeds = []holds.Excess{{Rule: e.Rule}}
	}
	for _, excess := range exceeds {
		r := row(t, t.rules, excess, func() *Rule { return &Rule{Excess: excess} })
		if r.Holds, r.Last = r.Holds+1, e.Request; !slices.Contains(r.Clients, e.Client) {
			r.Clients = append(r.Clients, e.Client)
		}
		h.rules = append(h.rules, r)
	}
	t.open[h.ID] = h
}

func (t *tally) person(principal string) *Person {
	name := strings.TrimPrefix(principal, "human:")
	return row(t, t.people, name, func() *Person { return &Person{Name: name} })
}

// answer returns nobody for a record that is no answer, or that repeats a person's grant.
func (t *tally) answer(h *hold, e *index.Entry) *Person {
	if e.By == "" || slices.Contains(h.answered, e.By) && e.Stage != holds.StageRejected {
		return nil
	}
	p := t.person(e.By)
	h.answered, p.waits = append(h.answered, e.By), append(p.waits, max(e.Time.Sub(h.Raised), 0))
	return p
}

func (t *tally) addGrant(e *index.Entry) {
	if t.person(e.By).Grants++; t.open[e.HoldID] != nil {
		t.answer(t.open[e.HoldID], e)
	}
}

// end counts an approval as unused whatever ended it, since a person answered in vain.
func (t *tally) end(h *hold) {
	delete(t.open, h.ID)
	if h.approved && !slices.Contains([]holds.Stage{holds.StageApproved, holds.StageUsed, holds.StageGranted}, h.stage) {
		h.stage = holds.StageUnused
	}
	t.Endings[h.stage]++
	for _, r := range h.rules {
		switch {
		case h.approved || h.stage == holds.StageGranted:
			r.Approved++
		case h.stage == holds.StageRejected:
			r.Rejected++
		case h.stage == holds.StageUnanswered:
			r.Unanswered++
		}
	}
	list := func(newest []Hold) []Hold { return append(newest[max(len(newest)+1-mostListed, 0):], h.Hold) }
	switch h.stage {
	case holds.StageUnanswered:
		h.day.Unanswered++
		t.Unanswered = list(t.Unanswered)
	case holds.StageUnused:
		t.Unused = list(t.Unused)
	default:
	}
}

// pesters spares a point that is meant to ask each time.
func (r *Rule) pesters() string {
	switch {
	case r.Approvals > 0 || r.Holds < leastPestering || r.Rejected*rarely > r.Holds:
		return ""
	case 2*r.Approved >= r.Holds:
		return fmt.Sprintf("operators approved %d of its %d holds and rejected %d. If these writes are normal, widen the limit, or give the client a standing approval",
			r.Approved, r.Holds, r.Rejected)
	}
	return fmt.Sprintf("%d of its %d holds got no answer. Make the client keep to the limit, widen the limit, or have somebody notified",
		r.Holds-r.Approved-r.Rejected, r.Holds)
}

func (p *Person) sumUp() {
	if n := len(p.waits); n > 0 {
		slices.Sort(p.waits)
		p.Median, p.Slowest = ((p.waits[(n-1)/2] + p.waits[n/2]) / 2).Seconds(), p.waits[n-1].Seconds()
	}
}
