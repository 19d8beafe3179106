package daemon

import (
	"context"
	"errors"
	"fmt"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/internal/cluster"
	"reeflexd/internal/config"
	"reeflexd/internal/door/control"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
	"reeflexd/internal/pack/packdir"
	"reeflexd/ot"
	"reeflexd/store"
)

// inherit is openGate for a member. To the gate, a takeover is a restart.
func (m *Member) inherit(d *Daemon, cfg *config.Config) (err error) {
	j := m.cluster.Begin()
	d.journal, d.store = j, j
	d.lastReload.Store(m.lastReload.Load())
	d.onClose(j.End)
	j.Redate(gate.Redated)
	if d.Gate, err = gate.Resume(cfg, j.State, j, gate.SystemClock(j.State.Uptime), packdir.KeptIn(cfg.StateDir).Get); err != nil {
		// Every member has the same state, so no other would do better. Reads and stops must pass somewhere.
		return d.doWithoutStore(cfg, err)
	}
	d.Gate.Succeed(j.Sending.State, time.Since(j.Sending.Heard), j.Lapsed)
	j.State = store.State{}
	d.Gate.Note(&audit.Record{Kind: audit.Cluster, Reason: arrival(m.cluster.Member, j)})
	if len(j.Differs) > 0 {
		d.Gate.FreezeUntilSeen(fmt.Sprintf("member %s has taken over with other rules than %s had: %.800s", m.cluster.Member, j.From, cluster.Listed(j.Differs)))
	}
	// This box may have run alone before.
	d.takeHalts(cfg.StateDir)
	j.Serve(d.Gate.Merge)
	d.eachSecond(d.followAddress, func() {})
	return nil
}

// guardStops keeps a write from before a takeover from undoing a stop after it. It lasts until the writes under way are over.
func (d *Daemon) guardStops() {
	if d.member == nil || d.store != journal(d.journal) {
		return
	}
	d.run(func(ctx context.Context) {
		for ot.Pause(ctx, time.Second) {
			d.Gate.CheckEarlyStops(ctx)
		}
	})
	d.run(func(ctx context.Context) {
		for leased := false; ot.Pause(ctx, leaseLookEvery); {
			had := leased
			if leased = d.journal.Lapsed() == nil; had && !leased {
				for _, device := range d.Gate.Outlived() {
					d.relayOf(device).Recall(device)
				}
			}
		}
	})
}

func arrival(member string, j *cluster.Journal) string {
	switch {
	case !j.Active:
		return "member " + member + " is cut off, and passes only reads and what is free"
	case j.From == "" || j.From == member:
		return "member " + member + " is active"
	}
	return "member " + member + " has taken over from " + j.From
}

// HandOver checks a handover, and begins it.
func (d *Daemon) HandOver(ctx context.Context, by string, to control.Handing) (string, error) {
	m := d.member
	if m == nil {
		return "", &control.Error{Message: "this gateway is a single box", Advice: "a standby needs [cluster] in the configuration"}
	}
	if err := d.journal.Health().Err; err != nil {
		return "", err
	}
	heir, differs, err := m.cluster.AwaitHeir(ctx, to.To)
	if err != nil {
		return "", fmt.Errorf("nothing was handed over: %w", err)
	}
	reason := "member " + m.cluster.Member + " hands over to " + heir
	if len(differs) > 0 && !to.AcceptRules {
		return "", &control.Error{
			Message: fmt.Sprintf("nothing was handed over, since the rules of %s differ: %s", heir, cluster.Listed(differs)),
			Advice:  "make them the same and reload; or add --accept-rules, to put those of " + heir + " in force",
		}
	} else if len(differs) > 0 {
		reason += ", and accepts its other rules: " + cluster.Listed(differs)
	}
	if to.Reason != "" {
		reason += ": " + to.Reason
	}
	if err := d.Gate.NoteSaved(ctx, &audit.Record{Kind: audit.Cluster, By: by, Reason: reason}); err != nil {
		return "", errors.New("nothing was handed over: " + err.Error()) // The record may be in force, but the handover is not.
	}
	if len(differs) > 0 {
		d.journal.Rule(heir)
	}
	if !m.requestHandover(heir) {
		return "", errors.New("another handover is under way")
	}
	return heir, nil
}

// whileActive runs a door that only one member may have open. Both have one client id at the broker, and would drive each other off.
func (d *Daemon) whileActive(work func(context.Context)) func(context.Context) {
	if d.member == nil {
		return work
	}
	active := func() bool { return d.journal.Active && d.member.cluster.Active() == d.member.cluster.Member }
	until := func(ctx context.Context, wanted bool) bool {
		for active() != wanted && ot.Pause(ctx, lookEvery) {
		}
		return ctx.Err() == nil
	}
	return func(ctx context.Context) {
		for until(ctx, true) {
			var open stack
			open.run(work)
			until(ctx, false)
			_ = open.Close() // Work cannot fail.
		}
	}
}

// reloaded keeps a reload for the member's later roles.
func (m *Member) reloaded(cfg *config.Config, last *view.LastReload) {
	if m.lastReload.Store(last); m.config.Swap(cfg) != cfg {
		m.cluster.Reloaded(cfg)
	}
	if d := m.Daemon(); d != nil && d.Gate.Config() != cfg {
		// The member took over while it was reloading, and began with what it had before.
		m.RequestReload(last.By)
	}
}

// followAddress hands over to a member that the clients reach in place of this one. With other rules that one is frozen, but passes reads and stops.
func (d *Daemon) followAddress() {
	m := d.member
	if holder := m.cluster.AddressHolder(); holder != "" {
		if _, _, err := m.cluster.Heir(holder); err == nil && m.requestHandover(holder) {
			d.Gate.Note(&audit.Record{Kind: audit.Cluster, Reason: "member " + m.cluster.Member + " hands over to " + holder + ", which has the clients' address"})
		}
	}
}

// requestHandover reports false while another is waiting.
func (m *Member) requestHandover(heir string) bool {
	select {
	case m.handovers <- heir:
		return true
	default:
		return false
	}
}
