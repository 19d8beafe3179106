package gate

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
)

// A runRequest is a whole recipe on its way through the gate. It has one place in
// line for all of its points, so that none moves between the read and the reservation.
type runRequest struct {
	*price.Recipe
	run *Run
	// turn has the plan of the first step that writes.
	turn    *passage
	repairs ot.Repairs
}

func (g *Gate) decideRun(r *Run, priced *price.Recipe) Receipt {
	q := &runRequest{Recipe: priced, run: r}
	ctx, cancel := ot.SendWithin(ot.NoteRepairs(r.ctx, &q.repairs), ot.Earliest(time.Now()), r.On.Timeout)
	defer cancel()
	q.turn = g.newPassage(ctx, q.Plans[0])
	defer q.turn.place.Cancel()
	err := g.enterRun(q)
	if err == nil {
		err = cmp.Or(q.turn.place.Wait(q.turn.ctx, &g.mu, r.On.Timeout), q.turn.ctx.Err())
	}
	if err == nil {
		err = g.fillAll(q.turn.ctx, patientReader{r.device}, &q.Snapshot, q.Plans[0])
		q.turn.answered = err == nil
	}
	if err == nil {
		err = q.Forecast()
	}
	c := g.commitRun(q, err)
	if c.saving != nil {
		// The hold is in force, and will be on disk if the disk allows.
		_ = q.turn.awaitDisk(c.saving)
	}
	return Receipt{
		Decision: q.Verdict.Decision, Rule: q.Verdict.Rule, Reason: c.record.Reason, Next: c.record.Next,
		DecisionID: c.id, HoldID: q.HoldToFollow(), Writes: q.Priced, Repairs: q.repairs,
	}
}

func (g *Gate) enterRun(q *runRequest) error {
	place := &q.turn.place
	for _, p := range q.Plans {
		place.Widen(footprintOf(p))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	now := g.clock()
	for _, p := range q.Plans {
		p.UseHistory(g.history, now)
		forgetOwnStops(p)
		// A recipe of safe values that stops something is neither cancelled by a stop nor refused for its rate.
		place.Stopping = place.Stopping || !place.HasMoves() && p.StopsAfresh()
	}
	if !place.Stopping && !g.withinRate(q.turn.Plan, false, now) {
		return tooFast(q.turn.Client)
	}
	g.devices[q.Device].line.Join(place)
	return nil
}

func (g *Gate) commitRun(q *runRequest, err error) committed {
	g.mu.Lock()
	defer g.mu.Unlock()
	defer q.turn.place.Leave()
	now := g.clock()
	if q.turn.answered {
		g.devices[q.Device].errors.NoteRead(&q.Snapshot, now)
	}
	if err = cmp.Or(err, q.turn.ctx.Err()); err == nil {
		err = g.judgeRun(q, now)
	}
	if err != nil {
		_, why := q.turn.failure(err)
		q.GiveUp(why)
	}
	c := g.commit(q, &q.Price, now)
	if q.Verdict.Decision == decide.Allow {
		g.count(c.record, q.Verdict)
		g.runs, q.run.approval = append(g.runs, q.run), c.approval
		g.unfinished.Add(1)
	}
	return c
}

// judgeRun returns what ends a run whatever its price.
func (g *Gate) judgeRun(q *runRequest, now holds.Instant) error {
	switch {
	case g.closing:
		return &price.Undecided{Cause: errShutDown, Rule: price.RuleCancelled}
	case q.Remapped(g.Config()):
		return price.ErrRemapped
	}
	g.ageHoldsOf(q.Client.Name, now)
	q.Judge(g.viewOn(q.On, now, false))
	for m, course := range q.Found {
		q.turn.setCourse(m, course)
	}
	// Each run has records of its own, so one that neither changes nor stops anything comes from its client's allowance.
	idle := q.Verdict.Decision == decide.Allow && !slices.ContainsFunc(q.Plans, func(p *price.Plan) bool { return p.Any((*price.Item).Charged) || p.StopsAfresh() })
	switch {
	case idle && !g.repeats.Take(q.Client.Name, record.Free, 1, now):
		return price.ErrIdle
	case q.Raises() && q.turn.overtaken(&q.Question):
		return &price.Undecided{Cause: errors.New("its caller's rights changed at that moment"), Rule: price.RuleCancelled}
	}
	return nil
}

func (q *runRequest) record(now holds.Instant) *audit.Record {
	return record.Recipe(q.Recipe, q.repairs, now)
}

func (q *runRequest) repeatKey(r *audit.Record) record.Key { return record.RecipeKey(q.Recipe, r) }

func (q *runRequest) holdDetail() state.Detail {
	return state.Detail{Base: q.On.Pack.Base, SitePacks: q.turn.Config.SitePacksDigest, Offer: q.Offer(q.turn.Client, q.turn.Session)}
}

func (q *runRequest) alongside(e *state.Entry, _ *audit.Record) {
	state.Put(e, state.Running, q.ID, q.run.stored())
}
