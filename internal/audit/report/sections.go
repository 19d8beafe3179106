package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
)

// A section is one part of the report in words, which the text and the page both lay out.
type section struct {
	title string
	// note says how to read it, and none stands for a table without rows.
	note, none string
	columns    []string
	rows       [][]string
	// stories has the id of each row's hold, where rows are holds.
	stories []string
	plots   []Node
}

// mostShown bounds a table. The JSON has all rows.
const mostShown = 100

const minuteTime = "2006-01-02 15:04"

func (r *Report) heading() (title, summary string) {
	title = "Audit report"
	if r.Gateway != "" {
		title += " of " + r.Site + "/" + r.Gateway
	}
	summary = fmt.Sprintf("From %s to %s UTC: %d allowed, %d held, %d denied.", r.Since.Format(minuteTime), r.Until.Format(minuteTime), r.Allowed, r.Holds, r.Denied)
	if r.Observed > 0 {
		summary += fmt.Sprintf(" Devices that only observe let through %d that would have been held or denied.", r.Observed)
	}
	return audit.Printable(title), summary
}

func (r *Report) warnings() (list []string) {
	for _, gap := range r.Gaps {
		list = append(list, audit.Printable("This report is not complete: "+gap.String()+"."))
	}
	if r.Abridged {
		list = append(list, fmt.Sprintf("A list had more than %d rows, and lacks the others.", mostRows))
	}
	return list
}

func (r *Report) sections() []section {
	list := []section{
		r.pestering(), r.clients(), r.moves(), r.days(), r.rules(), r.endings(), r.people(),
		r.listed("Nobody answered", "No hold ran out unanswered.", r.Unanswered, holds.StageUnanswered),
		r.listed("Approved but not used", "No approval went unused.", r.Unused, holds.StageUnused),
		r.trips(), r.denials(), r.refusals(), r.elsewhere(), r.events(),
	}
	for i := range list {
		s := &list[i]
		if len(s.rows) > mostShown {
			s.note = strings.TrimSpace(fmt.Sprintf("%s These are the first %d of %d rows. The JSON has all.", s.note, mostShown, len(s.rows)))
			s.rows = s.rows[:mostShown]
		}
		for _, cells := range s.rows {
			for j := range cells {
				cells[j] = audit.Printable(cells[j])
			}
		}
	}
	return list
}

func (s *section) add(cells ...string) { s.rows = append(s.rows, cells) }

var count = strconv.Itoa

func who(client string) string { return cmp.Or(client, "(unknown senders)") }

func inUnit(amount, unit string) string { return strings.TrimSpace(amount + " " + unit) }

func percent(share float64) string { return audit.Amount(math.Round(100*share)) + " %" }

func (p *Peak) words(unit string) string {
	switch {
	case p == nil || p.Used == 0:
		return ""
	case p.Limit == 0:
		return inUnit(audit.Amount(p.Used), unit)
	}
	return inUnit(rounded(p.Used)+" of "+audit.Amount(p.Limit), unit)
}

func rounded(amount float64) string {
	n, _ := strconv.ParseFloat(strconv.FormatFloat(amount, 'g', 4, 64), 64) // It is a number.
	return audit.Amount(n)
}

func (r *Report) pestering() section {
	s := section{title: "Rules that pester", columns: []string{"rule", "of", "clients", "why"},
		none: fmt.Sprintf("None: no rule raised %d holds or more of which at most one in %d was rejected.", leastPestering, rarely)}
	for _, rule := range r.Rules {
		if rule.Pesters != "" {
			s.add(string(rule.Rule), rule.Of, strings.Join(rule.Clients, ", "), rule.Pesters)
		}
	}
	return s
}

func (r *Report) clients() section {
	s := section{title: "Clients", none: "No client asked for anything.",
		note:    "The budgets are the fullest that they were in any window, by the period's charges, against today's limits without grants.",
		columns: []string{"client", "allowed", "held", "denied", "physical_writes", "physical_envelope"}}
	for _, c := range r.Clients {
		s.add(who(c.Name), count(c.Allowed), count(c.Holds), count(c.Denied), c.Writes.words(""), c.Envelope.words(""))
	}
	return s
}

func (r *Report) moves() section {
	s := section{title: "What each client moved", none: "Nothing was moved.",
		note: "The margin is the least distance from an end of the safe range, as a share of that range. " +
			"The peak travel is that of all clients in one window. Safe values count for neither, and limits are today's. " +
			"Over time is the most that all clients used of each such limit.",
		columns: []string{"client", "point", "writes", "values", "last", "safe range", "margin", "largest step", "peak travel", "over time"}}
	shown := slices.Clone(r.Moves)
	slices.SortStableFunc(shown[:min(len(shown), mostShown)], func(a, b *Move) int { return cmp.Compare(a.Client, b.Client) })
	for _, m := range shown {
		values, last, safe, margin := "", m.Last, "", ""
		switch {
		case m.Lowest.Equal(m.Highest):
			values, last = inUnit(m.Lowest.String(), m.Unit), inUnit(m.Last, m.Unit)
		case m.Lowest.Known():
			values, last = inUnit(m.Lowest.String()+" to "+m.Highest.String(), m.Unit), inUnit(m.Last, m.Unit)
		case last == "[]": // A method that takes no arguments.
			last = ""
		}
		if m.Range[0] < m.Range[1] {
			safe = audit.Amount(m.Range[0]) + " to " + audit.Amount(m.Range[1])
		}
		if m.Margin != nil {
			margin = percent(*m.Margin)
		}
		s.add(who(m.Client), m.Point, count(m.Writes), values, last, safe, margin, m.Step.words(m.Unit), m.PeakTravel.words(m.Unit), m.overTimeWords())
		if len(m.Plot) > 0 {
			s.plots = append(s.plots, r.movePlot(m))
		}
	}
	return s
}

func (r *Report) days() section {
	s := section{title: "Holds by day", none: "Nothing was held.", columns: []string{"day (UTC)", "holds", "unanswered", "rules"}}
	for _, d := range r.Days {
		var parts []string
		for _, rule := range slices.SortedFunc(maps.Keys(d.Rules), func(a, b decide.Rule) int { return cmp.Or(d.Rules[b]-d.Rules[a], cmp.Compare(a, b)) }) {
			parts = append(parts, fmt.Sprintf("%d %s", d.Rules[rule], rule))
		}
		s.add(d.Date, count(d.Holds), count(d.Unanswered), strings.Join(parts, ", "))
	}
	if len(r.Days) > 0 {
		s.plots = []Node{r.daysPlot()}
	}
	return s
}

func (r *Report) rules() section {
	s := section{title: "Holds by rule", none: "Nothing was held.", note: "A hold counts for each rule that it exceeded.",
		columns: []string{"rule", "of", "clients", "holds", "approved", "rejected", "unanswered", "latest"}}
	for _, rule := range r.Rules {
		s.add(string(rule.Rule), rule.Of, strings.Join(rule.Clients, ", "), count(rule.Holds), count(rule.Approved), count(rule.Rejected), count(rule.Unanswered), rule.Last)
	}
	return s
}

var endingWords = map[holds.Stage]string{
	holds.StageUsed:       "Approved and used",
	holds.StageUnused:     "Approved but not used",
	holds.StageGranted:    "Answered with a grant",
	holds.StageRejected:   "Rejected",
	holds.StageUnanswered: "Nobody answered",
	holds.StageReplaced:   "Replaced by a later request",
	holds.StageNeedless:   "No longer needed",
	holds.StageVoid:       "Ended by a stop, a rejection or a change",
	holds.StageWaiting:    "Still waiting",
	holds.StageApproved:   "Approved, and can still be used",
}

func (r *Report) endings() section {
	s := section{title: "How holds ended", none: "Nothing was held.", columns: []string{"ending", "holds"}}
	for _, stage := range slices.SortedFunc(maps.Keys(r.Endings), func(a, b holds.Stage) int { return cmp.Or(r.Endings[b]-r.Endings[a], cmp.Compare(a, b)) }) {
		s.add(cmp.Or(endingWords[stage], string(stage)), count(r.Endings[stage]))
	}
	return s
}

func (r *Report) people() section {
	s := section{title: "Who answered", none: "Nobody answered a hold.", columns: []string{"person", "approved", "rejected", "grants", "median wait", "longest wait"}}
	wait := func(seconds float64) string {
		if seconds == 0 {
			return ""
		}
		return audit.Period(max(time.Duration(seconds*float64(time.Second)), time.Second))
	}
	for _, p := range r.People {
		s.add(p.Name, count(p.Approved), count(p.Rejected), count(p.Grants), wait(p.Median), wait(p.Slowest))
	}
	return s
}

func (r *Report) listed(title, none string, list []Hold, stage holds.Stage) section {
	s := section{title: title, none: none, columns: []string{"hold", "raised (UTC)", "client", "request"}}
	if r.Endings[stage] > len(list) {
		s.note = fmt.Sprintf("These are the latest %d of %d.", len(list), r.Endings[stage])
	}
	for _, h := range list {
		s.add(audit.ShortID(h.ID), h.Raised.UTC().Format(minuteTime), h.Client, h.Request)
		s.stories = append(s.stories, h.ID)
	}
	return s
}

func (r *Report) elsewhere() section {
	s := section{title: "Changed elsewhere", none: "No write found a point that somebody else had changed.",
		note: "reeflexd finds such a change when the point is next written through it.", columns: []string{"point", "times", "last found (UTC)", "was", "found as"}}
	for _, c := range r.Elsewhere {
		s.add(c.Point, count(c.Count), c.Last.UTC().Format(minuteTime), inUnit(c.Acknowledged.String(), c.Unit), inUnit(c.Found.String(), c.Unit))
	}
	return s
}

func (r *Report) events() section {
	s := section{title: "Other events", none: "There were none.", columns: []string{"kind", "records"}}
	for _, kind := range slices.Sorted(maps.Keys(r.Events)) {
		s.add(string(kind), count(r.Events[kind]))
	}
	return s
}
