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
	return g.act(ctx, func(e *entry) error {
		by, err := g.operator(act)
		if err != nil {
			return err
		}
		d, point, err := findPoint(g.Config(), ref)
		switch {
		case err != nil:
			return fmt.Errorf("%w: %w", ErrInvalid, err)
		case point.Heartbeat:
			return fmt.Errorf("%w: %s is a heartbeat, which always passes", ErrInvalid, ref)
		case slices.ContainsFunc(d.Pack.BitsOf(point.Parameter), g.devices[d.Name].bars.meets):
			return nil
		}
		id, b := newID(), &bar{Device: d.Name, Point: point.Primary.Name, By: by, Since: e.now.Wall, Reason: act.Reason}
		g.bars[id] = b
		g.followDisabled(e)
		refs := b.refs(d)
		e.add(&audit.Record{Kind: audit.Disable, Device: d.Name, Points: refs, By: by, Reason: act.Reason})
		g.book.EndAll(holds.Disabled, func(h *Hold) bool { return h.Status == holds.Approved && h.Touches(refs) })
		g.withdrawDisabled(g.devices[d.Name])
		return nil
	})
}

func (g *Gate) withdrawDisabled(d *device) {
	for _, p := range d.line {
		if p.freezable && p.any(func(it *item) bool { return it.counts && !it.free() && !it.carried && g.disabled(p.plan, it) }) {
			p.withdraw(errDisabled)
		}
	}
}

// Enable ends the disabling of a point, which may be named as it was if it is
// no longer mapped. It returns the points that are enabled by that: none, if it was not disabled.
func (g *Gate) Enable(ctx context.Context, act Act, ref string) (enabled []string, err error) {
	err = g.act(ctx, func(e *entry) error {
		by, err := g.operator(act)
		if err != nil {
			return err
		}
		ids, err := g.barsOn(ref)
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := g.CheckDisk(); err != nil {
			return err
		}
		for _, id := range ids {
			b := g.bars[id]
			refs := b.refs(b.deviceIn(g.Config()))
			e.add(&audit.Record{Kind: audit.Enable, Device: b.Device, Points: refs, By: by, Reason: act.Reason})
			e.put(disabledTable, id, nil)
			delete(g.bars, id)
			enabled = append(enabled, refs...)
		}
		g.followDisabled(e)
		return nil
	})
	return enabled, err
}

func (g *Gate) barsOn(ref string) (ids []string, _ error) {
	cfg := g.Config()
	d, point, err := findPoint(cfg, ref)
	if err == nil {
		ref = d.Name + "." + point.Primary.Name
	}
	for _, id := range slices.Sorted(maps.Keys(g.bars)) {
		if b := g.bars[id]; slices.Contains(b.refs(b.deviceIn(cfg)), ref) {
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
	for _, b := range g.bars {
		for _, ref := range b.refs(b.deviceIn(cfg)) {
			list = append(list, Disabled{ref, isMapped(cfg, ref), b.By, b.Since, b.Reason})
		}
	}
	slices.SortFunc(list, func(a, b Disabled) int { return strings.Compare(a.Point, b.Point) })
	return list
}

func isMapped(cfg *config.Config, ref string) bool {
	_, _, err := findPoint(cfg, ref)
	return err == nil
}

// DisabledAmong reports, for each of some points of a device, whether an operator has disabled it.
func (g *Gate) DisabledAmong(device string, points []*mapping.Point) []bool {
	disabled := make([]bool, len(points))
	g.mu.Lock()
	defer g.mu.Unlock()
	if bars := g.devices[device].bars; len(bars) > 0 {
		for i, point := range points {
			disabled[i] = bars.meets(mapping.Bits{Address: point.Address, Mask: point.Mask()})
		}
	}
	return disabled
}
