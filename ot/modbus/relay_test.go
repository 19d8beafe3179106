package modbus

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

func TestReadsPassUnchangedWithoutTheGate(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	c := r.client()
	for _, pair := range [][2][]byte{
		{mt.Read(ot.Coil, 0, 9), {1, 2, 0xFF, 1}},
		{mt.Read(ot.Discrete, 65535, 1), {2, 1, 1}},
		{mt.Read(ot.Holding, 0, 125), append([]byte{3, 250}, make([]byte, 250)...)},
		{mt.Read(ot.Input, 7, 1), {0x84, 2}},
		{{7}, {7, 0x6D}},
		{{11}, {11, 0, 0, 1, 8}},
		{{12}, {12, 6, 0, 0, 1, 8, 1, 0x21}},
		{{17}, {17, 2, 9, 0xFF}},
		{{20, 7, 6, 0, 4, 0, 1, 0, 1}, {20, 4, 3, 6, 0x0D, 0xFE}},
		{{24, 4, 0xDE}, {24, 0, 4, 0, 1, 1, 0xB8}},
		{{43, 14, 1, 0}, {43, 14, 1, 1, 0, 0, 1, 0, 1, 'x'}},
	} {
		seen := r.record(func(mt.Frame) mt.Action { return mt.Action{Reply: pair[1]} })
		if got := r.do(c, pair[0]); !bytes.Equal(got, pair[1]) || !bytes.Equal(seen()[0].PDU, pair[0]) {
			t.Errorf("% X reached the device as % X, and got % X", pair[0], seen()[0].PDU, got)
		}
	}
	if len(r.gate.entered) != 0 {
		t.Errorf("%d reads went to the gate", len(r.gate.entered))
	}
}

func TestEachWriteReachesTheGateByCellAndTheDeviceAsItCame(t *testing.T) {
	t.Parallel()
	cell := func(area ot.Area, index uint16, value ot.Value) ot.Write {
		return ot.Write{Address: ot.Address{Area: area, Index: index}, Value: value}
	}
	masked := cell(ot.Holding, 4, ot.Word(0x05))
	masked.Keep = 0xF2
	r := newRig(t, nil)
	c := r.client()
	for i, test := range []struct {
		pdu  []byte
		want []ot.Write
	}{
		{mt.WriteCoil(3, true), []ot.Write{cell(ot.Coil, 3, ot.Bit(true))}},
		{mt.WriteRegister(65535, 7), []ot.Write{cell(ot.Holding, 65535, ot.Word(7))}},
		{mt.WriteCoils(8, 0, 1), []ot.Write{cell(ot.Coil, 8, ot.Bit(false)), cell(ot.Coil, 9, ot.Bit(true))}},
		{mt.WriteRegisters(5, 1, 258), []ot.Write{cell(ot.Holding, 5, ot.Word(1)), cell(ot.Holding, 6, ot.Word(258))}},
		{mt.MaskWrite(4, 0xF2, 0x25), []ot.Write{masked}},
		{mt.ReadWrite(0, 3, 20, 9), []ot.Write{cell(ot.Holding, 20, ot.Word(9))}},
		{[]byte{8, 0, 1, 0, 0}, []ot.Write{cell(ot.Function, 8, ot.Value{})}},
		{[]byte{21, 9, 6, 0, 1, 0, 0, 0, 1, 0, 0}, []ot.Write{cell(ot.Function, 21, ot.Value{})}},
		{[]byte{43, 13, 0}, []ot.Write{cell(ot.Function, 43, ot.Value{})}},
		{[]byte{90}, []ot.Write{cell(ot.Function, 90, ot.Value{})}},
	} {
		reply := r.do(c, test.pdu)
		got := awaitItem(r, &r.gate.entered, i)
		if !slices.Equal(got.Writes, test.want) || !bytes.Equal(got.Raw, test.pdu) ||
			got.Ability != "modbus/write" || got.Device != "plc" || got.Client.Name != "one" {
			t.Errorf("% X entered as %+v", test.pdu, got.Request)
		}
		if !bytes.Equal(r.plc.Writes()[i], test.pdu) || !bytes.Equal(reply, r.plc.Execute(test.pdu)) {
			t.Errorf("% X reached the device as % X, and got % X", test.pdu, r.plc.Writes()[i], reply)
		}
	}
}

func TestEachAnswerOfTheGateHasItsException(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	c := r.client()
	for answer, code := range map[ot.Answer]exception{
		ot.Held: 6, ot.OutOfRange: 3, ot.WrongType: 3, ot.AccessDenied: 2, ot.NotAllowed: 4, ot.Unsupported: 1,
		ot.TooMany: 6, ot.CannotRecord: 4, ot.Unreachable: 0x0B, ot.Silent: 0x0B, ot.Withheld: 4,
		ot.Forwarded: 0x0B, // nothing was sent, so there is no success to report
	} {
		r.gate.onFinish(func(*passage) ot.Answer { return answer })
		r.expect(c, mt.WriteRegister(1, 1), code)
	}
	r.expectWrites()
}

func TestAMalformedRequestIsRefusedAndNeverReachesTheDevice(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	c := r.client()
	refusals := 0
	for code, pdus := range map[exception][][]byte{
		illegalValue: {
			{3}, {3, 0, 0, 0}, append(read(0), mt.WriteRegister(1, 1)...), mt.Read(ot.Holding, 0, 0),
			mt.Read(ot.Input, 0, 126), mt.Read(ot.Coil, 0, 2001), mt.Read(ot.Holding, 65535, 126),
			{7, 0}, {11, 0}, {12, 0}, {17, 0}, {24, 0}, {20}, {20, 0}, {20, 8, 6, 0, 1, 0, 0, 0, 1, 0},
			{43, 14}, {43, 14, 5, 0}, {43, 14, 1, 0, 0},
			{5, 0, 0, 0, 1}, {5, 0, 0, 0xFF, 0xFF}, {5, 0, 0, 0xFF}, append(mt.WriteRegister(1, 1), 0), {22, 0, 0, 0, 0},
			mt.WriteCoils(0), mt.WriteCoils(0, make([]uint16, 1969)...), {15, 0, 0, 0, 9, 1, 0xFF},
			mt.WriteRegisters(0), append(mt.WriteRegisters(0, 1), 0, 2), {16, 0, 0, 0, 1, 4, 0, 1, 0, 2}, {16, 0, 0, 0, 2, 4, 0, 1},
			{23}, mt.ReadWrite(0, 1, 0), mt.ReadWrite(0, 0, 0, 1), mt.ReadWrite(0, 126, 0, 1), mt.ReadWrite(65535, 2, 0),
		},
		illegalAddress: {
			mt.Read(ot.Holding, 65535, 2), mt.WriteRegisters(65535, 1, 2), mt.WriteCoils(65535, 1, 1),
			mt.ReadWrite(65535, 2, 0, 1), mt.ReadWrite(0, 1, 65535, 1, 2), {20, 7, 5, 0, 1, 0, 0, 0, 1},
		},
	} {
		for _, pdu := range pdus {
			r.expect(c, pdu, code)
			r.expectRefusal(refusals, ot.Malformed)
			refusals++
		}
	}
	r.expect(c, read(0), 0)
	if r.plc.Requests() != 1 || len(r.gate.entered) != 0 {
		t.Errorf("the device got %d requests and the gate %d", r.plc.Requests(), len(r.gate.entered))
	}
}

func TestUnitsAreDeclaredAndShareAListenerAndAnUpstream(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) {
		second := s.Device
		second.Name, second.Unit, second.UpstreamUnit = "second", 255, 0
		s.more = []Device{second}
	})
	seen, c := r.record(nil), r.client()
	for unit, code := range [256]byte{0: 0x0A, 2: 0x0A} {
		if unit > 2 && unit < 255 {
			continue
		}
		if reply, err := c.Do(uint8(unit), read(0)); err != nil || mt.Exception(reply) != code {
			t.Errorf("unit %d got % X, %v", unit, reply, err)
		}
	}
	r.expectRefusal(1, ot.UnknownUnit)
	if got := seen(); len(got) != 2 || got[0].Unit != 1 || got[1].Unit != 0 || r.plc.Accepted() != 1 {
		t.Errorf("the device got %v over %d connections", got, r.plc.Accepted())
	}
}

func TestAnUnknownClientIsDisconnectedAndRecorded(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.expectClosed(r.clientAt("127.0.0.99"))
	r.expectRefusal(0, ot.UnknownClient)

	c := r.client()
	r.expect(c, read(0), 0)
	r.gate.banned.Store(new("plc"))
	r.must(c.Send(1, mt.WriteRegister(1, 1)))
	r.expectClosed(c)
	r.expectRefusal(1, ot.UnknownClient)
	r.expectWrites()
}

func TestStartNamesWhatItCannotServe(t *testing.T) {
	t.Parallel()
	taken := mt.NewDevice(t).Addr()
	for want, devices := range map[string][]Device{
		"device b: listen":              {{Name: "a", Listen: "127.0.0.1:0", Upstream: taken}, {Name: "b", Listen: taken, Upstream: taken}},
		"device b: unit 0 on 127.0.0.1": {{Name: "a", Listen: "127.0.0.1:0", Upstream: taken}, {Name: "b", Listen: "127.0.0.1:0", Upstream: taken}},
	} {
		if _, err := Start(devices, &fakeGate{}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestCloseLetsAWriteFinishAndTakesNoMoreButReads(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	recorded, record := r.latch()
	r.gate.onFinish(func(p *passage) ot.Answer {
		<-recorded
		return p.forward()
	})
	c, idle := r.client(), r.client()
	r.expect(idle, read(0), 0)
	r.must(c.Send(1, mt.WriteRegister(1, 1)))
	awaitItem(r, &r.gate.entered, 0)
	closed := make(chan error)
	go func() { closed <- r.relay.Close() }()
	r.await("the relay is draining", func() bool {
		open := r.relay.writing.TryRLock()
		if open {
			r.relay.writing.RUnlock()
		}
		return !open
	})
	r.must(idle.Send(1, mt.WriteRegister(2, 2)))
	later := awaitItem(r, &r.gate.entered, 1).ctx
	<-later.Done()
	if cause := context.Cause(later); !errors.Is(cause, ot.ErrStopping) {
		t.Errorf("a later write ended with %v", cause)
	}
	r.expect(c, read(5), 0)
	record()
	r.expectReply(c, 1)
	_, err := idle.Receive()
	r.must(err)
	r.must(<-closed)
	r.expectClosed(idle)
	r.expectWrites(mt.WriteRegister(1, 1))
}
