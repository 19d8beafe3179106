package modbus

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"reeflexd/internal/check/property"
	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

// bench drives a bus by a clock of its own, as its wire would.
type bench struct {
	bus
	now    time.Time
	out    *exchange
	lastID uint16
	// ended is told of each request's reply or error.
	ended func(x *exchange, reply []byte, err error)
	reply []byte
	err   error
}

const benchTimeout, benchLate = time.Second, 2 * time.Second

func newBench() *bench {
	b := &bench{bus: bus{pause: minPause, inStep: true}, now: time.Unix(0, 0)}
	b.ended = func(_ *exchange, reply []byte, err error) { b.reply, b.err = reply, err }
	return b
}

func onLine(unit uint8, pdu []byte, lane ot.Lane) *exchange {
	x := &exchange{pdu: pdu, lane: lane, device: &device{Device: Device{UpstreamUnit: unit, Timeout: benchTimeout, LateReply: benchLate}}}
	if mt.IsWrite(pdu) {
		x.claim = func() error { return nil }
	}
	return x
}

func (b *bench) mayAsk(x *exchange) bool {
	if b.out != nil || b.now.Before(b.freeAt) {
		return false
	}
	b.expireOwed(b.now)
	return !b.blocks(x)
}

// send waits for the request's turn.
func (b *bench) send(x *exchange) {
	for !b.mayAsk(x) {
		b.wait(time.Millisecond)
	}
	b.lastID++
	x.id, x.deadline, b.out = b.lastID, b.now.Add(benchTimeout), x
	b.ask(x)
}

func (b *bench) wait(d time.Duration) {
	for end := b.now.Add(d); b.now.Before(end); {
		b.now = b.now.Add(time.Millisecond)
		if b.unjudged && !b.now.Before(b.judgeAt()) {
			f, err := b.judge(b.now)
			if _, bad := errors.AsType[spoiled](err); bad || err == nil && b.out != nil && f.id == b.out.id {
				b.end(f.pdu, err)
			}
		}
		if b.out != nil && !b.now.Before(b.out.deadline) {
			b.end(nil, b.giveUp(b.now))
		}
	}
}

func (b *bench) end(reply []byte, err error) {
	b.ended(b.out, reply, err)
	b.out = nil
}

// say puts bursts on the line, 10 ms apart.
func (b *bench) say(bursts ...[]byte) {
	for _, burst := range bursts {
		b.hear(burst, b.now)
		b.wait(10 * time.Millisecond)
	}
}

func (b *bench) expect(t *testing.T, reply []byte) {
	t.Helper()
	for b.out != nil {
		b.wait(time.Millisecond)
	}
	if !bytes.Equal(b.reply, reply) || reply == nil && !errors.Is(b.err, ot.ErrSilent) {
		t.Fatalf("got % X, %v; want % X", b.reply, b.err, reply)
	}
}

func rtu(unit uint8, pdu []byte) []byte { return mt.Frame{Unit: unit, PDU: pdu}.RTU() }

func holds(value uint16) []byte { return appendWords([]byte{readHoldings, 2}, int(value)) }

func TestTheCRCHasItsPublishedCheckValue(t *testing.T) {
	t.Parallel()
	if got := crc([]byte("123456789")); got != 0x4B37 {
		t.Errorf("got %04X", got)
	}
}

func TestAReplyIsCheckedForUnitFunctionLengthAndCRC(t *testing.T) {
	t.Parallel()
	good := rtu(1, holds(7))
	for name, c := range map[string]struct {
		bursts [][]byte
		want   []byte
	}{
		"whole":                {[][]byte{good}, holds(7)},
		"in pieces":            {[][]byte{good[:1], good[1:5], good[5:]}, holds(7)},
		"after noise":          {[][]byte{bytes.Repeat([]byte{0x55}, 250), {1, 3}, good}, holds(7)},
		"after another unit's": {[][]byte{rtu(2, holds(8)), good}, holds(7)},
		"an exception":         {[][]byte{rtu(1, []byte{0x83, 2})}, []byte{0x83, 2}},
		"another unit":         {bursts: [][]byte{rtu(2, holds(7))}},
		"another function":     {bursts: [][]byte{rtu(1, []byte{4, 2, 0, 7})}},
		"another length":       {bursts: [][]byte{rtu(1, []byte{3, 4, 0, 7, 0, 7})}},
		"a wrong CRC":          {bursts: [][]byte{append(good[:6:6], good[6]^1)}},
		"cut short":            {bursts: [][]byte{good[:6]}},
		"two in one burst":     {bursts: [][]byte{slices.Concat(rtu(1, holds(8)), good)}},
		"inside another":       {bursts: [][]byte{rtu(2, slices.Concat([]byte{3, 7}, good))}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench()
			b.send(onLine(1, read(0), ot.Ordinary))
			b.say(c.bursts...)
			b.expect(t, c.want)
		})
	}
}

func TestALostReplyBarsOnlyRequestsOfItsShapeAndOnlyUntilItComes(t *testing.T) {
	t.Parallel()
	b := newBench()
	b.send(onLine(1, read(0), ot.Ordinary))
	b.expect(t, nil)
	alike, others := onLine(1, read(5), ot.Urgent), []*exchange{
		onLine(2, read(0), ot.Ordinary), onLine(1, mt.Read(ot.Holding, 0, 2), ot.Ordinary), onLine(1, mt.WriteRegister(0, 1), ot.Ordinary),
	}
	if b.mayAsk(others[0]) {
		t.Error("the line is used with no silence after a timeout")
	}
	b.wait(100 * time.Millisecond)
	if b.mayAsk(alike) || slices.ContainsFunc(others, func(x *exchange) bool { return !b.mayAsk(x) }) {
		t.Error("the wrong requests are barred")
	}
	b.say(rtu(1, holds(1)))
	if b.wait(recovery); !b.mayAsk(alike) {
		t.Error("the late reply has come, and its like is still barred")
	}
}

func TestALateExceptionIsNotTakenForThatOfAnotherRequest(t *testing.T) {
	t.Parallel()
	b := newBench()
	b.send(onLine(1, read(0), ot.Ordinary))
	b.send(onLine(1, mt.Read(ot.Holding, 0, 2), ot.Ordinary))
	b.say(rtu(1, []byte{0x83, 2}))
	b.expect(t, nil)
	if !b.blocks(onLine(1, mt.Read(ot.Holding, 9, 2), ot.Ordinary)) {
		t.Error("the second request's reply is no longer expected")
	}
}

func TestAUnitThatIsAReplyBehindBeyondTheBoundIsCaught(t *testing.T) {
	t.Parallel()
	b := newBench()
	b.send(onLine(1, read(0), ot.Ordinary))
	b.send(onLine(1, read(1), ot.Ordinary))
	b.say(rtu(1, holds(1000)), rtu(1, holds(1001)))
	b.expect(t, holds(1001))
}

func TestAStopGoesAtOnceButTheLateEchoOfAStartDoesNotAcknowledgeIt(t *testing.T) {
	t.Parallel()
	b := newBench()
	start, stop := mt.WriteRegisters(0, 1), onLine(1, mt.WriteRegisters(0, 0), ot.Urgent)
	b.send(onLine(1, start, ot.Ordinary))
	if b.expect(t, nil); b.blocks(stop) {
		t.Fatal("the stop is barred")
	}
	b.send(stop)
	b.say(rtu(1, start[:5]))
	b.expect(t, nil)
}

func TestHeartbeatsAreBelievedAgainAfterALostOne(t *testing.T) {
	t.Parallel()
	b, beat := newBench(), mt.WriteRegisters(0, 1)
	b.send(onLine(1, beat, ot.Reserved))
	for range 8 {
		b.send(onLine(1, beat, ot.Reserved))
		b.say(rtu(1, beat[:5]))
		b.wait(400 * time.Millisecond)
	}
	b.expect(t, beat[:5])
}

func TestTheEchoOfAnAdapterAcknowledgesNoWrite(t *testing.T) {
	t.Parallel()
	b, write := newBench(), mt.WriteRegister(0, 1)
	b.send(onLine(1, read(0), ot.Ordinary))
	b.say(slices.Concat(rtu(1, read(0)), rtu(1, holds(7))))
	b.expect(t, holds(7))
	b.send(onLine(1, write, ot.Ordinary))
	b.say(rtu(1, write), rtu(1, write))
	b.expect(t, write)
	b.send(onLine(1, write, ot.Ordinary))
	b.say(rtu(1, write))
	b.expect(t, nil)
}

func TestALineThatIsNeverSilentIsNotUsedAndSaysSo(t *testing.T) {
	t.Parallel()
	b, x := newBench(), onLine(1, read(0), ot.Urgent)
	for range 100 {
		if b.say([]byte{0}); b.mayAsk(x) {
			t.Fatal("a request is sent into the noise")
		}
	}
	if err := (&rtuWire{bus: &b.bus}).obstacle(x, b.now); !errors.Is(err, errJammed) {
		t.Errorf("the obstacle is %v", err)
	}
}

// Each read asks for an address of its own, and the reply tells which it is for.
func TestWithinTheBoundNoReadGetsAnothersReply(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		b, due := newBench(), map[time.Time][]byte{}
		b.ended = func(x *exchange, reply []byte, _ error) {
			if reply != nil && reply[len(reply)-1] != x.pdu[2] {
				t.Fatalf("% X got % X", x.pdu, reply)
			}
		}
		for address := range byte(12) {
			unit, count := rapid.Uint8Range(1, 2).Draw(t, "unit"), rapid.ByteRange(1, 2).Draw(t, "count")
			x := onLine(unit, mt.Read(ot.Holding, uint16(address), uint16(count)), ot.Ordinary)
			for ; !b.mayAsk(x); b.wait(time.Millisecond) {
				if burst := due[b.now]; burst != nil {
					b.hear(burst, b.now)
				}
			}
			b.send(x)
			reply := rtu(unit, append([]byte{3, 2 * count}, bytes.Repeat([]byte{address}, 2*int(count))...))
			switch rapid.IntRange(0, 5).Draw(t, "fault") {
			case 0:
				reply = rtu(unit, []byte{0x83, address})
			case 1:
				reply[rapid.IntRange(0, len(reply)-1).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
			}
			delay := rapid.SampledFrom([]int{1, 500, 990, 1050, 1500, 2000, 2980}).Draw(t, "delay") + rapid.IntRange(0, 19).Draw(t, "jitter")
			at := b.now.Add(time.Duration(delay) * time.Millisecond)
			due[at] = append(due[at], reply...)
		}
	})
}

// FuzzRTU cuts a stream into bursts: each starts with a byte that gives its length and the pause after it.
func FuzzRTU(f *testing.F) {
	f.Add(read(0), append([]byte{7<<1 | 1}, rtu(1, holds(7))...))
	f.Add(mt.WriteRegister(1, 2), append([]byte{5, 9, 9, 8<<1 | 1}, rtu(1, mt.WriteRegister(1, 2))...))
	f.Add([]byte{90}, append([]byte{5<<1 | 1}, rtu(1, []byte{90, 1})...))
	f.Fuzz(func(t *testing.T, request, stream []byte) {
		if len(request) == 0 || len(request) > maxPDU {
			return
		}
		if _, flaw := parseRequest(request); flaw != nil {
			return
		}
		b, said := newBench(), []byte{}
		b.ended = func(_ *exchange, reply []byte, err error) {
			if err == nil && (!bytes.HasSuffix(bytes.TrimRight(said, "\x00"), bytes.TrimRight(rtu(1, reply), "\x00")) || fitOf(request, reply) == unfit || len(reply) > maxPDU) {
				t.Fatalf("% X was taken from % X", reply, said)
			}
		}
		for len(stream) > 0 {
			if x := onLine(1, request, ot.Urgent); b.mayAsk(x) {
				b.send(x)
			}
			head, burst := stream[0], stream[1:min(1+int(stream[0]>>1), len(stream))]
			said, stream = append(said, burst...), stream[1+len(burst):]
			b.hear(burst, b.now)
			b.wait(time.Duration(head&1) * 60 * time.Millisecond)
			if len(b.heard.bytes) > maxRTUFrame || len(b.heard.starts) > maxRTUFrame {
				t.Fatalf("%d bytes and %d starts are kept", len(b.heard.bytes), len(b.heard.starts))
			}
		}
	})
}
