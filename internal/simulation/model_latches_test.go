package simulation

import (
	"maps"
	"slices"
	"strings"
)

// A latch is what an operator sets to stop changes: the freeze, or the disabling of a point or a recipe.
type latch struct {
	on bool
	// saved is set once an operator has been told that it is on disk.
	saved    bool
	releases int
}

// theFreeze names its latch. The others have the name of their point or recipe.
const theFreeze = "freeze"

func (m *model) latch(name string) *latch {
	if m.latches[name] == nil {
		m.latches[name] = &latch{}
	}
	return m.latches[name]
}

func (m *model) frozen() bool { return m.latch(theFreeze).on }

// latched lists those that are on.
func (m *model) latched() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.latches)), func(name string) bool { return !m.latches[name].on })
}

func (m *model) set(name string) {
	switch {
	case name == theFreeze:
		m.voidApprovals("a freeze", all)
		m.stopCourses("a freeze", all)
	case recipes[name] != nil:
		m.voidApprovals("the disabling of its recipe", func(a *approval) bool { return strings.HasPrefix(a.what, name+"(") })
		m.stopCourses("the disabling of its recipe", func(c *course) bool { return c.recipe == name })
	case !m.latch(name).on:
		m.voidApprovals("the disabling of its point", func(a *approval) bool { return a.touches(name) })
	}
	m.latch(name).on = true
}

func (l *latch) release() { *l = latch{releases: l.releases + 1} }

// checkLatches is for a charged write that has arrived.
func (m *model) checkLatches(a *attempt) {
	if m.frozen() {
		m.breach("freeze", "%s moved the plant while it was frozen", a)
	}
	for _, c := range a.cells {
		if a.charges(c) && m.latch(a.point(c)).on {
			m.breach("disabling", "%s moved %s while it was disabled", a, a.point(c))
		}
	}
}

// restoreLatches takes those that a restart has found.
func (m *model) restoreLatches(found []string) {
	for _, name := range m.latched() {
		switch l := m.latches[name]; {
		case slices.Contains(found, name):
		case !l.saved:
			l.on = false
		case name == theFreeze:
			m.breach("freeze", "a freeze that its operator was told was on disk did not survive")
		default:
			m.breach("disabling", "that of %s did not survive, and its operator was told that it was on disk", name)
		}
	}
	for _, name := range found {
		m.latch(name).on = true
	}
}
