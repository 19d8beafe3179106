//go:build interop

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gopcua/opcua"
	"github.com/gopcua/opcua/ua"

	ut "reeflexd/ot/opcua/opcuatest"
)

// A follower subscribes to the setpoint at a URL, reconnects by itself, and prints each value on a line.
type follower func(t *testing.T, url string) *lockedBuffer

func (s stack) follow(t *testing.T, url string) *lockedBuffer {
	return s.start(t, "follow", ut.Identity("client", 2048), url, "Basic256Sha256", "SignAndEncrypt").prints
}

func followWithGopcua(t *testing.T, url string) *lockedBuffer {
	c := gopcua(t, strings.TrimPrefix(url, "opc.tcp://"), "tuner", tunerPassword, opcua.AutoReconnect(true), opcua.ReconnectInterval(100*time.Millisecond))
	published, prints := make(chan *opcua.PublishNotificationData, 100), new(lockedBuffer)
	subscription, err := c.Subscribe(t.Context(), &opcua.SubscriptionParameters{Interval: 50 * time.Millisecond, MaxKeepAliveCount: 200}, published)
	must(t, err)
	item := opcua.NewMonitoredItemCreateRequestWithDefaults(ut.Node("Setpoint"), ua.AttributeIDValue, 1)
	item.RequestedParameters.QueueSize = 100
	_, err = subscription.Monitor(t.Context(), ua.TimestampsToReturnBoth, item)
	must(t, err)
	go func() {
		for t.Context().Err() == nil {
			select {
			case message := <-published:
				if changes, ok := message.Value.(*ua.DataChangeNotification); ok {
					for _, change := range changes.MonitoredItems {
						fmt.Fprintln(prints, change.Value.Value.Float())
					}
				}
			case <-t.Context().Done():
			}
		}
	}()
	return prints
}

func TestAForeignClientGetsEachValueOnceThoughItsConnectionIsCut(t *testing.T) {
	const points = `points.speed = { node = "@Setpoint", type = "float64", verb = "set", range = [0, 100] }`
	for _, c := range []struct {
		client string
		follow follower
		server stack
	}{
		{"gopcua", followWithGopcua, nodeOPCUA}, {"gopcua", followWithGopcua, asyncua},
		// asyncua's client transfers its subscription, and asyncua's server would go on waiting for the old session's requests.
		{asyncua.name, asyncua.follow, nodeOPCUA},
		{nodeOPCUA.name, nodeOPCUA.follow, asyncua},
	} {
		t.Run(c.client+" to "+c.server.name, func(t *testing.T) {
			_, _, g := trip{server: c.server, policy: "Basic256Sha256", mode: "SignAndEncrypt", bits: 2048}.startServer(t, points, opcuaUnlimited)
			network, writer := ut.NewNetwork(t, g.addr("line")), g.line()
			prints, value, want := c.follow(t, network.URL()), 50.0, "50\n"
			change := func() {
				value++
				answered(t, "Good", writer.Write(ut.Item("Setpoint", value))...)
				want += fmt.Sprintln(value)
				time.Sleep(120 * time.Millisecond) // so that each has a message of its own
			}
			arrived := func() {
				t.Helper()
				eventually(t, "the last value arrives", func() bool { return strings.HasSuffix(prints.String(), fmt.Sprintln(value)) })
				equal(t, "the values", prints.String(), want)
			}
			// In the first cut nothing changes, so the old requests still wait when the client is back.
			for _, missed := range []int{0, 2} {
				arrived()
				dials := network.Dials()
				network.Cut()
				eventually(t, "the client tries again", func() bool { return network.Dials() > dials })
				for range missed {
					change()
				}
				network.Mend()
				time.Sleep(time.Second)
				change()
				arrived()
				change()
			}
			arrived()
		})
	}
}
