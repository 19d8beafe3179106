package modbus

import (
	"slices"
	"testing"
	"time"

	mt "reeflexd/ot/modbus/modbustest"
)

func TestAStopBehindPipelinedReadsIsTheNextFrame(t *testing.T) {
	t.Parallel()
	for _, reads := range []int{130, 4000} {
		r := newRig(t, nil)
		release, order := r.occupy()
		c := r.client()
		r.must(c.Send(1, append(repeat(read(1), reads), mt.WriteRegister(stopRegister, 0))...))
		r.awaitQueued(maxPipelined + 1)
		release()
		for range reads + 1 {
			if f, err := c.Receive(); err != nil || mt.Exception(f.PDU) != 0 {
				t.Fatalf("request %d got % X, %v", f.ID, f.PDU, err)
			}
		}
		if first := order()[0]; first != stopRegister {
			t.Errorf("behind %d reads, the device was first asked for %d", reads, first)
		}
	}
}

func TestWhatHasNoRoomOnAConnectionGivesWayToAStop(t *testing.T) {
	t.Parallel()
	for name, ahead := range map[string][][]byte{"reads": repeat(read(1), 6000), "writes": repeat(mt.WriteRegister(1, 1), 300)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, func(s *setup) { s.Timeout = 3 * time.Second })
			r.always(mt.Action{Delay: 50 * time.Millisecond})
			c, stop := r.client(), mt.WriteRegister(stopRegister, 0)
			r.must(c.Send(1, append(ahead, stop)...))
			turnedAway := 0
			for {
				f, err := c.Receive()
				r.must(err)
				if int(f.ID) == len(ahead)+1 {
					if !slices.Equal(f.PDU, stop) || turnedAway == 0 {
						t.Errorf("the stop got % X, after %d others got 06", f.PDU, turnedAway)
					}
					break
				}
				if mt.Exception(f.PDU) == byte(busy) {
					turnedAway++
				}
			}
			conn := r.relay.openConnections.all()[0]
			conn.mu.Lock()
			if len(conn.frames) > maxParked || len(conn.jobs) > 3*maxPipelined {
				t.Errorf("the connection keeps %d bytes and %d jobs", len(conn.frames), len(conn.jobs))
			}
			conn.mu.Unlock()
			r.plc.SetHook(nil)
		})
	}
}

func TestAWriteKeepsItsPlaceAmongParkedReads(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	const reads = 3 * maxPipelined
	c := r.client()
	r.must(c.Send(1, slices.Concat(repeat(read(5), reads), [][]byte{mt.WriteRegister(5, 1)}, repeat(read(5), reads))...))
	for i := range 2*reads + 1 {
		if reply := r.expectReply(c, i+1); i != reads && (mt.Values(reply)[0] == 1) != (i > reads) {
			t.Fatalf("request %d got % X", i+1, reply)
		}
	}
}
