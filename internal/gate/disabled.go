package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
)

var errDisabled = errors.New("its point was disabled before it was sent")

// Disabled is a point that an operator has taken out of service.
type Disabled struct {
	// Point is DEVICE.POINT, by its name now, or its last if it is no longer Mapped.
	Point  string    `json:"point"`
	Mapped bool      `json:"mapped"`
	By     string    `json:"by"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitzero"`
}

// Disable is a freeze of one point, under all of its addresses. It acts at
// once, even with no disk: ErrNotSaved means that the point is disabled.
func (g *Gate) Disable(ctx context.Context, act Act, ref string) error {
	return g.operate(ctx, act, func(e *state.Entry, by string) error {
		d, point, err := g.Config().FindPoint(ref)
		switch {
		case err != nil:
			return fmt.Errorf("%w: %w", ErrInvalid, err)
		case point.Heartbeat:
			return fmt.Errorf("%w: %s is a heartbeat, which always passes", ErrInvalid, ref)
		case g.isDisabled(d, point):
			// Another member of a cluster may have enabled it, and must hear that it was disabled again.
			ids, _ := g.disabledAs(ref) // The point was found.
			for _, id := range ids {
				state.Put(e, state.DisabledPoints, id, g.state.DisabledPoints()[id])
			}
			return nil
		}
		b := &state.DisabledPoint{Device: d.Name, Point: point.Primary.Name, By: by, Since: e.Now.Wall, Reason: act.Reason}
		b.Follow(d)
		state.Put(e, state.DisabledPoints, record.NewID(), b)
		e.Record(disabling(b, d))
		g.haltPoint(e, b, d)
		return nil
	})
}

// isDisabled reports whether any bit of a point is, under any of its addresses.
func (g *Gate) isDisabled(d *config.Device, point *mapping.Point) bool {
	return slices.ContainsFunc(d.Pack.BitsOf(point.Parameter), g.disabled[d.Name].Meets)
}

func disabling(b *state.DisabledPoint, d *config.Device) *audit.Record {
	return &audit.Record{Kind: audit.Disable, Device: b.Device, Points: b.Refs(d), By: b.By, Reason: b.Reason}
}

// haltPoint ends the changes to a point that are under way or approved.
func (g *Gate) haltPoint(e *state.Entry, b *state.DisabledPoint, d *config.Device) {
	refs, bits := b.Refs(d), state.DisabledBits{}
	e.Holds.EndOn(refs, holds.Disabled, (*state.Hold).HasApproval)
	bits.Add(b)
	for _, place := range g.devices[d.Name].line.Places {
		if place.Changing && place.Owner.Any(func(it *price.Item) bool { return it.Changes() && it.Meets(bits) }) {
			place.Withdraw(errDisabled)
		}
	}
}

// Enable ends the disabling of a point, which may be named as it was if it is
// no longer mapped. It returns the points that are enabled by that: none, if it was not disabled.
func (g *Gate) Enable(ctx context.Context, act Act, ref string) (enabled []string, err error) {
	err = g.operate(ctx, act, func(e *state.Entry, by string) error {
		ids, err := g.disabledAs(ref)
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := g.CheckDisk(); err != nil {
			return err
		}
		for _, id := range ids {
			b := g.state.DisabledPoints()[id]
			refs := b.Refs(b.DeviceIn(g.Config()))
			e.Record(&audit.Record{Kind: audit.Enable, Device: b.Device, Points: refs, By: by, Reason: act.Reason})
			e.Delete(state.DisabledPoints, id)
			enabled = append(enabled, refs...)
		}
		return nil
	})
	return enabled, err
}

func (g *Gate) disabledAs(ref string) (ids []string, _ error) {
	cfg := g.Config()
	d, point, err := cfg.FindPoint(ref)
	if err == nil {
		ref = d.Name + "." + point.Primary.Name
	}
	for _, id := range slices.Sorted(maps.Keys(g.state.DisabledPoints())) {
		if b := g.state.DisabledPoints()[id]; slices.Contains(b.Refs(b.DeviceIn(cfg)), ref) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 && err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return ids, nil
}

// Disabled lists the disabled points, by name.
func (g *Gate) Disabled() (list []Disabled) {
	g.mu.Lock()
	defer g.mu.Unlock()
	cfg := g.Config()
	for _, b := range g.state.DisabledPoints() {
		for _, ref := range b.Refs(b.DeviceIn(cfg)) {
			list = append(list, Disabled{ref, isMapped(cfg, ref), b.By, b.Since, b.Reason})
		}
	}
	slices.SortFunc(list, func(a, b Disabled) int { return strings.Compare(a.Point, b.Point) })
	return list
}

func isMapped(cfg *config.Config, ref string) bool {
	_, _, err := cfg.FindPoint(ref)
	return err == nil
}

// DisabledAmong reports, for each of some points of a device, whether an operator has disabled it.
func (g *Gate) DisabledAmong(device string, points []*mapping.Point) []bool {
	disabled := make([]bool, len(points))
	g.mu.Lock()
	defer g.mu.Unlock()
	if bits := g.disabled[device]; len(bits) > 0 {
		for i, point := range points {
			disabled[i] = bits.Meets(mapping.Bits{Address: point.Address, Mask: point.Mask()})
		}
	}
	return disabled
}

// followDisabled fits the disabled points to the configuration in force.
func (g *Gate) followDisabled(e *state.Entry) {
	for id, before := range g.state.DisabledPoints() {
		if d, b := before.DeviceIn(g.Config()), *before; d != nil {
			// One device has its name, and another its address. Either may be the machine that was meant.
			if named, kept := g.Config().Devices[b.Device], b; named != nil && named != d && named.Pack.Point(b.Point) != nil {
				kept.Follow(named)
				state.Put(e, state.DisabledPoints, record.NewID(), kept)
			}
			if b.Follow(d); len(b.Bits) != len(before.Bits) || b.Device != before.Device || b.Upstream != before.Upstream || b.Point != before.Point {
				state.Put(e, state.DisabledPoints, id, b)
			}
		}
	}
}
