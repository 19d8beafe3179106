//go:build interop

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"reeflexd/internal/audit"
	"reeflexd/internal/door/control"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// newSetpointTrio has the default timeout, for which an heir may have to wait.
func newSetpointTrio(t testing.TB, points int) *trio {
	c := newTrio(t, func(*partner) string { return ample })
	for _, m := range []*partner{c.a, c.b} {
		m.replaceOvenPack(benchPack(points))
		m.edit("timeout = \"3s\"\n", "")
	}
	return c
}

func delaySyncs(delay time.Duration) (straceFlags []string) {
	return []string{"-f", "-o", os.DevNull, "-e", "trace=fsync,fdatasync", "-e", fmt.Sprintf("inject=fsync,fdatasync:delay_exit=%d", delay.Microseconds())}
}

// slowSyncs starts a daemon whose every sync takes that much longer.
func slowSyncs(delay time.Duration) func(*gateway) {
	return func(g *gateway) {
		// strace stops the daemon at its syncs and nowhere else. With -D the daemon is this process's child.
		g.process = spawn(g.t, "strace", slices.Concat(delaySyncs(delay), []string{"-D", "--seccomp-bpf", binary}, g.args("run"))...)
		g.await("msg=ready")
	}
}

// BenchmarkTakeover times from the end of the active member to the heir's first governed write. A client writes every 100 ms
// until then, and tries the heir every 5 ms. No address moves.
func BenchmarkTakeover(b *testing.B) {
	for _, o := range []struct {
		name string
		end  func(*partner)
	}{
		{"death", (*partner).kill},
		{"handover", func(m *partner) {
			_, err := control.Handover.Ask(m.t.Context(), m.control(), control.Handing{})
			must(m.t, err)
		}},
	} {
		b.Run(o.name, func(b *testing.B) {
			c, value := newSetpointTrio(b, 1), uint16(300)
			c.startEach((*gateway).start)
			next := func(m *partner) bool {
				value = 300 + (value+1)%500
				return m.write(0, value) == passed
			}
			var gaps []float64
			for b.Loop() {
				old := c.whole()
				var client sync.WaitGroup
				var ended atomic.Bool
				client.Go(func() {
					for ; !ended.Load(); time.Sleep(100 * time.Millisecond) {
						old.write(0, 200+uint16(rand.N(100)))
					}
				})
				time.Sleep(500*time.Millisecond + rand.N(100*time.Millisecond))
				began := time.Now()
				o.end(old)
				ended.Store(true)
				for ; !next(c.other(old)); time.Sleep(5 * time.Millisecond) {
					equal(b, "that the heir serves in time", time.Since(began) < patience, true)
				}
				gaps = append(gaps, time.Since(began).Seconds())
				if client.Wait(); old.look() == nil {
					old.start()
				}
			}
			slices.Sort(gaps)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(gaps[len(gaps)/2], "s-median")
			b.ReportMetric(gaps[len(gaps)-1], "s-longest")
		})
	}
}

// BenchmarkReplicated sets a cluster beside a single box. For the writes, each sync takes 10 ms.
func BenchmarkReplicated(b *testing.B) {
	read := modbustest.Read(ot.Holding, 0, 1)
	for _, work := range []struct {
		name     string
		start    func(*gateway)
		pdu      func() func() []byte
		perRound int
	}{
		{"write", slowSyncs(10 * time.Millisecond), func() func() []byte { return changing(0, 1) }, 10},
		{"read", (*gateway).start, func() func() []byte { return func() []byte { return read } }, 100},
	} {
		b.Run(work.name, func(b *testing.B) {
			g, _ := newSetpoints(b, 1, "")
			work.start(g)
			active := newSetpointTrio(b, 1).startEach(work.start)
			active.awaitWrite(passed, 0, 200)
			single, replicated := g.oven().repeats("single", work.pdu()), connect(b, "", active.ovenPort, 1).repeats("cluster", work.pdu())
			interleave(b, work.perRound, single, replicated)
			b.ReportMetric(replicated.p50()/single.p50(), "x-single")
		})
	}
}

var clusterSoakFor = flag.Duration("cluster-soak", 6*time.Second, "how long each soak of a cluster lasts")

func TestABusyOrSlowDiskedBoxCausesNoTakeover(t *testing.T) {
	const writers = 8
	for name, trouble := range map[string]func(*partner) []*process{"slow disk": slowItsDisk, "busy": crowdItsCore} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newSetpointTrio(t, writers)
			c.a.edit("[clients.tuner]", "timeout = '10s'\n[clients.tuner]")
			c.b.edit("[clients.tuner]", "timeout = '10s'\n[clients.tuner]")
			active := c.startEach((*gateway).start)
			active.awaitWrite(passed, 0, 200)
			before := active.arrivals()
			for _, troubled := range []*partner{c.other(active), active} {
				causes := trouble(troubled)
				written, failed := active.writeFor(*clusterSoakFor/2, writers)
				for _, p := range causes {
					p.kill()
				}
				t.Logf("with %s active and %s in trouble, %d writes passed and %d did not", active.name, troubled.name, written, failed)
				equal(t, "the active member", c.whole().name, active.name)
				equal(t, "the times that a member became active", active.arrivals(), before)
				equal(t, "that writes passed", written >= writers, true)
			}
		})
	}
}

// slowItsDisk makes a sync take longer than a member may be silent.
func slowItsDisk(m *partner) []*process {
	p := spawn(m.t, "strace", append(delaySyncs(800*time.Millisecond), "-p", fmt.Sprint(m.cmd.Process.Pid))...)
	p.await("attached")
	return []*process{p}
}

// crowdItsCore gives the daemon one core, which three other programs want all of.
func crowdItsCore(m *partner) (crowd []*process) {
	runIn(m.t.(*testing.T), "", "taskset", "--all-tasks", "--cpu-list", "--pid", "0", fmt.Sprint(m.cmd.Process.Pid))
	for range 3 {
		crowd = append(crowd, spawn(m.t, "taskset", "--cpu-list", "0", "bash", "-c", fmt.Sprintf("while ((SECONDS < %.0f)); do :; done", (*clusterSoakFor+patience).Seconds())))
	}
	return crowd
}

// arrivals counts the times that any member has begun to serve.
func (m *partner) arrivals() (n int) {
	for _, r := range m.records(audit.Cluster) {
		if strings.HasSuffix(r.Reason, " is active") || strings.Contains(r.Reason, "has taken over") {
			n++
		}
	}
	return n
}

func (m *partner) writeFor(length time.Duration, writers int) (written, failed int) {
	ctx, cancel := context.WithTimeout(m.t.Context(), length)
	defer cancel()
	var passes, failures atomic.Int32
	together(writers, 1, func(i int) {
		client, pdu := connect(m.t, "", m.ovenPort, 1), changing(uint16(i), 1)
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			if client.send(pdu()) == passed {
				passes.Add(1)
			} else {
				failures.Add(1)
			}
		}
	})()
	return int(passes.Load()), int(failures.Load())
}
