package gate

import (
	"testing"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/history"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
	"reeflexd/store"
)

func TestAnHeirReportsAnEarlyStopOnlyWhileItMayHaveBeenUndone(t *testing.T) {
	const run, stopped, running, beltStop, clear = 10, 0x047E, 0x047F, 181, 20*time.Second + flightMargin
	stop := func(r *rig) { check.Equal(r.t, "the stop passes", r.passes(run, stopped), true) }
	stopBelt := func(r *rig) { check.Equal(r.t, "the stop passes", r.passes(beltStop, 1), true) }
	start := func(r *rig) { r.device.Set(ot.Holding, run, running) }
	clearBelt := func(r *rig) { r.device.Set(ot.Holding, beltStop, 0) }
	startedBelt := func(r *rig) {
		r.wait(time.Second)
		d := r.Config().Devices["plant"]
		r.mu.Lock()
		defer r.mu.Unlock()
		r.history.Of(d, d.Pack.Point("belt_start").Parameter).Add(history.Sent{Value: history.Value{Value: ot.Word(1)}, At: r.time().Uptime}, true)
	}
	waitOut := func(r *rig) { r.wait(clear); r.CheckEarlyStops(r.t.Context()) }
	for name, c := range map[string]struct {
		inFlight bool
		steps    []func(*rig)
		reported int
	}{
		"it has lasted":                     {true, []func(*rig){stop, waitOut}, 0},
		"a write may still come":            {true, []func(*rig){stop, start}, 0},
		"a start has followed":              {true, []func(*rig){stop, start, waitOut}, 1},
		"a free start has followed":         {false, []func(*rig){stop, start, waitOut}, 1},
		"the start shows late":              {true, []func(*rig){stop, waitOut, start}, 1},
		"it is sent again":                  {true, []func(*rig){stop, start, waitOut, stop, start}, 0},
		"it is started long after":          {true, []func(*rig){stop, waitOut, waitOut, waitOut, start}, 0},
		"it was not early":                  {true, []func(*rig){waitOut, stop, start}, 0},
		"its register is cleared":           {true, []func(*rig){stopBelt, clearBelt, waitOut}, 0},
		"a start has a register of its own": {true, []func(*rig){startedBelt, stopBelt, waitOut}, 1},
		"that start has had its outcome":    {false, []func(*rig){startedBelt, stopBelt, waitOut}, 0},
		"that start's stop is sent again":   {true, []func(*rig){startedBelt, stopBelt, waitOut, stopBelt}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			var kept store.State
			if c.inFlight {
				kept.Add(store.Entry{Changes: []store.Change{{Table: state.Sending, Key: "1", Value: audit.Encode(state.Write{Device: "plant"})}}})
			}
			r.Succeed(kept, 0, func() error { return nil })
			r.ReadThrough(func(device string, _ ot.Client) ot.Reader { return r.relay.Reader(device) })
			for _, step := range c.steps {
				step(r)
			}
			r.CheckEarlyStops(t.Context())
			check.Equal(t, "the stops in doubt", len(r.StopsInDoubt()), c.reported)
		})
	}
}
