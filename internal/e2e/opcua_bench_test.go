//go:build interop

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/gopcua/opcua"
	"github.com/gopcua/opcua/ua"

	ut "reeflexd/ot/opcua/opcuatest"
)

var toAsyncua = trip{server: asyncua, policy: "Basic256Sha256", mode: "SignAndEncrypt", bits: 2048}

// gopcua logs in with a client that is no part of this project.
func gopcua(t testing.TB, address, user, password string, more ...opcua.Option) *opcua.Client {
	url, own := "opc.tcp://"+address, ut.Identity("client", 2048)
	endpoints, err := opcua.GetEndpoints(t.Context(), url)
	must(t, err)
	endpoint, err := opcua.SelectEndpoint(endpoints, ut.Encrypted.Policy, ut.Encrypted.Mode)
	must(t, err)
	c, err := opcua.NewClient(url, append([]opcua.Option{
		opcua.Certificate(own.Raw), opcua.PrivateKey(own.Private), opcua.AutoReconnect(false),
		opcua.AuthUsername(user, password), opcua.SecurityFromEndpoint(endpoint, ua.UserTokenTypeUserName), opcua.RequestTimeout(patience),
	}, more...)...)
	must(t, err)
	must(t, c.Connect(t.Context()))
	t.Cleanup(func() { c.Close(context.Background()) })
	return c
}

// BenchmarkOPCUABatch compares the cost of one write in a batch of 1,000 with its cost in a batch of 100.
func BenchmarkOPCUABatch(b *testing.B) {
	points, batch := setpoints(1000)
	g, _ := startLine(b, points, opcuaTuner(b)+opcuaUnlimited)
	c := g.line()
	var trials []*trial
	for _, size := range []int{1, 100, 1000} {
		trials = append(trials, &trial{name: fmt.Sprint("of", size), do: func() { answered(b, "Good", slices.Compact(c.Write(batch(size)...))...) }})
	}
	interleave(b, 3, trials...)
	b.ReportMetric(trials[2].p50()/trials[1].p50()/10, "x-linear")
}

// followCounters subscribes to 1,000 counters at 100 ms. Each call of what it
// returns waits for 1,000 more changes, and fails if a counter skips one.
func followCounters(t testing.TB) func() {
	points, _ := setpoints(1)
	server, _, g := toAsyncua.startServer(t, points, "")
	published := make(chan *opcua.PublishNotificationData, 1000)
	subscription, err := gopcua(t, g.addr("line"), "tuner", tunerPassword).Subscribe(t.Context(), &opcua.SubscriptionParameters{Interval: 100 * time.Millisecond}, published)
	must(t, err)
	items, next := make([]*ua.MonitoredItemCreateRequest, 1000), make([]int64, 1000)
	for i := range items {
		items[i] = opcua.NewMonitoredItemCreateRequestWithDefaults(ut.Node(fmt.Sprint("Counter", i)), ua.AttributeIDValue, uint32(i))
		items[i].RequestedParameters.QueueSize = 100
	}
	_, err = subscription.Monitor(t.Context(), ua.TimestampsToReturnBoth, items...)
	must(t, err)
	_, err = fmt.Fprintln(server.input, "count")
	must(t, err)
	owed := 0
	return func() {
		for owed += len(items); owed > 0; {
			select {
			case message := <-published:
				must(t, message.Error)
				for _, change := range message.Value.(*ua.DataChangeNotification).MonitoredItems {
					equal(t, "the next count", change.Value.Value.Int(), next[change.ClientHandle])
					next[change.ClientHandle]++
					owed--
				}
			case <-time.After(patience):
				t.Fatal("the notifications stopped")
			}
		}
	}
}

func TestASubscriptionOfAThousandItemsLosesNothing(t *testing.T) {
	round := followCounters(t)
	for range 30 {
		round()
	}
}

func BenchmarkOPCUASubscription(b *testing.B) {
	round := followCounters(b)
	for b.Loop() {
		round()
	}
	b.ReportMetric(1000*float64(b.N)/b.Elapsed().Seconds(), "changes/s")
}
