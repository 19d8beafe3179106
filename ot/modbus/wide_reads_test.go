package modbus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

// mappedRig has a pack that maps the registers below 100, but for 50. Register n holds n.
func mappedRig(t *testing.T, change func(*setup)) *rig {
	r := newRig(t, func(s *setup) {
		if s.Mapped = func(cell ot.Address) bool { return cell.Index < 100 && cell.Index != 50 }; change != nil {
			change(s)
		}
	})
	for i := range uint16(100) {
		r.plc.Set(ot.Holding, i, i)
	}
	r.expectValues("[0]", span(ot.Holding, 0, 1))
	return r
}

func onLongReads(action mt.Action) mt.Hook {
	return func(f mt.Frame) mt.Action {
		if !mt.IsWrite(f.PDU) && blockAt(ot.Holding, f.PDU[1:]).count > 2 {
			return action
		}
		return mt.Action{}
	}
}

var apart = []ot.Span{span(ot.Holding, 10, 1), span(ot.Holding, 20, 2)}

func TestOneReadCrossesMappedCellsAndNoOthers(t *testing.T) {
	t.Parallel()
	r := mappedRig(t, nil)
	seen := r.record(nil)
	r.expectValues("[0 3 20 21 49 51 99 0]", span(ot.Input, 2, 1), span(ot.Holding, 3, 1), span(ot.Holding, 20, 2), span(ot.Holding, 49, 1),
		span(ot.Holding, 51, 1), span(ot.Holding, 99, 1), span(ot.Holding, 101, 1))
	r.expectAsked(seen(), mt.Read(ot.Input, 2, 1), mt.Read(ot.Holding, 3, 47), mt.Read(ot.Holding, 51, 49), read(101))
}

func TestOnRTUOnlyAShortGapIsCrossed(t *testing.T) {
	t.Parallel()
	d := &device{Device: Device{RTU: true, Mapped: func(ot.Address) bool { return true }}}
	for gap, want := range map[block]bool{{ot.Holding, 0, 24}: true, {ot.Holding, 0, 25}: false, {ot.Coil, 0, 384}: true, {ot.Coil, 0, 385}: false} {
		if d.mayCross(gap) != want {
			t.Errorf("%v is crossed: %v", gap, !want)
		}
	}
}

func TestARefusedWideReadCostsOneRequestAndIsTriedAgainLater(t *testing.T) {
	t.Parallel()
	wide, narrow := mt.Read(ot.Holding, 10, 12), [][]byte{read(10), mt.Read(ot.Holding, 20, 2)}
	for patience, second := range map[time.Duration][][]byte{long: narrow, -1: append([][]byte{wide}, narrow...)} {
		r := mappedRig(t, func(s *setup) { s.refused = patience })
		seen := r.record(onLongReads(mt.Action{Exception: 2}))
		r.expectValues("[10 20 21]", apart...)
		r.expectValues("[10 20 21]", apart...)
		r.expectAsked(seen(), slices.Concat([][]byte{wide}, narrow, second)...)
	}
}

func TestAWideReadThatIsIgnoredIsNotSentAgain(t *testing.T) {
	t.Parallel()
	r := mappedRig(t, impatient)
	r.plc.SetHook(onLongReads(mt.Action{Ignore: true}))
	if _, err := r.readSpans(t.Context(), apart...); !errors.Is(err, ot.ErrSilent) {
		t.Fatal(err)
	}
	r.expectValues("[10 20 21]", apart...)
	r.expectValues("[10 20 21]", apart...)
}

func TestAnOutageDoesNotEndWideReads(t *testing.T) {
	t.Parallel()
	r := mappedRig(t, impatient)
	r.expectValues("[10 20 21]", apart...)
	r.always(mt.Action{Ignore: true})
	later := []ot.Span{span(ot.Holding, 60, 1), span(ot.Holding, 70, 1)}
	for _, spans := range [][]ot.Span{apart, later} {
		if _, err := r.readSpans(t.Context(), spans...); !errors.Is(err, ot.ErrSilent) {
			t.Fatal(err)
		}
	}
	r.record(nil)
	r.expectValues("[0]", span(ot.Holding, 0, 1))
	seen := r.record(nil)
	r.expectValues("[10 20 21]", apart...)
	r.expectValues("[60 70]", later...)
	r.expectAsked(seen(), mt.Read(ot.Holding, 10, 12), mt.Read(ot.Holding, 60, 11))
}

func TestAStopTriesNoWideRead(t *testing.T) {
	t.Parallel()
	r := mappedRig(t, nil)
	seen := r.record(nil)
	r.must(r.relay.Reader("plc").Read(t.Context(), ot.Urgent, apart, make([]ot.Value, 3)))
	r.expectAsked(seen(), read(10), mt.Read(ot.Holding, 20, 2))
}

// readFirst has the gate read each write's own cell, and returns what it has found, by address.
func (r *rig) readFirst() (found func() string) {
	var mu sync.Mutex
	values := map[uint16]ot.Value{}
	r.gate.sharing.Store(true)
	r.gate.onFinish(func(p *passage) ot.Answer {
		own := make([]ot.Value, 1)
		if p.Link.Read(p.ctx, ot.Ordinary, []ot.Span{{Address: p.Writes[0].Address, Cells: 1}}, own) != nil {
			return ot.Silent
		}
		mu.Lock()
		values[p.Writes[0].Index] = own[0]
		mu.Unlock()
		return p.forward()
	})
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return fmt.Sprint(values)
	}
}

// begin returns once the relay has taken a write, as its reply to a request for an unknown unit shows.
func (r *rig) begin(c *mt.Client, register uint16) {
	r.must(c.Send(1, mt.WriteRegister(register, 999)))
	_, err := c.Do(9, read(0))
	r.must(err)
}

func (r *rig) expectPassed(c *mt.Client) {
	r.Helper()
	if f, err := c.Receive(); err != nil || mt.Exception(f.PDU) != 0 {
		r.Fatalf("got % X, %v", f.PDU, err)
	}
}

// writeBehindARead sends each write once the one before has entered, while the device is busy with the read for register 0.
// Each register changes after that read was sent. It returns the reads that followed.
func (r *rig) writeBehindARead(hook mt.Hook, clientOf func(i int) *mt.Client, registers ...uint16) (reads []mt.Frame) {
	free, open := r.latch()
	seen := r.record(func(f mt.Frame) mt.Action {
		<-free
		return hook(f)
	})
	var clients []*mt.Client
	for i, register := range append([]uint16{0}, registers...) {
		clients = append(clients, clientOf(i))
		r.begin(clients[i], register)
		r.await("the first read is sent", func() bool { return len(seen()) > 0 })
		r.plc.Set(ot.Holding, register, 100+register)
	}
	open()
	for _, c := range clients {
		r.expectPassed(c)
	}
	return slices.DeleteFunc(seen()[1:], func(f mt.Frame) bool { return mt.IsWrite(f.PDU) })
}

func TestWritesOfNeighboursShareAReadThatIsSentAfterEachArrived(t *testing.T) {
	t.Parallel()
	for name, clients := range map[string]func(r *rig) func(int) *mt.Client{
		"one connection": func(r *rig) func(int) *mt.Client {
			c := r.client()
			return func(int) *mt.Client { return c }
		},
		"several connections": func(r *rig) func(int) *mt.Client { return func(int) *mt.Client { return r.client() } },
		"several clients": func(r *rig) func(int) *mt.Client {
			return func(i int) *mt.Client { return r.clientAt(fmt.Sprint("127.0.0.", 1+i%3)) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := mappedRig(t, nil)
			found := r.readFirst()
			r.expectAsked(r.writeBehindARead(onLongReads(mt.Action{}), clients(r), 3, 1, 7, 51), mt.Read(ot.Holding, 1, 7), read(51))
			if got := found(); got != "map[0:100 1:101 3:103 7:107 51:151]" {
				t.Error(got)
			}
		})
	}
}

func TestARefusedSharedReadLeavesEachWriteItsOwn(t *testing.T) {
	t.Parallel()
	r := mappedRig(t, nil)
	found, c := r.readFirst(), r.client()
	reads := r.writeBehindARead(onLongReads(mt.Action{Exception: 3}), func(int) *mt.Client { return c }, 1, 2, 3)
	r.expectAsked(reads, mt.Read(ot.Holding, 1, 3), read(1), read(2), read(3))
	if got := found(); got != "map[0:100 1:101 2:102 3:103]" {
		t.Error(got)
	}
}

func TestNoReadOvertakesAWriteOfAnotherKind(t *testing.T) {
	t.Parallel()
	r := mappedRig(t, nil)
	found, c := r.readFirst(), r.client()
	r.gate.sharing.Store(false)
	free, open := r.latch()
	r.plc.SetHook(func(f mt.Frame) mt.Action {
		if <-free; mt.IsWrite(f.PDU) {
			r.plc.Set(ot.Holding, 2, 0) // as a mode may reset a setpoint
		}
		return mt.Action{}
	})
	r.begin(c, 1)
	r.gate.sharing.Store(true)
	r.begin(c, 2)
	open()
	r.expectPassed(c)
	r.expectPassed(c)
	if got := found(); got != "map[1:1 2:0]" {
		t.Error(got)
	}
}

func TestASharedReadOutlastsTheWriteThatBeganIt(t *testing.T) {
	t.Parallel()
	r := mappedRig(t, nil)
	found := r.readFirst()
	free, open := r.latch()
	seen := r.record(func(mt.Frame) mt.Action {
		<-free
		return mt.Action{}
	})
	clients := map[uint16]*mt.Client{}
	for _, register := range []uint16{0, 1, 2, 60} {
		clients[register] = r.client()
		r.begin(clients[register], register)
	}
	clients[1].Close()
	clients[60].Close()
	r.awaitQueued(1)
	open()
	r.expectPassed(clients[0])
	r.expectPassed(clients[2])
	if got := found(); got != "map[0:0 2:2]" && got != "map[0:0 1:1 2:2]" || len(seen()) != 4 {
		t.Error(got, seen())
	}
}

// A gateway may answer for most registers, and not for those of a sensor that has failed.
func TestAWideReadThatFailsLaterGivesWayToNarrowOnes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		action mt.Action
		lost   int
	}{"no path": {mt.Action{Exception: 0x0B}, 0}, "busy": {mt.Action{Exception: 6}, 0}, "silence": {mt.Action{Ignore: true}, 2}} {
		t.Run(name, func(t *testing.T) {
			r := mappedRig(t, impatient)
			r.expectValues("[10 20 21]", apart...)
			r.plc.SetHook(onLongReads(c.action))
			lost := 0
			for range 5 {
				if _, err := r.readSpans(t.Context(), apart...); err != nil {
					lost++
				}
			}
			if lost != c.lost {
				t.Errorf("%d of 5 reads failed", lost)
			}
		})
	}
}

// The gate gives up the read for a device that only observes, and still sends the write.
func TestAWriteDoesNotWaitBehindAReadThatItHasGivenUp(t *testing.T) {
	t.Parallel()
	r := mappedRig(t, nil)
	r.gate.sharing.Store(true)
	gaveUp := make(chan struct{})
	r.gate.onFinish(func(p *passage) ot.Answer {
		ctx, cancel := context.WithCancel(p.ctx)
		cancel()
		_ = p.Link.Read(ctx, ot.Ordinary, []ot.Span{span(ot.Holding, 1, 1)}, make([]ot.Value, 1))
		close(gaveUp)
		return p.forward()
	})
	free, open := r.latch()
	seen := r.record(func(mt.Frame) mt.Action {
		<-free
		return mt.Action{}
	})
	r.must(r.client().Send(1, read(9)))
	r.await("the line is busy", func() bool { return len(seen()) > 0 })
	c := r.client()
	r.begin(c, 1)
	<-gaveUp
	open()
	r.expectPassed(c)
	r.expectAsked(seen(), read(9), mt.WriteRegister(1, 999))
}
