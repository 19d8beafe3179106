package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"reeflexd/budgets"
	"reeflexd/internal/audit"
	ut "reeflexd/ot/opcua/opcuatest"
	"reeflexd/store"
)

const block = 4 << 10

func (g *gateway) spoil(name string, change func(content []byte)) {
	content := []byte(readText(g.t, g.state(name)))
	change(content)
	must(g.t, os.WriteFile(g.state(name), content, 0o600))
}

// staysFrozenWithAGap starts a gateway that has lost records while it was frozen, and ends its freeze for good.
func (g *gateway) staysFrozenWithAGap(by string) {
	g.t.Helper()
	g.start()
	contains(g.t, g.cli("status"), "FROZEN by "+by, "WARNING")
	g.await("the store needs attention")
	g.oven().expect(refused, tempSP, 300)
	g.oven().expect(passed, watchdog, 1)
	equal(g.t, "the gaps", len(g.records(audit.Gap)), 1)
	contains(g.t, g.cli("audit", "verify"), "GAP, as record")

	g.cli("unfreeze")
	g.kill()
	g.start()
	status := g.status()
	equal(g.t, "frozen again", status.Frozen, false)
	equal(g.t, "the warning", status.Disk.Warning, "")
	g.oven().expect(passed, tempSP, 300)
}

func TestALostEndOfTheLogLiftsNoFreeze(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(log []byte){
		"zeroed":  func(log []byte) { clear(log[block:]) },
		"spoiled": func(log []byte) { log[bytes.LastIndex(log, []byte("for the test"))] ^= 1 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, _ := startOven(t, "")
			g.oven().expect(passed, tempSP, 210)
			g.cli("point", "disable", "oven.fan_speed")
			g.cli("freeze", "--reason", "for the test")
			g.kill()
			g.spoil(store.LogName, spoil)
			contains(t, g.fails(1, "audit", "verify"), "are gone")
			g.staysFrozenWithAGap("human:lead")
			g.oven().expect(refused, tempSP+1, 5)
		})
	}
}

func TestLostChargesFreezeTheGateway(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	g.cli("audit", "verify")
	g.oven().expect(passed, tempSP, 210)
	g.kill()
	g.spoil(store.LogName, func(log []byte) { clear(log[block:]) })
	g.staysFrozenWithAGap("reeflexd")
}

func TestAFreezeOnAFailingDiskOutlastsARestart(t *testing.T) {
	t.Parallel()
	// A limit on the size of files stands for the disk. The larger one leaves the freeze file, but not the log's end.
	for by, limit := range map[string]uint64{"human:lead": 32 * block, "reeflexd": 0} {
		g, _ := startOven(t, "")
		for i := range 32 {
			g.cli([]string{"freeze", "unfreeze"}[i%2])
		}
		must(t, unix.Prlimit(g.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: limit, Max: limit}, nil))
		contains(t, g.cli("freeze"), "in force, but not yet on disk")
		g.kill()
		g.staysFrozenWithAGap(by)
	}
}

func TestOneSpoiledMetaPageCostsNothing(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	for i, page := range []int{0, 1, 1, 0} {
		g.oven().expect(passed, tempSP, uint16(210+i))
		g.kill()
		g.spoil(store.FileName, func(db []byte) { clear(db[page*os.Getpagesize():][:64]) })
		g.start()
		equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), float64(i+1))
	}
	equal(t, "the gaps", len(g.records(audit.Gap)), 0)
}

func TestASpareIsTheSameGateway(t *testing.T) {
	t.Parallel()
	g, device := startLine(t, linePoints, opcuaTuner(t))
	own, err := g.pki().Own()
	must(t, err)
	backup := filepath.Join(t.TempDir(), "backup")
	g.cli("backup", backup)
	g.kill()

	// The spare has been tried once, and so has a store and a certificate of its own.
	must(t, os.RemoveAll(g.state()))
	g.start()
	g.stop()
	contains(t, g.fails(1, "restore", backup), "On a spare")
	for _, name := range []string{store.FileName, store.LogName} {
		must(t, os.Remove(g.state(name)))
	}
	contains(t, g.cli("restore", backup), "taken from the backup", "pki")

	g.start()
	g.awaitDevices()
	again, err := g.pki().Own()
	must(t, err)
	equal(t, "the certificate", again.Fingerprint, own.Fingerprint)
	device.Set("Mode", int32(1))
	answered(t, "Good", g.line().Write(ut.Item("Mode", int32(0)))...)
	equal(t, "the faults", len(g.status().Faults), 0)
}
