package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/state"
	"reeflexd/store"
)

var errRunTripped = errors.New("its client was tripped")

// Trip is a client that has exceeded a limit, and may now write only safe values and moves toward them to a device.
type Trip struct {
	Client string `json:"client"`
	Device string `json:"device"`
	// Limit names the limit or rule, as "battery.power max_rate", and Reason is that of the decision.
	Limit      string    `json:"limit"`
	Reason     string    `json:"reason"`
	DecisionID string    `json:"decision_id"`
	Since      time.Time `json:"since"`
	// Until is zero for a trip that lasts until an operator resets it.
	Until time.Time `json:"until,omitzero"`
}

// Trips lists the trips that are in force, by client and device.
func (g *Gate) Trips() []Trip {
	g.mu.Lock()
	cfg, now, all := g.Config(), g.clock(), g.state.Trips()
	g.mu.Unlock()
	list := []Trip{}
	for _, t := range all {
		if !t.Over(now) {
			list = append(list, shownTrip(cfg, t, now))
		}
	}
	return list
}

func shownTrip(cfg *config.Config, t *state.Trip, now holds.Instant) Trip {
	shown := Trip{Client: t.Client, Device: t.Device, Limit: t.Limit, Reason: t.Reason, DecisionID: t.DecisionID, Since: t.Since}
	if cfg.Devices[t.Device] == nil {
		for name, d := range cfg.Devices {
			if t.On(d) {
				shown.Device = name
			}
		}
	}
	if t.Until != 0 {
		shown.Until = now.Wall.Add((t.Until - now.Uptime).Duration()).Round(time.Second)
	}
	return shown
}

// ResetTrips ends a client's trip at a device, or at all if device is empty. It returns those that it has ended, which may be none.
func (g *Gate) ResetTrips(ctx context.Context, act Act, client, device string) (ended []Trip, err error) {
	err = g.operate(ctx, act, func(e *state.Entry, by string) error {
		cfg := g.Config()
		named := slices.DeleteFunc(g.state.Trips(), func(t *state.Trip) bool {
			return t.Client != client || t.Over(e.Now) || device != "" && shownTrip(cfg, t, e.Now).Device != device
		})
		switch {
		case len(named) > 0:
		case cfg.Clients[client] == nil:
			return fmt.Errorf("%w: there is no client %.80q", ErrInvalid, client)
		case device != "" && cfg.Devices[device] == nil:
			return fmt.Errorf("%w: there is no device %.80q", ErrInvalid, device)
		default:
			return nil
		}
		if err := g.CheckDisk(); err != nil {
			return err
		}
		for _, t := range named {
			ended = append(ended, shownTrip(cfg, t, e.Now))
			endTrip(e, t, by, act.Reason)
		}
		return nil
	})
	return ended, err
}

func endTrip(e *state.Entry, t *state.Trip, by, reason string) {
	e.Record(&audit.Record{Kind: audit.TripEnded, DecisionID: t.DecisionID, Client: t.Client, Device: t.Device, By: by, Reason: reason})
	e.Delete(state.Trips, t.Key())
}

func (g *Gate) hasTimedTrip() bool {
	return slices.ContainsFunc(g.state.Trips(), func(t *state.Trip) bool { return t.Until != 0 })
}

// ageTrips records the end of each trip whose time is up.
func (g *Gate) ageTrips(e *state.Entry) {
	for _, t := range g.state.Trips() {
		if t.Over(e.Now) {
			endTrip(e, t, "", "its time ran out")
		}
	}
}

// commitTrip puts a denial and its trip in force as one entry, whatever the client's allowance of records.
func (p *passage) commitTrip(now holds.Instant) committed {
	g, e := p.gate, p.gate.state.NewEntry(now)
	c := committed{record: p.record(now)}
	c.id, p.decisionID = c.record.DecisionID, c.record.DecisionID
	g.count(c.record, p.Verdict)
	e.Record(c.record)
	g.trip(e, p.Plan, c.record)
	c.saving = g.write(e, store.Soon)
	return c
}

// trip adds the trip that a denial brings with it, and ends what the client has under way at that device.
func (g *Gate) trip(e *state.Entry, p *price.Plan, denial *audit.Record) {
	b, d := p.Trips, p.Device
	g.ageTrips(e)
	t := &state.Trip{
		Client: denial.Client, Device: d.Name, Upstream: d.Address(),
		Limit: b.Of, Reason: denial.Reason, DecisionID: denial.DecisionID, Since: e.Now.Wall,
	}
	if b.TripFor > 0 {
		t.Until = e.Now.Add(b.TripFor).Uptime
	}
	for _, name := range append(slices.Clip(p.Renamed), t.Client) {
		if named := *t; p.Renamed == nil || g.Config().Clients[name] != nil {
			named.Client = name
			state.Put(e, state.Trips, named.Key(), &named)
		}
	}
	e.Record(&audit.Record{Kind: audit.Trip, DecisionID: t.DecisionID, Client: t.Client, Device: t.Device, Rule: b.Rule, Reason: b.Of, Next: denial.Next})
	g.stopRuns(errRunTripped, func(r *Run) bool { return r.Moves && r.Client.Name == t.Client && r.Device == t.Device })
}

// follow lets a request that is under way at a reload find its client's trips, and begin one, under the new name.
func (p *passage) follow(renames []rename) {
	names := append(slices.Clip(p.Renamed), p.Client.Name)
	for _, r := range renames {
		if slices.Contains(names, r.from) && !slices.Contains(p.Renamed, r.to) {
			p.Renamed = append(p.Renamed, r.to)
		}
	}
}

// renameTrips gives a client the trips of the name that it had.
func (g *Gate) renameTrips(e *state.Entry, renames []rename) {
	cfg, moved := g.Config(), []state.Trip{}
	for _, t := range g.state.Trips() {
		for _, r := range renames {
			if r.from != t.Client {
				continue
			}
			if cfg.Clients[r.from] == nil {
				e.Delete(state.Trips, t.Key())
			}
			moved = append(moved, *t)
			moved[len(moved)-1].Client = r.to
		}
	}
	// Of several at one device, the longest stays.
	standing := g.state.Trips()
	for _, t := range moved {
		if !slices.ContainsFunc(standing, t.OutlastedBy) {
			state.Put(e, state.Trips, t.Key(), t)
			standing = append(standing, &t)
		}
	}
}
