package modbus

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/ot"
)

func from(name string, lane ot.Lane) *exchange {
	return &exchange{client: ot.Client{Name: name}, lane: lane}
}

func TestFloodsInTheFrontLanesStarveNoLane(t *testing.T) {
	t.Parallel()
	var q queue
	for lane := range ot.Urgent + 1 {
		q.push(from("flood", lane))
	}
	var turns [3]int
	for range 850 {
		x := q.pop(nil)
		turns[x.lane]++
		q.push(x)
	}
	if turns != [3]int{10, 40, 800} {
		t.Errorf("the lanes had %v turns", turns)
	}
}

func TestAnothersStopIsNextAtAnyPointOfAFloodOfStops(t *testing.T) {
	t.Parallel()
	for before := 1; before < 3*maxUrgentStreak; before++ {
		var q queue
		for range 100 {
			q.push(from("flood", ot.Urgent))
			q.push(from("flood", ot.Ordinary))
		}
		for range before {
			q.pop(nil)
		}
		stop := from("other", ot.Urgent)
		if q.push(stop); q.pop(nil) != stop {
			t.Errorf("the stop was not next after %d frames", before)
		}
	}
}

func TestAFullQueueStillTakesAStopAndAClientsFirstRequest(t *testing.T) {
	t.Parallel()
	var q queue
	for lane, most := range map[ot.Lane]int{ot.Ordinary: maxOrdinary, ot.Reserved: maxReserved} {
		taken := 0
		for q.push(from(strconv.Itoa(taken%8), lane)) {
			taken++
		}
		if taken != most || !q.push(from("new", lane)) || q.push(from("new", lane)) {
			t.Errorf("lane %d took %d", lane, q.lanes[lane].waiting)
		}
	}
	for range 2 * maxOrdinary {
		if !q.push(from("0", ot.Urgent)) {
			t.Fatal("a stop was refused")
		}
	}
}

func TestTheQueueLosesNothingAndKeepsEachLineInOrder(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		type lineName struct {
			ot.Client
			ot.Lane
		}
		var q queue
		model, count := map[lineName][]*exchange{}, 0
		t.Repeat(map[string]func(*rapid.T){
			"push": func(t *rapid.T) {
				x := from(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "client"), ot.Lane(rapid.IntRange(0, 2).Draw(t, "lane")))
				q.push(x)
				model[lineName{x.client, x.lane}] = append(model[lineName{x.client, x.lane}], x)
				count++
			},
			"pop": func(t *rapid.T) {
				x := q.pop(nil)
				if (x == nil) != (count == 0) {
					t.Fatalf("got %v with %d waiting", x, count)
				}
				if x != nil {
					name := lineName{x.client, x.lane}
					if model[name][0] != x {
						t.Fatal("a request overtook its own line")
					}
					model[name], count = model[name][1:], count-1
				}
			},
			"remove": func(t *rapid.T) {
				q.removeIf(func(x *exchange) bool {
					name, take := lineName{x.client, x.lane}, rapid.IntRange(0, 9).Draw(t, "dice") == 0
					if take {
						model[name], count = without(model[name], x), count-1
					}
					return take
				})
			},
			"": func(t *rapid.T) {
				if q.empty() != (count == 0) {
					t.Fatalf("empty is %v with %d waiting", q.empty(), count)
				}
			},
		})
	})
}
