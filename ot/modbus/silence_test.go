package modbus

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

const deadUnit = 2

// sharedLine has the healthy "plc" at unit 1, and "dead" at unit 2, which ignores what it is asked until it is back.
type sharedLine struct {
	*rig
	back atomic.Bool
	seen func() []mt.Frame
}

func onSharedLines(t *testing.T, healthy, dead time.Duration, test func(*sharedLine)) {
	t.Parallel()
	for name, newDevice := range map[string]func(testing.TB) *mt.Device{"tcp": mt.NewDevice, "rtu": mt.NewRTUDevice} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := &sharedLine{rig: newRigWith(t, newDevice(t), func(s *setup) {
				s.RTU, s.Timeout = name == "rtu", healthy
				other := s.Device
				other.Name, other.Unit, other.UpstreamUnit, other.Timeout = "dead", deadUnit, deadUnit, dead
				s.more = []Device{other}
			})}
			l.seen = l.record(func(f mt.Frame) mt.Action { return mt.Action{Ignore: f.Unit == deadUnit && !l.back.Load()} })
			l.readBeforeSending(func() {})
			l.awaitService(l.client(), read(0))
			test(l)
		})
	}
}

// readBeforeSending makes the gate read each write's register, as it does for a setpoint or a packed stop.
func (r *rig) readBeforeSending(between func()) {
	r.gate.onFinish(func(p *passage) ot.Answer {
		if p.Device == "plc" && readFor(p.ctx, p.Link, p.Lane()) != nil {
			return ot.Silent
		}
		between()
		return p.forward()
	})
}

func readFor(ctx context.Context, link ot.Link, lane ot.Lane) error {
	return link.Read(ctx, lane, []ot.Span{{Address: ot.Address{Area: ot.Holding, Index: 7}, Cells: 1}}, make([]ot.Value, 1))
}

func (l *sharedLine) askedOfDead() int {
	return len(slices.DeleteFunc(l.seen(), func(f mt.Frame) bool { return f.Unit != deadUnit }))
}

func (l *sharedLine) hangARead(c *mt.Client) {
	before := l.askedOfDead()
	l.must(c.Send(deadUnit, read(1)))
	l.await("the read is on the line", func() bool { return l.askedOfDead() > before })
}

func (l *sharedLine) miss(times int) {
	c := l.client()
	for range times {
		reply, err := c.Do(deadUnit, read(1))
		if err != nil || mt.Exception(reply) != byte(noResponse) {
			l.Fatalf("the silent unit gave % X, %v", reply, err)
		}
	}
}

func TestNoWriteIsLostBehindAReadThatHangs(t *testing.T) {
	onSharedLines(t, 2*time.Second, 5*time.Second, func(l *sharedLine) {
		c := l.client()
		for _, register := range []uint16{stopRegister, 5} {
			l.hangARead(l.client())
			l.expect(c, mt.WriteRegister(register, 1), 0)
			l.plc.Disconnect()
			l.awaitService(c, read(0))
		}
	})
}

func TestAWriteDoesNotWaitForItsConnectionsReadOfAnotherUnit(t *testing.T) {
	onSharedLines(t, 2*time.Second, long, func(l *sharedLine) {
		c := l.client()
		l.hangARead(c)
		l.must(c.Send(1, mt.WriteRegister(5, 1)))
		l.expectReply(c, 2)
		l.plc.Disconnect()
	})
}

func TestAStopToASilentUnitIsSentEvenBehindItsOwnRead(t *testing.T) {
	onSharedLines(t, long, time.Second, func(l *sharedLine) {
		stop := mt.WriteRegister(stopRegister, 0)
		l.hangARead(l.client())
		l.must(l.client().Send(deadUnit, stop))
		l.expectSend(0, ot.Unanswered, ot.ErrSilent)
		l.miss(silentAfter)
		l.must(l.client().Send(deadUnit, stop))
		l.expectSend(1, ot.Unanswered, ot.ErrSilent)
		l.expectWrites(stop, stop)
	})
}

func TestAStopOrARepeatedOneIsReadForAndSentWhileItsUnitIsBackedOff(t *testing.T) {
	onSharedLines(t, long, time.Second, func(l *sharedLine) {
		l.gate.onFinish(func(p *passage) ot.Answer {
			if readFor(p.ctx, p.Link, p.Lane()) != nil {
				return ot.Silent
			}
			return p.forward()
		})
		for _, register := range []uint16{stopRegister, heartbeatRegister} {
			l.back.Store(false)
			l.miss(silentAfter + 1)
			l.back.Store(true)
			if reply, err := l.client().Do(deadUnit, mt.WriteRegister(register, 0)); err != nil || mt.Exception(reply) != 0 {
				l.Errorf("the write to %d got % X, %v", register, reply, err)
			}
		}
	})
}

func TestASilentUnitIsAskedOnlyNowAndThenAndIsFoundWhenItIsBack(t *testing.T) {
	onSharedLines(t, long, short, func(l *sharedLine) {
		l.miss(100)
		if asked := l.askedOfDead(); asked > 10 {
			l.Errorf("%d of 100 reads held the line", asked)
		}
		if l.relay.Health("dead").Up() || !l.relay.Health("plc").Up() {
			l.Errorf("health is %+v and %+v", l.relay.Health("dead"), l.relay.Health("plc"))
		}
		l.back.Store(true)
		c := l.client()
		inARow := 0
		l.await("it is served again", func() bool {
			reply, err := c.Do(deadUnit, read(1))
			if inARow++; err != nil || mt.Exception(reply) != 0 {
				inARow = 0
			}
			return inARow == 20
		})
	})
}

func TestASilentUnitsReadsStayOffTheLineBetweenAWritesReadAndItsSend(t *testing.T) {
	onSharedLines(t, long, time.Second, func(l *sharedLine) {
		l.miss(1)
		poller, before := l.client(), len(l.seen())
		l.readBeforeSending(func() {
			l.must(poller.Send(deadUnit, read(1)))
			l.awaitQueued(1)
		})
		l.expect(l.client(), mt.WriteRegister(5, 1), 0)

		// The same for a write that the gateway composes, with its read of the bits that it keeps.
		ctx, cancel := context.WithTimeout(l.Context(), long)
		defer cancel()
		_, err := poller.Receive()
		l.must(err)
		link := l.relay.Target("plc", ot.Client{}).Link([]ot.Write{{Address: ot.Address{Area: ot.Holding, Index: 7}, Value: ot.Word(1), Keep: 0xFFFE}})
		l.must(readFor(ctx, link, ot.Ordinary))
		l.must(poller.Send(deadUnit, read(1)))
		time.Sleep(short / 3)
		_, err = link.Send(ctx, ot.Ordinary, func() bool { return true })
		l.must(err)

		var units []uint8
		for _, f := range l.seen()[before:] {
			units = append(units, f.Unit)
		}
		if !slices.Equal(units[:6], []uint8{1, 1, deadUnit, 1, 1, 1}) {
			l.Errorf("the line carried requests to the units %v", units)
		}
	})
}

func TestOneLostAnswerDoesNotKeepAUnitFromTheRuleOfAWrite(t *testing.T) {
	onSharedLines(t, long, short, func(l *sharedLine) {
		l.miss(1)
		l.back.Store(true)
		l.readBeforeSending(func() {
			ctx, cancel := context.WithTimeout(ot.ForRule(l.Context()), long)
			defer cancel()
			// An RTU line first waits for the late reply, which may take one try.
			ask := func() error {
				return l.relay.Reader("dead").Read(ctx, ot.Ordinary, []ot.Span{span(ot.Holding, 7, 2)}, make([]ot.Value, 2))
			}
			err := ask()
			if err != nil {
				err = ask()
			}
			if err != nil {
				l.Errorf("the rule's read was kept off the line: %v", err)
			}
		})
		l.expect(l.client(), mt.WriteRegister(5, 1), 0)
	})
}

func TestAUnitThatAnswersNoWriteIsStillReadAndHoldsUpNoOther(t *testing.T) {
	onSharedLines(t, 2*time.Second, time.Second, func(l *sharedLine) {
		l.plc.SetHook(func(f mt.Frame) mt.Action { return mt.Action{Mute: f.Unit == deadUnit && mt.IsWrite(f.PDU)} })
		c := l.client()
		for i := range silentAfter {
			l.must(l.client().Send(deadUnit, mt.WriteRegister(5, 9)))
			l.expectSend(i, ot.Unanswered, ot.ErrSilent)
		}
		if reply, err := c.Do(deadUnit, read(5)); err != nil || !slices.Equal(mt.Values(reply), []uint16{9}) {
			l.Fatalf("a read got % X, %v", reply, err)
		}
		// Each would hold the line for a second, ahead of all else.
		l.must(l.client().Send(deadUnit, mt.WriteRegister(heartbeatRegister, 1)))
		l.await("the heartbeat is on the line", func() bool { return len(l.plc.Writes()) == silentAfter+1 })
		l.expect(c, read(0), 0)
		l.gate.mu.Lock()
		defer l.gate.mu.Unlock()
		if len(l.gate.sends) > silentAfter {
			l.Error("the healthy unit's read waited for the heartbeat's timeout")
		}
	})
}

func TestAGatewaysSlowExceptionCountsAsSilence(t *testing.T) {
	onSharedLines(t, long, long, func(l *sharedLine) {
		l.seen = l.record(func(mt.Frame) mt.Action { return mt.Action{Delay: 2 * minTurn, Exception: byte(noResponse)} })
		l.miss(silentAfter + 3)
		if asked := l.askedOfDead(); asked != silentAfter || l.relay.Health("dead").Up() {
			l.Errorf("it was asked %d times, and its health is %+v", asked, l.relay.Health("dead"))
		}
	})
}

func TestAUnitAloneOnItsUpstreamIsAlwaysAsked(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.Timeout = short / 3 })
	c := r.client()
	r.awaitService(c, read(0))
	seen := r.record(func(mt.Frame) mt.Action { return mt.Action{Ignore: true} })
	for range silentAfter + 2 {
		r.expect(c, read(0), noResponse)
	}
	r.await("each read has come", func() bool { return len(seen()) == silentAfter+2 })
}
