package modbus

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

// slowDisk holds each Ordinary write at the gate until release.
func (r *rig) slowDisk() (release func()) {
	recorded, release := r.latch()
	r.gate.onFinish(func(p *passage) ot.Answer {
		if p.Lane() == ot.Ordinary {
			<-recorded
		}
		return p.forward()
	})
	return release
}

func TestOnlyWhatDependsOnAWaitingWriteWaitsForIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	release, c := r.slowDisk(), r.client()
	first, second, stop := mt.WriteRegisters(10, 1, 2), mt.WriteRegister(20, 3), mt.WriteRegister(stopRegister, 0)
	r.must(c.Send(1, first, read(11), second, read(12), mt.Read(ot.Input, 10, 1)))
	r.expectReply(c, 4)
	r.expectReply(c, 5)
	r.expect(c, stop, 0)
	r.expect(r.client(), read(11), 0)
	release()
	r.expectReply(c, 1)
	if got := mt.Values(r.expectReply(c, 2)); got[0] != 2 {
		t.Errorf("the read after the write got %v", got)
	}
	r.expectReply(c, 3)
	r.expectWrites(stop, first, second)
}

func TestAWriteNeverOvertakesItsConnectionsEarlierRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.MaxInflight = 8 })
	var burst [][]byte
	for i := range uint16(200) {
		burst = append(burst, read(5), mt.WriteRegister(5, i+1))
	}
	c := r.client()
	r.must(c.Send(1, burst...))
	for i := range 200 {
		if got := mt.Values(r.expectReply(c, 2*i+1)); int(got[0]) != i {
			t.Fatalf("the read before write %d got %v", i+1, got)
		}
		r.expectReply(c, 2*i+2)
	}
}

func TestAWriteWhoseClientHasGoneIsNeverSent(t *testing.T) {
	t.Parallel()
	// With a full pipeline the connection is not being read when the client leaves.
	for _, readsBehind := range []int{0, 2 * maxPipelined} {
		r := newRig(t, nil)
		release, _ := r.occupy()
		c := r.client()
		r.must(c.Send(1, append([][]byte{mt.WriteRegister(1, 1)}, repeat(read(1), readsBehind)...)...))
		r.awaitQueued(1)
		conn := awaitItem(r, &r.gate.entered, 0).Link.(*write).from
		r.must(c.Close())
		r.await("the kernel knows", func() bool { return conn.socket.hungUp() })
		if readsBehind == 0 {
			<-awaitItem(r, &r.gate.entered, 0).ctx.Done()
		}
		release()
		r.expectSend(0, ot.NotSent, context.Canceled)
		r.expect(r.client(), read(2), 0)
		r.expectWrites()
	}
}

func TestAWriteIsNotSentOnceItsTimeIsUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, impatient)
	r.gate.onFinish(func(p *passage) ot.Answer {
		<-p.ctx.Done()
		return p.forward()
	})
	r.expect(r.client(), mt.WriteRegister(1, 1), noResponse)
	r.expectSend(0, ot.NotSent, context.DeadlineExceeded)
	r.expectWrites()
}

func TestAWriteAgesWhileItsConnectionIsHeldBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.Timeout = time.Second })
	seen := r.record(func(mt.Frame) mt.Action { return mt.Action{Delay: 3 * time.Millisecond} })
	const reads = 2 * readBufferSize / 12
	c := r.client()
	r.must(c.Send(1, append(repeat(read(0), reads), mt.WriteRegister(1, 1))...))
	r.expectSend(0, ot.NotSent, context.DeadlineExceeded)
	for range reads + 1 {
		_, err := c.Receive()
		r.must(err)
	}
	r.expectWrites()
	r.expect(c, mt.WriteRegister(2, 2), 0)
	if len(seen()) != reads+1 {
		t.Errorf("the device got %d requests", len(seen()))
	}
}

func TestAWriteIsSentOnlyIfClaimedAndOnlyOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	c := r.client()
	r.gate.onFinish(func(p *passage) ot.Answer { return p.send(func() bool { return false }) })
	r.expect(c, mt.WriteRegister(1, 1), noResponse)
	r.expectSend(0, ot.NotSent, ot.ErrWithdrawn)

	r.gate.onFinish(func(p *passage) ot.Answer {
		defer p.forward()
		return p.forward()
	})
	r.expect(c, mt.WriteRegister(2, 2), 0)
	r.expectSend(2, ot.NotSent, errSentBefore)
	r.expectWrites(mt.WriteRegister(2, 2))
}

func TestASentWriteIsAwaitedAfterItsClientLeaves(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	c := r.client()
	r.plc.SetHook(func(mt.Frame) mt.Action {
		c.Close()
		<-awaitItem(r, &r.gate.entered, 0).ctx.Done()
		return mt.Action{}
	})
	r.must(c.Send(1, mt.WriteRegister(1, 1)))
	r.expectSend(0, ot.Acknowledged, nil)
}

func TestWritesReachTheDeviceInTheOrderOfTheirClaims(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.MaxInflight = 16 })
	var claimed [][]byte
	var mu sync.Mutex
	r.gate.onFinish(func(p *passage) ot.Answer {
		return p.send(func() bool {
			mu.Lock()
			defer mu.Unlock()
			claimed = append(claimed, p.Raw)
			return true
		})
	})
	for i := range uint16(16) {
		r.must(r.client().Send(1, repeat(mt.WriteRegister(i, i), 50)...))
	}
	awaitItem(r, &r.gate.sends, 16*50-1)
	r.expectWrites(claimed...)
}

func TestAStopIsTheNextFrameAndAFloodTakesOnlyItsTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	release, order := r.occupy()
	const connections = maxClientOrdinary / maxPipelined
	for range connections {
		r.must(r.client().Send(1, repeat(read(1), maxPipelined)...))
	}
	r.awaitQueued(maxClientOrdinary)
	r.expect(r.client(), read(1), busy)
	r.expectRefusal(0, ot.OverLimit)
	r.expect(r.client(), mt.WriteRegister(1, 1), noResponse)
	r.expectSend(0, ot.NotSent, ot.ErrQueueFull)

	r.must(r.clientAt("127.0.0.2").Send(1, read(2), read(2)))
	r.must(r.client().Send(1, mt.WriteRegister(heartbeatRegister, 1), mt.WriteRegister(stopRegister, 0)))
	r.awaitQueued(maxClientOrdinary + 4)
	release()
	r.awaitQueued(0)
	if got := order()[:7]; !slices.Equal(got, []uint16{stopRegister, heartbeatRegister, 1, 2, 1, 2, 1}) {
		t.Errorf("the device was asked for %v", got)
	}
}

func TestOnlyUnsentIdenticalReadsOfOtherConnectionsAreShared(t *testing.T) {
	t.Parallel()
	for share, want := range map[bool][]uint16{true: {9999, 9999, 1}, false: {9999, 9999, 9999, 9999, 9999, 1}} {
		r := newRig(t, func(s *setup) { s.ShareReads = share })
		r.plc.Set(ot.Holding, 9999, 42)
		release, order := r.occupy()
		twice, others := r.client(), []*mt.Client{r.client(), r.client(), r.client()}
		r.must(twice.Send(1, read(9999), read(9999)))
		r.awaitQueued(2)
		for _, c := range others {
			r.must(c.Send(1, read(9999)))
		}
		r.awaitQueued(5)
		r.must(others[0].Send(1, read(1)))
		r.awaitQueued(6)
		release()
		for _, c := range append(others, twice) {
			if got := mt.Values(r.expectReply(c, 1)); got[0] != 42 {
				t.Errorf("a read got %v", got)
			}
		}
		r.expectReply(others[0], 2)
		if !slices.Equal(order(), want) {
			t.Errorf("with share_reads = %v the device was asked for %v", share, order())
		}
	}
}
