package gate

import (
	"context"
	"strings"
	"testing"
	"time"

	"reeflexd/decide"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/internal/gate/record"
	"reeflexd/ot"
)

var allowed = record.Case{Client: "tuner", Device: "plant", Verdict: price.Allow(decide.DefaultAllow)}

func TestCountingAllocatesNothingAndKeepsNoNameThatIsNotConfigured(t *testing.T) {
	r := newRig(t)
	r.flush()
	check.Equal(t, "the allocations", testing.AllocsPerRun(999, func() { r.tally.Count(r.Config(), allowed) }), 0)
	r.Refused(ot.Refusal{Client: ot.Client{Name: "chosen"}, Device: "chosen", Cause: ot.Malformed})
	decisions := r.Tally().Decisions
	check.Equal(t, "the allows", decisions[allowed], 1000)
	check.Equal(t, "the stranger's denials", decisions[record.Case{Verdict: price.Deny(decide.Rule(ot.Malformed))}], 1)
}

func TestARecipeCountsOnceAndSoDoesEachOfItsWrites(t *testing.T) {
	t.Parallel()
	r := recipeRig(t)
	r.cook("tuner", "fire", "level", 20, nil)
	var counted uint64
	for _, n := range r.Tally().Decisions {
		counted += n
	}
	check.Equal(t, "the decisions", counted, 3)
	check.Equal(t, "what the device refuses", r.Refusing("plant"), "")
}

// A stubborn device refuses every write.
type stubborn struct{ ot.Link }

func (stubborn) Send(_ context.Context, _ ot.Lane, claim func() bool) (ot.Outcome, error) {
	claim()
	return ot.DeviceRefused, nil
}

func TestADeviceStopsRefusingFiveMinutesAfterItsLastError(t *testing.T) {
	t.Parallel()
	r, request := newRig(t), setpointRequest("tuner")
	request.Link = stubborn{request.Link}
	for range 2 {
		r.Enter(context.Background(), request).Finish()
		r.wait(4 * time.Minute)
		r.Tick()
		check.Equal(t, "that it refuses", strings.Contains(r.Refusing("plant"), "holding 100"), true)
	}
	r.wait(time.Minute)
	r.Tick()
	check.Equal(t, "what it refuses", r.Refusing("plant"), "")
}

// BenchmarkCount is what the metrics add to each decision.
func BenchmarkCount(b *testing.B) {
	r := newRig(b)
	b.ReportAllocs()
	for b.Loop() {
		r.tally.Count(r.Config(), allowed)
	}
}
