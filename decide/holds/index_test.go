package holds

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

func TestTheIndexesAlwaysAnswerAsALookAtEveryHoldWould(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var (
			b   Book[struct{}]
			now Instant
		)
		points := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 0, 3)
		those := func(matches func(*Hold[struct{}]) bool) []*Hold[struct{}] {
			return slices.DeleteFunc(b.All(), func(h *Hold[struct{}]) bool { return !matches(h) })
		}
		onPending := func(edit func(d *draft, id string)) func(*rapid.T) {
			return func(t *rapid.T) {
				if pending := those(func(h *Hold[struct{}]) bool { return h.Status == Pending }); len(pending) > 0 {
					change(&b, now, func(d *draft) { edit(d, rapid.SampledFrom(pending).Draw(t, "hold").ID) })
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"raise": func(t *rapid.T) {
				id := fmt.Sprint(len(b.All()))
				q := Question{Client: rapid.SampledFrom([]string{"x", "y"}).Draw(t, "client"), Subject: id, Points: points.Draw(t, "points")}
				slices.Sort(q.Points)
				raise(&b, id, q, now)
			},
			"approve": onPending(func(d *draft, id string) { d.Approve(id, Answer{}, time.Minute) }),
			"reject":  onPending(func(d *draft, id string) { d.Reject(id, Answer{}) }),
			"stop": func(t *rapid.T) {
				stopped := points.Draw(t, "points")
				want := those(func(h *Hold[struct{}]) bool { return h.Open() && h.Touches(stopped) })
				change(&b, now, func(d *draft) {
					d.EndOn(stopped, Stopped, func(*Hold[struct{}]) bool { return true })
					if !slices.EqualFunc(d.Changed, want, func(a, b *Hold[struct{}]) bool { return a.ID == b.ID }) {
						t.Fatalf("a stop of %v ended %v, want %v", stopped, d.Changed, want)
					}
				})
			},
			"run": func(*rapid.T) { now.Uptime += Span(ttl / 3) },
			"set the clock": func(t *rapid.T) {
				now.Wall = now.Wall.Add(rapid.SampledFrom([]time.Duration{-ttl, ttl / 3}).Draw(t, "by"))
			},
			"age": func(*rapid.T) { change(&b, now, (*draft).Age) },
			"sweep": func(t *rapid.T) {
				b.Sweep(now)
				if slices.ContainsFunc(slices.Concat(b.InForce("x"), b.InForce("y")), func(h *Hold[struct{}]) bool { return !h.Open() && now.Reached(h.Deadline) }) {
					t.Fatal("a rejection outlasts its time")
				}
			},
			"": func(t *rapid.T) {
				if due := those(func(h *Hold[struct{}]) bool { return h.Open() && now.Reached(h.Deadline) }); !slices.Equal(b.Due(now, len(b.All())), due) {
					t.Fatalf("due are %v, want %v", b.Due(now, len(b.All())), due)
				}
				if pending := those(func(h *Hold[struct{}]) bool { return h.Status == Pending }); b.Pending() != len(pending) {
					t.Fatalf("%d are counted as pending, want %d", b.Pending(), len(pending))
				}
			},
		})
	})
}
