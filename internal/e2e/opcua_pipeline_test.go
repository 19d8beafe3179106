package e2e

import (
	"slices"
	"sync"
	"testing"

	"github.com/gopcua/opcua/ua"

	ut "reeflexd/ot/opcua/opcuatest"
)

func TestAnOPCUAStopPassesBehindAllThatItsOwnSessionHasSent(t *testing.T) {
	t.Parallel()
	for name, flood := range map[string]ua.Request{
		"reads": ut.Read("Temp"), "writes": &ua.WriteRequest{NodesToWrite: []*ua.WriteValue{ut.Item("Temp", 55.0)}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, device := startLine(t, linePoints, opcuaTuner(t)+opcuaUnlimited)
			c, proceed := g.line(), make(chan struct{})
			release := sync.OnceFunc(func() { close(proceed) })
			defer release()
			device.Intercept(func(ua.Request) (ua.Response, bool) {
				<-proceed
				return nil, false
			})
			for range 2500 {
				c.Post(c.Encode(flood))
			}
			c.Post(c.Encode(&ua.WriteRequest{NodesToWrite: []*ua.WriteValue{ut.Item("Mode", int32(0))}}))
			// The gateway answers this itself, once it has taken in all that came before.
			c.Post(c.Encode(&ua.GetEndpointsRequest{}))
			for taken := false; !taken; {
				response, _ := c.Next()
				_, taken = response.(*ua.GetEndpointsResponse)
			}
			release()
			eventually(t, "the device has the stop", func() bool {
				return slices.ContainsFunc(ut.Received[*ua.WriteRequest](device), func(w *ua.WriteRequest) bool {
					return w.NodesToWrite[0].Value.Value.Value() == int32(0)
				})
			})
		})
	}
}
