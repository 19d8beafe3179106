//go:build interop

package e2e

import (
	"context"
	bigendian "encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/budgets"
	"reeflexd/decide"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/door/control"
	"reeflexd/internal/gate"
	"reeflexd/ot/modbus/modbustest"
)

const workedOven = `format = 1
pack = "oven"
version = "1"
modbus = { addressing = "wire", word_order = "high-first" }
[points]
run = { holding = 0, type = "uint16", verb = "mode", values = { stopped = 0, running = 1 }, safe = "stopped", carries = ["stopper"], stops = ["stopper"] }
stopper = { holding = 1, type = "uint16", unit = "rpm", verb = "set", range = [0, 65535] }
steady = { holding = 100, type = "uint16", unit = "rpm", verb = "set", range = [0, 65535] }
capped = { holding = 101, type = "uint16", unit = "rpm", verb = "set", range = [0, 65535] }
asker = { holding = 102, type = "uint16", unit = "rpm", verb = "set", range = [0, 65535], approvals = 1 }
`

// A worker is a client with a point of its own name.
type worker struct {
	name, from string
	register   uint16
	writes     int
}

var workers = []worker{{"stopper", "127.0.0.2", 1, 1e6}, {"steady", "127.0.0.3", 100, 1e6}, {"capped", "127.0.0.4", 101, 5}, {"asker", "127.0.0.5", 102, 1e6}}

// A workedTrio has clients and an operator at both gateways all the time. The stopper's stops carry a value, so a member that is cut off has charges to merge.
type workedTrio struct {
	*trio
	*deviceLogs
	rest func()
	// granted counts the writes that may have been granted to capped.
	granted atomic.Int32
	// freezes has the reason of each freeze that must be in the chain.
	freezes []string
}

func startWorkedTrio(t *testing.T) *workedTrio {
	w := &workedTrio{deviceLogs: newDeviceLogs(), trio: newTrio(t, func(*partner) (clients string) {
		for _, c := range workers {
			clients += fmt.Sprintf("\n[clients.%[1]s]\nfrom = ['%[2]s']\nwrite = ['oven.run', 'oven.%[1]s']\nwrites_per_second = 'unlimited'\n"+
				"budgets = { window = '24h', physical_writes = %[3]d, physical_envelope = 'unlimited', objects_touched = 'unlimited' }\n", c.name, c.from, c.writes)
		}
		return clients
	})}
	w.oven.SetHook(func(f modbustest.Frame) (action modbustest.Action) {
		if modbustest.IsWrite(f.PDU) {
			w.note("oven", int(bigendian.BigEndian.Uint16(f.PDU[len(f.PDU)-2:])))
			action.Delay = 5 * time.Millisecond // so that faults meet writes in flight
		}
		return action
	})
	for _, m := range w.all() {
		if m != w.w {
			m.replaceOvenPack(workedOven)
			m.edit(`"3s"`, `"1s"`)
		}
		m.start()
	}
	w.whole()

	ctx, cancel := context.WithCancel(t.Context())
	var working sync.WaitGroup
	w.rest = func() { cancel(); working.Wait() }
	t.Cleanup(w.rest)
	for _, m := range []*partner{w.a, w.b} {
		for _, c := range workers {
			working.Go(func() {
				w.repeat(ctx, change{client: c.name, device: "oven", via: m}, func(value int) bool { return c.write(ctx, m, uint16(value)) })
			})
		}
		working.Go(func() { w.operate(ctx, m) })
	}
	for _, c := range workers {
		w.awaitChange(c.name, time.Time{})
	}
	return w
}

// write sends a value again only after an answer which says that it was not sent.
func (c worker) write(ctx context.Context, m *partner, value uint16) (confirmed bool) {
	pdu := modbustest.WriteRegister(c.register, value)
	if c.name == "stopper" {
		pdu = modbustest.WriteRegisters(controlWord, 0, value)
	}
	for {
		answer := m.send(c.from, pdu)
		if answer != held || c.name != "asker" || ctx.Err() != nil {
			return answer == passed
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// operate approves what the asker asks, and grants capped one write at a time. Any of that may fail.
func (w *workedTrio) operate(ctx context.Context, m *partner) {
	for ; ctx.Err() == nil; time.Sleep(400 * time.Millisecond) {
		pending, _ := control.Holds.Ask(ctx, m.control(), []holds.Status{holds.Pending})
		for _, h := range pending {
			if h.Client == "asker" {
				_, _ = control.Resolve.Ask(ctx, m.control(), control.Resolution{ID: h.ID, Choice: gate.Approve})
			} else if w.granted.Load() < 900 {
				w.granted.Add(1)
				_, _ = control.Grant.Ask(ctx, m.control(), control.Granting{TopUp: audit.TopUp{
					Client: "capped", Budgets: map[budgets.Dimension]float64{budgets.PhysicalWrites: 1}, Seconds: 3600,
				}})
			}
		}
	}
}

func (w *workedTrio) awaitChange(client string, since time.Time) {
	w.t.Helper()
	w.awaitConfirmed(w.t, client, func(c *change) bool { return c.sent.After(since) })
}

// A chainSum is what a chain says.
type chainSum struct {
	// allowed has each client's values in the order of their decisions.
	allowed           map[string][]int
	grants, approvals int
	freezes           map[string]int
}

// sumUp wants no record twice.
func (w *workedTrio) sumUp(chain string) chainSum {
	sum, seen := chainSum{allowed: map[string][]int{}, freezes: map[string]int{}}, map[string]bool{}
	once := func(what ...any) {
		if key := fmt.Sprintln(what...); seen[key] {
			w.t.Errorf("the chain has twice: %s", key)
		} else {
			seen[key] = true
		}
	}
	for line := range strings.Lines(chain) {
		var r audit.Record
		switch must(w.t, json.Unmarshal([]byte(line), &r)); r.Kind {
		case audit.Decision:
			once(r.Kind, r.DecisionID, r.Rule)
			for _, write := range r.Writes {
				if *r.Decision == decide.Allow && write.Point == "oven."+r.Client {
					sum.allowed[r.Client] = append(sum.allowed[r.Client], int(write.To.Float()))
				}
			}
		case audit.Grant:
			once(r.Kind, r.GrantID)
			sum.grants++
		case audit.Hold:
			if r.Status == holds.Approved {
				once(r.Kind, r.HoldID)
				sum.approvals++
			}
		case audit.Freeze:
			once(r.Kind, r.Reason)
			sum.freezes[r.Reason]++
		case audit.Gap:
			w.t.Errorf("the chain has a gap: %s", line)
		}
	}
	return sum
}

// judge sets the device's own log beside the chain and the budgets.
func (w *workedTrio) judge() {
	w.awaitChange("steady", time.Now())
	w.rest()
	chain := w.sumUp(w.sameChain())
	// A member that is killed may lose the record of a stop, which does not wait for it.
	arrived := w.arrivedOnce(w.t, func(value int, c *change) bool {
		return c.client == "stopper" || slices.Contains(chain.allowed[c.client], value)
	})
	last := map[string]int{}
	w.eachChange(w.t, func(a arrival, c *change) {
		place := slices.Index(chain.allowed[c.client], a.value)
		if c.client != "stopper" && place < last[c.client] {
			w.t.Errorf("change %d of %s has come after one that was decided later", a.value, c.client)
		}
		last[c.client] = place
	})
	active := w.whole()
	for _, c := range workers {
		charged, allowed, got := int(active.used(c.name, budgets.PhysicalWrites)), len(chain.allowed[c.name]), len(arrived[c.name])
		if w.t.Logf("%s: %d arrived, %d are allowed, %d are charged", c.name, got, allowed, charged); charged > allowed || charged < got && c.name != "stopper" {
			w.t.Errorf("the charges of %s are wrong", c.name)
		}
	}
	if got := len(arrived["capped"]); got > workers[2].writes+chain.grants || chain.grants > int(w.granted.Load()) {
		w.t.Errorf("capped has made %d changes, with %d grants", got, chain.grants)
	}
	if got := len(arrived["asker"]); got > chain.approvals {
		w.t.Errorf("asker has made %d changes, with %d approvals", got, chain.approvals)
	}
	for _, reason := range w.freezes {
		equal(w.t, "the records of the freeze for "+reason, chain.freezes[reason], 1)
	}
}
