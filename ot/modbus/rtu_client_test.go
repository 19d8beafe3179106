package modbus

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

// An rtuMaster speaks RTU to the relay, over a socket or a terminal.
type rtuMaster struct {
	*rig
	line interface {
		stream
		io.Writer
	}
}

func (m rtuMaster) say(frames ...[]byte) {
	m.Helper()
	_, err := m.line.Write(slices.Concat(frames...))
	m.must(err)
}

func (m rtuMaster) hears(frames ...[]byte) {
	m.Helper()
	want := slices.Concat(frames...)
	got := make([]byte, len(want))
	m.must(m.line.SetReadDeadline(time.Now().Add(20 * time.Second)))
	if _, err := io.ReadFull(m.line, got); err != nil || !bytes.Equal(got, want) {
		m.Fatalf("heard % X, %v; want % X", got, err, want)
	}
}

func (m rtuMaster) hearsNothing() {
	m.Helper()
	got := make([]byte, maxRTUFrame)
	m.must(m.line.SetReadDeadline(time.Now().Add(short)))
	if n, err := m.line.Read(got); !errors.Is(err, os.ErrDeadlineExceeded) {
		m.Fatalf("heard % X, %v", got[:n], err)
	}
}

// masters has each way in which an RTU client reaches the relay.
var masters = map[string]func(*testing.T, func(*setup)) rtuMaster{"TCP": masterOverTCP}

func masterOverTCP(t *testing.T, change func(*setup)) rtuMaster {
	r := newRig(t, func(s *setup) {
		s.ListenRTU = true
		change(s)
	})
	return rtuMaster{r, r.client().Conn}
}

func eachMaster(t *testing.T, change func(*setup), test func(rtuMaster)) {
	for name, connect := range masters {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(connect(t, change))
		})
	}
}

func asItIs(*setup) {}

func TestAnRTUClientReadsWritesAndIsRefused(t *testing.T) {
	t.Parallel()
	eachMaster(t, asItIs, func(m rtuMaster) {
		write := rtu(1, mt.WriteRegisters(0, 7))
		for _, piece := range [][]byte{write[:1], write[1:7], write[7:]} {
			m.say(piece)
			time.Sleep(2 * recovery)
		}
		m.hears(rtu(1, mt.WriteRegisters(0, 7)[:5]))
		m.say(rtu(1, read(0)), []byte{0})
		m.hears(rtu(1, holds(7)))
		time.Sleep(recovery)
		m.say(rtu(1, []byte{6, 0, 0, 0, 1, 9}))
		m.hears(rtu(1, []byte{0x86, 3}))
		m.gate.onFinish(func(*passage) ot.Answer { return ot.Held })
		m.say(rtu(1, []byte{90, 1, 2}))
		m.hears(rtu(1, []byte{90 | 0x80, 6}))
		m.expectWrites(mt.WriteRegisters(0, 7))
	})
}

func TestOtherSlavesTrafficAndBadFramesGetNoReplyAndReachNoDevice(t *testing.T) {
	t.Parallel()
	eachMaster(t, asItIs, func(m rtuMaster) {
		hidden, spoilt := rtu(1, mt.WriteRegister(5, 5)), rtu(1, mt.WriteRegister(6, 6))
		spoilt[5]++
		reply := rtu(2, slices.Concat([]byte{3, 8}, hidden))
		for _, burst := range [][]byte{rtu(2, mt.Read(ot.Holding, 0, 4)), reply, rtu(2, mt.WriteRegister(1, 1)), rtu(2, mt.WriteRegister(1, 1)), spoilt} {
			m.say(burst)
			time.Sleep(5 * time.Millisecond)
		}
		m.hearsNothing()
		m.say(rtu(3, read(0)), rtu(3, holds(1)), rtu(1, read(0)))
		m.hears(rtu(1, holds(0)))
		m.expectWrites()
	})
}

func TestABroadcastIsJudgedForEachDeviceAndNotAnswered(t *testing.T) {
	t.Parallel()
	eachMaster(t, func(s *setup) {
		other := s.Device
		other.Name, other.Unit, other.UpstreamUnit = "other", 2, 2
		s.more = []Device{other}
	}, func(m rtuMaster) {
		seen := m.record(nil)
		m.gate.onFinish(func(p *passage) ot.Answer {
			if p.Device == "other" {
				return ot.AccessDenied
			}
			return p.forward()
		})
		m.say(rtu(0, read(0)), rtu(0, mt.WriteRegister(stopRegister, 0)))
		m.expectSend(0, ot.Acknowledged, nil)
		awaitItem(m.rig, &m.gate.entered, 1)
		m.hearsNothing()
		if got := seen(); len(got) != 1 || got[0].Unit != 1 {
			m.Errorf("the device got %v", got)
		}
	})
}

func TestAReplyIsDroppedOnceItsRTUClientHasAskedSomethingElse(t *testing.T) {
	t.Parallel()
	eachMaster(t, asItIs, func(m rtuMaster) {
		m.plc.Set(ot.Holding, 1, 11, 22)
		released, release := m.latch()
		m.record(func(mt.Frame) mt.Action {
			<-released
			return mt.Action{}
		})
		m.say(rtu(1, read(1)))
		m.await("the device has the first read", func() bool { return m.plc.Requests() == 1 })
		m.say(rtu(1, read(2)))
		m.awaitQueued(1)
		release()
		m.hears(rtu(1, holds(22)))
		m.hearsNothing()
	})
}

func TestRTURequestsThatComeTogetherOverTCPAreAnsweredInTheirOrder(t *testing.T) {
	t.Parallel()
	m := masterOverTCP(t, asItIs)
	m.say(rtu(1, read(1)), rtu(1, mt.Read(ot.Holding, 0, 0)), rtu(1, mt.WriteRegister(stopRegister, 0)))
	m.hears(rtu(1, holds(0)), rtu(1, []byte{0x83, 3}), rtu(1, mt.WriteRegister(stopRegister, 0)))
}

func TestADeviceWithSeveralUnitsKeepsOneOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.MoreUnits, s.MaxInflight = []uint8{0}, 2 })
	decided, decide := r.latch()
	r.gate.onFinish(func(p *passage) ot.Answer {
		<-decided
		return p.forward()
	})
	seen, c := r.record(nil), r.client()
	r.must(c.Send(0, mt.WriteRegister(1, 5)))
	r.must(c.Send(1, read(1), read(2)))
	r.expectReply(c, 3)
	decide()
	if f, err := c.Receive(); err != nil || f.Unit != 0 || seen()[1].Unit != 1 {
		t.Errorf("the write's reply is %v, %v, and the device got %v", f, err, seen())
	}
	if got := mt.Values(r.expectReply(c, 2)); got[0] != 5 {
		t.Errorf("the read after the write got %v", got)
	}
}

func TestAVendorFunctionLikeAWriteIsPutToTheGateAsItsRegisters(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.Like = func(f uint8) uint8 { return map[uint8]uint8{65: 16, 66: 6}[f] } })
	c, block, one := r.client(), as(65, mt.WriteRegisters(7, 1, 2)), as(66, mt.WriteRegister(9, 3))
	for i, test := range []struct {
		request, reply []byte
		last           ot.Write
		outcome        ot.Outcome
	}{
		{block, block[:5], ot.Write{Address: ot.Address{Area: ot.Holding, Index: 8}, Value: ot.Word(2)}, ot.Acknowledged},
		{one, []byte{66, 1}, ot.Write{Address: ot.Address{Area: ot.Holding, Index: 9}, Value: ot.Word(3)}, ot.Unanswered},
		{[]byte{67, 1}, []byte{67}, ot.Write{Address: ot.Address{Area: ot.Function, Index: 67}}, ot.Acknowledged},
	} {
		r.always(mt.Action{Reply: test.reply})
		got, writes := r.do(c, test.request), awaitItem(r, &r.gate.entered, i).Writes
		if outcome := awaitItem(r, &r.gate.sends, i).outcome; !bytes.Equal(got, test.reply) || writes[len(writes)-1] != test.last || outcome != test.outcome {
			t.Errorf("% X was read as %v, got % X, and ended as %s", test.request, writes, got, outcome)
		}
	}
	r.expect(c, append(slices.Clone(block), 0, 3), illegalValue)
	r.expectWrites(block, one, []byte{67, 1})
}

func newSplitter() *rtuSplitter {
	return &rtuSplitter{ours: func(unit uint8) bool { return unit == 1 }}
}

func (s *rtuSplitter) appendOurs(frames [][]byte, silent bool) [][]byte {
	for f, found := s.next(silent); found; f, found = s.next(silent) {
		if f.unit <= 1 {
			frames = append(frames, f.inRTU())
		}
	}
	return frames
}

// The other slave's registers spell a write to ours, and a pause may fall anywhere.
func TestHoweverASharedLineIsCutUpItsRequestsAreFoundAndNoOthers(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		memory, hidden := new(mt.Memory), rtu(1, mt.WriteRegister(5, 5))
		memory.Set(ot.Holding, 0x200, word(hidden, 0), word(hidden, 2), word(hidden, 4), word(hidden, 6))
		pdus := append(slices.Clone(samplePDUs[:len(samplePDUs)-2]), mt.Read(ot.Holding, 0x200, 4), read(0x200), mt.Read(ot.Holding, 0x200, 125))
		var line []byte
		var want, got [][]byte
		for range rapid.IntRange(1, 12).Draw(t, "requests") {
			unit, pdu := rapid.Uint8Range(0, 2).Draw(t, "unit"), rapid.SampledFrom(pdus).Draw(t, "pdu")
			if line = append(line, rtu(unit, pdu)...); unit < 2 {
				want = append(want, rtu(unit, pdu))
			} else {
				line = append(line, rtu(unit, memory.Execute(pdu))...)
			}
		}
		s := newSplitter()
		for len(line) > 0 {
			n := min(rapid.IntRange(1, 40).Draw(t, "piece"), len(line))
			s.add(line[:n], rapid.Bool().Draw(t, "pause"), time.Time{})
			line, got = line[n:], s.appendOurs(got, false)
		}
		if got = s.appendOurs(got, true); !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("found % X, want % X", got, want)
		}
	})
}

// On a line that is never silent, a broadcast follows noise. It is found at once if the noise cannot be the start of a long frame, and else it keeps its time.
func TestABroadcastAfterNoiseIsNotTakenForANewOne(t *testing.T) {
	t.Parallel()
	order, poll := rtu(0, mt.WriteRegister(5, 5)), rtu(2, read(0))
	damaged := slices.Clone(poll)
	damaged[len(damaged)-1]++
	for name, c := range map[string]struct {
		noise  []byte
		atOnce bool
	}{
		"a damaged frame":          {damaged, true},
		"stray bytes":              {[]byte{0xFF, 0xFF}, true},
		"the start of a long one":  {[]byte{2, writeRegisters, 0, 0, 0, 100, 200}, false},
		"an unknown function code": {[]byte{2, 0x41, 7}, false},
	} {
		s, began := newSplitter(), time.Now()
		s.add(c.noise, true, began.Add(-time.Second))
		s.add(order, true, began)
		f, found := s.next(false)
		if found != c.atOnce {
			t.Errorf("after %s, found at once: %v", name, found)
		}
		for i := 1; i < 40 && !found; i++ {
			s.add(poll, true, began.Add(time.Duration(i)*40*time.Millisecond))
			f, found = s.next(false)
		}
		if !found || !bytes.Equal(f.inRTU(), order) || !f.arrived.Equal(began) {
			t.Errorf("after %s, found % X, which came %v after the broadcast", name, f.pdu, f.arrived.Sub(began))
		}
	}
}

// FuzzRTURequests cuts a stream into bursts: each starts with a byte that gives its length and the pause before it.
func FuzzRTURequests(f *testing.F) {
	for _, pdu := range samplePDUs {
		frame := rtu(1, pdu)
		f.Add(slices.Concat([]byte{2 << 2, 1, 16, byte(len(frame))<<2 | 3}, frame))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		s, said := newSplitter(), []byte{}
		var found [][]byte
		for len(stream) > 0 {
			head, burst := stream[0], stream[1:min(1+int(stream[0]>>2), len(stream))]
			said, stream = append(said, burst...), stream[1+len(burst):]
			s.add(burst, head&1 == 1, time.Time{})
			if found = s.appendOurs(found, head&2 == 2); len(s.bytes) > maxRTUFrame || len(s.pauses) > maxRTUFrame {
				t.Fatalf("%d bytes and %d pauses are kept", len(s.bytes), len(s.pauses))
			}
		}
		for _, frame := range found {
			var was bool
			if _, said, was = bytes.Cut(said, frame); !was || len(frame) > maxRTUFrame {
				t.Fatalf("% X was found, and not said", frame)
			}
		}
		// Whatever came before, a request that is sent again is found.
		request := rtu(1, mt.WriteRegister(1, 2))
		for range 3 {
			s.add(request, true, time.Time{})
			if slices.ContainsFunc(s.appendOurs(nil, true), func(f []byte) bool { return bytes.Equal(f, request) }) {
				return
			}
		}
		t.Fatalf("no request is found after % X", s.bytes)
	})
}
