package e2e

import (
	"archive/zip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reeflexd/budgets"
	"reeflexd/internal/audit"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/store"
)

// release010 is what 0.1.0 left when it was killed: a signed pack; a store of format 1 with two archives, 330 charged
// writes that spend the tuner's budget, a hold, a disabled point and a freeze; and a backup from after 251 writes.
const (
	release010     = "testdata/release-0.1.0.zip"
	release010Head = `"seq":666,"time":"2027-01-02T05:02:15.256Z","kind":"freeze","reason":"upgrade","by":"human:lead",` +
		`"hash":"58057ba1ce98165622ad7ae468cfa6ebdf127e9e937cd66822712788d40f555d"}` + "\n"
)

func unpackRelease(t *testing.T, path string) *gateway {
	files, err := zip.OpenReader(path)
	must(t, err)
	defer files.Close()
	g, device := &gateway{t: t, dir: t.TempDir()}, modbustest.NewDevice(t)
	must(t, os.CopyFS(g.dir, files))
	device.Set(ot.Holding, tempSP, 530)
	g.put("reeflexd.toml", strings.Replace(preamble, "required_reviews = 0", "required_reviews = 1", 1)+
		modbusDevice("oven", device.Addr(), 1)+readText(t, filepath.Join(g.dir, "settings.toml")))
	return g
}

func TestWhatAnEarlierReleaseStoredOpensWhole(t *testing.T) {
	g := unpackRelease(t, release010)
	untouched, before := readText(t, g.state(store.FileName)), g.cli("audit", "export")
	equal(t, "the export ends at the head", strings.HasSuffix(before, release010Head), true)
	g.cli("backup", filepath.Join(g.dir, "before"))
	equal(t, "reading left the store as it was", readText(t, g.state(store.FileName)) == untouched, true)

	for _, end := range []func(*gateway){func(g *gateway) { g.kill() }, func(g *gateway) { g.stop() }} {
		g.start()
		equal(t, "frozen", g.status().Frozen, true)
		equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), 330)
		// The hold has a second record, of its end, unless this machine's clock is behind the release's.
		equal(t, "the hold, and its records", len(g.pending())+len(g.records(audit.Hold)), 2)
		end(g)
		g.cli("audit", "verify")
		equal(t, "the export starts as it did", strings.HasPrefix(g.cli("audit", "export"), before), true)
	}
	g.start()
	g.cli("unfreeze")
	g.oven().expect(held, tempSP, 540)
	g.oven().expect(refused, tempSP+1, 5)
}

func TestABackupOfAnEarlierReleaseIsRestored(t *testing.T) {
	g := unpackRelease(t, release010)
	must(t, os.RemoveAll(g.state()))
	g.cli("restore", filepath.Join(g.dir, "backup"))
	g.start()
	equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), 251)
	equal(t, "the decisions", len(g.records(audit.Decision)), 251)
}
