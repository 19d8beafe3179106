package simulation

import (
	"context"
	"math"
	"slices"
	"testing/synctest"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
)

// An act is something that a person has asked for, whose answer may wait for the disk.
type act struct {
	what string
	done chan struct{}
	err  error
	// saved is called if the person is told that all is well.
	saved func()
}

// perform reports whether the act is in force: one that is refused is refused at once.
func (w *world) perform(what string, do func(context.Context, gate.Act) error, saved func()) bool {
	a, by := &act{what: what, done: make(chan struct{}), saved: saved}, gate.Act{Person: "lead"}
	if what != "reloaded" && w.oneIn(20) {
		by.Person = "guest"
	}
	w.acts = append(w.acts, a)
	go func() {
		defer close(a.done)
		a.err = do(context.Background(), by)
	}()
	synctest.Wait()
	if by.Person == "guest" || over(a.done) && !gate.InForce(a.err) {
		w.note("operator: was refused", "%s", what)
		return false
	}
	w.note("operator: "+what, "")
	return true
}

func (w *world) collectActs() {
	w.acts = slices.DeleteFunc(w.acts, func(a *act) bool {
		if !over(a.done) {
			return false
		}
		if w.log("the operator who %s is told: %v", a.what, a.err); a.err == nil && a.saved != nil {
			a.saved()
		}
		return true
	})
}

var answers = map[gate.Choice]string{gate.Approve: "approved", gate.Reject: "rejected", gate.AcceptOffer: "took an offer"}

func (w *world) answerHold() {
	if len(w.held) == 0 {
		w.write()
		return
	}
	r, choice := pick(w, w.held), gate.Approve
	if w.oneIn(4) {
		choice = pick(w, []gate.Choice{gate.Reject, gate.AcceptOffer})
	}
	if !w.resolve(r.holdID, choice) {
		return
	}
	// Two operators may answer the same hold.
	if choice != gate.Approve && w.oneIn(2) {
		w.resolve(r.holdID, pick(w, []gate.Choice{gate.Reject, gate.AcceptOffer}))
	}
	for !w.oneIn(3) {
		w.settle()
		r.again()
	}
}

// resolve reports whether the answer is in force. A hold that needs a second approval mostly gets one, perhaps after a stop, and perhaps from the same person.
func (w *world) resolve(id string, choice gate.Choice) bool {
	if !w.resolveAs("lead", id, choice) {
		return false
	}
	if h, _ := w.gate.Hold(id); choice == gate.Approve && h.Status == holds.Pending && !w.oneIn(6) {
		if w.oneIn(4) {
			w.sendNow(pick(w, knownClients), h.Detail.Device, cell{halt, 1})
		}
		w.resolveAs(pick(w, []string{"deputy", "deputy", "lead"}), id, choice)
	}
	return true
}

func (w *world) resolveAs(person, id string, choice gate.Choice) bool {
	g := w.gate
	shown, err := g.Hold(id)
	if err != nil {
		w.log("a hold did not survive a crash")
		return false
	}
	var rejected *rejection
	if !w.perform(answers[choice], func(ctx context.Context, by gate.Act) error {
		if by.Person == "lead" {
			by.Person = person
		}
		_, err := g.Resolve(ctx, by, id, choice)
		return err
	}, func() {
		if rejected != nil {
			rejected.saved = true
		}
	}) {
		return false
	}
	after, _ := g.Hold(id)
	switch choice {
	case gate.Reject:
		now := w.clock()
		left := moment{running: (shown.Deadline.Uptime - now.Uptime).Duration(), wall: shown.Deadline.Wall.Sub(now.Wall)}
		rejected = w.rejected(id, w.questionOf(&shown), left)
	case gate.AcceptOffer:
		w.tookOffer(id)
		w.toppedUp(*shown.Detail.Offer)
	}
	if choice == gate.Approve || shown.Status == holds.Pending && after.Status == holds.Approved {
		w.approved(id, person, w.questionOf(&shown))
		w.unused = append(w.unused, id)
	}
	return true
}

// questionOf is what an operator reads in a hold.
func (w *world) questionOf(h *state.Hold) *question {
	q := &question{wish: wish{client: clientNamed(h.Client), device: h.Detail.Device, pack: w.edition.pack}, edition: w.edition}
	if asked := h.Detail.Asked; asked != nil {
		q.what, q.pack = w.actionIn(asked.Envelope).String(), ""
	} else if recipe := h.Detail.Recipe; recipe != nil {
		q.what = callOf(recipe.Name, whole(recipe.Arguments["to"]))
	}
	for _, write := range h.Detail.Writes {
		_, register := pointNamed(write.Point)
		shown := shownWrite{cell: cell{register, whole(write.To)}, bound: write.Carried}
		for _, from := range write.Froms() {
			shown.froms = append(shown.froms, whole(from))
		}
		if slices.Contains(shown.froms, unknown) {
			shown.froms = nil
		}
		if !shown.beats() {
			q.shown = append(q.shown, shown)
		}
	}
	for _, excess := range h.Exceeds {
		q.exceeds = append(q.exceeds, excess.Of)
	}
	return q
}

func whole(v ot.Value) int {
	if !v.Known() {
		return unknown
	}
	return int(math.Round(v.Float()))
}

// compareHolds looks at what has become of the approvals, when a request is held.
func (w *world) compareHolds(r *request) {
	again, err := w.gate.Hold(r.holdID)
	check.Must(w.t, err)
	if _, known := w.holds[r.holdID]; !known {
		w.holds[r.holdID] = heldAt{r.client, w.now.running}
	}
	w.unused = slices.DeleteFunc(w.unused, func(id string) bool {
		h, err := w.gate.Hold(id)
		switch approved := w.approvals[id]; {
		case err != nil:
		case h.Ending == holds.Stopped:
			w.voidedByAStop(approved)
		case h.Status == holds.Approved && h.Client == again.Client && again.Status == holds.Pending && again.Detail.Recipe == nil:
			w.heldAgain(r.attempt, approved, w.questionOf(&again))
		}
		return h.Status != holds.Approved
	})
}

// checkBudgets is an operator who looks at them while nothing is under way.
func (w *world) checkBudgets() {
	w.drain()
	for _, client := range knownClients {
		name := w.edition.nameOf(client)
		for _, gauge := range w.gate.SessionUsage(w.gate.Config().Clients[name], deviceSession(name)).Gauges {
			if gauge.Dimension == budgets.PhysicalWrites && gauge.Session != "" {
				w.checkUsage(client, gauge.Used, w.clock().Uptime.Duration())
			}
		}
	}
}

func (w *world) grant() {
	topUp := audit.TopUp{Client: w.edition.nameOf(pick(w, knownClients)), Seconds: 1 + w.rand.Int64N(120)}
	if w.oneIn(3) {
		topUp.Travel = map[string]float64{pick(w, deviceNames) + ".temp": 300}
	} else {
		topUp.Budgets = map[budgets.Dimension]float64{budgets.PhysicalWrites: 3, budgets.PhysicalEnvelope: 0.5, budgets.Deletions: 3}
	}
	w.topUp(topUp)
}

func (w *world) topUp(topUp audit.TopUp) {
	g := w.gate
	if w.perform("granted", func(ctx context.Context, by gate.Act) error {
		_, err := g.Grant(ctx, by, topUp)
		return err
	}, nil) {
		w.toppedUp(topUp)
	}
}

func (w *world) toppedUp(t audit.TopUp) {
	lasts := time.Duration(t.Seconds) * time.Second
	for dimension, amount := range t.Budgets {
		w.granted(accountOf(t.Client, t.Session, dimension), amount, lasts)
	}
	for point, amount := range t.Travel {
		w.granted(account{client: clientNamed(t.Client), name: point + " max_travel"}, amount, lasts)
	}
}

func accountOf(client, session string, dimension budgets.Dimension) account {
	if session == deviceSession(client) {
		session = deviceSession(clientNamed(client))
	}
	return account{clientNamed(client), session, string(dimension)}
}

func (w *world) setLatch(name, what string, do func(context.Context, gate.Act) error) {
	l := w.latch(name)
	releases := l.releases
	if w.perform(what, do, func() { l.saved = l.saved || releases == l.releases }) {
		w.log("the latch %s is on", name)
		w.set(name)
	}
}

func (w *world) freeze() { w.setLatch(theFreeze, "froze", w.gate.Freeze) }

func (w *world) disablePoint() { w.disable(w.focus.device, pick(w, w.focus.registers)) }

func (w *world) disable(device string, register int) {
	g := w.gate
	w.setLatch(device+"."+points[primary(register)].name, "disabled a point", func(ctx context.Context, by gate.Act) error {
		return g.Disable(ctx, by, device+"."+points[register].name)
	})
}

func (w *world) disableRecipe(name string) {
	g := w.gate
	w.setLatch(name, "disabled a recipe", func(ctx context.Context, by gate.Act) error { return g.DisableRecipe(ctx, by, name) })
}

// release ends the freeze, or else some disabling.
func (w *world) release() {
	g, name := w.gate, theFreeze
	if on := w.latched(); !w.frozen() && len(on) > 0 {
		name = pick(w, on)
	}
	// An operator in doubt freezes again.
	if w.frozen() && w.oneIn(4) {
		w.freeze()
	} else if w.perform("released a latch", func(ctx context.Context, by gate.Act) (err error) {
		switch {
		case name == theFreeze:
			return g.Unfreeze(ctx, by)
		case recipes[name] != nil:
			return g.EnableRecipe(ctx, by, name)
		}
		_, err = g.Enable(ctx, by, name)
		return err
	}, nil) {
		w.log("the latch %s is off", name)
		w.latch(name).release()
	}
}

// latchesShown is what an operator sees of them.
func (w *world) latchesShown() (on []string) {
	if w.gate.Frozen() != nil {
		on = append(on, theFreeze)
	}
	for _, disabled := range w.gate.Disabled() {
		on = append(on, disabled.Point)
	}
	for _, recipe := range w.gate.Recipes() {
		if recipe.Disabled != nil {
			on = append(on, recipe.Name)
		}
	}
	return on
}

func (w *world) reload() { w.reloadOneOf(editions) }

// rename is a reload that gives the first client another name.
func (w *world) rename() {
	w.reloadOneOf(slices.DeleteFunc(slices.Clone(editions), func(e edition) bool { return e.tuner == w.edition.tuner }))
}

func (w *world) reloadOneOf(choice []edition) {
	if slices.ContainsFunc(w.acts, func(a *act) bool { return a.what == "reloaded" }) {
		w.write()
		return
	}
	g, next := w.gate, pick(w, choice)
	cfg := w.load(next)
	check.Must(w.t, g.Config().CheckReload(cfg))
	if w.perform("reloaded", func(_ context.Context, by gate.Act) error {
		_, err := g.Reload(cfg, by.Person)
		return err
	}, nil) {
		w.log("%s is in force", next.file)
		w.reloaded(w.edition, next)
		w.edition = next
	}
}
