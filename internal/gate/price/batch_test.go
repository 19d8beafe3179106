package price

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/check"
	"reeflexd/ot"
)

// plantWithSums has setpoints from register 1000, with a rule on the sum of each so many, and a request that changes them all.
func plantWithSums(t testing.TB, points, inEach int) (*plant, *ot.Request) {
	var text []byte
	var names []string
	for i := range points {
		text = fmt.Appendf(text, "[points.p%d]\nholding = %d\ntype = 'uint16'\nverb = 'set'\nrange = [0, 65535]\n", i, 1000+i)
		if names = append(names, fmt.Sprint("p", i)); len(names) == inEach {
			text, names = fmt.Appendf(text, "[rules.r%d]\nrequire = '%s <= %d'\n", i, strings.Join(names, " + "), inEach), nil
		}
	}
	return plantWith(t, string(text)), write("tuner", 1000, slices.Repeat([]uint16{1}, points)...)
}

func TestItemsThatShareARuleShareTheWorkOnItsPoints(t *testing.T) {
	allocations := func(inEach int) float64 {
		d, request := plantWithSums(t, 100, inEach)
		p := plans.New().(*Plan)
		p.begin(d.config, request)
		if d.judge(p); cap(p.Spans) > 1000 {
			t.Errorf("it listed up to %d readings for 100 points", cap(p.Spans))
		}
		check.Equal(t, "the items that break a rule", p.Any(func(it *Item) bool { return it.Broken != nil }), false)
		p.clear()
		return testing.AllocsPerRun(3, func() { d.decideOnce(p, request) })
	}
	if narrow, wide := allocations(2), allocations(100); wide > 2*narrow {
		t.Errorf("%.0f allocations with one rule on all, and %.0f with one on each two", wide, narrow)
	}
}

func TestEachItemOfABlockSeesWhatTheOthersWrite(t *testing.T) {
	d, request := plantWithSums(t, 3, 3)
	request.Writes[1].Value = ot.Word(2)
	p := d.price(request)
	check.Equal(t, "the decision", p.Verdict.Decision, decide.Deny)
	for i := range p.Items {
		for j, beside := range p.Items[i].Broken[0].Beside {
			check.Equal(t, fmt.Sprintf("that item %d has a value for p%d", i, j), beside.Known(), i != j)
		}
	}
}

// BenchmarkItemsThatShareRules shows what the width of a rule adds to each of 5,000 items.
func BenchmarkItemsThatShareRules(b *testing.B) {
	for _, inEach := range []int{2, 20, 200} {
		b.Run(fmt.Sprint(inEach), func(b *testing.B) {
			d, request := plantWithSums(b, 5000, inEach)
			for p := plans.Get().(*Plan); b.Loop(); {
				d.decideOnce(p, request)
			}
		})
	}
}
