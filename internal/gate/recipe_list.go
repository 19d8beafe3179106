package gate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/mapping"
)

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
