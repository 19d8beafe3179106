package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// A run is a course on its way through the gate, and its own ot.Target.
type run struct {
	*course
	berth
	// target has the request of the step that is writing, if one is.
	target
	leave context.CancelFunc
	// pricedBy and room are what the device said, and what grants added, when it was read for its price.
	pricedBy map[int]int
	room     map[string]float64
	// reached counts the steps that the gate has come to, and taken those that the world has let it take.
	reached atomic.Int32
	taken   int
	done    chan struct{}
	result  gate.Run
}

func stepTag(run, point string, value int) string { return fmt.Sprint(run, " ", point, " ", value) }

// Read is for the price or for a wait, unless it is a step's read-back.
func (r *run) Read(ctx context.Context, lane ot.Lane, spans []ot.Span, values []ot.Value) error {
	if r.request != nil {
		return r.target.Read(ctx, lane, spans, values)
	}
	return r.park(ctx, &call{kind: reading, spans: spans, values: values})
}

func (r *run) Link(writes []ot.Write) ot.Link { return r.target.Link(writes) }

// callRecipe mostly clears the way first, or few runs would get far enough to be meddled with.
func (w *world) callRecipe() {
	client, device := w.anyClient(), pick(w, deviceNames)
	if !w.oneIn(4) {
		w.log("the disk and %s are mended", device)
		w.devices[device].mood, w.devices[device].values[door] = honest, 0
		w.drain()
		w.release()
		w.settle()
		w.topUp(audit.TopUp{
			Client: client, Seconds: 1 + w.rand.Int64N(10), Travel: map[string]float64{device + ".temp": 40},
			Budgets: map[budgets.Dimension]float64{budgets.PhysicalWrites: 4, budgets.PhysicalEnvelope: 1},
		})
		w.settle()
	}
	w.cook(client, device, pick(w, recipeNames), w.anyArgument())
	w.settle()
	w.serveUpTo(20)
	if len(w.runs) > 0 {
		w.meddle()
	}
}

func (w *world) anyArgument() int { return leastArgument + w.rand.IntN(mostArgument-leastArgument+1) }

// cookAgain is resend for a run.
func (w *world) cookAgain(r *run) {
	client, argument := r.client, r.argument
	switch w.rand.IntN(8) {
	case 0:
		client = w.anyClient()
	case 1:
		argument = w.anyArgument()
	case 2, 3, 4, 5:
		w.putBack(r.device, r.pricedBy)
	}
	w.cook(client, r.device, r.recipe, argument)
}

func (w *world) cook(client, device, recipe string, argument int) {
	g, r := w.gate, &run{course: w.called(client, device, recipe, argument, w.edition), berth: berth{killed: w.disk.killed}, done: make(chan struct{})}
	var ctx context.Context
	ctx, r.leave = context.WithCancel(context.Background())
	asked := gate.RecipeCall{
		Client: w.identify(client, device), Device: device, Recipe: recipe, Stated: tagOf(r.id),
		Arguments: mapping.Arguments{"to": inUnits(argument)},
		OnStep: func(int) {
			if r.reached.Add(1); r.park(ctx, &call{kind: stepping}) != nil {
				r.leave()
			}
		},
	}
	w.runs = append(w.runs, r)
	go func() {
		defer close(r.done)
		r.result = g.RunRecipe(ctx, asked, r)
	}()
}

// meddle does to a run what chance alone would seldom do in time.
func (w *world) meddle() {
	r := pick(w, w.runs)
	switch w.rand.IntN(11) {
	case 0:
		w.note("client: left", "%s", r)
		w.abandon(r)
	case 1:
		w.disableRecipe(r.recipe)
	case 2, 3, 4:
		values := &w.devices[r.device].values
		values[temp], values[speed] = pick(w, []int{20, 90}), pick(w, []int{0, 100})
		w.log("another master leaves %s at %v", r.device, *values)
	case 5, 6:
		w.send(w.anyClient(), r.device, []cell{{pick(w, []int{speed, temp}), w.anyArgument()}})
	default:
		w.send(w.anyClient(), r.device, []cell{{pick(w, []int{drive, fan, fan}), 0}})
	}
	w.settle()
	w.serveUpTo(30)
}

func (w *world) abandon(r *run) {
	if r.request != nil {
		r.request.left = true
	}
	r.leave()
}

func (w *world) runSteps() (steps []func()) {
	for _, r := range w.runs {
		switch c, d := r.call.Load(), w.devices[r.device]; {
		case c == nil:
		case c.kind == stepping:
			steps = append(steps, func() { w.takeStep(r, c) })
		case d.mood == unreachable:
			steps = append(steps, func() { c.reply <- ot.ErrUnreachable })
		case d.mood != silent:
			steps = append(steps, func() {
				if w.courseWasTold(r.course, w.tell(c, d)); !r.allowed {
					r.pricedBy, r.room = r.told, w.roomFor(r.client, deviceSession(r.client))
				}
				c.reply <- nil
			})
		}
	}
	return steps
}

func (w *world) takeStep(r *run, c *call) {
	if step := r.step(r.taken); step == awaitDoor {
		r.told = nil
	} else {
		next := w.newRequest(r.client, r.device, []cell{step})
		next.course, next.index, next.inUnits, next.leave = r.course, r.taken, true, r.leave
		next.tag, r.request = stepTag(tagOf(r.id), next.point(step), step.value), next
	}
	r.taken++
	c.reply <- nil
}

func (w *world) collectRuns() {
	w.runs = slices.DeleteFunc(w.runs, func(r *run) bool {
		done, wentOn := over(r.done), int(r.reached.Load()) > r.taken
		switch {
		case wentOn && !r.allowed:
			w.started(r.course, r.room)
		case wentOn && r.taken > 0 && r.step(r.taken-1) == awaitDoor:
			w.waited(r.course)
		case r.request != nil && (wentOn || done):
			r.endStep(wentOn)
		}
		if done {
			r.leave()
			if w.ended(r.course, string(r.result.Rule)); strings.Contains(r.result.Failure, "a safe value") {
				w.counts["run: stopped by a stop"]++
			}
			if r.result.Decision == decide.RequireApproval {
				w.noteHeld(r, r.result.HoldID, func() { w.cookAgain(r) })
			}
		}
		return done
	})
}

// endStep takes it for a claim of success that the run went on.
func (r *run) endStep(wentOn bool) {
	r.request.answer = answerOf("a step", ot.Acknowledged)
	if !wentOn {
		report := r.result.Steps[r.taken-1]
		if r.request.answer = answerOf("a step", report.Outcome); strings.Contains(report.Problem, string(gate.RuleOutgrown)) {
			r.request.answer.rule = string(gate.RuleOutgrown)
		}
	}
	close(r.request.done)
	r.request = nil
}
