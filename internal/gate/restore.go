package gate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
	"reeflexd/store"
)

// restore goes on from the stored state, and records what the restart itself has ended.
func (g *Gate) restore(kept store.State, oldPacks record.OldPacks) (err error) {
	if g.state, err = state.Open(kept); err != nil {
		return err
	}
	e, cfg := g.state.NewEntry(g.clock()), g.Config()
	unfinished, sendingErr := state.Rows[state.Write](g.state, state.Sending)
	interrupted, runningErr := state.Rows[state.Run](g.state, state.Running)
	governed, mappingsErr := state.Rows[record.Governance](g.state, state.Mappings)
	histories, pointsErr := state.Rows[history.Stored](g.state, state.Points)
	upstreams, upstreamsErr := state.Rows[string](g.state, state.Upstreams)
	_, trustErr := state.Rows[*audit.Certificate](g.state, state.Trust)
	_, credentialsErr := state.Rows[owners](g.state, state.Credentials)
	if err := errors.Join(sendingErr, runningErr, mappingsErr, pointsErr, upstreamsErr, trustErr, credentialsErr, g.restoreSecretKey(e), g.keepFlights(e, unfinished)); err != nil {
		return err
	}

	e.Record(&audit.Record{Kind: audit.Start, Reason: fmt.Sprintf("gateway %s of site %s started", cfg.Gateway, cfg.Site)})
	for _, id := range slices.Sorted(maps.Keys(unfinished)) {
		const why = "the daemon stopped before the outcome was recorded"
		e.Record(record.Outcome(id, unfinished[id], ot.Unanswered, why))
		noteResult(e, g.approvalUsedBy(id), state.Result{Outcome: ot.Unanswered, Problem: why})
		e.Delete(state.Sending, id)
	}
	for _, id := range slices.Sorted(maps.Keys(interrupted)) {
		const why = "the daemon stopped during it, and it does not resume"
		e.Record(record.EndOfRun(id, interrupted[id], why))
		noteResult(e, g.approvalUsedBy(id), state.Result{Problem: why})
		e.Delete(state.Running, id)
	}
	record.ChangesFrom(governed, cfg, oldPacks).Save(e, "")
	moved := g.followUpstreams(e, upstreams, histories)
	g.followDisabled(e)
	e.Holds.Age()
	g.followClients(e, cfg)
	e.Holds.EndAll(holds.Restarted, (*state.Hold).HasApproval)
	e.Holds.EndAll(holds.Remapped, func(h *state.Hold) bool { return outdated(cfg, h) })
	g.write(e, store.Soon)
	g.followTrips(e.Now)
	if moved {
		histories, _ = state.Rows[history.Stored](g.state, state.Points) // They were read above, or encoded since.
	}
	g.history = history.Restore(histories, kept.Gap == nil, cfg, e.Now)
	g.disabled = g.state.DisabledBitsIn(cfg)
	return nil
}

// Stop records the counts that are still open, and the uptime. Call it once no door is open.
func (g *Gate) Stop() {
	g.mu.Lock()
	defer g.mu.Unlock()
	e := g.state.NewEntry(g.clock())
	g.repeats.Count(e, 0)
	g.history.SaveAllSoon()
	g.saveHistories(e)
	e.Record(&audit.Record{Kind: audit.Stop, Reason: "the gateway stopped"})
	g.write(e, store.Soon)
}

// AfterRestore makes an old state safe to go on from. Later charges, and
// perhaps a freeze, are lost, so the gateway is frozen. A hold may since have
// been approved and used, a grant spent, an outcome recorded, and a point written, so none is kept.
func AfterRestore(kept store.State) store.Entry {
	e := new(state.State).NewEntry(holds.Instant{Wall: time.Now().UTC().Truncate(time.Millisecond)})
	for _, table := range []store.Table{state.Holds, state.Grants, state.Sending, state.Points} {
		for key := range kept.Tables[table] {
			e.Delete(table, key)
		}
	}
	var before *store.Freeze
	if json.Unmarshal(kept.Tables[state.Freezes][store.FreezeKey], &before) != nil {
		before = nil // Without one, this freeze is the first.
	}
	freeze(e, before, "reeflexd restore", "the store was restored without its holds and grants, and may lack recent charges")
	return e.Seal()
}
