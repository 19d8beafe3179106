package mapping

import (
	"slices"
	"strings"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/tomlfile"
)

const (
	maxRecipes = 200
	maxParams  = 32
	maxSteps   = 100
	// MaxRecipeName leaves room for a prefix in the name of a tool.
	MaxRecipeName = 48
	// maxWaiting bounds the timeouts of a recipe together, since its points are reserved for that long.
	maxWaiting = time.Hour
)

// collectRecipes puts the recipes aside until every point is known.
func (l *loader) collectRecipes(section tomlfile.Field) {
	if entries, _ := section.Table(); entries.AtMost(maxRecipes - len(l.recipes)) {
		l.recipes = append(l.recipes, entries.Fields()...)
	}
}

func (l *loader) readRecipes() {
	places := map[string]string{}
	for _, entry := range l.recipes {
		name, _ := entry.KeyName()
		if earlier, taken := places[strings.ToLower(name)]; taken {
			entry.Problemf("rename one of the two", "the recipe at %s has this name", earlier)
		}
		if len(name) > MaxRecipeName {
			entry.Problemf("shorten it", "a recipe's name has at most %d characters", MaxRecipeName)
		}
		places[strings.ToLower(name)] = entry.Place()
		if t, ok := entry.Table(); ok {
			l.pack.Recipes = append(l.pack.Recipes, l.readRecipe(name, t))
		}
	}
}

func (l *loader) readRecipe(name string, t tomlfile.Table) *Recipe {
	t.Allow("description", "card", "params", "steps", "state")
	r := &Recipe{Name: name, Place: l.placeOf(t.Field), State: l.readSettings(t.Get("state"))}
	r.Description, _ = t.Get("description").Required("say what it does, for the agents and people who choose it").Prose()
	before := l.report.Len()
	r.Card = l.readCard(t.Get("card"))
	params := tablesOf(t.Get("params"), maxParams)
	for _, param := range params {
		r.readParam(param)
	}
	const hint = `list steps such as { write = "temp_sp", param = "degrees" } and { wait = "ready", equals = 1, timeout = "30s" }`
	steps := tablesOf(t.Get("steps").Required(hint), maxSteps)
	if l.report.Len() > before {
		return r
	}
	var waiting time.Duration
	for _, step := range steps {
		r.Steps = append(r.Steps, l.readStep(r, step))
		waiting += r.Steps[len(r.Steps)-1].Timeout
	}
	switch {
	case l.report.Len() > before, slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Point == "" }): // reported with its point
		return r
	case !slices.ContainsFunc(r.Steps, func(s Step) bool { return !s.Waits() }):
		t.Get("steps").Problemf(hint, "writes nothing")
	case waiting > maxWaiting:
		t.Get("steps").Problemf("split the recipe, or shorten its timeouts", "may wait for %s, and %s is the most", waiting, maxWaiting)
	}
	for i, param := range r.Params {
		if !slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Param == param.Name }) {
			params[i].Problemf("use it in a step, or remove it", "no step uses %s", param.Name)
		}
	}
	return r
}

func tablesOf(field tomlfile.Field, limit int) (tables []tomlfile.Table) {
	items, _ := field.List(limit)
	for _, item := range items {
		if t, ok := item.Table(); ok {
			tables = append(tables, t)
		}
	}
	return tables
}

func (l *loader) readCard(field tomlfile.Field) (card Card) {
	const hint = `list all that the recipe touches, as in card = { points = ["temp_sp"], verbs = ["set"] }`
	t, ok := field.Required(hint).Table()
	if !ok {
		return card
	}
	t.Allow("points", "verbs")
	for _, item := range oneOrMany(t.Get("points").Required(hint), maxSteps) {
		if point := l.lookUp(item); point != nil {
			card.Points = append(card.Points, point.Name)
		}
	}
	for _, item := range oneOrMany(t.Get("verbs").Required(hint), len(decide.PhysicalVerbs)) {
		if verb, ok := tomlfile.OneOf(item, decide.Set, decide.Mode, decide.Actuate, decide.Flash); ok {
			card.Verbs = append(card.Verbs, verb)
		}
	}
	return card
}

func (r *Recipe) param(name string) *Param {
	if i := slices.IndexFunc(r.Params, func(p Param) bool { return p.Name == name }); i >= 0 {
		return &r.Params[i]
	}
	return nil
}

func (r *Recipe) readParam(t tomlfile.Table) {
	var p Param
	if p.Name, _ = t.Get("name").Required("name the parameter").Name(); r.param(p.Name) != nil {
		t.Get("name").Problemf("rename one of the two", "another parameter has this name")
	}
	p.Description, _ = t.Get("description").Text()
	p.Type, _ = tomlfile.OneOf(t.Get("type").Required(`add type = "number", "integer", "boolean" or "choice"`),
		NumberParam, IntegerParam, BooleanParam, ChoiceParam)
	switch p.Type {
	case NumberParam, IntegerParam:
		t.Allow("name", "description", "type", "unit", "range")
		p.Unit, _ = t.Get("unit").Text()
		if bounds, ok := readInterval(t.Get("range").Required("bound it, as in range = [20, 90]")); ok {
			p.Range = &bounds
		}
	case ChoiceParam:
		const hint = `list names among the point's values, as in choices = ["slow", "fast"]`
		t.Allow("name", "description", "type", "choices")
		for _, item := range oneOrMany(t.Get("choices").Required(hint), maxList) {
			choice, _ := item.Text()
			p.Choices = append(p.Choices, choice)
		}
		if t.Get("choices").IsList() && len(p.Choices) == 0 {
			t.Get("choices").Problemf(hint, "is empty")
		}
	case BooleanParam:
		t.Allow("name", "description", "type")
	}
	r.Params = append(r.Params, p)
}
