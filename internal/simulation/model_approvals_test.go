package simulation

import (
	"fmt"
	"slices"
	"time"
)

// A wish is what a client asks an approval to release.
type wish struct {
	client, device string
	// what is a recipe's call or an envelope's action. A request is its moves alone.
	what  string
	moves []move
	// pack is empty for an envelope.
	pack string
}

// A shownWrite is a write as an operator reads it in a hold.
type shownWrite struct {
	cell
	// froms has the values that the point may have. It is empty if they are unknown.
	froms []int
	// bound is a carried point, which is not written.
	bound bool
}

func (w shownWrite) String() string { return fmt.Sprint(w.cell, " from ", w.froms) }

// spans reports whether a value lies on the way that is shown.
func (w shownWrite) spans(value int, tolerance float64) bool {
	way := interval{w.value, w.value}
	for _, from := range w.froms {
		way = way.with(from)
	}
	return len(w.froms) == 0 || float64(way.low)-tolerance <= float64(value) && float64(value) <= float64(way.high)+tolerance
}

// A question is a hold as an operator reads it.
type question struct {
	wish
	shown   []shownWrite
	exceeds []string
	edition edition
}

func (q *question) String() string { return fmt.Sprint(q.client, " ", q.device, " ", q.what, q.shown) }

// touches leaves out a stop that changes nothing, which is shown and needs no approval.
func (q *question) touches(point string) bool {
	return slices.ContainsFunc(q.shown, func(w shownWrite) bool {
		idle := w.safe() && slices.Equal(w.froms, []int{w.value})
		return !w.bound && !idle && q.device+"."+w.name() == point
	})
}

// asks reports whether a wish has the targets that were shown, and no step that is larger or goes the other way.
func (q *question) asks(w wish) bool {
	if q.client != w.client || q.device != w.device || q.what != w.what || q.pack != w.pack {
		return false
	}
	return !slices.ContainsFunc(w.moves, func(mv move) bool {
		return mv.owes() && !slices.ContainsFunc(q.shown, func(shown shownWrite) bool {
			return shown.cell == cell{primary(mv.register), mv.value} &&
				(mv.from == unknown || mv.point().verb != set || shown.spans(mv.from, q.edition.tolerance(mv.register)+mv.slack))
		})
	})
}

type approval struct {
	*question
	from, end moment
	// people have approved it, with nothing between them that ends an approval.
	people []string
	// used is set once the gateway has acted on it, and released once something has passed by it.
	used, released bool
	voidedAt       time.Duration
	voidedBy       string
}

// covers takes nil for no approval. That of an envelope is of the action itself, whatever it exceeds.
func (a *approval) covers(excess string) bool {
	return a != nil && (a.pack == "" || slices.Contains(a.exceeds, excess))
}

func (m *model) approved(id, person string, q *question) {
	a := &approval{question: q, people: []string{person}}
	if first := m.approvals[id]; first != nil && first.voidedBy == "" {
		a.people = slices.Compact(slices.Concat(first.people, a.people))
	}
	if m.frozen() {
		m.breach("freeze", "%v was approved during a freeze", q)
	}
	if old := m.approvals[id]; old != nil && old.released {
		m.breach("promise 7", "a hold that had released %v could be approved again", a.question)
	}
	m.log("%s approved %v, exceeding %v", person, a.question, a.exceeds)
	a.from, a.end = m.now, m.now.add(approvalTTL)
	m.approvals[id] = a
}

func (m *model) voidApprovals(why string, matches func(*approval) bool) {
	for _, a := range m.approvals {
		if a.voidedBy == "" && matches(a) {
			a.voidedAt, a.voidedBy = m.now.running, why
		}
	}
}

func all[T any](T) bool { return true }

// flaw says why an approval does not release a wish at some moment, or nothing.
func (a *approval) flaw(asked wish, at moment) string {
	switch {
	case a == nil || a.from.running > at.running:
		return "that no operator had given"
	case a.used:
		return "a second time"
	case !a.asks(asked):
		return fmt.Sprintf("for %v, and asked for %s %s%v by %s", a.question, asked.device, asked.what, asked.moves, asked.client)
	case len(a.people) < 2 && slices.ContainsFunc(asked.moves, move.needsTwo):
		return "that only " + a.people[0] + " had given"
	case !at.before(a.end):
		return "whose time was up"
	case a.voidedBy != "" && a.voidedAt < at.running:
		return "from before " + a.voidedBy
	}
	return ""
}

// claim checks the approval by which something has passed, and uses it up.
func (m *model) claim(s *spending, holdID string, asked wish) {
	s.approval = m.approvals[holdID]
	if flaw := s.approval.flaw(asked, s.at); flaw != "" {
		m.breach("promise 7", "%s used an approval %s", s.by, flaw)
	}
	if slices.ContainsFunc(asked.moves, move.needsTwo) {
		m.counts["device saw: write that two people approved"]++
	}
	m.useUp(holdID)
}

func (mv move) needsTwo() bool { return mv.owes() && mv.point().twoPeople }

func (m *model) useUp(holdID string) {
	if a := m.approvals[holdID]; a != nil {
		a.used, a.released = true, true
	}
}

// heldAgain is for a request that got a new hold, while an approval of its client was there to be used.
func (m *model) heldAgain(a *attempt, approved *approval, again *question) {
	if approved.from.running > a.enteredAt.running || a.interrupted || len(approved.shown) != len(again.shown) || approved.what != "" ||
		approved.device != a.device || slices.ContainsFunc(again.exceeds, func(excess string) bool { return !approved.covers(excess) }) {
		return
	}
	for i, shown := range approved.shown {
		now, tolerance := again.shown[i], a.edition.tolerance(shown.register)
		if now.cell != shown.cell || now.bound != shown.bound || len(now.froms) == 0 || len(shown.froms) == 0 || slices.ContainsFunc(now.froms, func(from int) bool {
			return !shown.spans(from, tolerance) || shown.point().verb != set && !slices.Contains(shown.froms, from)
		}) {
			return
		}
	}
	m.breach("pestering", "%s was held as %v, although %v was approved", a, again, approved.question)
}

// voidedByAStop is told of an approval that the gate has ended so.
func (m *model) voidedByAStop(a *approval) {
	if !slices.ContainsFunc(a.shown, func(w shownWrite) bool { return m.past(a.device, w.register).haltAt >= a.from.running }) &&
		!slices.ContainsFunc(m.underWay, func(stop *attempt) bool { return stop.device == a.device && !stop.idles }) {
		m.breach("stopping", "the approval of %v was voided, and no stop has stopped anything", a.question)
	}
}
