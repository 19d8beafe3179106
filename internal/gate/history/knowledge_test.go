package history

import (
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/check/property"
	"reeflexd/mapping"
	"reeflexd/ot"
)

func TestWhateverADeviceLagsByItsTrueValueIsAmongThoseInForce(t *testing.T) {
	const settle = holds.Span(30 * time.Second)
	number := func(n int) ot.Value { return ot.Integer(ot.Int64, int64(n)) }
	point := &mapping.Parameter{Verb: decide.Set, Range: &mapping.Interval{Min: number(0), Max: number(10)}}
	property.Check(t, func(t *rapid.T) {
		type change struct {
			at    holds.Span
			value ot.Value
		}
		lag := holds.Span(rapid.Int64Range(0, int64(settle)-1).Draw(t, "lag"))
		now, truth := settle, []change{{0, number(0)}}
		var k Knowledge
		read := func(t *rapid.T) {
			shown := slices.IndexFunc(truth, func(c change) bool { return c.at+lag > now })
			if shown < 0 {
				shown = len(truth)
			}
			s := Sighting{Value: truth[shown-1].value, Resolution: 1, At: now}
			if _, elsewhere := k.See(point, s, settle); elsewhere {
				t.Fatalf("%s was taken for a change elsewhere: %+v", s.Value, k)
			}
			value := truth[len(truth)-1].value
			if !value.Equal(s.Value) && !slices.ContainsFunc(k.Unseen, func(v Sent) bool { return v.Value.Equal(value) }) {
				t.Fatalf("the device has %s and shows %s: %+v", value, s.Value, k)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"read": read,
			"wait": func(t *rapid.T) { now += holds.Span(rapid.Int64Range(1, int64(settle)).Draw(t, "time")) },
			"write": func(t *rapid.T) {
				read(t)
				value := number(rapid.IntRange(0, 3).Draw(t, "value"))
				k.Add(Sent{Value: Value{value}, At: now, Acknowledged: true}, true)
				truth = append(truth, change{now, value})
			},
		})
	})
}

func TestUnseenValuesAreBoundedAndTheOldestThenCountAsUnknown(t *testing.T) {
	var k Knowledge
	for i := range 3 * maxUnseen {
		k.Add(Sent{Value: Value{ot.Word(uint16(i))}}, true)
	}
	check.Equal(t, "the values kept", len(k.Unseen), maxUnseen)
	check.Equal(t, "the oldest is known", k.Unseen[0].Value.Known(), false)
}

func TestAStoredValueComesBackExactlyOrUnknown(t *testing.T) {
	short := ot.Real(ot.Float32, 60.04)
	for _, v := range []ot.Value{short, ot.Array(ot.Float32, []ot.Value{short}), ot.Unsigned(ot.Uint64, 1<<64-1), ot.Bit(true), ot.Text("resin"), ot.Bytes([]byte{1})} {
		var back Value
		check.Must(t, json.Unmarshal(audit.Encode(Value{v}), &back))
		check.Equal(t, "whether "+v.String()+" is kept", back.Equal(v), v.Type() != ot.Opaque)
		check.Equal(t, "whether it is known", back.Known(), v.Type() != ot.Opaque)
	}
}
