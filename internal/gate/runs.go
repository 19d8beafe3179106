package gate

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
	"reeflexd/ot"
	"reeflexd/store"
)

// Why a run is ended early.
var (
	errRunStopped  = errors.New("a safe value was written that concerns one of its points")
	errRunFrozen   = errors.New("the gateway was frozen")
	errRunDisabled = errors.New("the recipe was disabled")
	errRunRemapped = errors.New("the device's pack or mode changed")
	errShutDown    = errors.New("the gateway is stopping")
)

// A Run is a recipe that the gate has allowed. Its points and the charges of its steps are reserved until End.
type Run struct {
	*price.Call
	gate   *Gate
	device ot.Target
	ctx    context.Context
	cancel context.CancelCauseFunc
	// caller ends the run only until its first write is sent. Whichever comes first sets begun.
	caller  context.Context
	begun   atomic.Pointer[bool]
	unwatch [2]func() bool
	// approval is the hold that it has used up, if any.
	approval string
}

// BeginRun decides on a whole recipe, and returns no run unless it is allowed. The end of caller stops it only before
// its first write: a recipe that is left half done may be worse than either end. The end of cancelled stops it at any time.
func (g *Gate) BeginRun(caller, cancelled context.Context, call *price.Call, device ot.Target) (*Run, Receipt) {
	cfg, asked := g.Config(), price.InUnits{Client: call.Client, Device: call.Device, Recipe: call.Recipe, Stated: call.Stated}
	if why := call.Resolve(cfg); why != nil {
		return nil, g.TurnAway(asked, why.Rule, why.Error(), "")
	}
	priced, why := price.NewRecipe(cfg, call, device.Fits)
	if why != nil {
		return nil, g.TurnAway(asked, why.Rule, "recipe "+call.Recipe+": "+why.Error(), "")
	}
	r := &Run{Call: call, gate: g, device: device, caller: caller}
	r.ID = record.NewID()
	r.ctx, r.cancel = context.WithCancelCause(context.WithoutCancel(caller))
	r.unwatch[0] = context.AfterFunc(cancelled, func() { r.cancel(nil) })
	r.unwatch[1] = context.AfterFunc(caller, func() {
		if !r.begin() {
			r.cancel(nil)
		}
	})
	receipt := g.decideRun(r, priced)
	if receipt.Decision != decide.Allow {
		r.close()
		return nil, receipt
	}
	return r, receipt
}

// begin is asked just before a write is sent, and reports whether it may be.
func (r *Run) begin() bool {
	r.begun.CompareAndSwap(nil, new(r.caller.Err() == nil))
	return *r.begun.Load()
}

func (r *Run) close() {
	r.unwatch[0]()
	r.unwatch[1]()
	r.cancel(nil)
}

// Context ends when the run must, with the cause.
func (r *Run) Context() context.Context { return r.ctx }

// Write takes a step that writes through the gate.
func (r *Run) Write(s *price.Step) Receipt {
	return r.gate.writePoints(r.ctx, s.InUnits(), r.device, r)
}

// Read reads some points, and lets look ask which values may be in force. Look has the gate's mutex.
func (r *Run) Read(points []*mapping.Point, look func(*price.Snapshot)) Readings {
	read := &price.Snapshot{Device: r.On}
	for _, point := range points {
		read.NeedInForce(point)
	}
	readings := r.gate.readAsEvidence(r.ctx, r.device, read, points)
	r.gate.mu.Lock()
	defer r.gate.mu.Unlock()
	look(read)
	return readings
}

// End frees what is still reserved, and records how the run ended. Failure is empty if every step ran.
func (r *Run) End(steps []audit.Step, failure string, repairs ot.Repairs) {
	g := r.gate
	defer g.unfinished.Done()
	defer r.close()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.runs = slices.DeleteFunc(g.runs, func(other *Run) bool { return other == r })
	e, end := g.state.NewEntry(g.clock()), record.EndOfRun(r.ID, r.stored(), failure)
	end.Steps, end.Repairs = steps, repairs
	e.Record(end)
	e.Delete(state.Running, r.ID)
	noteResult(e, r.approval, state.Result{Problem: failure})
	g.write(e, store.Soon)
}

func (r *Run) stored() state.Run {
	return state.Run{Client: r.Client.Name, Device: r.Device, Recipe: r.Recorded(), Points: r.Points}
}

// stopRuns also withdraws their unsent steps, which a context alone would not do at once.
func (g *Gate) stopRuns(why error, matches func(*Run) bool) {
	for _, r := range g.runs {
		if !matches(r) {
			continue
		}
		r.cancel(why)
		for _, place := range g.devices[r.Device].line.Places {
			if place.Owner.run == r {
				place.Withdraw(why)
			}
		}
	}
}

// StopRecipes ends every run, lets none start, and returns once their ends are recorded.
func (g *Gate) StopRecipes() {
	g.mu.Lock()
	g.closing = true
	g.stopRuns(errShutDown, func(*Run) bool { return true })
	g.mu.Unlock()
	g.unfinished.Wait()
}
