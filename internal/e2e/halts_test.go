package e2e

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reeflexd/internal/audit"
	"reeflexd/internal/check"
	"reeflexd/store"
)

const haltsFile = "reeflexd.halts"

// withStoreAway runs the daemon while its store is elsewhere, and puts that back unharmed.
func (g *gateway) withStoreAway(meanwhile func()) {
	g.t.Helper()
	path := g.state(store.FileName)
	must(g.t, errors.Join(os.Rename(path, path+".away"), os.WriteFile(path, nil, 0o600)))
	g.start()
	contains(g.t, g.cli("status"), "FAULT")
	meanwhile()
	g.kill()
	must(g.t, os.Rename(path+".away", path))
}

func TestWhatIsFrozenOrDisabledWithNoStoreOutlastsItsMending(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	g.stop()
	g.withStoreAway(func() {
		equal(t, "whether the freeze is said to be unsaved", strings.Contains(g.cli("freeze", "--reason", "gas leak"), "not yet on disk"), false)
	})
	g.withStoreAway(func() {
		contains(t, g.cli("status"), "gas leak")
		g.cli("point", "disable", "oven.temp_sp", "--reason", "loose sensor")
	})

	g.start()
	status := g.cli("status")
	contains(t, status, "FROZEN", "gas leak")
	equal(t, "whether the store is still blamed", strings.Contains(status, "cannot be used"), false)
	contains(t, g.cli("point", "list"), "oven.temp_sp", "loose sensor")
	equal(t, "the records", len(g.records(audit.Freeze))+len(g.records(audit.Disable)), 2)
	g.cli("unfreeze")
	g.cli("point", "enable", "oven.temp_sp")
	check.Eventually(t, "the file is gone", func() bool {
		_, err := os.Stat(g.state(haltsFile))
		return errors.Is(err, fs.ErrNotExist)
	})
	g.stop()
	g.withStoreAway(func() {})
	g.start()
	g.oven().expect(passed, tempSP, 300)
}

func TestAHaltThatNoFileTakesIsNotConfirmedAndOneThatCannotBeReadFreezes(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	g.stop()
	must(t, os.Mkdir(g.state(haltsFile+".new"), 0o700))
	g.withStoreAway(func() { contains(t, g.cli("freeze"), "not yet on disk", "will not outlast the restart") })

	must(t, os.WriteFile(g.state(haltsFile), []byte(`{"freeze":{"gate`), 0o600))
	g.start()
	contains(t, g.cli("status"), "FROZEN", haltsFile)
}

func TestAFileOfHaltsThatCannotBeReadStillFreezesAfterASecondRunWithNoStore(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	g.stop()
	must(t, os.WriteFile(g.state(haltsFile), []byte(`{"freeze":{"gate`), 0o600))
	g.withStoreAway(func() { g.cli("point", "disable", "oven.temp_sp") })
	g.start()
	contains(t, g.cli("status"), "FROZEN", haltsFile)
}

func TestAFreezeThatWasGivenWithNoStoreOutlastsARestore(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	backup := filepath.Join(t.TempDir(), "backup")
	g.cli("backup", backup)
	g.stop()
	must(t, os.WriteFile(g.state(store.FileName), nil, 0o600))
	g.start()
	g.cli("freeze", "--reason", "gas leak")
	g.stop()
	g.cli("restore", backup)
	g.start()
	contains(t, g.cli("status"), "gas leak")
}

func TestAFreezeThatWasGivenWithNoStoreIsInForceInTheClusterThatTheBoxBegins(t *testing.T) {
	t.Parallel()
	c := newTrio(t, nil)
	c.b.edit(c.b.section, "\n# alone\n")
	c.b.start()
	c.b.stop()
	c.b.withStoreAway(func() { c.b.cli("freeze", "--reason", "gas leak") })
	c.b.edit("\n# alone\n", c.b.section)
	contains(t, c.startEach((*gateway).start).cli("status"), "FROZEN", "gas leak")
}
