package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
	"reeflexd/store"
)

// flightMargin is for the way from the other member's last check to the device.
const flightMargin = 250 * time.Millisecond

// A succession is what the gate of a cluster's member has beyond that of a single box.
type succession struct {
	// lapsed returns nil only while no other member can have taken over.
	lapsed func() error
	// notBefore has the devices to which the member before may still be sending, and until when.
	notBefore map[string]holds.Span
	began     holds.Span
	// early has the stops that a write of that member may yet undo, by point.
	early map[string]*earlyStop
}

// A flight is a write that a start has found with no outcome. It outlives that outcome, since the next heir must wait for it too.
type flight struct {
	Device string `json:"device"`
	// Decided is an uptime by which the write had been decided, and Found one from which its member can no longer send it.
	Decided holds.Span `json:"decided_ns"`
	Found   holds.Span `json:"found_ns"`
}

// waits has the devices that the write may still reach, and until when. A charged write
// is sent within its device's timeout, and the kernel then keeps trying it for one more.
func (f flight) waits(cfg *config.Config, now holds.Span) map[string]holds.Span {
	waits, sending := map[string]holds.Span{}, cfg.Devices[f.Device]
	for name, d := range cfg.Devices {
		// A device that is no longer known by that name may be any.
		if to := cmp.Or(sending, d); to.Address() == d.Address() {
			if until := min(f.Decided+holds.Span(to.Timeout), f.Found) + holds.Span(to.Timeout+flightMargin); now < until {
				waits[name] = until
			}
		}
	}
	return waits
}

// keepFlights belongs in the entry that gives the unfinished writes their outcome, so that no state lacks both.
func (g *Gate) keepFlights(e *state.Entry, unfinished map[string]state.Write) error {
	flights, err := state.Rows[flight](g.state, state.InFlight)
	for _, id := range slices.Sorted(maps.Keys(flights)) {
		if len(flights[id].waits(g.Config(), e.Now.Uptime)) == 0 {
			e.Delete(state.InFlight, id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(unfinished)) {
		state.Put(e, state.InFlight, id, flight{unfinished[id].Device, e.Now.Uptime, e.Now.Uptime})
	}
	return err
}

// Succeed comes right after Resume, for a member of a cluster. The last of the kept state was decided at least quiet ago.
//
// A charged write is in the state before it is sent. So only a device with such a write has to wait.
func (g *Gate) Succeed(kept store.State, quiet time.Duration, lapsed func() error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.state.NewEntry(g.clock())
	g.succession = &succession{lapsed, map[string]holds.Span{}, e.Now.Uptime, map[string]*earlyStop{}}
	flights, _ := state.Rows[flight](g.state, state.InFlight) // Resume has read these, and the next.
	for id, row := range kept.Tables[state.Sending] {
		var w state.Write
		_ = json.Unmarshal(row, &w)
		flights[id] = flight{w.Device, e.Now.Uptime - holds.Span(quiet), e.Now.Uptime}
		state.Put(e, state.InFlight, id, flights[id])
	}
	for _, f := range flights {
		for name, until := range f.waits(g.Config(), e.Now.Uptime) {
			g.succession.notBefore[name] = max(g.succession.notBefore[name], until)
		}
	}
	for _, h := range g.state.Holds().All() {
		if h.Status == holds.Rejected && e.Now.Uptime < h.Deadline.Uptime {
			rejection := *h
			rejection.Deadline = byOwnClock(e.Now, h.Deadline.Uptime)
			e.Holds.Put(rejection)
		}
	}
	if !e.Empty() {
		g.write(e, store.Soon)
	}
}

// byOwnClock gives a deadline that another member has set this one's time of day, which may be ahead.
func byOwnClock(now holds.Instant, deadline holds.Span) holds.Instant {
	return now.Add((deadline - now.Uptime).Duration())
}

// viewOn is view for a request to a device. While another member's write may be on its way there, that is as with a failing disk.
func (g *Gate) viewOn(d *config.Device, now holds.Instant, observing bool) price.View {
	v := g.view(now, observing)
	if s := g.succession; s != nil && v.Disk.Err == nil && now.Uptime < s.notBefore[d.Name] {
		v.Disk.Err = fmt.Errorf("%w to %s", state.ErrJustTakenOver, d.Name)
	}
	return v
}

// mayStillSend is the last check before a change is sent. A process that has stood still may wake with one whose charge is on disk,
// and must not send it after a stop of its heir.
func (p *passage) mayStillSend() bool {
	s := p.gate.succession
	if s == nil || !p.Device.Protected() || !p.Governed && !p.place.Changing && !p.mayBeOutdated() {
		return true
	}
	err := s.lapsed()
	if err != nil {
		p.place.Withdraw(err)
	}
	return err == nil
}

// mayBeOutdated reports whether the request has a value that is free only by what was known before a standstill. An heir may have stopped that since.
func (p *passage) mayBeOutdated() bool {
	return ot.StoodStillWithin((p.gate.clock().Uptime - p.Entered.Uptime).Duration()) && p.mayStart()
}

// FreezeUntilSeen freezes the gateway for something that the daemon has found, and that an operator must look at.
func (g *Gate) FreezeUntilSeen(reason string) {
	_, _ = g.enact(func(e *state.Entry) error {
		g.halt(e)
		freeze(e, g.state.Freeze(), "reeflexd", reason)
		return nil
	})
}

// NoteSaved is Note for a record that must be on disk before the daemon goes on.
func (g *Gate) NoteSaved(ctx context.Context, r *audit.Record) error {
	return g.act(ctx, func(e *state.Entry) error {
		if err := g.CheckDisk(); err != nil {
			return err
		}
		e.Record(r)
		return nil
	})
}
