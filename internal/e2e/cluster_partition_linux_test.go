//go:build interop

package e2e

import (
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/view"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// startSlowTrio has an oven whose timeout outlasts any takeover.
func startSlowTrio(t *testing.T) *trio {
	c := newTrio(t, nil)
	c.a.edit(`"3s"`, `"60s"`)
	c.b.edit(`"3s"`, `"60s"`)
	for _, m := range c.all() {
		m.start()
	}
	return c
}

// split cuts the active member off, and keeps a client connected to it.
func (c *trio) split() (old, heir *partner) {
	old = c.whole()
	connect(c.t, "127.0.0.1", old.ovenPort, 1)
	c.isolate(old)
	c.other(old).awaitRole(view.Active)
	return old, c.other(old)
}

func TestAMemberThatWakesSendsNoUnchangedStartAfterTheHeirsStop(t *testing.T) {
	t.Parallel()
	const running = 8
	c := startSlowTrio(t)
	old := c.whole()
	c.oven.Set(ot.Holding, controlWord, running)
	var once sync.Once
	c.oven.SetHook(func(modbustest.Frame) (action modbustest.Action) {
		once.Do(func() { _, action.Delay = old.cmd.Process.Signal(syscall.SIGSTOP), 100*time.Millisecond })
		return action
	})
	old.paused = true
	client := connect(t, "127.0.0.1", old.ovenPort, 1)
	must(t, client.Send(1, modbustest.WriteRegister(controlWord, running)))
	c.other(old).awaitWrite(passed, controlWord, 0)

	old.signal(syscall.SIGCONT)
	_, _ = client.Receive() // An answer or a hang-up: either way the request is over.
	equal(t, "the control word", c.oven.Get(ot.Holding, controlWord), 0)
}

func TestARejectionOnTheSideThatLosesIsInForceAfterThePartition(t *testing.T) {
	t.Parallel()
	const fanSpeed = 101
	c := startTrio(t, nil)
	c.awaitWrite(held, fanSpeed, 80)
	id := c.whole().onlyHold().ID
	old, _ := c.split()
	out, _ := old.try("holds", "reject", id)
	contains(t, out, "in force")
	c.heal()
	if pending := c.whole().pending(); slices.ContainsFunc(pending, func(h view.Hold) bool { return h.ID == id && h.Status == holds.Pending }) {
		t.Fatal("the hold that was rejected can be approved")
	}
}

func TestADisabledPointOnEitherSideOutlastsItsEnablingOnTheOther(t *testing.T) {
	t.Parallel()
	c := startTrio(t, nil)
	c.whole().cli("point", "disable", "oven.fan_speed")
	old, heir := c.split()
	heir.cli("point", "enable", "oven.fan_speed")
	old.cli("point", "disable", "oven.fan_speed")
	c.heal()
	equal(t, "the disabled points", len(c.whole().status().Disabled), 1)
}

func TestAStopOnTheSideThatLosesEndsItsHoldsAfterThePartition(t *testing.T) {
	t.Parallel()
	c := startTrio(t, nil)
	c.awaitWrite(held, controlWord, 8)
	old, heir := c.split()
	heir.onlyHold()
	old.awaitWrite(passed, controlWord, 0)
	c.heal()
	old.awaitRole(view.Standby)
	equal(t, "the holds that can be approved", len(c.whole().pending()), 0)
}

func TestAStandbyThatWasCutOffAddsNoSecondOutcome(t *testing.T) {
	t.Parallel()
	c := startSlowTrio(t)
	active := c.whole()
	standby := c.other(active)
	answer := make(chan struct{})
	release := sync.OnceFunc(func() { close(answer) })
	defer release()
	c.oven.SetHook(func(f modbustest.Frame) (action modbustest.Action) {
		if slices.Equal(f.PDU, modbustest.WriteRegister(tempSP, 300)) {
			<-answer
		}
		return action
	})
	must(t, connect(t, "127.0.0.1", active.ovenPort, 1).Send(1, modbustest.WriteRegister(tempSP, 300)))
	eventually(t, "the standby has the decision", func() bool { return len(standby.records(audit.Decision)) == 1 })
	c.isolate(standby)
	release()
	standby.awaitWrite(passed, watchdog, 1)
	c.heal()
	standby.awaitRole(view.Standby)
	c.sameChain()
	outcomes := c.active().records(audit.Outcome)
	equal(t, "a write is said to be unanswered", slices.ContainsFunc(outcomes, func(r audit.Record) bool { return r.Outcome == ot.Unanswered }), false)
}

func TestAMergedStopThatTheDeviceDoesNotShowYetIsNotUndoneForFree(t *testing.T) {
	t.Parallel()
	const running = 8
	c := startTrio(t, nil)
	c.oven.Set(ot.Holding, controlWord, running)
	old, heir := c.split()
	old.awaitWrite(passed, controlWord, 0)
	c.oven.Set(ot.Holding, controlWord, running)
	c.heal()
	old.awaitRole(view.Standby)
	c.whole()
	equal(t, "the start", heir.write(controlWord, running), held)
}

func TestAMemberWithOtherRulesIsFrozenWhenItIsCutOffToo(t *testing.T) {
	t.Parallel()
	c := startTrio(t, nil)
	active := c.whole()
	loose := c.other(active)
	loose.stop()
	loose.edit("environment =", "mode = \"observe\"\nenvironment =")
	loose.start()
	loose.awaitProblem("the rules of " + loose.name + " differ")
	c.w.kill()
	active.kill()
	loose.awaitWrite(passed, watchdog, 1)
	loose.write(tempSP, 5000)
	equal(t, "the setpoint", c.oven.Get(ot.Holding, tempSP), 200)
}

func TestTheLastMemberKeepsItsClientsWhileItsDiskFails(t *testing.T) {
	t.Parallel()
	c := startTrio(t, nil)
	active := c.whole()
	last := c.other(active)
	c.w.kill()
	// The log has the write now, and the store only later.
	c.awaitWrite(passed, tempSP, 210)
	last.breakDisk()
	time.Sleep(500 * time.Millisecond)
	active.kill()
	last.awaitWrite(passed, watchdog, 1)
	client := connect(t, "127.0.0.1", last.ovenPort, 1)
	for i := 0; i < 20 && !t.Failed(); i++ {
		client.expect(passed, controlWord, 0)
		time.Sleep(100 * time.Millisecond)
	}
}

func TestAMemberThatIsReplacedUnderAnotherNameLosesItsVote(t *testing.T) {
	t.Parallel()
	c := startTrio(t, nil)
	for _, m := range c.all() {
		m.kill()
	}
	c.w.wipe()
	for _, m := range c.all() {
		m.edit(m.section, strings.NewReplacer(`"w"`, `"x"`, " w = ", " x = ").Replace(m.section))
		m.start()
	}
	old := c.whole()
	old.kill()
	c.other(old).awaitRole(view.Active)
}

func TestAnHeirThatWasCutOffStillWaitsForTheWriteInFlight(t *testing.T) {
	t.Parallel()
	c := startSlowTrio(t)
	old := c.whole()
	heir := c.other(old)
	c.w.kill()
	c.oven.SetHook(func(f modbustest.Frame) modbustest.Action {
		return modbustest.Action{Ignore: slices.Equal(f.PDU, modbustest.WriteRegister(tempSP, 300))}
	})
	must(t, connect(t, "127.0.0.1", old.ovenPort, 1).Send(1, modbustest.WriteRegister(tempSP, 300)))
	time.Sleep(time.Second)
	old.kill()
	heir.awaitWrite(passed, watchdog, 1)
	c.w.start()
	heir.awaitRole(view.Active)
	equal(t, "a change within the timeout of the other member's", heir.write(tempSP, 250), 0x0B)
}

func TestAMemberWhoseDiskFailsGivesWayAndItsFreezeIsKept(t *testing.T) {
	t.Parallel()
	c := startTrio(t, nil)
	c.awaitWrite(passed, tempSP, 210)
	old := c.whole()
	repair := old.breakDisk()
	_, _ = old.try("freeze", "--reason", "smoke") // It may say that the freeze is not on disk.
	heir := c.other(old)
	heir.awaitRole(view.Active)
	heir.awaitStatus("is frozen", func(s *view.Status) bool { return s.Frozen })
	heir.cli("unfreeze")
	heir.awaitWrite(passed, tempSP, 220)
	repair()
	c.sameChain()
	heir.kill()
	old.awaitWrite(passed, tempSP, 230)
	equal(t, "the writes charged", old.used("tuner", budgets.PhysicalWrites), 3)
}

func TestTwoMembersThatEachBringAStoreBeginNoCluster(t *testing.T) {
	t.Parallel()
	c := newTrio(t, nil)
	for _, m := range []*partner{c.a, c.b} {
		m.edit(m.section, "\n# alone\n")
		m.start()
		m.stop()
		m.edit("\n# alone\n", m.section)
	}
	for _, m := range c.all() {
		m.start()
	}
	for _, m := range []*partner{c.a, c.b} {
		m.awaitProblem("a and b each have a store")
		m.awaitWrite(refused, tempSP, 210)
	}
}
