package gate

import (
	"fmt"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/gate/price"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

var (
	start = modbustest.WriteRegister(10, 0x047F)
	stop  = modbustest.WriteRegister(10, 0x047E)
	nudge = modbustest.WriteRegister(100, 560)
)

func (r *rig) expectWrites(want ...[]byte) {
	r.t.Helper()
	check.Equal(r.t, "what the device got", fmt.Sprintf("%x", r.device.Writes()), fmt.Sprintf("%x", want))
}

func (r *rig) expectOutcomes(want ...ot.Outcome) {
	r.t.Helper()
	check.Eventually(r.t, fmt.Sprint("the outcomes are ", want), func() bool {
		var got []ot.Outcome
		for _, record := range r.records(audit.Outcome) {
			got = append(got, record.Outcome)
		}
		return fmt.Sprint(got) == fmt.Sprint(want)
	})
}

func (r *rig) writesUsed(client string) float64 {
	for _, gauge := range r.Usage().Gauges {
		if gauge.Client == client && gauge.Dimension == budgets.PhysicalWrites {
			return gauge.Used
		}
	}
	return -1
}

func (r *rig) awaitLine(length int) {
	check.Eventually(r.t, "the requests have entered", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return len(r.devices["plant"].line.Places) == length
	})
}

func TestAChargedWriteWaitsForTheDiskAndNothingElseDoes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stalled, resume := r.stallDisk()
	charged := r.sendAside("tuner", nudge)
	<-stalled
	heartbeat, unchanged := modbustest.WriteRegister(102, 1), modbustest.WriteRegister(101, 0)
	for _, pdu := range [][]byte{modbustest.Read(ot.Holding, 100, 1), heartbeat, unchanged, stop} {
		check.Equal(t, "the exception", r.send("tuner", pdu), 0)
	}
	r.expectWrites(heartbeat, unchanged, stop)
	resume()
	check.Equal(t, "the exception", <-charged, 0)
	r.expectWrites(heartbeat, unchanged, stop, nudge)
}

func TestAStopCancelsEveryStartThatIsNotSent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stalled, resume := r.stallDisk()
	atDisk := r.sendAside("scada", start)
	<-stalled
	inLine := r.sendAside("bulk", start)
	r.awaitLine(2)
	check.Equal(t, "the stop's exception", r.send("agent", stop), 0)
	check.Equal(t, "the exception of the start at the disk", <-atDisk, 4)
	check.Equal(t, "the exception of the start in line", <-inLine, 4)
	resume()
	r.expectOutcomes(ot.Acknowledged, ot.NotSent)
	r.expectWrites(stop)
	check.Equal(t, "the charge of the start that was never decided", r.writesUsed("bulk"), 0)
}

func TestAStopInAPackedWordCancelsAStartThroughAnAlias(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	startCoil, stopBit := modbustest.WriteCoil(0, true), modbustest.MaskWrite(0, 0xFFFE, 0)
	check.Equal(t, "the exception", r.send("tuner", startCoil), 6)
	_, err := r.Resolve(t.Context(), lead, r.Holds()[0].ID, Approve)
	check.Must(t, err)
	stalled, _ := r.stallDisk()
	answer := r.sendAside("tuner", startCoil)
	<-stalled
	check.Equal(t, "the stop's exception", r.send("agent", stopBit), 0)
	check.Equal(t, "the start's exception", <-answer, 4)
	r.expectWrites(stopBit)
}

func TestAStopOvertakesItsOwnConnectionsStart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stalled, _ := r.stallDisk()
	conn := r.connect("scada")
	check.Must(t, conn.Send(1, start))
	<-stalled
	check.Must(t, conn.Send(1, stop))
	for range 2 {
		reply, err := conn.Receive()
		check.Must(t, err)
		check.Equal(t, "the exception", modbustest.Exception(reply.PDU), map[uint16]byte{1: 4, 2: 0}[reply.ID])
	}
	r.expectWrites(stop)
}

func TestAFreezeCancelsAWriteThatWaitsForTheDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stalled, resume := r.stallDisk()
	answer := r.sendAside("tuner", nudge)
	<-stalled
	frozen := make(chan error, 1)
	go func() { frozen <- r.Freeze(t.Context(), lead) }()
	check.Equal(t, "the exception", <-answer, 4)
	resume()
	check.Equal(t, "the freeze is in force", InForce(<-frozen), true)
	r.expectOutcomes(ot.NotSent)
	r.expectWrites()
}

func TestAWriteWhoseClientHasLeftIsNeverSent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stalled, resume := r.stallDisk()
	conn := r.connect("tuner")
	check.Must(t, conn.Send(1, nudge))
	<-stalled
	conn.Close()
	r.awaitLine(0)
	resume()
	r.expectOutcomes(ot.NotSent)
	r.expectWrites()
}

func (r *rig) shortenTimeout() {
	r.edit("reeflexd.toml", `"20s"`, `"1s"`)
	r.restart()
}

func TestAWriteThatOutwaitsItsTimeoutAtTheDiskIsNeverSent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.shortenTimeout()
	_, resume := r.stallDisk()
	check.Equal(t, "the exception", r.send("tuner", nudge), 4)
	resume()
	r.expectOutcomes(ot.NotSent)
	r.expectWrites()
}

func TestASilentDeviceCostsNothingAndALostAnswerIsNotRetried(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.shortenTimeout()
	r.device.SetHook(func(modbustest.Frame) modbustest.Action { return modbustest.Action{Ignore: true} })
	check.Equal(t, "the exception", r.send("tuner", nudge), 0x0B)
	check.Equal(t, "the writes charged", r.writesUsed("tuner"), 0)

	r.device.SetHook(func(f modbustest.Frame) modbustest.Action { return modbustest.Action{Mute: modbustest.IsWrite(f.PDU)} })
	check.Equal(t, "the exception", r.send("tuner", nudge), 0x0B)
	r.expectWrites(nudge)
	r.expectOutcomes(ot.Unanswered)
	check.Equal(t, "the writes charged", r.writesUsed("tuner"), 1)
}

func TestAWriteThatTheDeviceRefusesStaysCharged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.device.SetHook(func(f modbustest.Frame) (action modbustest.Action) {
		if modbustest.IsWrite(f.PDU) {
			action.Exception = 3
		}
		return action
	})
	check.Equal(t, "the exception", r.send("tuner", nudge), 3)
	r.expectOutcomes(ot.DeviceRefused)
	check.Equal(t, "the writes charged", r.writesUsed("tuner"), 1)
}

func TestAWriteToAnInterlockWaitsForTheWriteThatReliesOnIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.device.Set(ot.Holding, 111, 50)
	burner, damper := modbustest.WriteRegister(110, 10), modbustest.WriteRegister(111, 0)
	stalled, resume := r.stallDisk()
	first := r.sendAside("tuner", burner)
	<-stalled
	second := r.sendAside("bulk", damper)
	r.awaitLine(2)
	check.Equal(t, "the writes charged to the second while it waits", r.writesUsed("bulk"), 0)
	resume()
	check.Equal(t, "the exceptions", <-first+<-second, 0)
	r.expectWrites(burner, damper)
}

func TestConcurrentStepsAreEachMeasuredFromTheOneBefore(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var answers []<-chan byte
	for i := range 50 {
		answers = append(answers, r.sendAside("bulk", modbustest.WriteRegister(100, uint16(200+i*7))))
	}
	for _, answer := range answers {
		check.Equal(t, "the exception", <-answer, 0)
	}
	before := ot.Real(ot.Float64, 55)
	for _, record := range r.records(audit.Decision) {
		if w := record.Writes[0]; !w.From.Equal(before) {
			t.Fatalf("a step was measured from %v, after one to %v", w.From, before)
		}
		before = record.Writes[0].To
	}
}

// A client may cause this many records at once, and a subscriber may fall this far behind.
const recordBurst, feedDepth = 1000, 4096

func TestAFloodOfDifferentRefusalsIsCountedAndNotRecordedOneByOne(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	conn, extra := r.connect("bulk"), 500
	for i := range recordBurst + extra {
		_, err := conn.Do(1, modbustest.WriteRegister(500, uint16(i)))
		check.Must(t, err)
	}
	r.wait(time.Minute)
	check.Equal(t, "the decisions recorded", len(r.records(audit.Decision)), recordBurst)
	check.Equal(t, "the count", r.records(audit.Repeat)[0].Count, extra)
}

func TestAClientHasAtMostTwentyPendingHolds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	points := ""
	for i := range holds.MaxPending + 1 {
		points += fmt.Sprintf("[points.c%d]\ncoil = %d\nverb = \"actuate\"\n", i, 100+i)
	}
	r.edit("packs/plant/pack.toml", "[points.purge]", points+"[points.purge]")
	r.restart()
	for i := range uint16(holds.MaxPending) {
		check.Equal(t, "the exception", r.send("tuner", modbustest.WriteCoil(100+i, true)), 6)
	}
	last := modbustest.WriteCoil(100+holds.MaxPending, true)
	check.Equal(t, "the exception", r.send("tuner", last), 4)
	check.Equal(t, "the rule", r.lastResult().Rule, string(price.RuleTooManyHolds))
	check.Equal(t, "another client's exception", r.send("bulk", last), 6)
}

func TestASubscriberThatNeverReadsDoesNotSlowTheGate(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	feed := r.Subscribe()
	defer feed.Close()
	for i := range feedDepth + 10 {
		r.Refused(ot.Refusal{Client: ot.Client{Name: fmt.Sprint("c", i%10)}, Cause: ot.Malformed, Reason: fmt.Sprint(i)})
	}
	check.Equal(t, "the records missed", feed.Missed(), 10)
}

func TestAWriteThatNeedsNoReadCostsNothingWhileItsDeviceIsDown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.device.Close()
	check.Eventually(t, "the device is known to be down", func() bool { return r.send("tuner", nudge) != 0 && r.lastResult().Answer == ot.Unreachable })
	r.send("tuner", modbustest.WriteRegister(130, 50))
	check.Equal(t, "the rule", r.lastResult().Rule, string(price.RuleNoAnswer))
	check.Equal(t, "the writes charged", r.writesUsed("tuner"), 0)
}
