package modbus

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

// awaitService polls, since with a short timeout a loaded machine can miss a good answer.
func (r *rig) awaitService(c *mt.Client, pdu []byte) (reply []byte) {
	r.Helper()
	r.await("the device serves", func() bool {
		reply = r.do(c, pdu)
		return mt.Exception(reply) == 0
	})
	return reply
}

func (r *rig) expectConnections(want int) {
	r.Helper()
	if got := r.plc.Accepted(); got != want {
		r.Fatalf("the device was connected to %d times, want %d", got, want)
	}
}

func TestADeviceThatNeedsTimeAfterConnectingGetsItAndOneConnection(t *testing.T) {
	t.Parallel()
	began := time.Now()
	r := newRig(t, func(s *setup) { s.ConnectDelay = short })
	r.plc.SetHook(func(mt.Frame) mt.Action { return mt.Action{Hangup: time.Since(began) < short} })
	for range 3 {
		r.expect(r.client(), mt.WriteRegister(1, 1), 0)
	}
	r.expectConnections(1)
}

func TestARequestWaitsForAConnectionOnlyWithinItsTimeout(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.ConnectDelay, s.Timeout = long, short })
	r.expect(r.client(), read(0), noResponse)
	r.expect(r.client(), mt.WriteRegister(1, 1), noResponse)
	r.expectSend(0, ot.NotSent, ot.ErrUnreachable)
	if health := r.relay.Health("plc"); health.Connected || !strings.Contains(health.Problem, "connect_delay") {
		t.Errorf("health is %+v", health)
	}
}

func TestALateReplyIsDroppedAndTheConnectionKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, impatient)
	r.plc.Set(ot.Holding, 1, 11, 22)
	c := r.client()
	r.awaitService(c, read(0))
	late, release := r.latch()
	r.plc.SetHook(func(mt.Frame) mt.Action {
		<-late
		return mt.Action{}
	})
	r.expect(c, read(1), noResponse)
	if health := r.relay.Health("plc"); !health.Connected || health.Problem == "" {
		t.Errorf("health is %+v", health)
	}
	u := r.relay.devices["plc"].upstream
	r.must(c.Send(1, read(2)))
	r.await("the next read is sent", func() bool {
		u.mu.Lock()
		defer u.mu.Unlock()
		return u.session.lastID >= 3
	})
	release()
	if f, err := c.Receive(); err != nil || slices.Equal(mt.Values(f.PDU), []uint16{11}) {
		t.Fatalf("the next read got % X, %v", f.PDU, err)
	}
	if got := mt.Values(r.awaitService(c, read(2))); got[0] != 22 || !r.relay.Health("plc").Up() {
		t.Errorf("then it got %v, with health %+v", got, r.relay.Health("plc"))
	}
	r.expectConnections(1)
}

func TestTransactionIDsSkipThoseThatMayStillBeAnswered(t *testing.T) {
	t.Parallel()
	s := transactions{lastID: 65534, abandoned: map[uint16]frame{65535: {}}, inflight: []*exchange{{id: 0}}, wholeIDs: true}
	if id := s.freshID(); id != 1 {
		t.Errorf("the next id is %d", id)
	}
}

func TestRepliesMayComeSplitDoubledAndOutOfOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.MaxInflight = 2 })
	r.plc.Set(ot.Holding, 1, 11, 22, 33)
	var kept []byte
	r.always(mt.Action{Encode: func(reply mt.Frame) (b []byte) {
		switch word(reply.PDU, 2) {
		case 11:
			kept = reply.Bytes()
		case 22:
			b, kept = slices.Concat(reply.Bytes(), reply.Bytes(), kept[:4]), kept[4:]
		default:
			b = slices.Concat(kept, reply.Bytes())
		}
		return b
	}})
	c := r.client()
	r.must(c.Send(1, read(1), read(2), read(3)))
	for _, id := range []int{2, 1, 3} {
		if got := mt.Values(r.expectReply(c, id)); int(got[0]) != 11*id {
			t.Errorf("read %d got %v", id, got)
		}
	}
}

func TestAWriteIsNeverRetriedAndAcknowledgedOnlyByItsEcho(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		action  mt.Action
		outcome ot.Outcome
		err     error
		code    exception
	}{
		"echo with no change": {mt.Action{Reply: mt.WriteRegister(1, 1)}, ot.Acknowledged, nil, 0},
		"refusal":             {mt.Action{Exception: 1}, ot.DeviceRefused, nil, 1},
		"busy":                {mt.Action{Exception: 6}, ot.DeviceRefused, nil, 6},
		"still working":       {mt.Action{Exception: 5}, ot.Unanswered, ot.ErrSilent, stillWorking},
		"no path":             {mt.Action{Exception: 0x0A}, ot.Unanswered, ot.ErrUnreachable, noPath},
		"no response":         {mt.Action{Exception: 0x0B}, ot.Unanswered, ot.ErrSilent, noResponse},
		"silence":             {mt.Action{Mute: true}, ot.Unanswered, ot.ErrSilent, noResponse},
		"hangup":              {mt.Action{Hangup: true}, ot.Unanswered, ot.ErrUnreachable, noResponse},
		"other function":      {mt.Action{Reply: []byte{16, 0, 1, 0, 1}}, ot.Unanswered, ot.ErrSilent, noResponse},
		"cut exception":       {mt.Action{Reply: []byte{0x86}}, ot.Unanswered, ot.ErrSilent, noResponse},
		"noise":               {mt.Action{Encode: func(mt.Frame) []byte { return []byte("login: ") }}, ot.Unanswered, ot.ErrUnreachable, noResponse},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(s *setup) {
				if test.action.Mute {
					s.Timeout = time.Second
				}
			})
			r.always(test.action)
			c := r.client()
			r.expect(c, mt.WriteRegister(1, 1), test.code)
			r.expectSend(0, test.outcome, test.err)
			r.plc.SetHook(nil)
			r.awaitService(c, read(0))
			r.expectWrites(mt.WriteRegister(1, 1))
			if test.action.Mute {
				r.expectConnections(1)
			}
		})
	}
}

func TestAReplyThatIsTooShortOrOfAnotherFunctionIsNotPassedOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	c := r.client()
	for _, reply := range [][]byte{{3}, {3, 2, 0}, {4, 2, 0, 0}, {0x84, 2}} {
		r.always(mt.Action{Reply: reply})
		r.expect(c, read(0), noResponse)
	}
}

func TestADeviceThatIsAwayFailsRequestsAtOnceAndIsFoundAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	c := r.client()
	r.expect(c, read(0), 0)
	r.plc.Close()
	r.await("it is missed", func() bool { return strings.Contains(r.relay.Health("plc").Problem, "refused") })
	r.expect(c, mt.WriteRegister(1, 1), noResponse)
	r.expectSend(0, ot.NotSent, ot.ErrUnreachable)

	var err error
	r.plc, err = mt.Listen(r.plc.Addr())
	r.must(err)
	defer r.plc.Close()
	r.awaitService(c, read(0))
	r.expectWrites()
}

func TestADeviceThatDropsAnIdleConnectionCostsNoRequest(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	c := r.client()
	r.expect(c, read(0), 0)
	r.plc.Disconnect()
	r.await("it reconnects", func() bool { return r.plc.Accepted() == 2 })
	r.expect(c, read(0), 0)
}

func TestADeviceThatHangsUpAtOnceIsNotHammered(t *testing.T) {
	t.Parallel()
	began := time.Now()
	r := newRig(t, nil)
	r.await("it has tried three times", func() bool {
		r.plc.Disconnect()
		return r.plc.Accepted() >= 3
	})
	if waited := time.Since(began); waited < 3*minBackoff {
		t.Errorf("three attempts took only %s", waited)
	}
}

func TestAnUpstreamThatAnswersNothingForLongIsConnectedAnew(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.Timeout, s.silence = 20*time.Millisecond, short })
	r.plc.SetHook(func(mt.Frame) mt.Action { return mt.Action{Ignore: r.plc.Accepted() == 1} })
	r.awaitService(r.client(), read(0))
}

func TestRequestGapAndMaxInflightAreKept(t *testing.T) {
	t.Parallel()
	const gap = 20 * time.Millisecond
	r := newRig(t, func(s *setup) { s.RequestGap = gap })
	var last atomic.Pointer[time.Time]
	r.plc.SetHook(func(mt.Frame) mt.Action {
		if before := last.Load(); before != nil && time.Since(*before) < gap {
			return mt.Action{Exception: 4}
		}
		time.Sleep(gap / 2)
		last.Store(new(time.Now()))
		return mt.Action{}
	})
	c := r.client()
	r.must(c.Send(1, repeat(read(0), 5)...))
	for i := range 5 {
		r.expectReply(c, i+1)
	}

	r = newRig(t, func(s *setup) { s.MaxInflight = 3 })
	release, _ := r.occupy()
	defer release()
	r.must(r.client().Send(1, repeat(read(0), 10)...))
	r.awaitQueued(8)
}

func TestManyClientsGetTheirOwnValuesFromADeviceThatKeepsFailing(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.MaxInflight, s.ShareReads, s.Timeout = 8, true, 50*time.Millisecond })
	r.plc.Set(ot.Holding, 0, 0, 1, 2, 3, 4, 5, 6, 7)
	r.plc.SetHook(func(mt.Frame) mt.Action {
		n := r.plc.Requests()
		return mt.Action{Mute: n%97 == 0, Hangup: n%301 == 0}
	})
	var clients sync.WaitGroup
	for who := range uint16(16) {
		c := r.client()
		clients.Go(func() {
			for i := range uint16(200) {
				pdu, want := read(i%8), []byte{3, 2, 0, byte(i % 8)}
				if i%5 == 0 {
					pdu = mt.WriteRegister(100+who, i)
					want = pdu
				}
				if reply, err := c.Do(1, pdu); err != nil || !bytes.Equal(reply, want) && mt.Exception(reply) != 0x0B {
					t.Errorf("% X got % X, %v", pdu, reply, err)
					return
				}
			}
		})
	}
	clients.Wait()
	writes := r.plc.Writes()
	slices.SortFunc(writes, bytes.Compare)
	if count := len(writes); count == 0 || len(slices.CompactFunc(writes, bytes.Equal)) != count {
		t.Errorf("of %d writes, some were sent twice", count)
	}
}
