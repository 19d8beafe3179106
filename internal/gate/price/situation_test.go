package price

import (
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/check"
	"reeflexd/ot"
)

func TestRulesThatHoldAllocateNoMoreThanOneDoes(t *testing.T) {
	allocations := func(rules int) float64 {
		d, request, p := plantWithRules(t, rules), write("tuner", fan, 5), plans.Get().(*Plan)
		return testing.AllocsPerRun(10, func() { check.Equal(t, "the decision", d.decideOnce(p, request).Decision, decide.Allow) })
	}
	check.Equal(t, "the allocations for 200 rules", allocations(200), allocations(1))
}

func TestTheBrokenRuleOfAnUnchangedNeighbourIsWorkedOutOnce(t *testing.T) {
	d := plantWith(t, "[rules.idle]\nwhen = \"drive == 'running'\"\nrequire = 'status <= 10'\n")
	d.shows[register(drive)], d.shows[register(status)] = ot.Word(running), ot.Word(11)
	alone, beside := d.price(write("tuner", drive, running)), d.price(write("tuner", drive, running, 5))
	check.Equal(t, "the verdict", beside.Verdict, Deny("reeflexd.rule/idle"))
	check.Equal(t, "the operands and terms that were looked at", beside.looked, alone.looked)
}
