package mapping

import (
	"cmp"
	"slices"
	"strings"
)

// SiteRules names, for a point's name, a rule of a site pack that sets it against other points.
type SiteRules map[string]string

// anyDevice stands for whichever device uses a pack.
const anyDevice = ""

// RulesByDevice finds those of each device.
func RulesByDevice(sitePacks []*Pack) map[string]SiteRules {
	found := map[string]SiteRules{}
	for _, pack := range sitePacks {
		for _, rule := range pack.Rules {
			names := rule.names()
			if len(names) < 2 {
				continue
			}
			for _, name := range names {
				of, point, _ := strings.Cut(name, ".")
				for _, device := range []string{of, anyDevice} {
					if found[device] == nil {
						found[device] = SiteRules{}
					}
					found[device][point] = "the rule " + rule.Name + " of " + pack.Name
				}
			}
		}
	}
	return found
}

// A rerange is a point with another range or other values, which say what it counts as to a rule while it cannot be read.
type rerange struct {
	was, is *Point
	// after counts the looser changes that stand before it.
	after int
}

func (r *revision) compareForSite() {
	if r.was.scalar() && r.is.scalar() &&
		(r.was.spellRange() != r.is.spellRange() || spellAll(r.was.Values, Choice.String) != spellAll(r.is.Values, Choice.String)) {
		r.reranged = append(r.reranged, rerange{r.was, r.is, r.counts[Looser]})
	}
}

// looserAt returns the first looser changes, with those that a site's rules add in their places, and counts all of them.
func (d *differ) looserAt(site SiteRules) (first []Change, count int) {
	own, taken := d.changes[Looser], 0
	for _, r := range d.reranged {
		c, found := d.changeAt(site, r)
		if !found {
			continue
		}
		if count++; r.after+count <= d.most {
			first, taken = append(append(first, own[taken:r.after]...), c), r.after
		}
	}
	return slices.Concat(first, own[taken:]), count + d.counts[Looser]
}

// changeAt takes a measurement to be in a rule even if none is known, since its range and values bind nothing else.
func (d *differ) changeAt(site SiteRules, r rerange) (c Change, found bool) {
	rule := when(r.was.ReadOnly() && r.is.ReadOnly() && d.new.ruled[r.is] == nil, "a site pack's rule")
	for _, point := range d.new.PointsOf(r.is.Parameter) {
		rule = cmp.Or(site[point.Name], rule)
	}
	if rule == "" {
		return c, false
	}
	why := meansOther(r.was, Operand{Point: r.is}, true)
	return Change{Point: r.is.Name, What: "in " + rule, From: r.was.Outline(), To: r.is.Outline(), Effect: unclear(why), Place: r.is.Place}, why != ""
}
