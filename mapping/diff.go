package mapping

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"

	"reeflexd/ot"
)

// A differ compares two packs. It calls a change tighter only if the old pack
// allows every run of writes that the new one allows, on a live device that
// answers the reads which the packs ask for, and holds what it was sent.
type differ struct {
	old, new survey
	// changes has up to most changes of each direction.
	changes map[Direction][]Change
	counts  map[Direction]int
	most    int
	// reranged is left for each device, whose site rules say what it means.
	reranged []rerange

	stopsChanges map[[2]**Parameter]stopsChange
}

// Diff compares two packs by what they mean to the gate. Any device of the site packs may be one that uses them.
func Diff(old, proposed *Pack, sitePacks ...*Pack) Difference {
	changes, counts := DiffUpTo(old, proposed, math.MaxInt)(RulesByDevice(sitePacks)[anyDevice])
	return Difference{Old: old.Edition(), New: proposed.Edition(), Looser: counts[Looser] > 0, Changes: changes}
}

// DiffUpTo compares two packs once, for any number of devices. For the site's rules on one of them, it gives the first changes
// that Diff would, and counts all of them. It never holds the rest in memory.
func DiffUpTo(old, proposed *Pack, most int) func(SiteRules) (first []Change, counts map[Direction]int) {
	d := &differ{
		old: surveyOf(old), new: surveyOf(proposed), most: most,
		changes: map[Direction][]Change{}, counts: map[Direction]int{}, stopsChanges: map[[2]**Parameter]stopsChange{},
	}
	d.compareHeaders()
	d.comparePoints()
	d.compareRules()
	d.compareRecipes()
	d.comparePanels()
	return d.at
}

func (d *differ) at(site SiteRules) (first []Change, counts map[Direction]int) {
	counts = maps.Clone(d.counts)
	first, looser := d.looserAt(site)
	if looser > 0 {
		counts[Looser] = looser
	}
	if first = slices.Concat(first, d.changes[Tighter], d.changes[Neutral]); len(counts) == 0 && d.old.Digest != d.new.Digest {
		first, counts[Neutral] = []Change{{What: "comments, layout or other files", Effect: neutral}}, 1
	}
	return first[:min(len(first), d.most)], counts
}

func (d *differ) add(c Change) {
	if d.counts[c.Direction]++; d.counts[c.Direction] <= d.most {
		d.changes[c.Direction] = append(d.changes[c.Direction], c)
	}
}

func (d *differ) compareHeaders() {
	old, now := d.old.Pack, d.new.Pack
	moves := unclear("every address may mean something else")
	for _, c := range []Change{
		{What: "pack name", From: old.Name, To: now.Name, Effect: unclear("other devices may use it")},
		{What: "relocatable", From: strconv.FormatBool(old.Relocatable), To: strconv.FormatBool(now.Relocatable), Effect: moves},
		{What: "OPC UA", From: strconv.FormatBool(old.Nodes), To: strconv.FormatBool(now.Nodes), Effect: moves},
		{What: "base", From: strconv.Itoa(old.Base), To: strconv.Itoa(now.Base), Effect: moves},
		{What: "settle", From: spellPeriod(old.Settle), To: spellPeriod(now.Settle), Effect: looserIf(now.Settle < old.Settle)},
		pollChange(old, now),
		{What: "version", From: old.Version, To: now.Version, Effect: neutral},
		{What: "author", From: quoted(old.Author), To: quoted(now.Author), Effect: neutral},
		{What: "description", From: quoted(old.Description), To: quoted(now.Description), Effect: neutral},
	} {
		// A device may have no pack at all, and then only the points say what changes.
		if c.From != c.To && old.Name != "" && now.Name != "" {
			d.add(c)
		}
	}
	d.compareTexts("page", old.Docs, now.Docs)
	d.compareTexts("test", testTexts(old.Tests), testTexts(now.Tests))
}

// compareTexts names the entries that differ, and leaves their text to a line diff.
func (d *differ) compareTexts(kind string, old, now map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if text, kept := old[name]; !kept {
			d.add(Change{What: kind, To: quoted(name), Effect: neutral})
		} else if text != now[name] {
			d.add(Change{What: kind + " " + quoted(name), Effect: neutral})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		if _, kept := now[name]; !kept {
			d.add(Change{What: kind, From: quoted(name), Effect: neutral})
		}
	}
}

type firstBit struct {
	ot.Address
	bit uint8
	// readOnlyThere tells apart the two points of a register that is read for one and written for the other.
	readOnlyThere bool
}

func firstBitOf(p *Point) firstBit { return firstBit{p.Address, p.FirstBit, p.WriteSets != ""} }

// comparePoints pairs points by name, and those that are left by where they lie.
func (d *differ) comparePoints() {
	gone := map[firstBit]*Point{}
	for _, old := range d.old.Points {
		if d.new.Point(old.Name) == nil {
			gone[firstBitOf(old)] = old
		}
	}
	for _, now := range d.new.Points {
		old, at := d.old.Point(now.Name), firstBitOf(now)
		if old == nil {
			old = gone[at]
			delete(gone, at)
		}
		if old == nil {
			d.note(now, Change{What: now.Kind(), To: now.Outline(), Effect: d.added(now)})
		} else {
			(&revision{differ: d, was: old, is: now, name: now.Name}).compare()
		}
	}
	for _, old := range d.old.Points {
		if gone[firstBitOf(old)] == old {
			d.note(old, Change{What: old.Kind(), From: old.Outline(), Effect: d.removed(old)})
		}
	}
}

func (d *differ) note(point *Point, c Change) {
	c.Point, c.Place = cmp.Or(c.Point, point.Name), point.Place
	d.add(c)
}

func (d *differ) added(point *Point) Effect {
	switch {
	case !point.ReadOnly() || point.Like != 0:
		return looser
	case point.IsMember():
		// With no point it had to stay as it is too.
	case d.new.mayBeNeighbour(point):
		return coverable
	}
	return neutral
}

func (d *differ) removed(point *Point) Effect {
	switch {
	case point.Packed() && !point.ReadOnly() && d.new.inReach[point.Address]:
		return unclear("its rules no longer apply to writes to the rest of its word")
	case point.IsMember() && (!point.ReadOnly() || point.SafetyFunction) && slices.ContainsFunc(d.new.MembersOf(point.Address), d.new.mayBeNeighbour):
		return unclear("its rules no longer apply to writes to the rest of its structure")
	case point.Packed() && point.free() && d.old.carries():
		return cheaperCarry
	case point.free():
		return tighter.because("its safe values or heartbeats will be denied")
	case point.ReadOnly() && point.IsMember(), point.ReadOnly() && point.Like == 0 && !d.old.mayBeNeighbour(point):
		return neutral
	}
	return tighter
}

// free reports whether some write to the parameter passes every rule.
func (p *Parameter) free() bool { return p.Heartbeat || len(p.Safe) > 0 }

func quoted(text string) string {
	if text == "" {
		return ""
	}
	return strconv.Quote(text)
}
