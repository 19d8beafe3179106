package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	"reeflexd/budgets"
	"reeflexd/internal/audit"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// breakDisk makes every write of the daemon to a file fail, until the function that it returns is called.
func (g *gateway) breakDisk() (repair func()) {
	var before unix.Rlimit
	must(g.t, unix.Prlimit(g.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &before))
	must(g.t, unix.Prlimit(g.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: before.Max}, nil))
	return func() { must(g.t, unix.Prlimit(g.cmd.Process.Pid, unix.RLIMIT_FSIZE, &before, nil)) }
}

func TestAFailingDiskRefusesChargedWritesAloneAndRecoversByItself(t *testing.T) {
	t.Parallel()
	const runBit = 1 << 3
	g, device := startOven(t, "")
	device.Set(ot.Holding, controlWord, runBit)
	m := g.oven()
	m.expect(passed, tempSP, 210)
	repair := g.breakDisk()

	m.expect(refused, tempSP, 220)
	m.expect(refused, tempSP, 230)
	equal(t, "the exception to a read", m.send(modbustest.Read(ot.Holding, tempSP, 1)), passed)
	m.expect(passed, watchdog, 1)
	m.expect(passed, tempSP, 210)
	m.expect(passed, controlWord, 0)
	equal(t, "the setpoint", device.Get(ot.Holding, tempSP), 210)
	contains(t, g.cli("status"), "FAILING")
	contains(t, g.cli("freeze"), "in force, but not yet on disk")
	if out, err := g.try("unfreeze"); err == nil {
		t.Fatalf("unfreeze went unrecorded: %s", out)
	}

	repair()
	eventually(t, "the disk is well", func() bool { return g.status().Disk.OK })
	g.kill()
	g.start()
	equal(t, "frozen", g.status().Frozen, true)
	g.cli("unfreeze")
	g.oven().expect(passed, tempSP, 220)
	equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), 2)
	equal(t, "the decisions recorded", len(g.records(audit.Decision)), 7)
}
