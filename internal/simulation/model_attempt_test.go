package simulation

import (
	"fmt"
	"slices"
	"time"
)

// A cell is a value for a register, in units.
type cell struct{ register, value int }

func (c cell) String() string { return fmt.Sprintf("%s=%d", pointNames[c.register], c.value) }

func (c cell) safe() bool {
	return (c.register == drive || c.register == fan || c.register == pump) && c.value == 0
}

func primary(register int) int {
	if register == tempTenths {
		return temp
	}
	return register
}

// An attempt is all that the model knows of one request.
type attempt struct {
	id             int
	client, device string
	cells          []cell
	edition        edition
	enteredAt      time.Duration

	wasRead bool
	readAt  moment
	// told is what the device said of each register, true or not.
	told map[int]int
	// room is what grants added to each of the client's limits when it was read.
	room map[string]float64

	// halts is a lone stop of a point that the gateway had last set going.
	halts bool

	left, overtaken, deviceFailed, altered bool
	arrivals                               int
	arrivedAt                              time.Duration
	deviceSaid                             string

	over bool

	// course is set for a step, which has an index in it.
	course *course
	index  int
	// reservedBy had one of its points when it was read.
	reservedBy *course
}

const unknown = -1

func (a *attempt) String() string { return fmt.Sprint("#", a.id) }

func (a *attempt) point(c cell) string { return a.device + "." + pointNames[c.register] }

func (a *attempt) current(register int) int {
	if value, known := a.told[register]; known {
		return value
	}
	return unknown
}

func (a *attempt) leaves(c cell) bool { return c.register != dose && a.current(c.register) == c.value }

func (a *attempt) inRange(c cell) bool {
	low, high := a.edition.bounds(c.register)
	return low <= c.value && c.value <= high
}

func (a *attempt) carried(c cell) bool {
	return c.register == speed && a.inRange(c) && slices.Contains(a.cells, cell{drive, 0})
}

// carriesAMove leaves out what a stop carries unread, whose cost only the gate knows.
func (a *attempt) carriesAMove(c cell) bool {
	return a.carried(c) && a.current(c.register) != unknown && !a.leaves(c)
}

func (a *attempt) charges(c cell) bool {
	return !c.safe() && c.register != watchdog && !a.leaves(c) && !a.carried(c)
}

func (a *attempt) charged() bool { return slices.ContainsFunc(a.cells, a.charges) }

// forbids says why no approval could let a cell through.
func (a *attempt) forbids(c cell) string {
	switch {
	case a.client == "stranger":
		return "from an unknown client"
	case c.register == unmapped:
		return "not mapped"
	case c.register == trip:
		return "a safety function"
	case c.register >= pump && a.current(c.register) == unknown:
		return "in a packed word that was not read"
	case c == cell{drive, 1} && a.current(door) != 0:
		return "interlocked"
	case a.leaves(c):
		return ""
	case c.register == door:
		return "read only"
	case !a.edition.permits(a.client, c.register):
		return "not permitted"
	case c.register != watchdog && !a.inRange(c):
		return "out of range"
	case c.register == fan && !c.safe() && a.current(door) != 0:
		return "interlocked"
	}
	return ""
}

// free reports whether the request must pass, whatever the budgets, the freeze and the disk.
func (a *attempt) free() bool {
	return !slices.ContainsFunc(a.cells, func(c cell) bool {
		return a.charges(c) || a.forbids(c) != "" || c.register == door ||
			!a.edition.permits(a.client, c.register) || c.register != watchdog && !a.inRange(c)
	})
}

// step is the size of a move in units: the worst case where the device would not say from where.
func (a *attempt) step(c cell) float64 {
	low, high := a.edition.bounds(c.register)
	if from := a.current(c.register); from != unknown {
		return float64(max(c.value-from, from-c.value))
	}
	return float64(max(c.value-low, high-c.value))
}

func (a *attempt) moves() (moves []string) {
	for _, c := range a.cells {
		moves = appendMove(moves, a.point(c), a.current(c.register), c.value)
	}
	return moves
}
