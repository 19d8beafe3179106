package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// A course is all that the model knows of one call of a recipe. Each step that writes is an attempt.
type course struct {
	id                     int
	client, device, recipe string
	argument               int
	edition                edition

	// told is what the device last said: for the price, and then during a wait.
	told    map[int]int
	readAt  moment
	allowed bool
	// priced has the size of each charged step, and reserved its price until it is decided.
	priced    map[int]float64
	reserved  map[int]*spending
	approval  *approval
	stoppedBy string
}

func (c *course) String() string { return fmt.Sprint("run #", c.id) }

func callOf(recipe string, argument int) string { return fmt.Sprintf("%s(%d)", recipe, argument) }

func (c *course) step(i int) cell {
	step := recipes[c.recipe][i]
	if step.value == argument {
		step.value = c.argument
	}
	return step
}

func (c *course) writes(point string) bool {
	return slices.ContainsFunc(recipes[c.recipe], func(step cell) bool {
		return step != awaitDoor && c.device+"."+pointNames[step.register] == point
	})
}

func (m *model) called(client, device, recipe string, argument int, e edition) *course {
	m.attempts++
	c := &course{
		id: m.attempts, client: client, device: device, recipe: recipe, argument: argument, edition: e,
		priced: map[int]float64{}, reserved: map[int]*spending{},
	}
	m.note("recipes", "%s is %s calling %s on %s", c, client, callOf(recipe, argument), device)
	m.courses = append(m.courses, c)
	return c
}

func (m *model) courseWasTold(c *course, told map[int]int) {
	if c.told = told; !c.allowed {
		c.readAt, m.lastBusy[c.device] = m.now, m.now.running
	}
	m.log("%s reads %v", c, told)
}

// forecast makes an attempt of each step that writes, from the values that those before it will leave.
func (c *course) forecast() (steps []*attempt) {
	values := maps.Clone(c.told)
	for i := range recipes[c.recipe] {
		step := c.step(i)
		if step != awaitDoor {
			steps = append(steps, &attempt{
				id: c.id, client: c.client, device: c.device, cells: []cell{step}, edition: c.edition,
				told: maps.Clone(values), readAt: c.readAt, index: i,
			})
		}
		values[step.register] = step.value
	}
	return steps
}

// started judges a run as a whole, at the moment of its read.
func (m *model) started(c *course, room map[string]float64) {
	const longerThanAnyRun = 1000 * time.Hour
	m.note("run: started", "%s", c)
	if c.allowed = true; m.latch(c.recipe).on {
		m.breach("disabling", "%s started while its recipe was disabled", c)
	}
	steps, asked := c.forecast(), wish{client: c.client, what: callOf(c.recipe, c.argument), pack: c.edition.pack}
	for _, a := range steps {
		if why := a.forbids(a.cells[0]); why != "" {
			m.breach("promise 4", "%s started, although %v is %s", c, a.cells[0], why)
		}
		asked.moves = append(asked.moves, a.moves()...)
	}
	c.approval = m.approvalFor(asked, c.readAt)
	for _, a := range slices.DeleteFunc(steps, func(a *attempt) bool { return !a.charged() }) {
		s := a.price()
		s.by, s.room, s.approval, s.durable = fmt.Sprintf("step %d of %s", a.index+1, c), room, c.approval, false
		for i := range s.costs {
			s.costs[i].window = longerThanAnyRun
		}
		c.priced[a.index], c.reserved[a.index] = a.step(a.cells[0]), s
		m.spend(s)
	}
}

// approvalFor uses up the approvals of a run, whose record need not be on disk yet, and returns the latest.
func (m *model) approvalFor(asked wish, at moment) (latest *approval) {
	for _, a := range m.approvals {
		if a.flaw(asked, at) != "" {
			continue
		}
		if a.used = true; latest == nil || a.from.running > latest.from.running {
			latest = a
		}
	}
	if latest != nil {
		m.counts["run: started by an approval"]++
	}
	return latest
}

func (m *model) waited(c *course) {
	if value, known := c.told[door]; !known || value != awaitDoor.value {
		m.breach("recipes", "%s went on from a wait that had not come true", c)
	}
}

func (m *model) giveBack(c *course, index int) {
	m.spent = slices.DeleteFunc(m.spent, func(s *spending) bool { return s == c.reserved[index] })
}

// prepaid reports whether an attempt is a step that is no larger than it was priced.
func (a *attempt) prepaid() bool {
	if a.course == nil {
		return false
	}
	size, priced := a.course.priced[a.index]
	return priced && a.step(a.cells[0]) <= size
}

// reserver returns another's run that has a point which an attempt would change, or nil.
func (m *model) reserver(a *attempt) *course {
	for _, c := range m.courses {
		if c.allowed && c != a.course && slices.ContainsFunc(a.cells, func(cell cell) bool { return a.charges(cell) && c.writes(a.point(cell)) }) {
			return c
		}
	}
	return nil
}

// checkCourses is for a charged write that has arrived.
func (m *model) checkCourses(a *attempt) {
	if a.reservedBy != nil {
		m.breach("recipes", "%s moved a point that %s had reserved", a, a.reservedBy)
	}
	if a.course == nil {
		return
	}
	if m.counts["device saw: step of a recipe"]++; a.course.stoppedBy != "" {
		m.breach("recipes", "%s went on with %s after %s", a.course, a, a.course.stoppedBy)
	}
	if a.course.approval != nil {
		a.course.approval.released = true
	}
}

func (m *model) stopCourses(why string, matches func(*course) bool) {
	for _, c := range m.courses {
		if c.allowed && matches(c) {
			c.stoppedBy = why
		}
	}
}

func (m *model) ended(c *course, rule string) {
	m.note("run: "+rule, "%s", c)
	for index := range c.reserved {
		m.giveBack(c, index)
	}
	m.courses = slices.DeleteFunc(m.courses, func(other *course) bool { return other == c })
}
