package mapping

import (
	"cmp"
	"math"
	"slices"

	"reeflexd/decide"
	"reeflexd/internal/tomlfile"
	"reeflexd/ot"
)

// lookUp returns the point that a field names. It is nil if that is reported, here or at the point.
func (l *loader) lookUp(field tomlfile.Field) *draft {
	switch target := l.find(field, "name a point of this pack"); {
	case target == nil:
	case target.Area == ot.Function || target.Area == ot.Method:
		field.Problemf("name a point", "%s is a %s, and has no value", target.Name, target.Area)
	case !target.faulty:
		return target
	}
	return nil
}

// source is lookUp for a point that the gate reads in order to judge a write to d.
func (l *loader) source(d *draft, field tomlfile.Field) *draft {
	switch target := l.lookUp(field); {
	case target == nil:
	case target.Parameter == d.Parameter:
		field.Problemf("name another point", "%s is this point itself, or an alias of it", target.Name)
	case target.WriteOnly:
		field.Problemf("name a point that can be read", "%s has readable = false", target.Name)
	case field.Key() != "current_from" && !target.scalar() && (field.Key() != "point" || !target.text()):
		field.Problemf("name a point that holds a single value", "%s holds %s", target.Name, target.Shape())
	default:
		return target
	}
	return nil
}

func (l *loader) joinAlias(d *draft) {
	if field := d.table.Get("same_as"); field.Present() && d.Area != ot.Function {
		switch target := l.lookUp(field); {
		case target == nil:
		case !d.faulty && !d.alike(target.Point):
			field.Problemf("make it a point of its own", "%s holds %s, and this point %s", target.Name, target.Shape(), d.Shape())
		case !d.faulty && (d.Type == ot.Opaque || d.Length != nil) && (d.spellLength() != target.spellLength() || !d.IsMember() && !target.IsMember()):
			field.Problemf("make it a point of its own", "is only for a single number or string, or for a member and its own node of the same length")
		case target.isAlias():
			field.Problemf("name the point that has the rules", "%s is an alias itself", target.Name)
		case target.aliases == MaxAliases:
			field.Problemf("remove the addresses that no client uses", "%s has more than %d aliases", target.Name, MaxAliases)
		default:
			target.aliases++
			d.Parameter = target.Parameter
		}
		d.faulty = d.faulty || d.Primary == d.Point
	}
	d.checkAddress()
	if !l.pack.Nodes {
		l.watch(d, func() { l.checkOverlap(d) })
	}
}

func (l *loader) linkScale(d *draft) {
	for _, field := range d.table.Among("scale_from", "decimals_from") {
		switch target := l.source(d, field); {
		case target == nil:
		case !target.ReadOnly():
			field.Problemf("name a point without a verb", "%s can be written, so a client could change what this point's values mean", target.Name)
		case target.Type.Float() || target.Type == ot.Bool:
			field.Problemf(`give it an integer type, such as "int16"`, "%s is a %s, and not a power of ten", target.Name, target.Type)
		case !target.Scale.Equal(one) || !target.Offset.Equal(zero) || len(target.table.Among("scale_from", "decimals_from")) > 0:
			field.Problemf("remove that point's scale and offset", "%s is scaled itself", target.Name)
		default:
			d.ScaleFrom, d.Decimals = target.Point, field.Key() == "decimals_from"
		}
		d.faulty = d.faulty || d.ScaleFrom == nil
	}
}

func (l *loader) linkRules(d *draft) {
	if d.Verb == "" || d.isAlias() {
		return
	}
	field := d.table.Get("current_from")
	switch target := l.source(d, field); {
	case target == nil:
	case !d.faulty && !d.alike(target.Point):
		field.Problemf("name a point of the same type", "%s holds %s, and this point %s", target.Name, target.Shape(), d.Shape())
	case target.Unit != "" && d.Unit != "" && target.Unit != d.Unit:
		field.Problemf("scale both points to one unit", "%s is in %s, and this point in %s", target.Name, target.Unit, d.Unit)
	case l.draftOf(target.Primary).table.Get("current_from").Present():
		field.Problemf("name the point that has the value in force", "%s has a current_from itself", target.Name)
	default:
		d.CurrentFrom = target.Point
	}
	for _, item := range oneOrMany(d.table.Get("carries"), maxList) {
		l.carry(d, item)
	}
}

func (l *loader) carry(d *draft, field tomlfile.Field) {
	switch target := l.lookUp(field); {
	case target == nil:
	case target.Parameter == d.Parameter:
		field.Problemf("name another point, such as a drive's reference", "a point cannot carry itself")
	case target.Verb != decide.Set || target.Range == nil || target.MaxWrites != nil || target.SafetyFunction:
		field.Problemf("remove it: a carried point is never held", "%s must be a set with a range, no max_writes and no safety function", target.Name)
	case target.Approvals > 0:
		field.Problemf("remove one of the two: a carried point is never held", "%s has approvals", target.Name)
	case !slices.Contains(d.Carries, target.Parameter):
		d.Carries = append(d.Carries, target.Parameter)
	}
}

func (l *loader) linkInterlocks(d *draft) {
	if d.Verb == "" || d.isAlias() {
		return
	}
	for _, item := range oneOrMany(d.table.Get("interlocks"), maxList) {
		if t, ok := item.Table(); ok {
			l.linkInterlock(d, t)
		}
	}
}

func (l *loader) linkInterlock(d *draft, t tomlfile.Table) {
	const hint = `write { point = "door_open", equals = 0 }, or use min, max or both`
	t.Allow("point", "equals", "min", "max")
	target := l.source(d, t.Get("point").Required(hint))
	if t.Get("equals").Present() == (len(t.Among("min", "max")) > 0) {
		t.Problemf(hint, "needs either equals, or min and max")
		return
	}
	before := l.report.Len()
	var lock Interlock
	lock.Min, _ = t.Get("min").Number()
	lock.Max, _ = t.Get("max").Number()
	if target == nil {
		return
	}
	lock.Point = target.Point
	if equals := t.Get("equals"); equals.Present() {
		lock.Equals, _ = target.value(equals)
	}
	if l.report.Len() == before && !lock.possible() {
		t.Problemf("check the condition against that point's type and scale", "can never be met: %s cannot be %s", target.Name, lock.Wants())
	}
	d.Interlocks = append(d.Interlocks, lock)
}

// possible reports whether some raw value meets the interlock.
func (i *Interlock) possible() bool {
	if i.Point.text() {
		return !i.Min.Known() && !i.Max.Known()
	}
	lowest, highest := ot.Real(ot.Float64, -math.MaxFloat64), ot.Real(ot.Float64, math.MaxFloat64)
	wanted := Interval{cmp.Or(i.Min, i.Equals, lowest), cmp.Or(i.Max, i.Equals, highest)}
	return wanted.Min.Compare(wanted.Max) <= 0 && i.Point.atSomeScale(func(g *grid, exponent int) bool {
		raw := i.Point.band(g, wanted).low
		return raw.Known() && (!i.Equals.Known() || i.Met(i.Point.Read(raw, exponent).Value))
	})
}
