package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A wish is what an operator is asked to approve.
type wish struct {
	client string
	// what is a recipe's call or an envelope's action. A request is its moves alone.
	what  string
	moves []string
	// pack is empty for an envelope.
	pack string
}

func (w wish) same(other wish) bool {
	return w.client == other.client && w.what == other.what && w.pack == other.pack && slices.Equal(w.moves, other.moves)
}

func (w wish) touches(point string) bool {
	return slices.ContainsFunc(w.moves, func(move string) bool { return strings.HasPrefix(move, point+" ") })
}

func appendMove(moves []string, point string, from, to int) []string {
	if strings.HasSuffix(point, ".watchdog") || from == to && !strings.HasSuffix(point, ".dose") {
		return moves
	}
	return append(moves, fmt.Sprintf("%s %d to %d", point, from, to))
}

type approval struct {
	wish
	exceeds   []string
	from, end moment
	// used is set once the gateway has acted on it, and released once something has passed by it.
	used, released bool
	voidedAt       time.Duration
	voidedBy       string
}

// covers takes nil for no approval. That of an envelope is of the action itself, whatever it exceeds.
func (a *approval) covers(excess string) bool {
	return a != nil && (a.pack == "" || slices.Contains(a.exceeds, excess))
}

func (m *model) approved(id string, a *approval) {
	if old := m.approvals[id]; old != nil && old.released {
		m.breach("promise 7", "a hold that had released %v could be approved again", a.wish)
	}
	m.log("approved %v, exceeding %v", a.wish, a.exceeds)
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
	case !a.same(asked):
		return fmt.Sprintf("for %v, and asked for %v", a.wish, asked)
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
	m.useUp(holdID)
}

func (m *model) useUp(holdID string) {
	if a := m.approvals[holdID]; a != nil {
		a.used, a.released = true, true
	}
}
