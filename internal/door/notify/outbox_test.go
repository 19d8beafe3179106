package notify

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/disk"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate/state"
)

// A night plays a gateway second by second, on a clock of its own.
type night struct {
	t      *testing.T
	now    time.Time
	second int
	holds  []*state.Hold
	status view.Status
	// refuse is what each attempt ends in.
	refuse error

	memory memory
	outbox *outbox
	// sent has each message as SECOND:KINDxCOUNT.
	sent []string
}

func newNight(t *testing.T, after time.Duration) *night {
	n := &night{t: t, now: time.Unix(1e9, 0), status: view.Status{Disk: view.Disk{OK: true}, Devices: []view.Device{{Setup: view.Setup{Name: "oven"}}}}}
	n.outbox = &outbox{target: &config.Target{Name: "shift", On: config.Events, After: after}}
	n.restart()
	return n
}

func (n *night) restart() {
	path := filepath.Join(n.t.TempDir(), fileName)
	check.Must(n.t, disk.Replace(path, audit.Encode(n.memory)))
	var err error
	n.memory, err = loadMemory(path, n.now)
	check.Must(n.t, err)
	n.outbox = &outbox{Target: view.Target{Name: "shift"}, target: n.outbox.target}
}

func (n *night) hold(point string) {
	n.holds = append(n.holds, &state.Hold{
		ID: fmt.Sprint(len(n.holds)), Status: holds.Pending, Created: holds.Instant{Wall: n.now}, Question: holds.Question{Client: "tuner", Points: []string{point}},
	})
}

func (n *night) endLast(ending holds.Ending) {
	h := n.holds[len(n.holds)-1]
	h.Status, h.Ending, h.Deadline.Wall = holds.Expired, ending, n.now
}

func (n *night) pass(seconds int) {
	for range seconds {
		events, replaced := holdEvents(n.holds, n.now)
		n.memory.followTargets([]*config.Target{n.outbox.target}, n.now)
		n.memory.follow(slices.Concat(events, statusEvents(n.status), n.memory.denialEvents()), replaced, n.now)
		for {
			cases := n.outbox.take(n.memory.due(n.outbox.target, n.now), n.now)
			if cases == nil {
				break
			}
			if n.outbox.settle(cases, n.refuse, n.now); n.refuse == nil {
				n.sent = append(n.sent, fmt.Sprintf("%d:%sx%d", n.second, cases[0].Kind, len(cases)))
			}
		}
		n.now, n.second = n.now.Add(time.Second), n.second+1
	}
}

func (n *night) want(sent string) {
	n.t.Helper()
	check.Equal(n.t, "what was sent", strings.Join(n.sent, " "), sent)
}

func TestOnlyWhatIsStillOpenEscalatesAndARestartChangesNothing(t *testing.T) {
	n := newNight(t, 5*time.Minute)
	n.hold("a")
	n.hold("b")
	n.status.Devices[0].Problem = "silent"
	n.pass(200)
	n.holds[0].Status = holds.Approved
	n.restart()
	n.status.Devices[0].Problem = "" // It has not been tried yet.
	n.pass(5)
	n.status.Devices[0].Problem = "silent"
	n.pass(200)
	n.restart()
	n.pass(400)
	n.endLast(holds.TimedOut)
	n.restart()
	n.pass(400)
	n.want("300:devicex1 300:holdx1 805:unansweredx1")
}

func TestAClientThatKeepsReplacingItsHoldIsToldOfOnceAndEscalates(t *testing.T) {
	for after, want := range map[time.Duration]string{0: "0:holdx1 600:holdx1", 5 * time.Minute: "300:holdx1"} {
		n := newNight(t, after)
		for range 60 {
			n.hold("a")
			n.pass(10)
			n.endLast(holds.Superseded)
		}
		n.endLast(holds.Stopped)
		n.hold("a")
		n.pass(10)
		n.want(want)
	}
}

func TestAStormIsOneSummaryAndALongOneIsPaced(t *testing.T) {
	n := newNight(t, 0)
	for i := range 200 {
		if n.hold(fmt.Sprint(i)); i%50 == 49 {
			n.pass(1)
		}
	}
	n.pass(200)
	n.want("4:holdx200")

	n.sent = nil
	for i := range 600 {
		n.hold(fmt.Sprint("more", i))
		n.pass(1)
	}
	if n.pass(60); len(n.sent) > burst+600/30+1 || n.outbox.Waiting != 0 {
		t.Errorf("%d wait after %v", n.outbox.Waiting, n.sent)
	}
}

func TestADeviceThatComesAndGoesIsToldOfOnce(t *testing.T) {
	n := newNight(t, 0)
	for _, calm := range []int{10, 10, 70, 10} {
		n.status.Devices[0].Problem = "silent"
		n.pass(10)
		n.status.Devices[0].Problem = ""
		n.pass(calm)
	}
	n.want("9:devicex1 129:devicex1")
}

func TestWhatIsStillOpenIsToldAfterAnOutageOfAnyLength(t *testing.T) {
	for _, outage := range []error{errors.New("no route"), &refusal{status: http.StatusBadGateway}} {
		n := newNight(t, 0)
		n.refuse, n.status.Devices[0].Problem = outage, "silent"
		n.pass(3 * 3600)
		n.refuse = nil
		n.pass(61)
		check.Equal(t, "the messages and the losses", [2]int{len(n.sent), n.outbox.Dropped}, [2]int{1, 0})
	}
}

func TestRetriesSlowDownAndEnd(t *testing.T) {
	n := newNight(t, 0)
	n.refuse = &refusal{status: http.StatusBadRequest}
	n.hold("a")
	n.pass(60)
	check.Equal(t, "the attempts of a minute", n.outbox.Failed, 6)
	n.pass(3 * 3600)
	check.Equal(t, "the target", n.outbox.Target, view.Target{Name: "shift", Problem: n.refuse.Error(), Failed: maxAttempts, Dropped: 1})

	n.refuse = &refusal{http.StatusTooManyRequests, 5 * time.Minute}
	n.second = 0
	n.hold("b")
	n.hold("c")
	n.pass(1)
	n.refuse, n.holds[1].Status = nil, holds.Rejected
	n.pass(400)
	n.want("300:holdx1")
	check.Equal(t, "the problem", n.outbox.Problem, "")
}

func TestANewTargetIsNotToldOfHoldsThatExpiredBeforeIt(t *testing.T) {
	n := newNight(t, 0)
	n.hold("a")
	n.endLast(holds.TimedOut)
	n.now, n.status.Disk.OK = n.now.Add(time.Second), false
	n.pass(5)
	n.want("0:diskx1")
}

func TestADamagedMemoryIsAnEmptyOne(t *testing.T) {
	for _, text := range []string{"", "{", "null", `{"cases":{"a":null},"listening":{}}`} {
		path := filepath.Join(t.TempDir(), fileName)
		check.Must(t, os.WriteFile(path, []byte(text), 0o600))
		if m, _ := loadMemory(path, time.Now()); m.Cases == nil || len(m.Cases) > 0 {
			t.Errorf("%q gives %v", text, m)
		}
	}
}
