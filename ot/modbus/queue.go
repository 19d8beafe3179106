package modbus

import (
	"maps"
	"slices"

	"reeflexd/ot"
)

// queue holds the exchanges that wait for an upstream: a lane for each ot.Lane,
// and in each lane a line for each client.
type queue struct {
	lanes [ot.Urgent + 1]lane
}

type lane struct {
	lines   map[ot.Client]*line
	active  []*line // the lines in which something waits
	waiting int
	turns   uint64
	// streak counts the turns taken in a row while a lane behind was waiting.
	streak uint64
}

type line struct {
	waiting  []*exchange
	lastTurn uint64
}

// A blocker reports whether an exchange may not be sent yet. Nil blocks none.
type blocker func(*exchange) bool

func either(a, b blocker) blocker {
	if a == nil {
		return b
	}
	return func(x *exchange) bool { return a(x) || b(x) }
}

// first is the place of the first exchange that is not blocked, or -1.
func (l *line) first(blocked blocker) int {
	if blocked == nil {
		return 0
	}
	return slices.IndexFunc(l.waiting, func(x *exchange) bool { return !blocked(x) })
}

// push reports whether there was room.
func (q *queue) push(x *exchange) bool {
	l := &q.lanes[x.lane]
	own := l.lineOf(x.client)
	switch n := len(own.waiting); {
	case n == 0: // a client's first request has room however full others keep the lane
		l.active = append(l.active, own)
	case x.lane == ot.Ordinary && (n >= maxClientOrdinary || l.waiting >= maxOrdinary),
		x.lane == ot.Reserved && (n >= maxClientReserved || l.waiting >= maxReserved):
		return false
	}
	own.waiting = append(own.waiting, x)
	l.waiting++
	return true
}

// pop returns the exchange whose turn it is, or nil. It passes over those that are blocked.
func (q *queue) pop(blocked blocker) *exchange {
	urgent, reserved, ordinary := &q.lanes[ot.Urgent], &q.lanes[ot.Reserved], &q.lanes[ot.Ordinary]
	if next := urgent.longestUnserved(blocked); next != nil {
		// Only a client that had a part in the streak gives way, so that a flood delays no other's stop.
		flooding := next.lastTurn+urgent.streak > urgent.turns
		if urgent.keepsTurn(reserved.ready(blocked) || ordinary.ready(blocked), flooding && urgent.streak >= maxUrgentStreak) {
			return urgent.take(next, blocked)
		}
	}
	if next := reserved.longestUnserved(blocked); next != nil {
		if reserved.keepsTurn(ordinary.ready(blocked), reserved.streak >= maxReservedStreak) {
			return reserved.take(next, blocked)
		}
	}
	if next := ordinary.longestUnserved(blocked); next != nil {
		urgent.streak, reserved.streak = 0, 0
		return ordinary.take(next, blocked)
	}
	return nil
}

func (q *queue) empty() bool {
	return q.lanes[ot.Ordinary].waiting+q.lanes[ot.Reserved].waiting+q.lanes[ot.Urgent].waiting == 0
}

// removeIf offers each exchange once, and removes those that are taken.
func (q *queue) removeIf(take func(*exchange) bool) {
	for i := range q.lanes {
		l := &q.lanes[i]
		l.active = slices.DeleteFunc(l.active, func(own *line) bool {
			l.waiting -= len(own.waiting)
			own.waiting = slices.DeleteFunc(own.waiting, take)
			l.waiting += len(own.waiting)
			return len(own.waiting) == 0
		})
	}
}

func (q *queue) remove(x *exchange) (found bool) {
	q.removeIf(func(queued *exchange) bool {
		found = found || queued == x
		return queued == x
	})
	return found
}

// lineMates returns what waits in the line that x came from.
func (q *queue) lineMates(x *exchange) []*exchange {
	if q.lanes[x.lane].waiting == 0 {
		return nil
	}
	return q.lanes[x.lane].lineOf(x.client).waiting
}

// forgetIdle keeps clients that come and go from piling up.
func (q *queue) forgetIdle() {
	for i := range q.lanes {
		if lines := q.lanes[i].lines; len(lines) > maxConnections {
			maps.DeleteFunc(lines, func(_ ot.Client, own *line) bool { return len(own.waiting) == 0 })
		}
	}
}

func (l *lane) lineOf(client ot.Client) *line {
	own := l.lines[party(client)]
	if own == nil {
		if l.lines == nil {
			l.lines = map[ot.Client]*line{}
		}
		own = &line{}
		l.lines[party(client)] = own
	}
	return own
}

func (l *lane) longestUnserved(blocked blocker) (next *line) {
	for _, own := range l.active {
		if (next == nil || own.lastTurn < next.lastTurn) && own.first(blocked) >= 0 {
			next = own
		}
	}
	return next
}

func (l *lane) ready(blocked blocker) bool {
	return slices.ContainsFunc(l.active, func(own *line) bool { return own.first(blocked) >= 0 })
}

func (l *lane) keepsTurn(othersWait, hadEnough bool) bool {
	if othersWait && !hadEnough {
		l.streak++
		return true
	}
	l.streak = 0
	return !othersWait
}

func (l *lane) take(own *line, blocked blocker) *exchange {
	i := own.first(blocked)
	x := own.waiting[i]
	if own.waiting = slices.Delete(own.waiting, i, i+1); len(own.waiting) == 0 {
		l.active = without(l.active, own)
	}
	l.waiting--
	l.turns++
	own.lastTurn = l.turns
	return x
}

// without removes item from a list that holds it once.
func without[T comparable](list []T, item T) []T {
	i := slices.Index(list, item)
	return slices.Delete(list, i, i+1)
}
