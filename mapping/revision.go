package mapping

import (
	"slices"

	"reeflexd/decide"
)

// A revision is one point in the old pack and in the new.
type revision struct {
	*differ
	was, is *Point
	name    string
	// moot is set while comparing rules that one of the two, having no verb, does not apply.
	moot bool
}

func (r *revision) compare() {
	if r.was.Name != r.is.Name {
		r.note(Change{What: "name", From: r.was.Name, To: r.is.Name}, unclear("clients' write and standing lists go by name"))
	}
	r.compareAspects(layoutAspects)
	if r.is.Primary != r.is {
		return
	}
	r.compareAspects(meaningAspects)
	r.moot = r.was.ReadOnly() || r.is.Verb == ""
	r.compareAspects(ruleAspects)
	r.compareStops()
	r.compareForSite()
}

func (r *revision) compareAspects(aspects []aspect) {
	for _, a := range aspects {
		if from, to := a.spell(r.was), a.spell(r.is); from != to {
			a.judge(r, Change{What: a.what, From: from, To: to})
		}
	}
}

func (r *revision) note(c Change, effect Effect) {
	if c.Point, c.Effect = r.name, effect; r.moot {
		c.Effect = neutral
	}
	r.differ.note(r.is, c)
}

func always(effect Effect) func(*revision, Change) {
	return func(r *revision, c Change) { r.note(c, effect) }
}

// byRank judges a word of a list that runs from the least to the most guarded.
func byRank[W ~string](words []W) func(*revision, Change) {
	return func(r *revision, c Change) {
		r.note(c, looserIf(slices.Index(words, W(c.To)) < slices.Index(words, W(c.From))))
	}
}

// reread judges a change to what the device's bits mean.
func (r *revision) reread(c Change) { r.note(c, unclear(r.new.judgedBy(r.is))) }

// coverable is the effect of a point that can now be a neighbour.
var coverable = looser.because("a request that covers it, and leaves it as it is, can now pass")

// cheaperCarry is the effect of a stop that had no need to read, and now has.
var cheaperCarry = unclear("a stop that carries a point may now read it, and be charged less than the worst case")

func (r *revision) verbEffect() Effect {
	was, is := r.was, r.is
	switch {
	case was.ReadOnly() || is.Heartbeat:
		return looser
	case was.free() && !is.free() && r.old.carries():
		return cheaperCarry
	case was.Heartbeat:
		return unclear("its heartbeats are no longer free, but it is now read, and so can pass as a neighbour")
	case is.ReadOnly() || is.Verb == decide.Override:
		return r.lockedEffect()
	case was.Verb == decide.Set:
		return tighter
	case was.Verb == decide.Mode && is.Verb != decide.Set:
		// Production holds every mode, but an actuate or a flash only if it is irreversible.
		return looserIf(is.Reversibility != decide.Irreversible)
	case is.Verb == decide.Set || was.Verb == decide.Override:
		return looser
	}
	return unclear("other rules apply to it")
}

// lockedEffect judges a point that can no longer be changed, but can still be covered by a block.
func (r *revision) lockedEffect() Effect {
	was := r.was
	counted := was.Wears() || was.Verb == decide.Mode && len(was.Interlocks) > 0 || was.CurrentFrom != nil ||
		was.Keepalive || r.old.concerned[was.Parameter]
	switch {
	case counted && slices.ContainsFunc(r.new.PointsOf(r.is.Parameter), r.new.mayBeNeighbour):
		return unclear("a request that covers it, and leaves it as it is, no longer counts as writing it")
	case was.free():
		return tighter.because("its safe values will be denied")
	}
	return tighter
}

// Wears reports whether writing the same value again does something.
func (p *Parameter) Wears() bool {
	return p.Verb == decide.Actuate || p.Verb == decide.Flash || p.MaxWrites != nil
}

// compareLists notes each item that only one of two lists has.
func compareLists[T any](r *revision, what string, was, is []T, spell func(T) string, added, removed func(T) Effect) {
	has := func(list []T, item T) bool {
		return slices.ContainsFunc(list, func(other T) bool { return spell(other) == spell(item) })
	}
	for _, item := range is {
		if !has(was, item) {
			r.note(Change{What: what, To: spell(item)}, added(item))
		}
	}
	for _, item := range was {
		if !has(is, item) {
			r.note(Change{What: what, From: spell(item)}, removed(item))
		}
	}
}

func (r *revision) judgeCarries(Change) {
	compareLists(r, "carried point", r.was.Carries, r.is.Carries, (*Parameter).name,
		func(*Parameter) Effect { return looser.because("it passes with a safe value, and is never held") },
		func(*Parameter) Effect { return cheaperCarry })
}
