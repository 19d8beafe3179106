package modbus

import (
	"testing"
	"time"

	"reeflexd/ot"
	mt "reeflexd/ot/modbus/modbustest"
)

func TestALateEchoAcknowledgesNoOtherWriteOnANewConnection(t *testing.T) {
	t.Parallel()
	r := newRTURig(t, 2*time.Second)
	first, second := mt.WriteRegister(7, 1), mt.WriteRegister(8, 2)
	r.always(mt.Action{Hangup: true})
	r.expect(r.client(), first, noResponse)
	r.await("the relay is back", func() bool { return r.plc.Accepted() == 2 })

	// Each is the first request of its connection.
	r.always(mt.Action{Encode: func(mt.Frame) []byte { return rtu(1, first) }})
	r.expect(r.client(), second, noResponse)
}

func TestARelayWaitsOnlyForWhatItsOwnDeviceCanStillSend(t *testing.T) {
	t.Parallel()
	soon, request := time.Now().Add(time.Hour), mt.Read(ot.Holding, 0, 1)
	for name, c := range map[string]struct {
		change func(*Owed)
		waits  int
	}{
		"its own":       {func(*Owed) {}, 1},
		"another line":  {func(o *Owed) { o.Upstream = "/dev/ttyS9" }, 0},
		"another unit":  {func(o *Owed) { o.Unit = 2 }, 0},
		"lapsed":        {func(o *Owed) { o.Until = time.Now() }, 0},
		"no request":    {func(o *Owed) { o.Request = nil }, 0},
		"a cut request": {func(o *Owed) { o.Request = request[:2] }, 0},
	} {
		r := newRigWith(t, mt.NewRTUDevice(t), func(s *setup) {
			s.RTU, s.Owed = true, []Owed{{s.Upstream, 1, request, soon}}
			c.change(&s.Owed[0])
		})
		if owed := r.relay.owed(); len(owed) != c.waits || c.waits > 0 && time.Until(owed[0].Until) > long {
			t.Errorf("%s: it awaits %v", name, owed)
		}
	}
}
