package gate

import (
	"context"
	"errors"
	"slices"

	"reeflexd/mapping"
	"reeflexd/ot"
)

// Why a request is withdrawn before it is sent.
var (
	errStopped = errors.New("a safe value was written to the same bits before it was sent")
	errFrozen  = errors.New("the gateway was frozen before it was sent")
)

// A footprint is what a request touches. Each list is sorted.
type footprint struct {
	// writes and reads have cells, under every alias's primary address too.
	writes, reads []spot
	// stops and moves have the parameters that the request gives a safe value, and another value.
	stops, moves []spot
}

func (p *plan) footprint() (f footprint) {
	room := make([]spot, len(p.items)+len(p.spans))
	f.writes, f.reads = room[:0:len(p.items)], room[len(p.items):len(p.items)]
	for i := range p.items {
		it := &p.items[i]
		switch {
		case it.point == nil:
			f.writes = append(f.writes, spot{Address: it.writes[0].Address})
		case it.point.Heartbeat && !it.point.Packed():
		default:
			f.writes = appendCells(f.writes, it.point)
		}
		if it.stops() {
			f.stops = append(f.stops, spotOf(it.point.Parameter))
		} else if it.moves() {
			f.moves = append(f.moves, spotOf(it.point.Parameter))
		}
	}
	for _, span := range p.spans {
		for _, point := range p.device.Pack.At(span.Address) {
			f.reads = appendCells(f.reads, point)
		}
	}
	for _, list := range [...][]spot{f.writes, f.reads, f.stops, f.moves} {
		slices.SortFunc(list, spot.compare)
	}
	return f
}

func appendCells(list []spot, point *mapping.Point) []spot {
	list = append(list, spot{Address: point.Address})
	if point.Primary != point {
		list = append(list, spot{Address: point.Primary.Address})
	}
	return list
}

func (f *footprint) conflicts(other *footprint) bool {
	return meet(f.writes, other.writes) || meet(f.writes, other.reads) || meet(f.reads, other.writes)
}

func meet(a, b []spot) bool {
	for len(a) > 0 && len(b) > 0 {
		switch order := a[0].compare(b[0]); {
		case order < 0:
			a = a[1:]
		case order > 0:
			b = b[1:]
		default:
			return true
		}
	}
	return false
}

// join puts a passage at the end of the line. It will wait for each earlier
// one that it conflicts with, unless it may cancel that one, and is in time to.
func (d *device) join(p *passage) {
	for _, earlier := range d.line {
		if !p.conflicts(&earlier.footprint) {
			continue
		}
		if p.cancels(earlier) {
			earlier.withdraw(errStopped)
		}
		if earlier.state.Load() != withdrawn {
			p.ahead = earlier.left
		}
	}
	d.line = append(d.line, p)
}

// cancels says what a stop does not wait for. Any stop cancels what would undo
// it. A fresh one also cancels whatever else might keep it waiting for a read or the disk.
func (p *passage) cancels(earlier *passage) bool {
	return !p.observing() && (meet(p.stops, earlier.moves) || p.fresh && p.rank() > earlier.rank())
}

func (p *passage) rank() int {
	switch {
	case len(p.stops) == 0:
		return 0
	case p.blind:
		return 2
	}
	return 1
}

// A passage's state changes once: whichever comes first of sending and withdrawing wins.
const (
	unsent int32 = iota
	sent
	withdrawn
)

func (p *passage) claim() bool { return p.state.CompareAndSwap(unsent, sent) }

func (p *passage) withdraw(why error) {
	if p.state.CompareAndSwap(unsent, withdrawn) {
		p.withdrawal = why
		p.cancel()
	}
}

// waitTurn looks again after each wait, since a request can give up before its own turn.
// A list of all those ahead would make a line's memory grow with the square of its length.
func (p *passage) waitTurn() error {
	for ; p.ahead != nil; p.ahead = p.nearestAhead() {
		select {
		case <-p.ahead:
		case <-p.ctx.Done():
			return p.ctx.Err()
		}
	}
	return nil
}

func (p *passage) nearestAhead() chan struct{} {
	p.gate.mu.Lock()
	defer p.gate.mu.Unlock()
	line := p.gate.devices[p.device.Name].line
	for _, earlier := range slices.Backward(line[:slices.Index(line, p)]) {
		if earlier.state.Load() != withdrawn && p.conflicts(&earlier.footprint) {
			return earlier.left
		}
	}
	return nil
}

// leave ends the passage's turn. The gate's mutex is held.
func (p *passage) leave() {
	d := p.gate.devices[p.device.Name]
	if i := slices.Index(d.line, p); i >= 0 {
		d.line = slices.Delete(d.line, i, i+1)
		close(p.left)
	}
}

// failure names what ended a request before it was decided or sent. The gate's mutex is held.
func (p *passage) failure(err error) (ot.Answer, error) {
	switch {
	case p.withdrawal != nil:
		return ot.NotAllowed, p.withdrawal
	case errors.Is(err, ot.ErrQueueFull):
		return ot.TooMany, err
	case errors.Is(err, ot.ErrUnreachable):
		return ot.Unreachable, err
	case errors.Is(err, context.Canceled):
		return ot.NotAllowed, errors.New("its client left")
	case errors.Is(err, context.DeadlineExceeded):
		return ot.Silent, ot.ErrSilent
	}
	return ot.Silent, err
}
