package holds

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
)

const ttl = 15 * time.Minute

func question(client, point string, value int) Question {
	return Question{Client: client, Subject: fmt.Sprint(point, value), Points: []string{point}, Exceeds: []Excess{{Rule: "a"}}}
}

type draft = Draft[struct{}]

// change puts a draft in force, as the gate's state does.
func change(b *Book[struct{}], now Instant, edit func(*draft)) {
	d := b.Draft(now)
	edit(&d)
	surplus := d.Surplus()
	for _, h := range d.Changed {
		b.Put(h)
	}
	for _, id := range surplus {
		b.Delete(id)
	}
}

func raise(b *Book[struct{}], id string, q Question, now Instant) {
	change(b, now, func(d *draft) { d.Raise(id, q, struct{}{}, ttl) })
}

func raiseAndEnd(b *Book[struct{}], id string, q Question, why Ending) {
	raise(b, id, q, Instant{})
	change(b, Instant{}, func(d *draft) { d.End(id, why) })
}

func TestADraftLeavesItsBookAsItIs(t *testing.T) {
	var b Book[struct{}]
	raise(&b, "id", question("x", "p", 0), Instant{})
	d := b.Draft(Instant{})
	d.Approve("id", Answer{}, ttl)
	if was, is := b.Get("id").Status, d.Get("id").Status; was != Pending || is != Approved {
		t.Errorf("it is %s in the book, and %s in the draft", was, is)
	}
}

func TestWhateverHappensAnApprovalReleasesItsOwnQuestionOnceAndInTime(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var (
			b        Book[struct{}]
			now      Instant
			approved = map[string]Instant{}
		)
		answer := func(resolve func(*Hold[struct{}])) func(*rapid.T) {
			return func(t *rapid.T) {
				if all := b.All(); len(all) > 0 {
					if h := rapid.SampledFrom(all).Draw(t, "hold"); h.Status == Pending {
						resolve(h)
					}
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"ask": func(t *rapid.T) {
				name := rapid.SampledFrom([]string{"x", "y"})
				q := question(name.Draw(t, "client"), name.Draw(t, "point"), rapid.IntRange(0, 1).Draw(t, "value"))
				switch fate, h := b.Consider(&q, now); fate {
				case Ask:
					raise(&b, fmt.Sprint(len(b.All())), q, now)
				case Release:
					if deadline, ok := approved[q.Client+q.Subject]; !ok || now.Reached(deadline) {
						t.Fatalf("%+v was released by %+v", q, h)
					}
					delete(approved, q.Client+q.Subject)
					change(&b, now, func(d *draft) { d.Consume(h.ID, "decision") })
				}
			},
			"approve": answer(func(h *Hold[struct{}]) {
				change(&b, now, func(d *draft) { d.Approve(h.ID, Answer{}, 5*time.Minute) })
				approved[h.Client+h.Subject] = now.Add(5 * time.Minute)
			}),
			"reject": answer(func(h *Hold[struct{}]) { change(&b, now, func(d *draft) { d.Reject(h.ID, Answer{}) }) }),
			"wait": func(t *rapid.T) {
				now = now.Add(rapid.SampledFrom([]time.Duration{time.Second, SupersedeGap, 5 * time.Minute}).Draw(t, "time"))
				change(&b, now, (*draft).Age)
			},
		})
	})
}

func TestEndedHoldsAreForgottenButNoRejectionInForce(t *testing.T) {
	var b Book[struct{}]
	raise(&b, "rejected", question("x", "p", 0), Instant{})
	change(&b, Instant{}, func(d *draft) { d.Reject("rejected", Answer{}) })
	for i := range 2 * keptEnded {
		raiseAndEnd(&b, fmt.Sprint(i), question("y", "p", i), TimedOut)
	}
	if n := len(b.All()); n != keptEnded+1 {
		t.Errorf("the book has %d holds", n)
	}
	if inForce := b.InForce("x"); len(inForce) != 1 || inForce[0].ID != "rejected" {
		t.Errorf("in force: %v", inForce)
	}
}

func TestANewEnvelopeEndsTheOldestAndLeavesRoomForDevices(t *testing.T) {
	var b Book[struct{}]
	for i := range 3 * MaxPending {
		q := Question{Client: "x", Subject: fmt.Sprint(i)}
		if i >= 2*MaxPending {
			q = question("x", fmt.Sprint(i), 0)
		}
		if fate, _ := b.Consider(&q, Instant{}); fate != Ask {
			t.Fatalf("the fate of question %d is %v", i, fate)
		}
		raise(&b, fmt.Sprint(i), q, Instant{})
	}
	for i, h := range b.All() {
		if want := i >= MaxPending; h.Open() != want {
			t.Errorf("hold %d is %s", i, h.Status)
		}
	}
}

func TestAClientCannotRaiseAndVoidHoldsWithoutEnd(t *testing.T) {
	var b Book[struct{}]
	q := question("x", "p", 0)
	for i := range maxStopped {
		raiseAndEnd(&b, fmt.Sprint(i), q, Stopped)
	}
	for now, want := range map[Instant]Fate{{}: Overflow, Instant{}.Add(ttl): Ask} {
		if fate, _ := b.Consider(&q, now); fate != want {
			t.Errorf("at %v the fate is %v, want %v", now, fate, want)
		}
	}
}
