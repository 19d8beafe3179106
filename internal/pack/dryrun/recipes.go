package dryrun

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate"
	"reeflexd/internal/recipe"
	"reeflexd/mapping"
	"reeflexd/ot"
)

// Register dry-runs the recipes of a configuration that is not yet in force, and registers those that pass.
func Register(cfg *config.Config) {
	RegisterWhenAsked(cfg)
	for _, recipe := range cfg.Recipes {
		recipe.Failure()
	}
}

// RegisterWhenAsked leaves each recipe's dry runs to whoever first needs their result.
// They take milliseconds for each step, and no read or stop should wait for that at a start.
func RegisterWhenAsked(cfg *config.Config) {
	var mu sync.Mutex
	devices := map[*mapping.Pack]*device{}
	for _, recipe := range cfg.Recipes {
		recipe.DryRuns = sync.OnceValue(func() string {
			mu.Lock()
			defer mu.Unlock()
			pack := recipe.Devices[0].Pack
			if devices[pack] == nil {
				devices[pack] = newDevice(pack)
			}
			if err := devices[pack].tryRecipe(recipe.Recipe, Options{Samples: DefaultSamples}); err != nil {
				return err.Error()
			}
			return ""
		})
	}
}

// tryRecipe runs a recipe with each parameter at each of its edges, and with
// seeded arguments. It may be held, and is then approved; it must not be denied, or stop.
func (d *device) tryRecipe(recipe *mapping.Recipe, o Options) error {
	random, edges := rand.New(rand.NewPCG(o.Seed, 0)), 1
	for _, param := range recipe.Params {
		edges = max(edges, 2, len(param.Choices))
	}
	for n := range edges + o.Samples*min(len(recipe.Params), 1) {
		if err := d.prepare(&mapping.Test{State: recipe.State}); err != nil {
			return fmt.Errorf("its state cannot be set: %w", err)
		}
		arguments := mapping.Arguments{}
		for i := range recipe.Params {
			place := random.Float64()
			if n < edges {
				place = float64(n) / float64(edges-1)
			}
			arguments[recipe.Params[i].Name] = d.argument(recipe, &recipe.Params[i], place)
		}
		if err := d.runRecipe(recipe, arguments); err != nil {
			return err
		}
	}
	return nil
}

// argument returns the value at a place, from 0 to 1, among those that a parameter takes and its point can hold.
func (d *device) argument(recipe *mapping.Recipe, param *mapping.Param, place float64) ot.Value {
	switch param.Type {
	case mapping.ChoiceParam:
		return ot.Text(param.Choices[int(place*float64(len(param.Choices)-1)+0.5)])
	case mapping.BooleanParam:
		return ot.Bit(place >= 0.5)
	}
	low, high := param.Range.Min.Float(), param.Range.Max.Float()
	value := ot.Real(ot.Float64, min(max(low*(1-place)+high*place, low), high))
	if param.Type == mapping.IntegerParam {
		return ot.Real(ot.Float64, min(max(math.Round(value.Float()), math.Ceil(low)), math.Floor(high)))
	}
	for _, step := range recipe.Steps {
		if step.Param == param.Name {
			if held := d.holdable(d.pack.Point(step.Point), value, mapping.Interlock{Min: param.Range.Min, Max: param.Range.Max}); held.Known() {
				return held
			}
		}
	}
	return value
}

// holdable returns the value nearest to another that a point can hold and that meets a condition, or an unknown one.
func (d *device) holdable(point *mapping.Point, value ot.Value, condition mapping.Interlock) ot.Value {
	if !value.IsNumber() {
		return value
	}
	exponent := d.exponent(point)
	s, step := scaleOf(point, exponent), point.Resolution(value, exponent)
	for _, aside := range []float64{0, step, -step} {
		if beside := ot.Real(ot.Float64, value.Float()+aside); beside.IsNumber() {
			if held := point.Read(s.nearest(s.toRaw(exact(beside))), exponent).Value; condition.Met(held) {
				return held
			}
		}
	}
	return ot.Value{}
}

func (d *device) runRecipe(r *mapping.Recipe, arguments mapping.Arguments) error {
	b, name := newTestGate(d.alone(), decide.Production, unlimited), d.pack.Name
	cfg := b.gate.Config()
	cfg.Recipes = map[string]*config.Recipe{r.Name: {Recipe: r, Devices: []*config.Device{cfg.Devices[name]}}}
	ctx, impossible := context.Background(), -1
	call := recipe.Call{Client: ot.Client{Name: tester}, Device: name, Recipe: r.Name, Arguments: arguments, OnStep: func(i int) {
		if step := &r.Steps[i]; step.Waits() && !d.bringAbout(step.Condition(d.pack.Point(step.Point), arguments)) {
			// A freeze ends the run at once, where its wait would take real time.
			impossible, _ = i, b.freeze()
		}
	}}
	run := recipe.Run(ctx, b.gate, call, target{&link{device: d}})
	if run.Decision == decide.RequireApproval {
		h, err := b.gate.Resolve(ctx, gate.Act{Person: operator}, run.HoldID, gate.Approve)
		if err == nil && h.Needs() > 1 {
			_, err = b.gate.Resolve(ctx, gate.Act{Person: second}, run.HoldID, gate.Approve)
		}
		if err != nil {
			return err
		}
		run = recipe.Run(ctx, b.gate, call, target{&link{device: d}})
	}
	what := &audit.Recipe{Name: r.Name, Arguments: arguments}
	switch {
	case run.Decision != decide.Allow:
		return fmt.Errorf("a dry run of %s got %s", what, answer{decide.Verdict{Decision: run.Decision, Rule: run.Rule}, run.Reason})
	case impossible >= 0:
		return fmt.Errorf("a dry run of %s stopped: step %d, %s, failed: the point can hold no such value", what, impossible+1, run.Steps[impossible].What)
	case !run.Done():
		return fmt.Errorf("a dry run of %s stopped: %s", what, run.Failure)
	}
	return nil
}

// bringAbout makes the device meet a condition, as the plant is expected to.
func (d *device) bringAbout(condition mapping.Interlock) bool {
	return !slices.ContainsFunc(sources(condition.Point), func(point *mapping.Point) bool { return !d.bringAboutAt(point, condition) })
}

func (d *device) bringAboutAt(point *mapping.Point, condition mapping.Interlock) bool {
	now := point.Read(d.raw(point), d.exponent(point)).Value
	if condition.Met(now) {
		return true
	}
	writes, err := d.encode(point, d.holdable(point, condition.Nearest(now), condition))
	if err == nil {
		d.set(point, writes)
		d.mirror(point)
	}
	return err == nil
}

// A target is the simulated device, for writes that the gate makes itself.
type target struct{ *link }

func (target) Fits([]ot.Write) error { return nil }

func (t target) Link(writes []ot.Write) ot.Link { return &link{device: t.device, writes: writes} }
