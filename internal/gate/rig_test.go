package gate

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/ot"
	"reeflexd/ot/modbus"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/store"
)

var (
	lead      = Act{Person: "lead"}
	addresses = map[string]string{
		"tuner": "127.0.0.2", "agent": "127.0.0.3", "scada": "127.0.0.4", "historian": "127.0.0.5",
		"bulk": "127.0.0.6", "slow": "127.0.0.7", "stranger": "127.0.0.99",
	}
)

// A rig is the real gate, store and relay before a test device, with a clock and a disk that the test controls.
type rig struct {
	t      testing.TB
	dir    string
	device *modbustest.Device
	// shown is what reads give while the device lags, and writes is what it does with those.
	shown  *modbustest.Memory
	writes string

	*Gate
	store *store.Store
	// gap is what the next start is told that the store has lost.
	gap   *store.Gap
	relay *modbus.Relay

	control sync.Mutex
	now     holds.Instant
	disk    func() error
	result  ot.Result
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, dir: t.TempDir(), device: modbustest.NewDevice(t)}
	r.now.Wall = time.Date(2027, 1, 1, 10, 0, 0, 0, time.UTC)
	check.Must(t, os.CopyFS(r.dir, os.DirFS("../../testdata")))
	r.edit("reeflexd.toml", "127.0.0.1:1\"", r.device.Addr()+`"`)
	// What another test sends to a port that it once had must not get into this audit.
	r.edit("reeflexd.toml", `listen = "127.0.0.1:0"`, `listen = "127.0.0.100:0"`)
	r.device.Set(ot.Holding, 10, 0x047E)
	r.device.Set(ot.Holding, 100, 550)
	r.start()
	t.Cleanup(r.stop)
	return r
}

func (r *rig) edit(name, old, replacement string) {
	r.t.Helper()
	path := filepath.Join(r.dir, name)
	text, err := os.ReadFile(path)
	check.Must(r.t, err)
	if !strings.Contains(string(text), old) {
		r.t.Fatalf("%s has no %q", name, old)
	}
	check.Must(r.t, os.WriteFile(path, []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
}

func (r *rig) start() {
	cfg, err := config.Load(filepath.Join(r.dir, "reeflexd.toml"))
	check.Must(r.t, err)
	journal, state, err := store.Open(r.dir, store.Options{Failpoint: r.failpoint})
	check.Must(r.t, err)
	r.store, state.Gap = journal, cmp.Or(state.Gap, r.gap)
	r.change(func() { r.now.Uptime = holds.Span(state.Uptime) })
	r.Gate, err = New(cfg, state, journal, r.time)
	check.Must(r.t, err)
	d := cfg.Devices["plant"]
	r.relay, err = modbus.Start([]modbus.Device{{
		Name: d.Name, Listen: d.Listen, Upstream: d.Upstream, Unit: 1, UpstreamUnit: 1, Timeout: d.Timeout, MaxInflight: 4, ReadWith: 3,
	}}, watcher{r.Gate, r}, slog.New(slog.DiscardHandler))
	check.Must(r.t, err)
}

// stop also checks the chain, whatever the test was about.
func (r *rig) stop() {
	r.setDisk(nil)
	check.Must(r.t, r.relay.Close())
	r.Stop()
	r.flush()
	_, err := r.store.Verify()
	check.Must(r.t, errors.Join(err, r.store.Close()))
}

func (r *rig) restart() {
	r.stop()
	r.start()
}

// crash keeps what the gate had handed to the store, and nothing that it had only in memory.
func (r *rig) crash() {
	r.flush()
	check.Must(r.t, errors.Join(r.relay.Close(), r.store.Close()))
	r.start()
}

func (r *rig) change(change func()) {
	r.control.Lock()
	defer r.control.Unlock()
	change()
}

func (r *rig) time() (now holds.Instant) {
	r.change(func() { now = r.now })
	return now
}

func (r *rig) wait(d time.Duration) {
	r.change(func() { r.now = r.now.Add(d) })
	r.Tick()
}

func (r *rig) failpoint() error {
	var disk func() error
	if r.change(func() { disk = r.disk }); disk == nil {
		return nil
	}
	return disk()
}

func (r *rig) setDisk(disk func() error) { r.change(func() { r.disk = disk }) }

func (r *rig) flush() {
	check.Eventually(r.t, "the disk has everything", func() bool {
		commit := r.store.Flush()
		<-commit.Done()
		return commit.Err() == nil
	})
}

// stallDisk makes commits hang. Its channel is closed once one does.
func (r *rig) stallDisk() (stalled <-chan struct{}, resume func()) {
	r.flush()
	entered, release := make(chan struct{}), make(chan struct{})
	enter := sync.OnceFunc(func() { close(entered) })
	resume = sync.OnceFunc(func() { close(release) })
	r.t.Cleanup(resume)
	r.setDisk(func() error {
		enter()
		<-release
		return nil
	})
	return entered, resume
}

func (r *rig) records(kind audit.Kind) (records []audit.Record) {
	r.flush()
	for stored, err := range r.store.Records(0, math.MaxUint64) {
		check.Must(r.t, err)
		var record audit.Record
		if check.Must(r.t, json.Unmarshal(stored.Body, &record)); record.Kind == kind {
			records = append(records, record)
		}
	}
	return records
}

func (r *rig) connect(client string) *modbustest.Client {
	return modbustest.NewClient(r.t, addresses[client], r.relay.Addr("plant").String())
}

// send returns the exception, or 0. It may be called from any goroutine.
func (r *rig) send(client string, pdu []byte) byte {
	conn, err := modbustest.Dial(addresses[client], r.relay.Addr("plant").String())
	if err == nil {
		defer conn.Close()
		conn.Timeout = check.Patience
		pdu, err = conn.Do(1, pdu)
	}
	if err != nil {
		r.t.Errorf("%s: %v", client, err)
		return 0xFF
	}
	return modbustest.Exception(pdu)
}

func (r *rig) sendAside(client string, pdu []byte) <-chan byte {
	answer := make(chan byte, 1)
	go func() { answer <- r.send(client, pdu) }()
	return answer
}

func (r *rig) lastResult() (result ot.Result) {
	r.change(func() { result = r.result })
	return result
}

// A watcher keeps what the gate told the relay, which is more than Modbus can tell a client.
type watcher struct {
	*Gate
	rig *rig
}

func (w watcher) Enter(ctx context.Context, request *ot.Request) ot.Passage {
	return watched{w.Gate.Enter(ctx, request), w.rig}
}

type watched struct {
	ot.Passage
	rig *rig
}

func (w watched) Finish() ot.Result {
	result := w.Passage.Finish()
	w.rig.change(func() { w.rig.result = result })
	return result
}
