package e2e

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gopcua/opcua/ua"

	ut "reeflexd/ot/opcua/opcuatest"
)

func TestAnOPCUAStopIsTheDevicesNextRequestWhileAnotherClientFloods(t *testing.T) {
	t.Parallel()
	write := func(name string, value any) ua.Request {
		return &ua.WriteRequest{NodesToWrite: []*ua.WriteValue{ut.Item(name, value)}}
	}
	for name, flood := range map[string]struct {
		request ua.Request
		// atOnce is how many of the flood's requests the device takes up before it answers any.
		atOnce int
	}{
		"reads":  {ut.Read("Temp"), 3},
		"writes": {write("Temp", 55.0), 1},
		"starts": {write("Mode", int32(1)), 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			flooder := strings.Replace(opcuaTuner(t), "tuner", "flooder", 1) + opcuaUnlimited + "standing = ['line.mode']\n"
			g, device := startLine(t, linePoints, opcuaTuner(t)+flooder)
			stopper := g.line()
			var sessions []*ut.Client
			for range 3 {
				c, err := g.dialLine()
				must(t, err)
				answered(t, "Good", c.LogIn("flooder", tunerPassword))
				sessions = append(sessions, c)
			}

			// The device answers nothing from here on, so that the flood piles up.
			arrivals, proceed := make(chan ua.Request, 10), make(chan struct{})
			release := sync.OnceFunc(func() { close(proceed) })
			defer release()
			device.Intercept(func(request ua.Request) (ua.Response, bool) {
				if read, ok := request.(*ua.ReadRequest); ok && read.NodesToRead[0].NodeID.Namespace() == 0 {
					return nil, false // The gateway checks its session.
				}
				select {
				case arrivals <- request:
				default:
				}
				<-proceed
				return nil, false
			})
			for _, c := range sessions {
				for range 500 {
					c.Post(c.Encode(flood.request))
				}
				// The gateway answers this itself, once it has taken in all that came before.
				answered(t, "Good", c.Status(&ua.GetEndpointsRequest{}))
			}
			eventually(t, "the device is busy", func() bool { return len(arrivals) == flood.atOnce })

			stopper.Post(stopper.Encode(write("Mode", int32(0))))
			eventually(t, "the device gets another request", func() bool { return len(arrivals) > flood.atOnce })
			for range flood.atOnce {
				<-arrivals
			}
			next, isWrite := (<-arrivals).(*ua.WriteRequest)
			equal(t, "the next request is the stop", isWrite && next.NodesToWrite[0].Value.Value.Value() == int32(0), true)
			release()
			response, _ := stopper.Next()
			answered(t, "Good", response.(*ua.WriteResponse).Results...)
			for _, c := range sessions {
				for range 500 {
					_, status := c.Next()
					answered(t, "Good", status)
				}
			}
			starts := slices.ContainsFunc(ut.Received[*ua.WriteRequest](device), func(w *ua.WriteRequest) bool {
				return w.NodesToWrite[0].Value.Value.Value() == int32(1)
			})
			equal(t, "a start reached the device", starts, false)
		})
	}
}
