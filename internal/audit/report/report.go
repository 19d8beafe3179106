// Package report sums up a period of the audit: what moved, how near the limits, what was held, and who answered.
package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/audit/index"
	"reeflexd/internal/config"
)

// Report is the summary of one period. Its holds are those raised in the period, each followed to its end.
type Report struct {
	Site    string    `json:"site,omitzero"`
	Gateway string    `json:"gateway,omitzero"`
	Since   time.Time `json:"since"`
	Until   time.Time `json:"until"`
	Counts  `json:",inline"`
	// PlotsFrom is Since, or the start of the audit if that is later.
	PlotsFrom time.Time `json:"plots_from"`

	Clients  []*Client  `json:"clients"`
	Moves    []*Move    `json:"moves"`
	Days     []*Day     `json:"days"`
	Rules    []*Rule    `json:"rules"`
	Denials  []*Denial  `json:"denials"`
	Trips    []*Trip    `json:"trips"`
	Refusals []*Refusal `json:"refused_answers"`
	// Endings counts the holds by how they ended.
	Endings map[holds.Stage]int `json:"endings"`
	People  []*Person           `json:"people"`
	// Unanswered and Unused have the newest of the holds that ended so.
	Unanswered []Hold    `json:"unanswered"`
	Unused     []Hold    `json:"unused"`
	Elsewhere  []*Change `json:"changed_elsewhere"`
	// Events counts the other records by kind.
	Events map[audit.Kind]int `json:"events"`

	// Abridged says that some list had no room for all that there was.
	Abridged bool        `json:"abridged,omitzero"`
	Gaps     []index.Gap `json:"gaps,omitempty"`
}

// Counts has each repeat of a request too, but each hold once.
type Counts struct {
	Allowed int `json:"allowed"`
	Holds   int `json:"holds"`
	Denied  int `json:"denied"`
	// Observed counts the requests that would have been held or denied, had their device not only observed.
	Observed int `json:"observed,omitzero"`
}

// Client is what one client, or one person, asked for.
type Client struct {
	Name   string `json:"name"`
	Counts `json:",inline"`
	// Writes and Envelope are the fullest that the budgets physical_writes and physical_envelope of any of its sessions were.
	Writes   *Peak `json:"physical_writes,omitzero"`
	Envelope *Peak `json:"physical_envelope,omitzero"`
}

// Change sums up what somebody else did to one point.
type Change struct {
	Count int       `json:"count"`
	Last  time.Time `json:"last_found"`
	// Change is the last one.
	audit.Change `json:",inline"`
	Unit         string `json:"unit,omitzero"`
}

// Period is what a report is asked for.
type Period struct {
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
}

// ParsePeriod reads since and until, as a search does.
func ParsePeriod(parameters url.Values) (Period, error) {
	for name := range parameters {
		if name != "since" && name != "until" {
			return Period{}, fmt.Errorf("%w: %.40q: a report takes since, until and format", index.ErrInvalid, name)
		}
	}
	q, err := index.ParseQuery(parameters)
	return Period{q.Since, q.Until}, err
}

// Make takes no Until for now, and no Since for a week before that. The limits are those of cfg, which may be nil.
func Make(ctx context.Context, from *index.Index, cfg *config.Config, p Period) (*Report, error) {
	until := cmp.Or(p.Until, time.Now().Add(time.Millisecond)).UTC()
	since := cmp.Or(p.Since, until.AddDate(0, 0, -7)).UTC()
	var t *tally
	gaps, err := from.Read(ctx, since, until, func(period *index.Period) error {
		t = newTally(cfg, since, until)
		if oldest := period.Oldest(); oldest.After(since) && oldest.Before(until) {
			t.PlotsFrom = oldest
		}
		if err := period.Each(t.add); err != nil {
			return err
		}
		return t.follow(period)
	})
	if err != nil {
		return nil, err
	}
	t.Gaps = gaps
	return t.finish(), nil
}

// A tally is a report that is being made.
type tally struct {
	*Report
	config *config.Config

	clients   map[string]*Client
	sessions  map[[2]string]*session
	moves     map[[2]string]*Move
	travels   map[string]*Peak
	courses   map[string]*course
	days      map[string]*Day
	rules     map[holds.Excess]*Rule
	denials   map[Denial]*Denial
	trips     map[Denial]*Trip
	refusals  map[Refusal]*Refusal
	people    map[string]*Person
	elsewhere map[string]*Change
	// sent has the writes that wait for their outcomes, and open the holds that have not ended.
	sent map[string]*index.Entry
	open map[string]*hold
}

func newTally(cfg *config.Config, since, until time.Time) *tally {
	t := &tally{
		Report: &Report{Since: since, Until: until, PlotsFrom: since, Endings: map[holds.Stage]int{}, Events: map[audit.Kind]int{}}, config: cfg,
		clients: map[string]*Client{}, moves: map[[2]string]*Move{}, travels: map[string]*Peak{}, days: map[string]*Day{},
		rules: map[holds.Excess]*Rule{}, people: map[string]*Person{}, elsewhere: map[string]*Change{},
		denials: map[Denial]*Denial{}, trips: map[Denial]*Trip{}, refusals: map[Refusal]*Refusal{},
		sent: map[string]*index.Entry{}, open: map[string]*hold{}, courses: map[string]*course{}, sessions: map[[2]string]*session{},
	}
	if cfg != nil {
		t.Site, t.Gateway = cfg.Site, cfg.Gateway
	}
	return t
}

// mostRows bounds each list, since a client chooses the addresses that it writes to.
const mostRows = 20_000

// row returns the row of a key. Where the list is full, that is one which nobody keeps.
func row[K comparable, V any](t *tally, rows map[K]*V, key K, first func() *V) *V {
	if found := rows[key]; found != nil {
		return found
	}
	made := first()
	if len(rows) < mostRows {
		rows[key] = made
	} else {
		t.Abridged = true
	}
	return made
}

func (t *tally) client(name string) *Client {
	return row(t, t.clients, name, func() *Client { return t.newClient(name) })
}

func (t *tally) add(e *index.Entry) {
	switch {
	case e.Decision != nil:
		t.addDecision(e)
	case e.Kind == audit.Outcome:
		if write := t.sent[e.DecisionID]; write != nil {
			write.Outcome = e.Outcome
			t.addWrites(write)
			delete(t.sent, e.DecisionID)
		}
	case e.AboutHold():
		t.addHold(e)
	case e.Kind != audit.Repeat:
		t.Events[e.Kind]++
	}
	switch {
	case e.Kind == audit.Grant:
		t.addGrant(e)
	case e.Kind == audit.Trip:
		t.addTrip(e)
	case isRefusal(e):
		t.addRefusal(e)
	}
}

func (t *tally) addDecision(e *index.Entry) {
	c, n := t.client(e.Client), max(e.Count, 1)
	switch {
	case *e.Decision == decide.Allow:
		t.Allowed, c.Allowed = t.Allowed+n, c.Allowed+n
	case e.Observed:
		t.Observed, c.Observed = t.Observed+n, c.Observed+n
	case *e.Decision == decide.Deny:
		t.Denied, c.Denied = t.Denied+n, c.Denied+n
		t.addDenial(e)
	}
	for _, found := range e.ChangedElsewhere {
		change := row(t, t.elsewhere, found.Point, func() *Change { return &Change{} })
		change.Count, change.Last, change.Change = change.Count+1, e.Time, found
		if i := slices.IndexFunc(e.Writes, func(w index.Write) bool { return w.Point == found.Point }); i >= 0 {
			change.Unit = e.Writes[i].Unit
		}
	}
	if e.Sent() && len(e.Writes) > 0 {
		t.sent[e.DecisionID] = e
	} else {
		t.addCharges(e)
	}
}

// follow finds out what became of the writes and the holds that the end of the period found open.
func (t *tally) follow(period *index.Period) error {
	for _, write := range sorted(t.sent, func(a, b *index.Entry) int { return cmp.Compare(a.Seq, b.Seq) }) {
		if err := period.Conclude(write); err != nil {
			return err
		}
		t.addWrites(write)
	}
	for _, h := range sorted(t.open, func(a, b *hold) int { return cmp.Compare(a.seq, b.seq) }) {
		if err := period.Statuses(h.ID, h.seq, t.addHold); err != nil {
			return err
		}
		if t.open[h.ID] != nil {
			t.end(h)
		}
	}
	return nil
}

func sorted[K comparable, V any](rows map[K]V, compare func(a, b V) int) []V {
	return slices.SortedFunc(maps.Values(rows), compare)
}

// finish puts the largest of each list first.
func (t *tally) finish() *Report {
	t.Clients = sorted(t.clients, func(a, b *Client) int { return cmp.Compare(a.Name, b.Name) })
	t.Moves = sorted(t.moves, func(a, b *Move) int {
		return cmp.Or(cmp.Compare(b.Writes, a.Writes), cmp.Compare(a.Point, b.Point), cmp.Compare(a.Client, b.Client))
	})
	t.Days = sorted(t.days, func(a, b *Day) int { return cmp.Compare(a.Date, b.Date) })
	t.Rules = sorted(t.rules, func(a, b *Rule) int {
		return cmp.Or(cmp.Compare(b.Holds, a.Holds), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Of, b.Of))
	})
	t.finishRefusals()
	t.People = sorted(t.people, func(a, b *Person) int { return cmp.Compare(a.Name, b.Name) })
	t.Elsewhere = sorted(t.elsewhere, func(a, b *Change) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Point, b.Point)) })
	for _, r := range t.Rules {
		r.Pesters = r.pesters()
	}
	for _, p := range t.People {
		p.sumUp()
	}
	for i, m := range t.Moves {
		if i >= mostPlots {
			m.Plot = nil
		}
	}
	for _, list := range [][]Hold{t.Unanswered, t.Unused} {
		slices.SortFunc(list, func(a, b Hold) int { return b.Raised.Compare(a.Raised) })
	}
	return t.Report
}
