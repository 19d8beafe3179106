package gate

import (
	"context"
	"slices"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/line"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
)

// Reload puts a configuration in force for every request that enters from now
// on. Those that have entered keep theirs, and Reload returns once the last of
// them is over, with a record for each device that is governed differently.
// ErrNotSaved means that it is in force; after any other error nothing has changed.
//
// The configuration must have passed CheckReload, and calls must not overlap.
func (g *Gate) Reload(next *config.Config, by string) (records []*audit.Record, err error) {
	cfg := g.Config()
	changes := record.ChangesFrom(record.GovernanceOf(cfg), next, record.InForce(cfg))
	reload := &audit.Record{Kind: audit.Reload, By: by, Changed: cfg.Changes(next)}

	var underWay []*line.Place[*passage]
	var renames []rename
	var holdsLeft bool
	err = g.act(context.Background(), func(e *state.Entry) error {
		if err := g.CheckDisk(); err != nil {
			return err
		}
		g.config.Store(next)
		g.history.Reload(next)
		// Later requests wait for those in line, and a stop finds them, whatever has become of the aliases.
		underWay = g.underWay()
		for _, place := range underWay {
			place.Widen(footprintUnder(place.Owner.Plan, next))
		}
		e.Record(reload)
		records = changes.Save(e, by)
		g.endRemapped(e, func(h *state.Hold) bool { return outdated(next, h) })
		holdsLeft = len(g.remapped) > 0
		e.Holds.EndAll(holds.ApproverChanged, func(h *state.Hold) bool { return lostApprover(cfg, next, h) })
		renames = g.followClients(e, next)
		for _, place := range underWay {
			place.Owner.follow(renames)
		}
		g.followDisabled(e)
		g.stopRuns(errRunRemapped, func(r *Run) bool { return r.Remapped(next) })
		return nil
	})
	if holdsLeft {
		// Any action ends them first, and waits for the disk.
		err = g.act(context.Background(), func(*state.Entry) error { return nil })
	}
	for _, place := range underWay {
		<-place.Left
	}
	if len(underWay) > 0 {
		g.finishRenames(renames)
	}
	return records, err
}

// endRemapped ends each approval that matches, and the first few holds. The rest let nothing through,
// and lockToAge ends them before anyone can answer one, so that no stop waits for thousands.
func (g *Gate) endRemapped(e *state.Entry, matches func(*state.Hold) bool) {
	ended := 0
	e.Holds.EndAll(holds.Remapped, func(h *state.Hold) bool {
		if !matches(h) {
			return false
		}
		if ended++; ended <= agedAtOnce || h.HasApproval() {
			return true
		}
		g.remapped = append(g.remapped, h.ID)
		return false
	})
}

func (g *Gate) endSomeRemapped(d *holds.Draft[state.Detail]) {
	some := g.remapped[:min(len(g.remapped), agedAtOnce)]
	for _, id := range some {
		if h := d.Get(id); h != nil && h.Open() {
			d.End(id, holds.Remapped)
		}
	}
	g.remapped = g.remapped[len(some):]
}

// outdated reports whether no request could match a hold any more, or its client may no longer write one of its points,
// or it is about a rule and the site packs are no longer those that its operator would go by.
func outdated(cfg *config.Config, h *state.Hold) bool {
	client, d := cfg.Clients[h.Client], cfg.Devices[h.Detail.Device]
	remapped := h.Detail.Device != "" && (d == nil || !d.Protected() || d.Pack.Digest != h.Detail.Mapping || d.Pack.Base != h.Detail.Base)
	otherRules := h.Detail.SitePacks != cfg.SitePacksDigest && slices.ContainsFunc(h.Exceeds, func(excess holds.Excess) bool { return mapping.IsRule(excess.Rule) })
	return client == nil || remapped || otherRules || slices.ContainsFunc(h.Points, func(ref string) bool {
		device, point, err := cfg.FindPoint(ref)
		return err == nil && !client.Write.Has(device.Name, point.Parameter)
	})
}

// lostApprover reports whether a hold that waits for a second person can no longer tell the first from the others.
func lostApprover(cfg, next *config.Config, h *state.Hold) bool {
	return h.Status == holds.Pending && slices.ContainsFunc(h.Approvers(), func(by string) bool { return !cfg.KeepsApprover(next, by) })
}

// overtaken reports whether a reload, since the request entered, would have ended its hold.
func (p *passage) overtaken(q *holds.Question) bool {
	cfg := p.gate.Config()
	if cfg == p.Config {
		return false
	}
	h := &state.Hold{Question: *q, Detail: state.Detail{Device: p.Device.Name, Mapping: p.Device.Pack.Digest, Base: p.Device.Pack.Base, SitePacks: p.Config.SitePacksDigest}}
	return outdated(cfg, h)
}

// maxProblem bounds the characters that a record keeps of why a reload was refused.
const maxProblem = 4000

// ReloadRefused records a reload that changed nothing, and returns as much of the cause as it keeps.
func (g *Gate) ReloadRefused(by string, why error) string {
	problem := []rune(why.Error())
	if len(problem) > maxProblem {
		problem = append(problem[:maxProblem], []rune("...")...)
	}
	g.Note(&audit.Record{Kind: audit.ReloadRefused, By: by, Reason: string(problem)})
	return string(problem)
}
