package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/price"
	"reeflexd/mapping"
	"reeflexd/ot"
	"reeflexd/store"
)

// An heir sends a stop at once, so a write of the member before could arrive after it. Both do their part:
//
//	the old member   once its lease has lapsed, it drops the connections on which a write still waits
//	the heir         it reads the point when no such write can come any more, and reports a stop that has not lasted
//
// The heir cannot send the stop again: the gate never writes by itself.

// Outlived names the devices at which a write is under way that could undo a stop of another member.
func (g *Gate) Outlived() (devices []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, place := range g.underWay() {
		if p := place.Owner; p.letThrough && p.Device.Protected() && (p.Governed || p.mayStart()) && !slices.Contains(devices, p.Device.Name) {
			devices = append(devices, p.Device.Name)
		}
	}
	return devices
}

func (p *passage) mayStart() bool {
	return p.Any(func(it *price.Item) bool { return it.Moves() && !it.Carried })
}

// An earlyStop was sent while a write of the member before could still arrive.
type earlyStop struct {
	device *config.Device
	point  *mapping.Point
	client ot.Client
	sent   holds.Span
	// hidden is set if that write may be a start which no read of the point would show.
	hidden bool
	// starts has the points at which a new move shows that the stop is no longer wanted.
	starts map[*history.Point]*mapping.Parameter
	// problem is set while it may have been undone.
	problem string
}

// keepsItsValue is false of a command, which the device may clear.
func keepsItsValue(point *mapping.Point) bool {
	return (point.Verb == decide.Set || point.Verb == decide.Mode) && history.ShownBy(point) == point
}

// followStops comes after the record of a request that may have reached its device.
func (p *passage) followStops(outcome ot.Outcome, now holds.Span) {
	s := p.gate.succession
	if s == nil || !p.Device.Protected() || outcome == ot.NotSent || outcome == ot.DeviceRefused {
		return
	}
	if p.place.Stopping {
		// An heir must know of it, so its record waits for no company.
		p.gate.journal.Append(store.Entry{}, store.Soon)
	}
	for i := range p.Items {
		if it := &p.Items[i]; it.WritesStop() {
			if delete(s.early, it.History.Ref); p.Entered.Uptime < s.clear(p.Device) {
				p.noteEarlyStop(it, now)
			}
		}
	}
}

// clear is the time from which no write of the member before can arrive. That includes free ones, which are in no state.
func (s *succession) clear(d *config.Device) holds.Span {
	return max(s.began+holds.Span(d.Timeout+flightMargin), s.notBefore[d.Name])
}

func (p *passage) noteEarlyStop(it *price.Item, now holds.Span) {
	s := p.gate.succession
	stop := &earlyStop{device: p.Device, point: it.Point, client: p.Request.Client, sent: now, starts: map[*history.Point]*mapping.Parameter{it.History: it.Point.Parameter}}
	if waits := s.notBefore[p.Device.Name]; p.Entered.Uptime < waits {
		// The wait is two timeouts at most, and a write has its outcome within two more.
		since := waits - holds.Span(4*p.Device.Timeout+flightMargin)
		stop.hidden = !keepsItsValue(it.Point) && startedSince(it.History, it.Point.Parameter, since)
		for m, c := range p.Concerned {
			if m != it.History && c.Parameter.Verb != decide.Set && startedSince(m, c.Parameter, since) {
				stop.starts[m], stop.hidden = c.Parameter, true
			}
		}
	}
	if stop.hidden || keepsItsValue(it.Point) {
		s.early[it.History.Ref] = stop
	}
}

// startedSince takes a value that is not known for a start.
func startedSince(m *history.Point, parameter *mapping.Parameter, since holds.Span) bool {
	starts := func(v history.Sent) bool { return v.At > max(since, 0) && !history.IsSafe(parameter, v.Value.Value) }
	return starts(m.Last) || slices.ContainsFunc(m.Unseen, starts)
}

func (stop *earlyStop) startedAgain() bool {
	for m, parameter := range stop.starts {
		if startedSince(m, parameter, stop.sent) {
			return true
		}
	}
	return false
}

// CheckEarlyStops reads the points that were stopped just after a takeover. Call it every second.
func (g *Gate) CheckEarlyStops(ctx context.Context) {
	g.mu.Lock()
	early, now := g.succession.early, g.clock().Uptime
	maps.DeleteFunc(early, func(_ string, stop *earlyStop) bool { return stop.startedAgain() })
	due := maps.Clone(early)
	g.mu.Unlock()
	for ref, stop := range due {
		over := g.succession.clear(stop.device)
		if now < over {
			continue
		}
		doubt, problem := g.doubtOf(ctx, stop), ""
		if doubt != "" {
			problem = fmt.Sprintf("%s was stopped just after a takeover, and %s: a write from before may have come after the stop, so send the stop again", ref, doubt)
		}
		g.mu.Lock()
		// A device may show a start only after its settle time.
		if stop.problem = problem; problem == "" && now >= over+holds.Span(stop.device.Pack.Settle) && early[ref] == stop {
			delete(early, ref)
		}
		g.mu.Unlock()
	}
}

// doubtOf is empty if the device shows that the point is stopped.
func (g *Gate) doubtOf(ctx context.Context, stop *earlyStop) string {
	if stop.hidden {
		return "no read can show that it has lasted"
	}
	reader := (*g.others.Load())(stop.device.Name, stop.client)
	switch read := g.readPlanned(ctx, reader, &price.Snapshot{Device: stop.device}, []*mapping.Point{stop.point}).Points[0]; {
	case read.Quality != Good:
		return "cannot be read"
	case stop.point.NamesStops && !history.StartsSomething(read.Value): // A stop in a register of its own may be cleared.
	case !history.IsSafe(stop.point.Parameter, read.Value):
		return "does not show that"
	}
	return ""
}

// StopsInDoubt has a sentence for each stop that a write of the member before may have undone.
func (g *Gate) StopsInDoubt() (problems []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.succession != nil {
		for _, stop := range g.succession.early {
			if stop.problem != "" {
				problems = append(problems, stop.problem)
			}
		}
	}
	slices.Sort(problems)
	return problems
}
