package modbus

import (
	"bytes"
	"net"
	"testing"
	"time"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

func TestAFrameMayArriveByteByByte(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.halfFrame = long })
	c := r.client()
	for _, b := range (mt.Frame{ID: 0xBEEF, Unit: 1, PDU: mt.WriteRegisters(1, 2, 3)}).Bytes() {
		_, err := c.Write([]byte{b})
		r.must(err)
		time.Sleep(time.Millisecond)
	}
	r.expectReply(c, 0xBEEF)
	r.expectWrites(mt.WriteRegisters(1, 2, 3))
}

func TestABrokenOrUnfinishedFrameClosesTheConnection(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.halfFrame = short })
	idle := r.client()
	write := mt.Frame{Unit: 1, PDU: mt.WriteRegister(1, 1)}.Bytes()
	for i, b := range [][]byte{
		append([]byte{0, 1, 0, 1, 0, 6, 1, 6, 0, 1, 0, 1}, write...),
		append([]byte{0, 1, 0, 0, 0, 0}, write...),
		append([]byte{0, 1, 0, 0, 0, 1, 1}, write...),
		mt.Frame{Unit: 1, PDU: mt.WriteRegisters(0, make([]uint16, 124)...)}.Bytes(),
		append([]byte{0, 1, 0, 0, 0xFF, 0xFF}, bytes.Repeat(write, 100)...),
		[]byte("GET / HTTP/1.1\r\n\r\n"),
		write[:11],
	} {
		c := r.client()
		_, err := c.Write(b)
		r.must(err)
		r.expectClosed(c)
		r.expectRefusal(i, ot.Malformed)
	}
	r.expect(idle, read(0), 0)
	r.expectWrites()
}

func TestALongBurstOfReadsIsServedInOrder(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	var burst [][]byte
	for i := range uint16(2000) {
		r.plc.Set(ot.Holding, i, i)
		burst = append(burst, read(i))
	}
	c := r.client()
	r.must(c.Send(1, burst...))
	for i := range burst {
		if got := mt.Values(r.expectReply(c, i+1)); int(got[0]) != i {
			t.Fatalf("read %d got %v", i, got)
		}
	}
}

func TestABurstMayTakeLongerThanTheTimeoutWhileTheDeviceKeepsAnswering(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.Timeout = time.Second })
	r.always(mt.Action{Delay: 25 * time.Millisecond})
	c := r.client()
	r.must(c.Send(1, repeat(read(0), 50)...))
	for i := range 50 {
		r.expectReply(c, i+1)
	}
}

func TestAClientThatClosesItsSendingSideStillGetsItsReads(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	release, _ := r.occupy()
	c := r.client()
	r.must(c.Send(1, read(0)))
	r.must(c.Conn.(*net.TCPConn).CloseWrite())
	r.awaitQueued(1)
	release()
	r.expectReply(c, 1)
	r.expectClosed(c)
}

// stall sends reads until their replies have filled the kernel's buffers.
func (r *rig) stall() (c *mt.Client, count int) {
	c, count = r.client(), 3000
	r.expect(c, read(0), 0)
	conn := r.relay.openConnections.all()[0]
	r.must(conn.socket.(socketEnd).SetWriteBuffer(4096))
	r.must(c.Send(1, repeat(mt.Read(ot.Holding, 0, 125), count)...))
	r.await("replies pile up", func() bool {
		conn.mu.Lock()
		defer conn.mu.Unlock()
		return len(conn.backlog) > 0
	})
	return c, count
}

func TestAClientThatReadsLateHoldsUpNobodyAndLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.unread = long })
	c, count := r.stall()
	r.expect(r.client(), mt.WriteRegister(1, 1), 0)
	for i := range count {
		r.expectReply(c, i+2)
	}
}

func TestAClientThatNeverReadsIsDisconnected(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(s *setup) { s.unread = short })
	r.stall()
	r.expectRefusal(0, ot.OverLimit)
	r.await("it is gone", func() bool { return len(r.relay.openConnections.all()) == 0 })
}

func TestIdleSocketsLockNobodyOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	working, modest := r.client(), r.clientAt("127.0.0.3")
	r.expect(working, read(0), 0)
	first := r.client()
	for range maxClientConnections - 2 {
		r.client()
	}
	r.expect(r.client(), read(0), 0)
	r.expectClosed(first)
	r.expectRefusal(0, ot.OverLimit)

	for range maxConnections - maxClientConnections {
		r.clientAt("127.0.0.2")
	}
	for _, c := range []*mt.Client{r.clientAt("127.0.0.4"), working, modest} {
		r.expect(c, read(0), 0)
	}
	if open := len(r.relay.openConnections.all()); open != maxConnections {
		t.Errorf("%d connections are open", open)
	}
}

func TestAReadAllocatesNothing(t *testing.T) {
	echo, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer echo.Close()
	r := newRig(t, func(s *setup) { s.Upstream = echo.Addr().String() })
	device, err := echo.Accept()
	r.must(err)
	defer device.Close()
	c := r.client()
	request, reply := mt.Frame{Unit: 1, PDU: read(0)}.Bytes(), mt.Frame{Unit: 1, PDU: []byte{3, 2, 0, 0}}.Bytes()
	scratch := make([]byte, 32)
	pass := func(_ int, err error) { r.must(err) }
	allocations := testing.AllocsPerRun(500, func() {
		pass(c.Write(request))
		pass(device.Read(scratch))
		copy(reply, scratch[:2])
		pass(device.Write(reply))
		pass(c.Read(scratch))
	})
	if allocations != 0 {
		t.Errorf("a read allocates %v times", allocations)
	}
}
