//go:build interop

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"reeflexd/internal/door/control"
)

var (
	faultRounds = flag.Int("cluster-rounds", 2, "how many rounds of random faults clusters go through")
	faultSeed   = flag.Uint64("cluster-seed", 1, "the seed of the first cluster with random faults")
)

// roundsEach keeps the changes of one cluster within a register's values. More clusters run side by side, as -parallel allows.
const roundsEach = 10

// The seed gives the faults, their order and their pauses. What they meet depends on the machine too.
func TestThePromisesHoldThroughRandomFaultsOfACluster(t *testing.T) {
	t.Parallel()
	for first := 0; first < *faultRounds; first += roundsEach {
		seed := *faultSeed + uint64(first/roundsEach)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			f := &faultyTrio{workedTrio: startWorkedTrio(t), dice: rand.New(rand.NewPCG(seed, 0))}
			defer f.describeIfFailed()
			for n := first; n < min(first+roundsEach, *faultRounds) && !t.Failed(); n++ {
				f.round()
			}
			f.judge()
		})
	}
}

// A faultyTrio goes through rounds. In each, faults pile up and are mended at random. Then all is mended, and it must be whole again.
type faultyTrio struct {
	*workedTrio
	dice *rand.Rand
	// wiped is set once the round has had its one wipe: a second could take the last copy of a commit.
	wiped bool
	// repairs has each member whose disk has failed in the round, and what mends that while its process lasts.
	repairs map[*partner]func()
	// given has the round's freezes that a member has taken.
	given []givenFreeze
}

func (f *faultyTrio) round() {
	f.awaitChange("steady", time.Now())
	// The seed must mean the same whichever member was elected.
	active := f.whole()
	members := []*partner{active, f.other(active), f.w}
	f.wiped, f.repairs, f.given = false, map[*partner]func(){}, nil
	faults := []func(m, other *partner) string{
		f.pull, f.pull, f.part, f.deafen, f.mute, f.crash, f.crash, f.restart, f.bounce, f.pause, f.resume, f.erase, f.fill, f.handOver,
		f.freeze, f.freeze, f.rejoin, f.rejoin,
	}
	for step := range 4 + f.dice.IntN(6) {
		i := f.dice.IntN(min(1+2*step, 5)) % 3
		m, other := members[i], members[(i+1+f.dice.IntN(2))%3]
		if what := faults[f.dice.IntN(len(faults))](m, other); what != "" {
			f.t.Logf("%s %s: %s", time.Now().Format("15:04:05.000"), m.name, what)
		}
		longest := []time.Duration{50 * time.Millisecond, 400 * time.Millisecond, 1500 * time.Millisecond, 3 * time.Second}[f.dice.IntN(4)]
		time.Sleep(time.Duration(f.dice.Int64N(int64(longest))))
	}
	f.stopPasses()
	f.majorityServes()
	f.t.Logf("%s all is mended", time.Now().Format("15:04:05.000"))
	f.heal()
	for _, m := range members {
		if repair := f.repairs[m]; repair != nil {
			repair()
		}
		f.resume(m, nil)
	}
	f.thaw()
}

func (m *partner) runs() bool {
	select {
	case <-m.exited:
		return false
	default:
		return !m.paused
	}
}

func (f *faultyTrio) pull(m, _ *partner) string {
	f.isolate(m)
	return "its link is pulled"
}

func (f *faultyTrio) part(m, other *partner) string {
	f.cut(m, other)
	f.cut(other, m)
	return "it is parted from " + other.name
}

func (f *faultyTrio) deafen(m, other *partner) string {
	f.cut(other, m)
	return "it does not hear " + other.name
}

func (f *faultyTrio) mute(m, _ *partner) string {
	for _, other := range f.all() {
		f.cut(m, other)
	}
	return "nobody hears it"
}

func (f *faultyTrio) rejoin(_, _ *partner) string {
	f.heal()
	return "the network is whole"
}

func (f *faultyTrio) crash(m, _ *partner) string {
	m.kill()
	m.paused = false
	f.forgetUnsaved(m)
	return "kill -9"
}

func (f *faultyTrio) bounce(m, _ *partner) string {
	f.crash(m, nil)
	m.start()
	return "kill -9, and a start"
}

func (f *faultyTrio) restart(m, _ *partner) string {
	if f.repairs[m] != nil {
		return ""
	} else if m.runs() {
		m.stop()
	}
	f.resume(m, nil)
	return "a restart"
}

func (f *faultyTrio) pause(m, _ *partner) string {
	if !m.runs() {
		return ""
	}
	m.signal(syscall.SIGSTOP)
	return "it stands still"
}

func (f *faultyTrio) resume(m, _ *partner) string {
	switch {
	case m.paused:
		m.signal(syscall.SIGCONT)
	case !m.runs():
		m.start()
	default:
		return ""
	}
	return "it runs again"
}

func (f *faultyTrio) erase(m, _ *partner) string {
	if f.wiped {
		return ""
	}
	f.crash(m, nil)
	m.wipe()
	m.start()
	f.wiped = true
	f.forgetLocal(m)
	return "it is wiped"
}

func (f *faultyTrio) fill(m, _ *partner) string {
	if !m.runs() || f.repairs[m] != nil {
		return ""
	}
	f.repairs[m] = m.breakDisk()
	return "its disk fails"
}

func (f *faultyTrio) forgetUnsaved(m *partner) {
	if f.repairs[m] != nil {
		f.repairs[m] = nil
		f.forgetLocal(m)
	}
}

func (f *faultyTrio) forgetLocal(m *partner) {
	f.given = slices.DeleteFunc(f.given, func(g givenFreeze) bool { return g.via == m && g.local })
}

func (f *faultyTrio) handOver(m, _ *partner) string {
	if !m.runs() {
		return ""
	}
	_, err := control.Handover.Ask(f.t.Context(), m.control(), control.Handing{})
	return fmt.Sprint("a handover: ", err)
}

// A givenFreeze is in force from its time: at its member if it is local, and else at all.
type givenFreeze struct {
	reason string
	via    *partner
	local  bool
	at     time.Time
}

func (f *faultyTrio) freeze(m, _ *partner) string {
	if !m.runs() {
		return ""
	}
	reason := fmt.Sprint("smoke at ", time.Now().UnixNano())
	_, err := control.Freeze.Ask(f.t.Context(), m.control(), reason)
	if refusal, is := errors.AsType[*control.Error](err); err == nil || is && refusal.InForce {
		f.given = append(f.given, givenFreeze{reason, m, err != nil, time.Now()})
	}
	return fmt.Sprint("a freeze: ", err)
}

// stopPasses wants a stop to pass through some gateway, if any runs.
func (f *faultyTrio) stopPasses() {
	running := slices.DeleteFunc([]*partner{f.a, f.b}, func(m *partner) bool { return !m.runs() })
	if len(running) == 0 {
		return
	}
	eventually(f.t, "a stop passes", func() bool {
		return slices.ContainsFunc(running, func(m *partner) bool { return m.write(controlWord, 0) == passed })
	})
}

// majorityServes wants an active member if two sound ones hear each other, whatever the third does.
func (f *faultyTrio) majorityServes() {
	for _, pair := range [][2]*partner{{f.a, f.b}, {f.a, f.w}, {f.b, f.w}} {
		m, other := pair[0], pair[1]
		if m.runs() && other.runs() && !f.wiped && f.repairs[m] == nil && f.repairs[other] == nil &&
			!f.dropped[[2]string{m.name, other.name}].Load() && !f.dropped[[2]string{other.name, m.name}].Load() {
			f.active()
		}
	}
}

// thaw wants each freeze of the round in force, and then ends them.
func (f *faultyTrio) thaw() {
	f.whole()
	whole := time.Now()
	if len(f.given) > 0 {
		equal(f.t, "that the gateway is frozen", f.active().status().Frozen, true)
		time.Sleep(300 * time.Millisecond)
	}
	for _, g := range f.given {
		f.freezes = append(f.freezes, g.reason)
		f.eachChange(f.t, func(a arrival, c *change) {
			if c.client != "stopper" && (c.sent.After(whole) || !g.local && c.sent.After(g.at)) {
				f.t.Errorf("change %d has passed through %s after the freeze at %s", a.value, c.via.name, g.via.name)
			}
		})
	}
	eventually(f.t, "no freeze is left", func() bool {
		s, err := control.Unfreeze.Ask(f.t.Context(), f.active().control(), control.Ending{})
		return err == nil && !s.Frozen
	})
}

func (f *faultyTrio) describeIfFailed() {
	for _, m := range f.all() {
		if s := m.look(); s != nil && f.t.Failed() {
			f.t.Logf("%s sees %+v", m.name, *s.Cluster)
		}
	}
}
