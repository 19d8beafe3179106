//go:build interop

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/view"
)

var takeovers = flag.Int("takeovers", len(outages), "how many takeovers the test under load has")

// takeoversEach keeps the changes of one cluster within a register's values. More clusters run side by side, as -parallel allows.
const takeoversEach = 25

// An outage ends the time of the active member.
type outage struct {
	name  string
	begin func(l *loadedTrio, old *partner) (mend func())
	// reachable is set where an operator can still freeze the old member.
	reachable bool
}

var outages = []outage{
	{"kill -9", func(_ *loadedTrio, old *partner) func() { old.kill(); return old.start }, false},
	{"a pulled link", func(l *loadedTrio, old *partner) func() { l.isolate(old); return l.heal }, true},
	{"a frozen process", func(_ *loadedTrio, old *partner) func() {
		old.signal(syscall.SIGSTOP)
		return func() { old.signal(syscall.SIGCONT) }
	}, false},
	{"a member that is not heard", func(l *loadedTrio, old *partner) func() { l.cut(old, l.other(old)); l.cut(old, l.w); return l.heal }, true},
	{"a lost witness, and then kill -9", func(l *loadedTrio, old *partner) func() {
		l.w.kill()
		if !old.status().Frozen {
			l.awaitChanges(anyMember)
		}
		old.kill()
		alone := time.Now()
		l.other(old).awaitRole(view.CutOff)
		l.stopBoth(l.other(old))
		l.wantNoChange("with no majority", alone, time.Now())
		l.w.start()
		return old.start
	}, false},
	{"a member that does not hear", func(l *loadedTrio, old *partner) func() { l.cut(l.other(old), old); l.cut(l.w, old); return l.heal }, true},
	{"a handover", func(_ *loadedTrio, old *partner) func() { old.cli("cluster", "handover"); return func() {} }, false},
}

func anyMember(*partner) bool { return true }

func TestTheDevicesLogsShowNoBrokenPromiseInTakeoversUnderLoad(t *testing.T) {
	for first := 0; first < *takeovers; first += takeoversEach {
		t.Run(fmt.Sprint("from ", first+1), func(t *testing.T) {
			t.Parallel()
			l := startLoadedTrio(t)
			for n := first; n < min(first+takeoversEach, *takeovers); n++ {
				// Three and the number of outages have no common factor, so each outage meets each case.
				l.takeOver(outages[n%len(outages)], n%3 == 2, n%3 == 1)
			}
			l.rest()
			l.checkLogs()
		})
	}
}

// takeOver can freeze the old member before the outage, or while it is cut off.
func (l *loadedTrio) takeOver(o outage, freezeBefore, freezeCutOff bool) {
	l.awaitChanges(anyMember)
	time.Sleep(rand.N(200 * time.Millisecond))
	old := l.whole()
	heir := l.other(old)
	l.t.Logf("%s %s: %s", time.Now().Format("15:04:05.000"), old.name, o.name)
	var frozen time.Time
	if freezeBefore {
		old.cli("freeze")
		frozen = time.Now()
	}
	mend := o.begin(l, old)
	heir.awaitRole(view.Active)
	stops := l.stopBoth(heir)
	if freezeCutOff = freezeCutOff && o.reachable; freezeCutOff {
		eventually(l.t, "the member that is cut off takes a freeze", func() bool {
			_, _ = old.try("freeze") // It says that the freeze is local.
			s := old.look()
			return s != nil && s.Frozen
		})
	}
	if !freezeBefore {
		l.awaitChanges(func(m *partner) bool { return m == heir })
	}
	mended := time.Now()
	mend()
	active := l.whole()
	if freezeCutOff {
		active.awaitStatus("has the other side's freeze", func(s *view.Status) bool { return s.Frozen })
		frozen = time.Now()
	}
	if !frozen.IsZero() {
		time.Sleep(500 * time.Millisecond)
		l.wantNoChange("in a freeze", frozen, time.Now())
		eventually(l.t, "the freeze ends", func() bool {
			_, err := l.active().try("unfreeze")
			return err == nil
		})
	}
	l.awaitChanges(anyMember)
	l.eachChange(l.t, func(a arrival, c *change) {
		if stop := stops[a.device]; c.via == old && a.at.After(stop) && (c.sent.Before(stop) || a.at.Before(mended)) {
			l.t.Errorf("%s: change %d through %s came %v after the heir's stop", o.name, a.value, old.name, a.at.Sub(stop))
		}
	})
}

// wantNoChange also wants that clients have tried.
func (l *loadedTrio) wantNoChange(when string, from, to time.Time) {
	l.eachChange(l.t, func(a arrival, c *change) {
		if c.sent.After(from) && a.at.Before(to) {
			l.t.Errorf("change %d passed through %s %s", a.value, c.via.name, when)
		}
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changes[len(l.changes)-1].sent.Before(from) {
		l.t.Errorf("no client has tried a change %s", when)
	}
}

func (l *loadedTrio) checkLogs() {
	l.sameChain()
	active, allowed := l.whole(), map[string]bool{}
	for _, r := range active.records(audit.Decision) {
		if *r.Decision == decide.Allow && len(r.Writes) == 1 {
			allowed[r.Writes[0].To.String()] = true
		}
	}
	times := l.arrivedOnce(l.t, func(value int, _ *change) bool { return allowed[fmt.Sprint(value)] })
	for _, client := range []string{"tuner", "optimiser"} {
		if charged := int(active.used(client, budgets.PhysicalWrites)); charged < len(times[client]) {
			l.t.Errorf("%s has made %d changes, and is charged for %d", client, len(times[client]), charged)
		}
	}
	// A charge ages from its decision, which can be a timeout before the device's log has the write.
	capped := times["capped"]
	for i := cappedLimit; i < len(capped); i++ {
		if span := capped[i].Sub(capped[i-cappedLimit]); span < cappedWindow-loadTimeout {
			l.t.Errorf("capped has made %d changes in %v", cappedLimit+1, span)
		}
	}
	if len(capped) < cappedLimit {
		l.t.Errorf("capped has made only %d changes, so its budget was not tried", len(capped))
	}
	l.t.Logf("%d changes were sent; the devices got %d from mbpoll, %d from asyncua and %d from capped",
		len(l.changes)-1, len(times["tuner"]), len(times["optimiser"]), len(capped))
}
