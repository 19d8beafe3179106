//go:build interop

package opcua

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"reeflexd/internal/check"
	ut "reeflexd/ot/opcua/opcuatest"
)

func TestADeviceThatWorksThroughAQueueIsNotTakenForSilent(t *testing.T) {
	const each = 100 * time.Millisecond
	const reads = int((keepaliveEvery + maxSilence + time.Second) / each)
	r := newRig(t)
	c, dials := r.logIn("tuner"), r.device.Dials()
	queue, served := context.WithCancel(t.Context())
	defer served()
	var done atomic.Int32
	r.device.Intercept(func(request ua.Request) (ua.Response, bool) {
		if read, ok := request.(*ua.ReadRequest); ok && read.NodesToRead[0].NodeID.Namespace() == 0 && done.Load() > 0 {
			<-queue.Done() // All sessions stand in one queue.
		} else if ok {
			time.Sleep(each)
			done.Add(1)
		}
		return nil, false
	})
	for range reads {
		c.Post(c.Encode(ut.Read("Temp")))
	}
	for range reads {
		_, status := c.Next()
		r.is(status, good)
		check.Equal(t, "the device's problem", r.Health("line").Problem, "")
	}
	check.Equal(t, "the connections", r.device.Dials(), dials)
}
