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
	g, id := w.gate, r.result.HoldID
	shown, err := g.Hold(id)
	if err != nil {
		w.log("the hold of %s did not survive a crash", r)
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
		w.resend(r)
	}
}

// approvalOf is what an operator reads in a hold.
func (w *world) approvalOf(h *gate.Hold) *approval {
	a := &approval{client: h.Client, pack: w.edition.pack}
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
	g, topUp := w.gate, audit.TopUp{Client: pick(w, clientNames[:3]), Seconds: 1 + w.rand.Int64N(120)}
	if w.oneIn(3) {
		topUp.Travel = map[string]float64{pick(w, deviceNames) + ".temp": 30}
	} else {
		topUp.Budgets = map[budgets.Dimension]float64{budgets.PhysicalWrites: 3, budgets.PhysicalEnvelope: 0.5}
	}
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
		w.granted(t.Client, string(dimension), amount, lasts)
	}
	for point, amount := range t.Travel {
		w.granted(t.Client, point+" max_travel", amount, lasts)
	}
}

func (w *world) freeze() {
	thaws := w.thaws
	if w.perform("froze", w.gate.Freeze, func() { w.freezeSaved = w.freezeSaved || thaws == w.thaws }) {
		w.froze()
	}
}

func (w *world) unfreeze() {
	// An operator in doubt freezes again.
	if w.frozen && w.oneIn(4) {
		w.freeze()
	} else if w.perform("unfroze", w.gate.Unfreeze, nil) {
		w.thawed()
	}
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
			w.voidApprovals("a change of the pack")
		}
		w.edition = next
	}
}
