package config

import (
	"fmt"
	"slices"
	"strings"

	"reeflexd/internal/tomlfile"
	"reeflexd/mapping"
)

// Recipe is a recipe of a pack in use. Its name is global.
type Recipe struct {
	*mapping.Recipe
	// Devices are those that use its pack, in the order of their names.
	Devices []*Device
	// DryRuns returns the result of its dry runs, and may have to make them first. Nil stands for a pass.
	DryRuns func() (failure string)
}

// Failure says why the recipe is not registered, and so cannot run. It may wait for the dry runs.
func (r *Recipe) Failure() string {
	if r.DryRuns == nil {
		return ""
	}
	return r.DryRuns()
}

func (l *loader) listRecipes() {
	l.Recipes = map[string]*Recipe{}
	if l.start != nil && l.start.again {
		return // A pack that has just been set aside must not clash with a sound one.
	}
	byFold := map[string]*Recipe{}
	// A last good pack comes last, and gives way, so that its recipes cost no device its pack.
	devices := l.SortedDevices()
	for _, d := range slices.Concat(withFrozen(devices, false), withFrozen(devices, true)) {
		if d.Pack == nil {
			continue
		}
		for _, recipe := range d.Pack.Recipes {
			switch known := byFold[strings.ToLower(recipe.Name)]; {
			case known == nil:
				l.Recipes[recipe.Name] = &Recipe{Recipe: recipe, Devices: []*Device{d}, DryRuns: func() string { return "it has had no dry run" }}
				byFold[strings.ToLower(recipe.Name)] = l.Recipes[recipe.Name]
			case known.Recipe == recipe:
				known.Devices = append(known.Devices, d)
			case !d.Frozen:
				l.unfit(d, tomlfile.Problem{
					File: l.Path, Hint: "rename one of them: a recipe's name is global",
					Message: fmt.Sprintf("two recipes are named %s: at %s and at %s", recipe.Name, known.Place, recipe.Place),
				})
			}
		}
	}
}

func withFrozen(devices []*Device, frozen bool) []*Device {
	return slices.DeleteFunc(slices.Clone(devices), func(d *Device) bool { return d.Frozen != frozen })
}

var writerKeys = []string{"write", "standing", "budgets"}

// readWriter gives a person who may run recipes the rights of a client. Nothing on the network names that client.
func (l *loader) readWriter(p *Person, t tomlfile.Table) {
	switch fields := t.Among(writerKeys...); {
	case len(fields) == 0:
	case !p.Is(Operator) || p.Kind() != Human:
		fields[0].Problemf(`give a human the role "operator", or declare an agent under [clients]`, "only an operator may run recipes")
	default:
		l.Clients[p.Name] = l.readClient(p.Name, t)
	}
}
