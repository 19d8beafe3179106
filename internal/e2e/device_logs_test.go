package e2e

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"
)

// A change is a write that a client has sent once. Its value is its number, so a device's log shows whose it was.
type change struct {
	client, device string
	via            *partner
	sent           time.Time
	confirmed      bool
}

// An arrival is a line of a device's own log. The value of a stop is 0.
type arrival struct {
	device string
	value  int
	at     time.Time
}

// deviceLogs has what clients have sent through a cluster, beside what its devices have got.
type deviceLogs struct {
	mu sync.Mutex
	// changes has none at 0.
	changes  []*change
	arrivals []arrival
}

func newDeviceLogs() *deviceLogs { return &deviceLogs{changes: []*change{nil}} }

func (l *deviceLogs) note(device string, value int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.arrivals = append(l.arrivals, arrival{device, value, time.Now()})
}

func (l *deviceLogs) repeat(ctx context.Context, c change, write func(value int) (confirmed bool)) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		next := c
		l.mu.Lock()
		value := len(l.changes)
		next.sent, l.changes = time.Now(), append(l.changes, &next)
		l.mu.Unlock()
		confirmed := write(value)
		l.mu.Lock()
		next.confirmed = confirmed
		l.mu.Unlock()
	}
}

func (l *deviceLogs) awaitConfirmed(t testing.TB, client string, matches func(*change) bool) {
	t.Helper()
	eventually(t, "a change of "+client+" passes", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return slices.ContainsFunc(l.changes[1:], func(c *change) bool { return c.confirmed && c.client == client && matches(c) })
	})
}

// eachChange goes through the devices' logs.
func (l *deviceLogs) eachChange(t testing.TB, look func(arrival, *change)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range l.arrivals {
		if a.value >= len(l.changes) || a.value != 0 && l.changes[a.value].device != a.device {
			t.Errorf("%s got %d, which no client has sent to it", a.device, a.value)
		} else if a.value != 0 {
			look(a, l.changes[a.value])
		}
	}
}

// arrivedOnce wants each change at most once, with a record that allows it, and each that was confirmed. It returns when each client's came.
func (l *deviceLogs) arrivedOnce(t testing.TB, allowed func(value int, c *change) bool) map[string][]time.Time {
	times, arrived := map[string][]time.Time{}, map[int]bool{}
	l.eachChange(t, func(a arrival, c *change) {
		if arrived[a.value] {
			t.Errorf("%s got change %d twice", a.device, a.value)
		}
		if !allowed(a.value, c) {
			t.Errorf("%s got change %d of %s through %s, which the audit does not allow", a.device, a.value, c.client, c.via.name)
		}
		arrived[a.value], times[c.client] = true, append(times[c.client], a.at)
	})
	for value, c := range l.changes {
		if c != nil && c.confirmed && !arrived[value] {
			t.Errorf("change %d was confirmed to %s, and is not in the device's log; it went through %s, and that the audit allows it is %v",
				value, c.client, c.via.name, allowed(value, c))
		}
	}
	return times
}
