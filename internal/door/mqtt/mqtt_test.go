package mqtt

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check/property"
	"reeflexd/internal/gate/state"
	"reeflexd/ot"
)

func TestARequestHasTheSameBytesAfterAnAnswerAndARestart(t *testing.T) {
	value := rapid.OneOf(
		rapid.SampledFrom([]ot.Value{{}, ot.Bit(true), ot.Real(ot.Float32, math.Copysign(0, -1)), ot.Real(ot.Float64, math.NaN())}),
		rapid.Map(rapid.Float32(), func(f float32) ot.Value { return ot.Real(ot.Float32, float64(f)) }),
		rapid.Map(rapid.Float64(), func(f float64) ot.Value { return ot.Real(ot.Float64, f) }),
		rapid.Map(rapid.Uint64(), func(n uint64) ot.Value { return ot.Unsigned(ot.Uint64, n) }),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) ot.Value { return ot.Text(string(b)) }),
	)
	property.Check(t, func(t *rapid.T) {
		var book holds.Book[state.Detail]
		now, gateway := holds.Instant{Wall: time.Unix(1_800_000_000, 0)}, Gateway{"north", "edge-1"}
		draft := book.Draft(now)
		draft.Raise("id", holds.Question{Client: "tuner"}, state.Detail{
			Writes: []audit.Write{{Point: "oven.temp_sp", From: value.Draw(t, "from"), To: value.Draw(t, "to")}}, Offer: &audit.TopUp{},
		}, time.Hour)
		first := requestOf(gateway, draft.Get("id"))
		book.Put(draft.Get("id"))
		draft = book.Draft(now.Add(time.Minute))
		draft.SpendOffers("tuner", func(*state.Hold) bool { return true })
		draft.Approve("id", holds.Answer{By: "human:ana"}, time.Minute)
		if later := requestOf(gateway, asStored(draft.Get("id"))); !bytes.Equal(first, later) {
			t.Fatalf("%s\nbecame\n%s", first, later)
		}
	})
}

func FuzzATopicThatNamesAHoldIsSpelledBackTheSame(f *testing.F) {
	for _, topic := range []string{"reeflex/a/b/holds/c/resolve", "reeflex/a/b/holds/c", "reeflex/a/b/holds", "reeflex/a/b/holds//result", "reeflex/a"} {
		f.Add(topic)
	}
	f.Fuzz(func(t *testing.T, topic string) {
		if g, kind, id := ParseTopic(topic); strings.HasPrefix(string(kind), "holds/") && g.HoldTopic(kind, id) != topic {
			t.Fatalf("%q became %q", topic, g.HoldTopic(kind, id))
		}
	})
}
