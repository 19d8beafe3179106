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

// release020 is what 0.2.0 left when it was killed, with all but its first commit in the log: a signed pack; 3 charged
// writes that spend the tuner's budget, and its hold of 53 to 54 degC; a rejection of second's 88 to 30 degC; a grant
// to bot, and its hold of envelope.json; a disabled fan_speed; and a backup from after 2 writes.
// Its wall clock stood in 2097, so that neither the holds nor the grant have run out.
const (
	release020     = "testdata/release-0.2.0.zip"
	release020Head = `"hash":"b426647df2db4633219d542ce0b6a75222ed239de6ffd7cd90638dda672bea20"}` + "\n"
)

func unpackRelease(t *testing.T, path string, device *modbustest.Device) *gateway {
	files, err := zip.OpenReader(path)
	must(t, err)
	defer files.Close()
	g := &gateway{t: t, dir: t.TempDir()}
	must(t, os.CopyFS(g.dir, files))
	device.Set(ot.Holding, tempSP, 530)
	g.put("reeflexd.toml", strings.Replace(preamble, "required_reviews = 0", "required_reviews = 1", 1)+
		modbusDevice("oven", device.Addr(), 1)+readText(t, filepath.Join(g.dir, "settings.toml")))
	return g
}

func TestWhatAnEarlierReleaseStoredOpensWhole(t *testing.T) {
	t.Parallel()
	g := unpackRelease(t, release010, modbustest.NewDevice(t))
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

func TestTheHoldsGrantsAndRejectionsOfAnEarlierReleaseStayInForce(t *testing.T) {
	t.Parallel()
	const deviceHold, envelopeHold = "3fde7a0bdd2aefbff811934c61b17dce", "5625c8b923d326313a543324b4ae5f53"
	// A hold is bound to its device's address.
	var device *modbustest.Device
	eventually(t, "the port that the oven had is free", func() bool {
		device, _ = modbustest.Listen("127.0.0.1:25020")
		return device != nil
	})
	t.Cleanup(device.Close)
	g := unpackRelease(t, release020, device)
	before := g.cli("audit", "export")
	equal(t, "the export ends at the head", strings.HasSuffix(before, release020Head), true)
	for range 2 {
		g.start()
		status := g.status()
		equal(t, "frozen", status.Frozen, false)
		equal(t, "the signers", strings.Join(status.Devices[0].Signers, ","), "reviewer")
		equal(t, "the pending holds", status.PendingHolds, 2)
		equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), 3)
		contains(t, g.cli("budgets"), "5 more deletions to bot")
		contains(t, g.cli("point", "list"), "oven.fan_speed", "the fan is out")
		equal(t, "the gaps", len(g.records(audit.Gap)), 0)
		equal(t, "the export starts as it did", strings.HasPrefix(g.cli("audit", "export"), before), true)
		g.stop()
	}

	g.start()
	device.Set(ot.Holding, tempSP, 880)
	connect(t, "127.0.0.2", g.addr("oven"), 1).expect(refused, tempSP, 300)
	contains(t, g.cli("audit", "export", "--verdict", "deny", "--client", "second", "--until", "2097-01-01"), "reeflexd.ot/rejected")
	device.Set(ot.Holding, tempSP, 530)
	oven := g.oven()
	oven.expect(refused, tempSP+1, 5)
	oven.expect(held, tempSP, 540)
	g.cli("holds", "approve", deviceHold)
	oven.expect(passed, tempSP, 540)

	g.cli("holds", "approve", envelopeHold)
	again := strings.Replace(readText(t, filepath.Join(g.dir, "envelope.json")), "{", `{"approval":{"present":true,"hold_id":"`+envelopeHold+`"},`, 1)
	g.caller("bot").post("/v1/decide", again).is("allow", "approved_resubmission")
}

func TestABackupOfAnEarlierReleaseIsRestored(t *testing.T) {
	t.Parallel()
	for release, writes := range map[string]int{release010: 251, release020: 2} {
		g := unpackRelease(t, release, modbustest.NewDevice(t))
		must(t, os.RemoveAll(g.state()))
		g.cli("restore", filepath.Join(g.dir, "backup"))
		g.start()
		equal(t, "the writes charged", g.used("tuner", budgets.PhysicalWrites), float64(writes))
		equal(t, "the decisions", len(g.records(audit.Decision)), writes)
	}
}
