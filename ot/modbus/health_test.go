package modbus

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
	"reeflexd/ot/peers"
)

func TestAnIdleDeviceIsPolledOnlyWhileAPointIsNamed(t *testing.T) {
	t.Parallel()
	var named atomic.Bool
	r := newRig(t, func(s *setup) {
		s.Timeout, s.idle = short, short/6
		s.Poll = func() (ot.Span, bool) {
			return ot.Span{Address: ot.Address{Area: ot.Input, Index: 7}, Cells: 2}, named.Load()
		}
	})
	health := func() ot.Health { return r.relay.Health("plc") }
	r.await("it is connected", func() bool { return health().Connected })
	time.Sleep(short)
	if r.plc.Requests() != 0 || !health().Checked.IsZero() {
		t.Fatalf("it got %d requests, and its health is %+v", r.plc.Requests(), health())
	}
	seen, began := r.record(func(mt.Frame) mt.Action { return mt.Action{Ignore: true} }), time.Now()
	named.Store(true)
	r.await("it is known to hang", func() bool { return !health().Up() && len(seen()) > 0 })
	if got := seen()[0].PDU; string(got) != string(mt.Read(ot.Input, 7, 2)) || health().Checked.Before(began) {
		t.Errorf("it was asked % X, and its health is %+v", got, health())
	}
	r.plc.SetHook(nil)
	r.await("it is known to be back", func() bool { return health().Up() })
}

func TestATwinThatSharesAConnectionLosesOnlyItsOwnWrites(t *testing.T) {
	t.Parallel()
	var live atomic.Pointer[[]peers.Live]
	live.Store(new([]peers.Live))
	book := &peers.Book{Log: slog.New(slog.DiscardHandler), OffLimits: func(string) []peers.Live { return *live.Load() }}
	r := newRig(t, func(s *setup) {
		other := s.Device
		other.Name, other.Unit, other.UpstreamUnit = "other", 2, 2
		s.more, s.Guard = []Device{other}, book.Guard("plc", true)
	})
	c, first, second := r.client(), mt.WriteRegister(1, 1), mt.WriteRegister(2, 2)
	r.expect(c, first, 0)
	live.Store(&[]peers.Live{{Name: "oven", Upstream: r.plc.Addr()}})
	r.expect(c, first, noResponse)
	r.expectSend(1, ot.NotSent, ot.ErrUnreachable)
	_, err := c.Do(2, second)
	r.must(err)
	r.expectWrites(first, second)
	if health := r.relay.Health("plc"); health.Connected || !strings.Contains(health.Problem, "live device oven") {
		t.Errorf("its health is %+v", health)
	}
}
