package mapping

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"reeflexd/ot"
)

// everyField has packs that between them set every field that a pack can have.
var everyField = []map[string]string{{
	"docs/a.md": "text",
	MainFile: header + `
[points]
sf = { input = 0, type = "int16" }
level = { input = 1, type = "int16" }
run = { holding = 0, type = "uint16", bits = [1, 2], verb = "mode", values = { off = 0, on = 1 }, safe = "off", carries = "sp", stops = "sp", min_dwell = { off = "1m" }, max_changes = { to = "on", amount = 2, per = "1h" }, waive = { protective_name = "why" } }
alias = { holding = 8, type = "int32", same_as = "sp" }
[points.sp]
holding = 2
type = "int32"
scale_from = "sf"
verb = "set"
range = [0, 100]
exclude = [[4, 5]]
current_from = "level"
keepalive = "6s"
max_rate = { amount = 5, per = "1m" }
max_reversals = { amount = 5, per = "1m", deadband = 2 }
on_limit = "trip"
trip_for = "1m"
max_travel = { amount = 5, per = "1h" }
interlocks = [{ point = "level", min = 1, max = 2 }, { point = "sf", equals = 0 }]
[functions.download]
code = 90
verb = "flash"
max_writes = { amount = 5, per = "1h" }
[rules.low]
when = "run == 'on'"
require = "sp <= level"
description = "text"
on_limit = "trip"
waive = { never_fails = "why" }
[recipes.go]
description = "text"
card = { points = ["sp", "run", "level"], verbs = ["set", "mode"] }
params = [{ name = "n", type = "number", range = [10, 20] }, { name = "how", type = "choice", choices = ["on"] }]
steps = [{ write = "sp", param = "n" }, { write = "run", param = "how" }, { wait = "level", min = 1, timeout = "1s" }]
state = { level = 1 }
[panel]
title = "text"
widgets = [
  { type = "gauge", point = "sp", range = [0, 5] }, { type = "status", point = "level", normal = 1 },
  { type = "field", recipe = "go", param = "n" }, { type = "button", recipe = "go", arguments = { how = "on" } },
]
[[tests]]
name = "it"
state = { sp = 1 }
unreadable = "level"
writes = { sp = 2 }
expect = "deny"
`}, {MainFile: `format = 1
pack = "line"
version = "1"
panel = { html = "pack.toml", points = ["zones"] }
points.zones = { node = "i=1", type = "int16", length = [2, 3] }
points.note = { node = "i=4", member = "Note", type = "string", verb = "set", max_length = 8 }
methods.dose = { object = "i=2", method = "i=3", verb = "actuate", args = [{ name = "litres", type = "float64", range = [0, 5] }] }
`}}

// meaningless are the fields that say where a thing is written, or follow from others.
var meaningless = []string{
	"Pack.byName", "Pack.byCell", "Pack.readByCell", "Pack.aliases", "Pack.parts", "Pack.members", "Pack.files", "Point.grids", "Point.Place", "Recipe.Place", "Test.File", "Test.Line", "Span.Cells",
	"Pack.rulesOn", "Pack.dependedOn", "Pack.folder", "Pack.site", "Rule.Place", "Rule.Formula", "Rule.Operands", "Rule.when", "Rule.require",
	"Parameter.StartsWith", "Parameter.NamesStops", "Parameter.fixedStep", "Parameter.scaledAlias",
}

// A mutator changes each field of a pack in turn, and notes whether the diff saw it.
type mutator struct {
	old, pack *Pack
	seen      map[string]bool
}

// references are the fields whose points belong to the pack, and not to the field.
var references = []string{"Point.ScaleFrom", "Parameter.Primary", "Parameter.CurrentFrom", "Parameter.Carries", "Parameter.Stops", "Interlock.Point"}

func (m *mutator) walk(name string, v reflect.Value) {
	switch value := v.Interface().(type) {
	case ot.Value:
		m.try(name, v, reflect.ValueOf(ot.Real(ot.Float64, value.Float()+0.5)))
		return
	case *Point, *Parameter:
		if slices.Contains(references, name) {
			other := m.pack.Points[len(m.pack.Points)-1]
			m.try(name, v, map[reflect.Type]reflect.Value{
				reflect.TypeOf(other): reflect.ValueOf(other), reflect.TypeOf(other.Parameter): reflect.ValueOf(other.Parameter),
			}[v.Type()])
			return
		}
	}
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			m.walk(name, v.Elem())
		}
	case reflect.Slice:
		for i := range v.Len() {
			m.walk(name, v.Index(i))
		}
	case reflect.Struct:
		m.walkFields(name, v)
	case reflect.Map:
		m.try(name, v, reflect.Zero(v.Type()))
	default:
		m.try(name, v, another(v))
	}
}

func (m *mutator) walkFields(name string, v reflect.Value) {
	m.seen[name] = true
	for field, value := range v.Fields() {
		name := v.Type().Name() + "." + field.Name
		if slices.Contains(meaningless, name) {
			continue
		}
		if _, met := m.seen[name]; !met {
			m.seen[name] = false
		}
		if field.IsExported() {
			m.walk(name, value)
		}
	}
}

// another returns a different scalar, or the same value for a kind that this test must yet learn.
func another(v reflect.Value) reflect.Value {
	other := reflect.New(v.Type()).Elem()
	switch other.Set(v); {
	case v.Kind() == reflect.Bool:
		other.SetBool(!v.Bool())
	case v.Kind() == reflect.String:
		other.SetString(v.String() + "x")
	case v.CanInt():
		other.SetInt(v.Int() + 1)
	case v.CanUint():
		other.SetUint(v.Uint() ^ 1)
	case v.CanFloat():
		other.SetFloat(v.Float() + 1)
	}
	return other
}

func (m *mutator) try(name string, field, value reflect.Value) {
	before := reflect.New(field.Type()).Elem()
	before.Set(field)
	field.Set(value)
	m.seen[name] = m.seen[name] || len(Diff(m.old, m.pack).Changes) > 0
	field.Set(before)
}

func TestNoFieldOfAPackCanChangeUnseen(t *testing.T) {
	seen := map[string]bool{}
	for _, files := range everyField {
		old, err := loadFiles(files)
		if err != nil {
			t.Fatal(err)
		}
		pack, _ := loadFiles(files)
		(&mutator{old, pack, seen}).walk("Pack", reflect.ValueOf(pack))
		if changes := Diff(old, pack).Changes; len(changes) > 0 {
			t.Fatalf("a pack differs from itself: %v", changes)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		if !seen[name] {
			t.Errorf("Diff does not see %s change: compare it in aspects.go or diff.go, and set it in everyField", name)
		}
	}
}
