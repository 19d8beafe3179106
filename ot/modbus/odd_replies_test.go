package modbus

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"time"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

// gateReads returns what the gate would learn of register 0.
func (r *rig) gateReads() ot.Value {
	r.Helper()
	values := make([]ot.Value, 1)
	r.must(r.relay.Reader("plc").Read(context.Background(), ot.Ordinary, []ot.Span{{Address: ot.Address{Area: ot.Holding}, Cells: 1}}, values))
	return values[0]
}

func fromUnit(unit uint8) mt.Action {
	return mt.Action{Encode: func(f mt.Frame) []byte { return mt.Frame{ID: f.ID, Unit: unit, PDU: f.PDU}.Bytes() }}
}

func TestAnOddReadIsPassedOnAndBelievedOnlyWithTheRightByteCount(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	c := r.client()
	for _, test := range []struct {
		reply []byte
		want  ot.Value
	}{
		{[]byte{3, 2, 0, 0x32, 0x5F}, ot.Word(0x32)},
		{[]byte{3, 3, 0, 0x32}, ot.Value{}},
		{[]byte{3, 4, 0, 0x32, 0, 1}, ot.Value{}},
		{[]byte{0x83, 2, 0}, ot.Value{}},
	} {
		r.always(mt.Action{Reply: test.reply})
		if got := r.do(c, read(0)); !bytes.Equal(got, test.reply) {
			t.Errorf("the device said % X, and the client got % X", test.reply, got)
		}
		if got := r.gateReads(); got.Known() != test.want.Known() || got.Known() && !got.Equal(test.want) {
			t.Errorf("the gate took % X for %v", test.reply, got)
		}
	}
}

func TestAnOddEchoIsPassedOnAndAcknowledgesOnlyIfItHasTheWholeEcho(t *testing.T) {
	t.Parallel()
	one, block := mt.WriteRegister(7, 1), mt.WriteRegisters(7, 1)
	for name, test := range map[string]struct {
		request, reply []byte
		outcome        ot.Outcome
	}{
		"a spare byte":         {one, append(slices.Clone(one), 0x5F), ot.Acknowledged},
		"a block's spare byte": {block, block[:6], ot.Acknowledged},
		"address 0":            {one, mt.WriteRegister(0, 1), ot.Unanswered},
		"a block at address 0": {block, []byte{16, 0, 0, 0, 1}, ot.Unanswered},
		"another value":        {one, mt.WriteRegister(7, 2), ot.Unanswered},
		"no address":           {one, []byte{6, 0, 1}, ot.Unanswered},
		"a padded refusal":     {one, []byte{0x86, 3, 1}, ot.DeviceRefused},
	} {
		for transport, newDevice := range map[string]func(testing.TB) *mt.Device{"TCP": mt.NewDevice, "RTU": mt.NewRTUDevice} {
			t.Run(name+" over "+transport, func(t *testing.T) {
				t.Parallel()
				r := newRigWith(t, newDevice(t), func(s *setup) { s.RTU = transport == "RTU" })
				r.always(mt.Action{Reply: test.reply})
				if got := r.do(r.client(), test.request); !bytes.Equal(got, test.reply) {
					t.Errorf("the client got % X", got)
				}
				if got := awaitItem(r, &r.gate.sends, 0); got.outcome != test.outcome || (got.err != nil) != (test.outcome == ot.Unanswered) {
					t.Errorf("the outcome is %s, %v", got.outcome, got.err)
				}
				r.expectWrites(test.request)
			})
		}
	}
}

func TestAFixedUnitIDIsTakenUnlessAnotherDeviceHasIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) {
		other := s.Device
		other.Name, other.Unit, other.UpstreamUnit = "other", 2, 2
		s.more = []Device{other}
	})
	c := r.client()
	r.always(fromUnit(255))
	r.expect(c, mt.WriteRegister(0, 5), 0)
	if r.expectSend(0, ot.Acknowledged, nil); !r.gateReads().Equal(ot.Word(5)) {
		t.Error("the gate does not read the value")
	}
	r.always(fromUnit(2))
	r.expect(c, read(0), noResponse)
}

func TestALateReplyUnderTheCurrentIDIsNotPassedOnAsAnOddOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, impatient)
	c := r.client()
	for _, test := range []struct{ lost, late, next []byte }{
		{mt.Read(ot.Holding, 8, 2), []byte{3, 4, 0, 1, 0, 2}, read(0)},
		{mt.WriteRegister(1, 1), mt.WriteRegister(1, 1), mt.WriteRegister(1, 0)},
	} {
		r.awaitService(c, read(0))
		r.always(mt.Action{Mute: true})
		r.expect(c, test.lost, noResponse)
		r.always(mt.Action{Reply: test.late})
		r.expect(c, test.next, noResponse)
		r.plc.SetHook(nil)
	}
}

func lowByte(f mt.Frame) []byte { return mt.Frame{ID: f.ID & 0xFF, Unit: f.Unit, PDU: f.PDU}.Bytes() }

func TestADeviceThatEchoesOnlyTheLowByteOfTheIDIsServedForEver(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.MaxInflight = 16 })
	r.always(mt.Action{Encode: lowByte})
	c := r.client()
	for i := range uint16(600) {
		r.expect(c, mt.WriteRegister(stopRegister, i), 0)
		r.expectSend(int(i), ot.Acknowledged, nil)
	}
	r.expectConnections(1)
}

func TestALateReplyWithOnlyALowByteIsNeverAnotherRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, impatient)
	r.plc.Set(ot.Holding, 1, 11, 22)
	c := r.client()
	for range 300 {
		r.always(mt.Action{Encode: lowByte})
		r.awaitService(c, read(0))
	}
	// The lost reply comes just when a request has its low byte again, if one ever does.
	var lost *mt.Frame
	r.always(mt.Action{Encode: func(f mt.Frame) []byte {
		switch {
		case lost == nil:
			lost = &f
			return nil
		case byte(f.ID) == byte(lost.ID):
			return slices.Concat(lowByte(*lost), lowByte(f))
		}
		return lowByte(f)
	}})
	r.expect(c, read(1), noResponse)
	for range 600 {
		if got := mt.Values(r.awaitService(c, read(2))); got[0] != 22 {
			t.Fatalf("register 2 was read as %v", got)
		}
	}
}

func TestWhenLostRepliesHaveEveryLowByteTheConnectionIsMadeAnew(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.MaxInflight, s.Timeout = 64, short/3 })
	r.plc.SetHook(func(mt.Frame) mt.Action { return mt.Action{Mute: r.plc.Accepted() == 1, Encode: lowByte} })
	c := r.client()
	r.await("it connects again", func() bool {
		r.must(c.Send(1, repeat(read(0), 64)...))
		for range 64 {
			_, err := c.Receive()
			r.must(err)
		}
		return r.plc.Accepted() > 1
	})
	r.awaitService(c, mt.WriteRegister(stopRegister, 0))
	r.expectConnections(2)
}

func TestADeviceThatEchoesWholeIDsIsHeldToThem(t *testing.T) {
	t.Parallel()
	r := newRig(t, impatient)
	c := r.client()
	for range 300 {
		r.awaitService(c, read(0))
	}
	r.always(mt.Action{Encode: lowByte})
	r.expect(c, read(0), noResponse)
}

func TestOnALineAnOddEchoIsNotTakenWhileAnotherWriteIsUnanswered(t *testing.T) {
	t.Parallel()
	b, atZero := newBench(), rtu(1, []byte{16, 0, 0, 0, 1})
	b.send(onLine(1, mt.WriteRegisters(7, 1), ot.Ordinary))
	b.say(atZero)
	b.expect(t, []byte{16, 0, 0, 0, 1})

	b.send(onLine(1, mt.WriteRegisters(8, 1), ot.Ordinary))
	if b.expect(t, nil); !b.blocks(onLine(1, mt.WriteRegisters(9, 1), ot.Ordinary)) {
		t.Error("a write with the same odd echo is not barred")
	}
	b.send(onLine(1, mt.WriteRegisters(0, 0), ot.Urgent))
	b.say(atZero)
	b.expect(t, nil)
}

func TestOnALineAnOddEchoDoesNotEndTheDoubtOfAUnit(t *testing.T) {
	t.Parallel()
	b := newBench()
	b.send(onLine(1, read(0), ot.Ordinary))
	b.wait(benchTimeout + benchLate + time.Second)
	b.send(onLine(1, mt.WriteRegister(7, 1), ot.Ordinary))
	b.say(rtu(1, mt.WriteRegister(0, 1)))
	if b.expect(t, mt.WriteRegister(0, 1)); !b.doubted[1] {
		t.Error("the unit counts as in step")
	}
}

func TestOnALinePaddingIsKeptAndNeitherZerosNorTheAdaptersEchoAreTakenForIt(t *testing.T) {
	t.Parallel()
	// As a reply, this request has a byte count of 2 and a spare byte.
	request, spare := read(0x0200), append(holds(7), 0x5F)
	for name, test := range map[string]struct {
		bursts [][]byte
		want   []byte
	}{
		"a spare byte":         {[][]byte{rtu(1, spare)}, spare},
		"a zero after the CRC": {[][]byte{append(rtu(1, holds(7)), 0)}, holds(7)},
		"an echo":              {bursts: [][]byte{rtu(1, request)}},
		"an echo after noise":  {bursts: [][]byte{{9}, rtu(1, request)}},
		"an echo and a zero":   {bursts: [][]byte{{9}, append(rtu(1, request), 0)}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench()
			b.send(onLine(1, request, ot.Ordinary))
			b.say(test.bursts...)
			b.expect(t, test.want)
		})
	}
}
