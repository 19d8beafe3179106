//go:build interop

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/config"
	"reeflexd/internal/gate"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/store"
)

// aged returns a stopped gateway whose audit has some more records, copies of
// a real write's, and whose tuner has some more charges in its window.
func aged(b *testing.B, records, charges int) *gateway {
	g, _ := startBusy(b, unlimited)
	g.oven().move(1)
	pair := []audit.Record{g.records(audit.Decision)[0], g.records(audit.Outcome)[0]}
	g.stop()
	cfg, err := config.Load(filepath.Join(g.dir, "reeflexd.toml"))
	must(b, err)
	journal, state, err := store.Open(cfg.StateDir, store.Options{})
	must(b, err)
	journal.StartArchiving(func() store.Policy { return store.Policy(cfg.Audit) })
	for i := range records {
		r := pair[i%2]
		r.Seq, r.DecisionID = 0, madeID(i/2)
		entry := store.Entry{Records: [][]byte{audit.Encode(r)}}
		if i < charges {
			entry.Charges = []budgets.Charge{state.Charges[i%len(state.Charges)]}
			entry.Charges[0].Until += time.Duration(i / len(state.Charges))
		}
		if journal.Append(entry, store.Later); i%100 == 99 {
			<-journal.Flush().Done()
			// No faster than the archiver, as in years of service.
			for i%1000 == 999 && archiverIsBusy(g) {
				time.Sleep(time.Millisecond)
			}
		}
	}
	must(b, journal.ArchiveTrouble())
	indexAll(b, g, journal)
	must(b, journal.Close())
	return g
}

func archiverIsBusy(g *gateway) bool {
	_, err := os.Stat(g.state(store.ArchiveFolder, "draft.tmp"))
	return err == nil
}

// firstWrite runs the daemon until it has decided one write. It learns the port from the log, so that nothing polls.
func (g *gateway) firstWrite(value uint16) (stop func()) {
	cmd := exec.Command(binary, g.args("run")...)
	log, err := cmd.StderrPipe()
	must(g.t, err)
	must(g.t, cmd.Start())
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if _, rest, found := strings.Cut(lines.Text(), " listen="); found {
			m := connect(g.t, "", strings.Fields(rest)[0], 1)
			defer m.Close()
			// The device may not be connected yet.
			for deadline := time.Now().Add(patience); m.send(modbustest.WriteRegister(tempSP, value)) != passed; {
				equal(g.t, "out of patience", time.Now().After(deadline), false)
			}
			return func() {
				must(g.t, cmd.Process.Signal(syscall.SIGTERM))
				must(g.t, cmd.Wait())
			}
		}
	}
	g.t.Fatalf("the daemon ended: %v", cmd.Wait())
	return nil
}

func BenchmarkStartToFirstWrite(b *testing.B) {
	gateways, trials := []*gateway{aged(b, 0, 0), aged(b, 1_000_000, 0)}, []*trial{{name: "empty"}, {name: "million"}}
	for value := uint16(2); b.Loop(); value++ {
		for i, g := range gateways {
			start := time.Now()
			stop := g.firstWrite(value % 1000)
			trials[i].samples = append(trials[i].samples, time.Since(start))
			stop()
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(trials[0].p50(), "empty-µs")
	b.ReportMetric(trials[1].p50(), "million-µs")
	b.ReportMetric(trials[1].p50()/trials[0].p50(), "x-empty")
}

// BenchmarkAgedStore writes, and reads the newest records, with 1,000,000 records and 100,000 charges.
// Give it few rounds (-benchtime 50x), or the empty store does not stay so.
func BenchmarkAgedStore(b *testing.B) {
	young, old := aged(b, 0, 0), aged(b, 1_000_000, 100_000)
	young.start()
	old.start()
	compare := func(name string, perRound int, of func(*gateway, string) *trial) {
		b.Run(name, func(b *testing.B) {
			empty, full := of(young, "empty"), of(old, "aged")
			interleave(b, perRound, empty, full)
			b.ReportMetric(full.p50()/empty.p50(), "x-empty")
		})
	}
	compare("write", 10, func(g *gateway, name string) *trial { return g.oven().repeats(name, changing(tempSP, 1)) })
	compare("tail", 1, func(g *gateway, name string) *trial { return &trial{name: name, do: func() { g.cli("audit", "tail") }} })
}

// written is how many bytes a process has made the kernel send to disks.
func written(b *testing.B, pid int) float64 {
	_, rest, _ := strings.Cut(readText(b, fmt.Sprintf("/proc/%d/io", pid)), "\nwrite_bytes: ")
	n, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	must(b, err)
	return n
}

// writtenAtRest waits for the archives and the index, which follow a burst by some seconds.
func writtenAtRest(b *testing.B, pid int) float64 {
	const longerThanTheIndexRests = 2500 * time.Millisecond
	for before := written(b, pid); ; {
		time.Sleep(longerThanTheIndexRests)
		now := written(b, pid)
		if now == before {
			return now
		}
		before = now
	}
}

// BenchmarkDiskBytesPerDecision is in the steady state, with archiving, trimming and indexing.
func BenchmarkDiskBytesPerDecision(b *testing.B) {
	for _, work := range []struct {
		name              string
		connections, each int
		// pause lets each outcome have a commit of its own.
		pause time.Duration
	}{{"lone", 1, 130, 230 * time.Millisecond}, {"back-to-back", 1, 8000, 0}, {"sixteen", 16, 1000, 0}} {
		b.Run(work.name, func(b *testing.B) {
			g, _ := startSetpoints(b, 16, "max_inflight = 16\n")
			var steps [16]*trial
			for i := range steps {
				steps[i] = g.oven().repeats(work.name, changing(uint16(i), 1))
			}
			together(16, 500, func(i int) { steps[i].do() })()
			before := writtenAtRest(b, g.cmd.Process.Pid)
			for b.Loop() {
				together(work.connections, work.each, func(i int) {
					steps[i].do()
					time.Sleep(work.pause)
				})()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((writtenAtRest(b, g.cmd.Process.Pid)-before)/float64(b.N*work.connections*work.each), "disk-B/decision")
		})
	}
}

// An idleDevice reads as zero, and takes every write.
type idleDevice struct{}

func (idleDevice) Read(_ context.Context, _ ot.Lane, _ []ot.Span, values []ot.Value) error {
	for i := range values {
		values[i] = ot.Word(0)
	}
	return nil
}

func (idleDevice) Send(_ context.Context, _ ot.Lane, claim func() bool) (ot.Outcome, error) {
	claim()
	return ot.Acknowledged, nil
}

// BenchmarkDiskBytesPerDay runs the gate and the store through a day on a clock of its own:
// every 100 ms a heartbeat, and a setpoint that stays as it is.
func BenchmarkDiskBytesPerDay(b *testing.B) {
	const cycle, day = 100 * time.Millisecond, 24 * time.Hour
	cfg, err := config.Load(filepath.Join(aged(b, 20_000, 0).dir, "reeflexd.toml"))
	must(b, err)
	journal, state, err := store.Open(cfg.StateDir, store.Options{})
	must(b, err)
	defer journal.Close()
	journal.StartArchiving(func() store.Policy { return store.Policy(cfg.Audit) })
	uptime, started := state.Uptime, time.Now().UTC().Truncate(time.Second)
	g, err := gate.New(cfg, state, journal, func() holds.Instant { return holds.Instant{Wall: started.Add(uptime), Uptime: holds.Span(uptime)} })
	must(b, err)
	write := func(register, value uint16) {
		request := &ot.Request{
			Client: ot.Client{Name: "tuner"}, Device: "oven", Ability: "modbus/write", Raw: make([]byte, 5), Link: idleDevice{},
			Writes: []ot.Write{{Address: ot.Address{Area: ot.Holding, Index: register}, Value: ot.Word(value)}},
		}
		equal(b, "the answer", g.Enter(context.Background(), request).Finish().Answer, ot.Forwarded)
	}
	before := written(b, os.Getpid())
	for b.Loop() {
		for i := range int(day / cycle) {
			uptime += cycle
			write(watchdog, uint16(i))
			write(tempSP, 0)
			if i%int(time.Second/cycle) == 0 {
				g.Tick()
				<-journal.Flush().Done()
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((written(b, os.Getpid())-before)/float64(b.N)/(1<<20), "disk-MiB/day")
}
