package gate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/mapping"
	"reeflexd/store"
)

// Why a run is ended early.
var (
	errRunStopped  = errors.New("a safe value was written to one of its points")
	errRunFrozen   = errors.New("the gateway was frozen")
	errRunDisabled = errors.New("the recipe was disabled")
	errRunRemapped = errors.New("the device's pack or mode changed")
	errShutDown    = errors.New("the gateway is stopping")
)

// running is what the store keeps of a run, so that a crash during it is recorded.
type running struct {
	Client string        `json:"client"`
	Device string        `json:"device"`
	Recipe *audit.Recipe `json:"recipe"`
}

func (r *run) call() *audit.Recipe { return &audit.Recipe{Name: r.Recipe, Arguments: r.Arguments} }

// mayStart returns what, beyond its steps, keeps a run from starting.
func (g *Gate) mayStart(r *run) error {
	switch off := g.offRecipes[r.Recipe]; {
	case g.closing:
		return objection{errShutDown, RuleCancelled}
	case r.remapped(g.Config()):
		return errRemapped
	case off != nil:
		return objection{fmt.Errorf("%s has disabled it", off.By), RuleRecipeDisabled}
	}
	for _, other := range g.runs {
		if r.moves && slices.ContainsFunc(r.points, other.writes) {
			return objection{fmt.Errorf("%s is running %s on its points", other.Client.Name, other.call()), RuleReserved}
		}
	}
	return nil
}

func (r *run) remapped(cfg *config.Config) bool {
	d := cfg.Devices[r.Device]
	return d.Pack.Digest != r.device.Pack.Digest || d.Pack.Base != r.device.Pack.Base || d.Mode != r.device.Mode
}

func (r *run) writes(ref string) bool {
	_, found := slices.BinarySearch(r.points, ref)
	return found
}

// reservedFrom reports whether an item's point is in the hands of a run that the request is no part of.
func (g *Gate) reservedFrom(p *plan, it *item) bool {
	return it.point != nil && slices.ContainsFunc(g.runs, func(r *run) bool { return r != p.run() && r.writes(it.memory.ref) })
}

// run returns the run of which the request is a step, or nil.
func (p *plan) run() *run {
	if p.order == nil || p.order.step == nil {
		return nil
	}
	return p.order.step.run
}

func (g *Gate) startRun(e *entry, r *run, approval *Hold) {
	if approval != nil {
		g.book.Consume(approval, e.now)
	}
	g.runs = append(g.runs, r)
	g.unfinished.Add(1)
	e.put(runningTable, r.id, audit.Encode(running{r.Client.Name, r.Device, r.call()}))
}

// untilReleased is the end of a reservation. One that aged like a charge could be spent twice during a long wait.
const untilReleased = time.Duration(math.MaxInt64)

func (g *Gate) reserve(s *step, charges []budgets.Charge) {
	for _, charge := range charges {
		charge.Until = untilReleased
		s.reserved = append(s.reserved, charge)
	}
	g.ledger.Reserve(s.reserved)
}

// release gives back what is still reserved for a run's steps.
func (g *Gate) release(r *run) {
	for _, s := range r.steps {
		g.releaseStep(s)
	}
}

func (g *Gate) releaseStep(s *step) {
	g.ledger.Release(s.reserved)
	s.reserved = nil
}

func (g *Gate) endRun(r *run, result *Run) {
	defer g.unfinished.Done()
	g.mu.Lock()
	defer g.mu.Unlock()
	g.release(r)
	g.runs = slices.DeleteFunc(g.runs, func(other *run) bool { return other == r })
	e := g.newEntry(g.clock())
	record := endOfRun(e, r.id, running{r.Client.Name, r.Device, r.call()}, result.Failure)
	record.Steps, record.Repairs = result.Steps, result.Repairs
	e.add(record)
	g.write(e, store.Soon)
}

func endOfRun(e *entry, id string, r running, failure string) *audit.Record {
	e.put(runningTable, id, nil)
	reason := fmt.Sprintf("%s ran %s to its end", r.Client, r.Recipe)
	if failure != "" {
		reason = fmt.Sprintf("%s of %s stopped: %s", r.Recipe, r.Client, failure)
	}
	return &audit.Record{Kind: audit.Run, DecisionID: id, Client: r.Client, Device: r.Device, Recipe: r.Recipe, Reason: reason}
}

// stopRuns also withdraws their unsent steps, which a context alone would not do at once.
func (g *Gate) stopRuns(why error, matches func(*run) bool) {
	for _, r := range g.runs {
		if !matches(r) {
			continue
		}
		r.cancel(why)
		for _, p := range g.devices[r.Device].line {
			if p.run() == r {
				p.withdraw(why)
			}
		}
	}
}

// StopRecipes ends every run, lets none start, and returns once their ends are recorded.
func (g *Gate) StopRecipes() {
	g.mu.Lock()
	g.closing = true
	g.stopRuns(errShutDown, func(*run) bool { return true })
	g.mu.Unlock()
	g.unfinished.Wait()
}

// Switched says who disabled a recipe.
type Switched struct {
	By     string    `json:"by"`
	Since  time.Time `json:"since"`
	Reason string    `json:"reason,omitzero"`
}

// DisableRecipe acts at once, like a freeze: it stops the recipe's runs, and ends its holds and approvals.
func (g *Gate) DisableRecipe(ctx context.Context, act Act, name string) error {
	return g.switchRecipe(ctx, act, name, func(e *entry, by string) error {
		if g.offRecipes[name] == nil {
			g.offRecipes[name] = &Switched{by, e.now.Wall, act.Reason}
			e.put(offRecipesTable, name, audit.Encode(g.offRecipes[name]))
			e.add(&audit.Record{Kind: audit.Disable, Points: []string{"recipe " + name}, By: by, Reason: act.Reason})
		}
		g.stopRuns(errRunDisabled, func(r *run) bool { return r.Recipe == name })
		g.book.EndAll(holds.Disabled, func(h *Hold) bool { return h.Detail.Recipe != nil && h.Detail.Recipe.Name == name })
		return nil
	})
}

// EnableRecipe ends the disabling of a recipe.
func (g *Gate) EnableRecipe(ctx context.Context, act Act, name string) error {
	return g.switchRecipe(ctx, act, name, func(e *entry, by string) error {
		if err := g.CheckDisk(); err != nil || g.offRecipes[name] == nil {
			return err
		}
		delete(g.offRecipes, name)
		e.put(offRecipesTable, name, nil)
		e.add(&audit.Record{Kind: audit.Enable, Points: []string{"recipe " + name}, By: by, Reason: act.Reason})
		return nil
	})
}

func (g *Gate) switchRecipe(ctx context.Context, act Act, name string, change func(e *entry, by string) error) error {
	return g.act(ctx, func(e *entry) error {
		by, err := g.operator(act)
		switch {
		case err != nil:
			return err
		case g.Config().Recipes[name] == nil && g.offRecipes[name] == nil:
			return fmt.Errorf("%w: there is no recipe %q", ErrInvalid, name)
		}
		return change(e, by)
	})
}

// RecipeState is a recipe, and whether it can run.
type RecipeState struct {
	mapping.Outline
	Devices []string `json:"devices"`
	// Failure says why the recipe is not registered.
	Failure  string    `json:"failure,omitzero"`
	Disabled *Switched `json:"disabled,omitzero"`
	// Running has the devices on which it runs now.
	Running []string `json:"running,omitempty"`
}

// Usable reports whether the recipe is registered and enabled.
func (s *RecipeState) Usable() bool { return s.Failure == "" && s.Disabled == nil }

// Recipes lists the recipes of the packs in use, by name.
func (g *Gate) Recipes() (list []RecipeState) {
	for _, recipe := range slices.SortedFunc(maps.Values(g.Config().Recipes), func(a, b *config.Recipe) int { return strings.Compare(a.Name, b.Name) }) {
		state := RecipeState{Outline: recipe.Outline(recipe.Devices[0].Pack), Failure: recipe.Failure}
		for _, d := range recipe.Devices {
			state.Devices = append(state.Devices, d.Name)
		}
		list = append(list, state)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range list {
		list[i].Disabled = g.offRecipes[list[i].Name]
		for _, r := range g.runs {
			if r.Recipe == list[i].Name {
				list[i].Running = append(list[i].Running, r.Device)
			}
		}
	}
	return list
}
