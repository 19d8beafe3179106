package modbus

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

// newRTURig has units 1 and 2 on one line. Only unit 1 runs out of patience.
func newRTURig(t *testing.T, timeout time.Duration) *rig {
	r := newRigWith(t, mt.NewRTUDevice(t), func(s *setup) {
		s.RTU, s.LateReply, s.MaxInflight = true, long, 8
		second := s.Device
		second.Name, second.Unit, second.UpstreamUnit = "second", 2, 2
		s.more, s.Timeout = []Device{second}, timeout
	})
	r.plc.Set(ot.Holding, 0, 1000, 1001, 1002)
	return r
}

func TestUnitsShareAnRTULineOneRequestAtATime(t *testing.T) {
	t.Parallel()
	r := newRTURig(t, long)
	c, write := r.client(), mt.WriteRegisters(7, 1, 2)
	r.must(c.Send(1, read(0), read(1)))
	r.must(c.Send(2, read(2), write))
	for i := range 3 {
		if got := mt.Values(r.expectReply(c, 1+i)); got[0] != uint16(1000+i) {
			t.Fatalf("read %d got %v", i, got)
		}
	}
	r.expectReply(c, 4)
	r.expectSend(0, ot.Acknowledged, nil)
	r.expectWrites(write)
}

func TestALateReplyNeverAnswersTheGatesReadEvenOnANewConnection(t *testing.T) {
	t.Parallel()
	r := newRTURig(t, 2*time.Second)
	r.always(mt.Action{Mute: true})
	r.expect(r.client(), read(0), noResponse)
	r.plc.SetHook(nil)
	r.plc.Disconnect()
	r.await("the relay is back", func() bool { return r.plc.Accepted() == 2 })

	values := make([]ot.Value, 1)
	gateReads := func() error {
		return r.relay.Reader("plc").Read(t.Context(), ot.Ordinary, []ot.Span{{Address: ot.Address{Area: ot.Holding, Index: 1}, Cells: 1}}, values)
	}
	before := r.plc.Requests()
	if err := gateReads(); !errors.Is(err, errBarred) || r.plc.Requests() != before {
		t.Fatalf("a read of the same shape was sent, and got %v, %v", values, err)
	}

	// The other unit is served meanwhile, and the late reply comes in place of its own.
	r.always(mt.Action{Encode: func(mt.Frame) []byte { return rtu(1, holds(1000)) }})
	r.must(r.client().Send(2, read(2)))
	bus := func() *bus {
		u := r.relay.devices["plc"].upstream
		u.mu.Lock()
		defer u.mu.Unlock()
		return u.session.wire.(*rtuWire).bus
	}
	r.await("the other unit is asked", func() bool { return r.plc.Requests() > before })
	r.await("the late reply is known for what it is", func() bool {
		b := bus()
		b.mu.Lock()
		defer b.mu.Unlock()
		return !b.owes(1)
	})
	r.plc.SetHook(nil)
	r.plc.Disconnect()
	r.await("the gate can read", func() bool { return gateReads() == nil })
	if values[0].Uint() != 1001 {
		t.Fatalf("the gate read %v", values)
	}
}

func TestAWriteWhoseReplyIsDamagedIsUnknownAndNotRepeated(t *testing.T) {
	t.Parallel()
	r := newRTURig(t, long)
	c, write := r.client(), mt.WriteRegister(7, 1)
	r.expect(c, read(0), 0)
	r.always(mt.Action{Encode: func(f mt.Frame) []byte { return append(f.RTU()[:6], 0, 0) }})
	r.expect(c, write, noResponse)
	r.expectSend(0, ot.Unanswered, errBadCRC)
	if problem := r.relay.Health("plc").Problem; !strings.Contains(problem, "CRC") {
		t.Errorf("the problem is %q", problem)
	}
	r.plc.SetHook(nil)
	if got := mt.Values(r.do(c, read(7))); !slices.Equal(got, []uint16{1}) {
		t.Errorf("then a read got %v", got)
	}
	r.expectWrites(write)
}

func TestThePauseBetweenFramesFollowsTheBaudRateUpTo19200(t *testing.T) {
	t.Parallel()
	for baud, want := range map[int]time.Duration{9600: 4010, 19200: 2005, 38400: 1750, 115200: 1750} {
		if got := (&Serial{Baud: baud}).pause() / time.Microsecond; got != want {
			t.Errorf("at %d baud it is %d µs, want %d", baud, got, want)
		}
	}
}
