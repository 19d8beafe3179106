package mapping

import (
	"slices"
	"strings"
	"testing"
)

func TestOneComparisonGivesEachDeviceTheChangesOfItsOwnSiteRules(t *testing.T) {
	const points = `[points]
a = { holding = 0, type = "int16", verb = "set", range = [0, 100], max_step = 5 }
b = { holding = 1, type = "int16", verb = "set", range = [0, 100], max_step = 5 }
`
	old, now := packOf(t, points), packOf(t, strings.NewReplacer("100", "50", "= 5", "= 6").Replace(points))
	site, err := loadText("format = 1\npack = 'site'\nversion = '1'\nrules.r.require = 'x.a + y.a + y.b <= 150'\nrules.own.require = 'z.a <= 9'")
	if err != nil {
		t.Fatal(err)
	}
	rules := RulesByDevice([]*Pack{site})
	const inRule = " in the rule r of site"
	for most := range 6 {
		diffAt := DiffUpTo(old, now, most)
		for device, want := range map[string][]string{
			"x": {"a max_step", "a" + inRule, "b max_step"},
			"y": {"a max_step", "a" + inRule, "b max_step", "b" + inRule},
			"z": {"a max_step", "b max_step"},
		} {
			first, counts := diffAt(rules[device])
			var got []string
			for _, c := range first {
				got = append(got, c.Point+" "+c.What)
			}
			all := slices.Concat(want, []string{"a upper limit", "b upper limit"})
			if !slices.Equal(got, all[:min(most, len(all))]) || counts[Looser] != len(want) {
				t.Errorf("the first %d at %s: got %q, %v", most, device, got, counts)
			}
		}
	}
}
