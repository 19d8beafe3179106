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
	if w.oneIn(5) {
		choice = pick(w, []gate.Choice{gate.Reject, gate.AcceptOffer})
	}
	g, id := w.gate, r.holdID
	shown, err := g.Hold(id)
	if err != nil {
		w.log("the hold of %s did not survive a crash", r.name)
		return
	}
	if !w.perform(answers[choice], func(ctx context.Context, by gate.Act) error {
		_, err := g.Resolve(ctx, by, id, choice)
		return err
	}, nil) {
		return
	}
	if choice == gate.AcceptOffer {
		w.toppedUp(*shown.Detail.Offer)
	}
	if after, _ := g.Hold(id); choice == gate.Approve || choice == gate.AcceptOffer && shown.Status == holds.Pending && after.Status == holds.Approved {
		w.approved(id, w.approvalOf(&shown))
	}
	for !w.oneIn(3) {
		w.settle()
		r.again()
	}
}

// approvalOf is what an operator reads in a hold.
func (w *world) approvalOf(h *gate.Hold) *approval {
	a := &approval{wish: wish{client: h.Client, pack: w.edition.pack}}
	if asked := h.Detail.Asked; asked != nil {
		a.what, a.pack = w.actionIn(asked.Envelope).String(), ""
	} else if recipe := h.Detail.Recipe; recipe != nil {
		a.what = callOf(recipe.Name, int(recipe.Arguments["to"].Float()))
	}
	for _, write := range h.Detail.Writes {
		from := unknown
		if write.From.Known() {
			from = int(math.Round(write.From.Float()))
		}
		a.moves = appendMove(a.moves, write.Point, from, int(math.Round(write.To.Float())))
	}
	for _, excess := range h.Exceeds {
		a.exceeds = append(a.exceeds, excess.Of)
	}
	return a
}

func (w *world) grant() {
	topUp := audit.TopUp{Client: pick(w, clientNames[:3]), Seconds: 1 + w.rand.Int64N(120)}
	if w.oneIn(3) {
		topUp.Travel = map[string]float64{pick(w, deviceNames) + ".temp": 30}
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
		w.granted(account{t.Client, t.Session, string(dimension)}, amount, lasts)
	}
	for point, amount := range t.Travel {
		w.granted(account{client: t.Client, name: point + " max_travel"}, amount, lasts)
	}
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

func (w *world) disablePoint() {
	g, device, register := w.gate, pick(w, deviceNames), pick(w, []int{drive, speed, temp, tempTenths, fan, dose, pump, level})
	w.setLatch(device+"."+pointNames[register], "disabled a point", func(ctx context.Context, by gate.Act) error {
		return g.Disable(ctx, by, device+"."+ownName(register))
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

func (w *world) reload() {
	if slices.ContainsFunc(w.acts, func(a *act) bool { return a.what == "reloaded" }) {
		w.write()
		return
	}
	g, next := w.gate, pick(w, editions)
	cfg := w.load(next)
	check.Must(w.t, g.Config().CheckReload(cfg))
	if w.perform("reloaded", func(_ context.Context, by gate.Act) error {
		_, err := g.Reload(cfg, by.Person)
		return err
	}, nil) {
		if w.log("%s is in force", next.file); next.pack != w.edition.pack {
			w.repacked()
		}
		w.edition = next
	}
}
