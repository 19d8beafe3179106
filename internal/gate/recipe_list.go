package gate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate/state"
	"reeflexd/mapping"
)

// RecipeState is a recipe, and whether it can run.
type RecipeState struct {
	mapping.Outline
	Devices []string `json:"devices"`
	// Failure says why the recipe is not registered.
	Failure  string                `json:"failure,omitzero"`
	Disabled *state.DisabledRecipe `json:"disabled,omitzero"`
	// Running has the devices on which it runs now.
	Running []string `json:"running,omitempty"`
}

// Usable reports whether the recipe is registered and enabled.
func (s *RecipeState) Usable() bool { return s.Failure == "" && s.Disabled == nil }

// Recipes lists the recipes of the packs in use, by name.
func (g *Gate) Recipes() (list []RecipeState) {
	for _, recipe := range slices.SortedFunc(maps.Values(g.Config().Recipes), func(a, b *config.Recipe) int { return strings.Compare(a.Name, b.Name) }) {
		one := RecipeState{Outline: recipe.Outline(recipe.Devices[0].Pack), Failure: recipe.Failure()}
		for _, d := range recipe.Devices {
			one.Devices = append(one.Devices, d.Name)
		}
		list = append(list, one)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range list {
		list[i].Disabled = g.state.DisabledRecipe(list[i].Name)
		for _, r := range g.runs {
			if r.Recipe == list[i].Name {
				list[i].Running = append(list[i].Running, r.Device)
			}
		}
	}
	return list
}

// DisableRecipe acts at once, like a freeze: it stops the recipe's runs, and ends its holds and approvals.
func (g *Gate) DisableRecipe(ctx context.Context, act Act, name string) error {
	return g.operate(ctx, act, func(e *state.Entry, by string) error {
		off := g.state.DisabledRecipe(name)
		if off == nil {
			if err := g.checkRecipe(name); err != nil {
				return err
			}
			off = &state.DisabledRecipe{By: by, Since: e.Now.Wall, Reason: act.Reason}
			e.Record(disablingRecipe(name, off))
		}
		// Another member of a cluster may have enabled it, and must hear that it was disabled again.
		state.Put(e, state.DisabledRecipes, name, off)
		g.haltRecipe(e, name)
		return nil
	})
}

func disablingRecipe(name string, off *state.DisabledRecipe) *audit.Record {
	return &audit.Record{Kind: audit.Disable, Points: []string{"recipe " + name}, By: off.By, Reason: off.Reason}
}

// haltRecipe ends a recipe's runs and holds.
func (g *Gate) haltRecipe(e *state.Entry, name string) {
	g.stopRuns(errRunDisabled, func(r *Run) bool { return r.Recipe == name })
	e.Holds.EndAll(holds.Disabled, func(h *state.Hold) bool { return h.Detail.Recipe != nil && h.Detail.Recipe.Name == name })
}

// EnableRecipe ends the disabling of a recipe.
func (g *Gate) EnableRecipe(ctx context.Context, act Act, name string) error {
	return g.operate(ctx, act, func(e *state.Entry, by string) error {
		if g.state.DisabledRecipe(name) == nil {
			return cmp.Or(g.checkRecipe(name), g.CheckDisk())
		}
		if err := g.CheckDisk(); err != nil {
			return err
		}
		e.Delete(state.DisabledRecipes, name)
		e.Record(&audit.Record{Kind: audit.Enable, Points: []string{"recipe " + name}, By: by, Reason: act.Reason})
		return nil
	})
}

func (g *Gate) checkRecipe(name string) error {
	if g.Config().Recipes[name] == nil {
		return fmt.Errorf("%w: there is no recipe %q", ErrInvalid, name)
	}
	return nil
}
