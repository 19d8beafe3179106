// Package e2e tests the built binary from outside, through its sockets and files.
package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/budgets"
	"reeflexd/decide/holds"
	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/internal/config"
	"reeflexd/internal/door/control"
	"reeflexd/internal/door/view"
	"reeflexd/mappings"
)

// patience bounds every wait. It is never what a test measures.
const patience = 30 * time.Second

var binary string

func TestMain(m *testing.M) {
	check.MostlyWaiting()
	os.Exit(withBinary(m))
}

func withBinary(m *testing.M) int {
	dir, err := os.MkdirTemp("", "reeflexd-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "reeflexd")
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "reeflexd/cmd/reeflexd").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building reeflexd: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

// preamble starts every configuration. Whoever runs the tests is the operator "lead".
var preamble = fmt.Sprintf(`site = "north"
gateway = "edge-1"
state_dir = "state"
packs_dir = "mappings"
required_reviews = 0

[people.lead]
roles = ["operator"]
unix_user = "%d"
`, os.Getuid())

// modbusDevice configures a production device with the pack of the same name, and a timeout that a busy machine meets.
func modbusDevice(name, upstream string, unit int) string {
	return fmt.Sprintf(`
[devices.%[1]s]
protocol = "modbus"
listen = "127.0.0.1:0"
upstream = "tcp://%[2]s"
unit = %[3]d
environment = "production"
pack = "%[1]s"
timeout = "10s"
`, name, upstream, unit)
}

// A process is a program that a test started, and that ends with the test.
type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output lockedBuffer
	exited chan struct{}
}

func spawn(t testing.TB, name string, args ...string) *process {
	t.Helper()
	return launch(t, exec.Command(name, args...))
}

// launch starts a command. Its standard output also goes where the command says.
func launch(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p, name := &process{t: t, cmd: cmd, exited: make(chan struct{})}, cmd.Path
	if cmd.Stderr = &p.output; cmd.Stdout == nil {
		cmd.Stdout = &p.output
	} else {
		cmd.Stdout = io.MultiWriter(cmd.Stdout, &p.output)
	}
	if err := p.cmd.Start(); err != nil {
		t.Fatalf("starting %s: %v", name, err)
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState has the result.
		close(p.exited)
	}()
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			t.Logf("%s printed:\n%s", name, p.output.tail())
		}
	})
	return p
}

// kill is kill -9.
func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have exited.
	<-p.exited
}

// stop sends SIGTERM, and wants a clean exit.
func (p *process) stop() {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	p.awaitExit()
}

func (p *process) awaitExit() {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatal("it did not stop")
	}
	if !p.cmd.ProcessState.Success() {
		p.t.Fatalf("it ended with %v", p.cmd.ProcessState)
	}
}

// await waits until the process has printed some text.
func (p *process) await(text string) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%s prints %q", p.cmd.Path, text), func() bool {
		if strings.Contains(p.output.String(), text) {
			return true
		}
		select {
		case <-p.exited:
			if !strings.Contains(p.output.String(), text) {
				p.t.Fatalf("%s exited without printing %q", p.cmd.Path, text)
			}
		default:
		}
		return false
	})
}

// A gateway is a folder with a configuration and the example packs, and the daemon that runs from it.
type gateway struct {
	*process
	t   testing.TB
	dir string
	// capped runs the daemon and the commands under memoryCap.
	capped bool
}

// memoryCap, in KiB, bounds a process's writable memory, whether touched or not. Beyond it a Go program dies.
// The stacks of threads count too, so a capped process has two cores on any machine.
const memoryCap = 512 << 10

// newGateway writes a configuration that goes on from the preamble, and does not start.
func newGateway(t testing.TB, config string) *gateway {
	t.Helper()
	g := &gateway{t: t, dir: t.TempDir()}
	must(t, os.CopyFS(filepath.Join(g.dir, "mappings"), mappings.FS))
	g.put("reeflexd.toml", preamble+config)
	return g
}

func startGateway(t testing.TB, config string) *gateway {
	t.Helper()
	g := newGateway(t, config)
	g.start()
	return g
}

func startCapped(t testing.TB, config string) *gateway {
	t.Helper()
	g := newGateway(t, config)
	g.capped = true
	g.start()
	return g
}

func (g *gateway) put(name, text string) {
	g.t.Helper()
	path := filepath.Join(g.dir, name)
	must(g.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(g.t, os.WriteFile(path, []byte(text), 0o600))
}

// replaceOvenPack puts a pack of one file in the place of the example.
func (g *gateway) replaceOvenPack(text string) {
	g.t.Helper()
	must(g.t, os.RemoveAll(filepath.Join(g.dir, "mappings", "oven")))
	g.put("mappings/oven/pack.toml", text)
}

func (g *gateway) args(args ...string) []string {
	return append([]string{"--config", filepath.Join(g.dir, "reeflexd.toml")}, args...)
}

func (g *gateway) command(args ...string) *exec.Cmd {
	if g.capped {
		return exec.Command("sh", append([]string{"-c", fmt.Sprintf(`ulimit -d %d && GOMAXPROCS=2 exec "$0" "$@"`, memoryCap), binary}, g.args(args...)...)...)
	}
	return exec.Command(binary, g.args(args...)...)
}

func (g *gateway) start() {
	g.t.Helper()
	g.process = launch(g.t, g.command("run"))
	g.await("msg=ready")
}

// try runs a command of the CLI, and returns all that it printed.
func (g *gateway) try(args ...string) (string, error) {
	out, err := g.command(args...).CombinedOutput()
	return string(out), err
}

func (g *gateway) cli(args ...string) string {
	g.t.Helper()
	out, err := g.try(args...)
	if err != nil {
		g.t.Fatalf("reeflexd %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

func cliJSON[T any](g *gateway, args ...string) (value T) {
	g.t.Helper()
	// A command that takes a second tells its progress on standard error.
	var told strings.Builder
	cmd := g.command(append(args, "--json")...)
	cmd.Stderr = &told
	out, err := cmd.Output()
	if err != nil {
		g.t.Fatalf("reeflexd %s: %v\n%s%s", strings.Join(args, " "), err, out, told.String())
	}
	must(g.t, json.Unmarshal(out, &value))
	return value
}

// askDaemon makes the call that a command would make, without the cost of starting a program.
func askDaemon[In, Out any](g *gateway, call func(context.Context, *control.Client, In) (Out, error), in In) Out {
	g.t.Helper()
	stateDir, err := config.DaemonDir(filepath.Join(g.dir, "reeflexd.toml"))
	must(g.t, err)
	out, err := call(context.Background(), control.NewClient(stateDir), in)
	must(g.t, err)
	return out
}

func (g *gateway) status() view.Status {
	g.t.Helper()
	return askDaemon(g, control.Status.Ask, control.None{})
}

func (g *gateway) addr(device string) string {
	g.t.Helper()
	for _, d := range g.status().Devices {
		if d.Name == device {
			return d.Listen
		}
	}
	g.t.Fatalf("status shows no device %s", device)
	return ""
}

func (g *gateway) pending() []view.Hold {
	g.t.Helper()
	return askDaemon(g, control.Holds.Ask, []holds.Status{holds.Pending})
}

func (g *gateway) onlyHold() view.Hold {
	g.t.Helper()
	pending := g.pending()
	if len(pending) != 1 {
		g.t.Fatalf("%d holds are pending, want 1", len(pending))
	}
	return pending[0]
}

func (g *gateway) used(client string, dimension budgets.Dimension) (used float64) {
	for _, gauge := range askDaemon(g, control.Budgets.Ask, control.None{}).Gauges {
		if gauge.Client == client && gauge.Dimension == dimension {
			used += gauge.Used
		}
	}
	return used
}

// records verifies the chain, and returns the records of one kind.
func (g *gateway) records(kind audit.Kind) (records []audit.Record) {
	g.t.Helper()
	g.cli("audit", "verify")
	for line := range bytes.Lines([]byte(g.cli("audit", "export"))) {
		var r audit.Record
		if must(g.t, json.Unmarshal(line, &r)); r.Kind == kind {
			records = append(records, r)
		}
	}
	return records
}
