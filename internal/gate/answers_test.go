package gate

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

const anaToo = "[people.ana]\nroles = [\"operator\"]\n[people.guest]"

// jargon finds a key, a rule's id, a place in a pack, an arrow, a duration of Go's, and a format that went wrong.
var jargon = regexp.MustCompile(`\b(max|min|physical|envelope|objects|external)_[a-z]+|reeflexd?\.\w+/|\.toml|→|\d(ms|µs|ns|m\d+s)\b|%!`)

// expectPlainWords is asked of every hold that any scenario leaves.
func (r *rig) expectPlainWords() {
	for _, h := range r.Holds() {
		if text := record.Sentence(h) + " " + record.Progress(h); jargon.MatchString(text) || strings.Contains(text, "beyond a limit") || strings.Contains(text, "a rule of the plant asks") {
			r.t.Errorf("an operator is told: %s", text)
		}
	}
}

func (r *rig) progress(h *state.Hold) string {
	return string(state.StageOf(h)) + ": " + record.Progress(h)
}

func TestEachFreezeIsKeptAndAnUnfreezeEndsOnlyWhatItHasSeen(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.edit("reeflexd.toml", "[people.guest]", anaToo)
	r.restart()
	check.Must(t, r.Freeze(t.Context(), Act{Person: "lead", Reason: "leak"}))
	seen := r.Frozen().ID()
	check.Must(t, r.Freeze(t.Context(), Act{Person: "ana", Reason: "somebody is in the oven"}))
	both := r.Frozen().ID()
	r.restart()
	err := r.Unfreeze(t.Context(), Act{Person: "lead", Seen: seen})
	if !errors.Is(err, ErrFreezeChanged) || !strings.Contains(err.Error(), "somebody is in the oven") {
		t.Fatalf("the unfreeze gave %v", err)
	}
	all := r.Frozen().All()
	check.Equal(t, "who froze", fmt.Sprint(len(all), " ", all[0].By, " ", all[0].Reason, " ", all[1].By), "2 human:lead leak human:ana")
	check.Must(t, r.Unfreeze(t.Context(), Act{Person: "lead", Seen: both}))

	for i := range 3 * maxLaterFreezes {
		check.Must(t, r.Freeze(t.Context(), Act{Person: "lead", Reason: fmt.Sprint(i)}))
	}
	all = r.Frozen().All()
	check.Equal(t, "the reasons kept", fmt.Sprint(len(all), " ", all[0].Reason, " ", all[len(all)-1].Reason), "8 0 20")
	check.Equal(t, "an id from an earlier freeze", errors.Is(r.Unfreeze(t.Context(), Act{Person: "lead", Seen: both}), ErrFreezeChanged), true)
}

func TestAFreezeSaysSoUntilItIsOnDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.playDisk("fails")
	check.Equal(t, "the freeze", outcomeOf(r.Freeze(t.Context(), lead)), "not saved")
	check.Equal(t, "unsaved while the disk fails", r.FreezeUnsaved(), true)
	r.playDisk("recovers")
	check.Eventually(t, "it is saved", func() bool { return !r.FreezeUnsaved() })
}

func TestAPointsGaugeCountsTheLargestGrantOfOneClient(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	check.Must(t, errors.Join(r.topUp([]string{"tuner", "plant.fan", "30", "1h"}), r.topUp([]string{"agent", "plant.fan", "10", "1h"})))
	for _, value := range []uint16{25, 50, 75} {
		check.Equal(t, "the answer", r.send("tuner", modbustest.WriteRegister(101, value)), 0)
	}
	gauge := func() string {
		gauges := r.Usage().Gauges
		last := gauges[len(gauges)-1]
		return fmt.Sprint(last.Point, " ", last.Used, " of ", *last.Limit, " with ", last.Granted)
	}
	check.Equal(t, "the gauge", gauge(), "plant.fan 75 of 80 with 30")
	for _, grant := range r.Grants() {
		_, err := r.Withdraw(t.Context(), lead, grant.ID)
		check.Must(t, err)
	}
	check.Equal(t, "the gauge without them", gauge(), "plant.fan 75 of 50 with 0")
}

func TestARecipeNeedsAsManyPeopleAsAnyOfItsPoints(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	r.edit("reeflexd.toml", "[people.guest]", anaToo)
	r.edit("packs/plant/pack.toml", "[points.burner]", "[points.burner]\napprovals = 2")
	r.restartWithRecipes()
	// The burner is at 0, so this run asks nobody. It must not then move a burner that somebody has lit meanwhile.
	expectRun(t, r.cook("bulk", "fire", "level", 0, at(1, func() { r.device.Set(ot.Holding, r.Config().Devices["plant"].Pack.Point("burner").Index, 5) })), decide.DefaultAllow, "ran ran failed")

	expectRun(t, r.cook("bulk", "fire", "level", 10, nil), price.RuleApprovals, "")
	r.approveLast()
	expectRun(t, r.cook("bulk", "fire", "level", 10, nil), price.RuleApprovals, "")
	h := r.Holds()[0]
	check.Equal(t, "the gravity", price.GravityOf(h), price.Grave)
	_, err := r.Resolve(t.Context(), Act{Person: "ana"}, h.ID, Approve)
	check.Must(t, err)
	expectRun(t, r.cook("bulk", "fire", "level", 10, nil), price.RuleApproved, "ran ran ran")
	check.Equal(t, "the progress", r.progress(r.Holds()[0]), "used: Approved by lead and ana. The recipe ran to its end.")
	check.Equal(t, "the first approvals recorded", len(r.records(audit.Approval)), 1)
}
