package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"reeflexd/budgets"
	"reeflexd/internal/audit"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/store"
)

const unlimited = `
writes_per_second = "unlimited"
budgets = { physical_writes = "unlimited", physical_envelope = "unlimited" }
`

// busy lets the tuner write without end, and makes an archive of about 100 of its writes.
const busy = unlimited + `[audit]
archive_size = "128KiB"
`

func startBusy(t testing.TB, more string) (*gateway, *modbustest.Device) {
	device := modbustest.NewDevice(t)
	g := newGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner+more)
	g.replaceOvenPack(`format = 1
pack = "oven"
version = "1.0.0"
[modbus]
addressing = "wire"
word_order = "high-first"
[points.temp_sp]
holding = 100
type = "int16"
unit = "degC"
verb = "set"
range = [-1000.0, 1000.0]
[points.watchdog]
holding = 120
type = "uint16"
heartbeat = true
`)
	g.start()
	return g, device
}

func (m master) move(n int) {
	for i := range n {
		m.expect(passed, tempSP, uint16(1+i%999))
	}
}

func (g *gateway) state(names ...string) string {
	return filepath.Join(g.dir, "state", filepath.Join(names...))
}

func (g *gateway) archives() []string {
	paths, err := filepath.Glob(g.state(store.ArchiveFolder, "*.jsonl.gz"))
	must(g.t, err)
	return paths
}

// moveUntil goes on writing, since records leave the store only as new ones arrive.
func (g *gateway) moveUntil(what string, holds func() bool) {
	m := g.oven()
	eventually(g.t, what, func() bool {
		m.move(50)
		return holds()
	})
}

func TestKillingTheDaemonWhileItArchivesLosesAndDoublesNoRecord(t *testing.T) {
	t.Parallel()
	g, device := startBusy(t, busy)
	for round := range 8 {
		m, done, before := g.oven(), make(chan struct{}), len(g.archives())
		go func() {
			defer close(done)
			for value, err := uint16(0), error(nil); err == nil; value++ {
				_, err = m.Do(1, modbustest.WriteRegister(tempSP, 1000-uint16(round)-value%900))
			}
		}()
		// Even rounds end while an archive is written, and odd ones while it is checked.
		for deadline := time.Now().Add(patience); len(g.archives()) == before; time.Sleep(100 * time.Microsecond) {
			if _, err := os.Stat(g.state(store.ArchiveFolder, "draft.tmp")); err == nil && round%2 == 0 {
				break
			} else if time.Now().After(deadline) {
				t.Fatal("no archive was made")
			}
		}
		g.kill()
		<-done
		g.cli("audit", "verify")
		g.start()
	}
	ids := map[string]bool{}
	decisions := g.records(audit.Decision)
	for _, r := range decisions {
		ids[r.DecisionID] = true
	}
	equal(t, "the different decisions", len(ids), len(decisions))
	if sent := len(device.Writes()); len(ids) < sent || len(ids) > sent+8 {
		t.Fatalf("%d decisions for %d writes at the device", len(ids), sent)
	}
	equal(t, "the outcomes", len(g.records(audit.Outcome)), len(decisions))
}

func TestArchivesAreTheExportAndVerifyTellsADeletionFromARemoval(t *testing.T) {
	t.Parallel()
	g, _ := startBusy(t, busy)
	g.moveUntil("there are archives", func() bool { return len(g.archives()) > 3 })
	running := g.cli("audit", "export")
	contains(t, g.cli("audit", "tail", "-n", "100000"), "started")
	contains(t, g.cli("status"), "MiB free")
	g.stop()
	first := g.archives()[0]
	zipped, err := os.ReadFile(first)
	must(t, err)
	unzip, err := gzip.NewReader(bytes.NewReader(zipped))
	must(t, err)
	text, err := io.ReadAll(unzip)
	must(t, err)
	equal(t, "the export starts with the first archive", strings.HasPrefix(running, string(text)), true)
	equal(t, "the export is the same with no daemon", strings.HasPrefix(g.cli("audit", "export"), running), true)

	must(t, os.Remove(first))
	contains(t, g.fails(1, "audit", "verify"), "records 1 to", "no deletion of it is recorded")
	g.start()
	contains(t, g.fails(1, "audit", "verify"), "no deletion of it is recorded")
	contains(t, g.fails(1, "audit", "export"), `"kind":"stop"`, "is missing")
	g.stop()

	// The archive comes back larger than the least keep_size, by empty gzip members with long headers.
	var padded bytes.Buffer
	for padded.Write(zipped); padded.Len() < 1<<20; {
		w := gzip.NewWriter(&padded)
		w.Extra = make([]byte, 60_000)
		must(t, w.Close())
	}
	must(t, os.WriteFile(first, padded.Bytes(), 0o600))
	g.put("reeflexd.toml", readText(t, filepath.Join(g.dir, "reeflexd.toml"))+`keep_size = "1MiB"`)
	g.start()
	g.moveUntil("the first archive is deleted", func() bool { return g.archives()[0] != first })
	contains(t, g.cli("audit", "verify"), "records 1 to", "deleted as configured")
	contains(t, g.records(audit.Deletion)[0].Sentence(), "larger than keep_size")
}

func TestExportPicksByTimeClientPointAndVerdict(t *testing.T) {
	t.Parallel()
	g, _ := startBusy(t, "")
	m := g.oven()
	m.expect(passed, tempSP, 0xFFFB)
	m.expect(passed, watchdog, 1)
	m.expect(badValue, tempSP, 2000)
	m.expect(badValue, tempSP, 2000)
	m.expect(passed, tempSP, 1000)
	m.expect(held, tempSP, 0xFC18)
	g.cli("holds", "reject", g.onlyHold().ID, "--reason", "=1+1")
	g.stop()
	for args, want := range map[string]string{
		"--verdict deny":                                "decision repeat",
		"--verdict hold":                                "decision hold hold",
		"--point oven.watchdog":                         "decision outcome",
		"--point oven.* --verdict deny,hold":            "decision decision hold hold repeat",
		"--client tuner --verdict deny --since 1h":      "decision repeat",
		"--client other":                                "",
		"--until 1h":                                    "",
		"--since 2200-01-01":                            "",
		"--until 2200-01-01T10:00+01:00 --verdict DENY": "decision repeat",
	} {
		var kinds []string
		for line := range strings.Lines(g.cli(strings.Fields("audit export " + args)...)) {
			var r audit.Record
			must(t, json.Unmarshal([]byte(line), &r))
			kinds = append(kinds, string(r.Kind))
		}
		equal(t, args, strings.Join(kinds, " "), want)
	}
	rows, err := csv.NewReader(strings.NewReader(g.cli("audit", "export", "--csv", "--client", "tuner"))).ReadAll()
	must(t, err)
	equal(t, "the first value", rows[1][slices.Index(rows[0], "to")], "-5")
	equal(t, "the operator's reason is text", slices.Contains(slices.Concat(rows...), "'=1+1"), true)
	contains(t, g.fails(2, "audit", "export", "--since", "01/02/2027"), "a time with its zone")
	contains(t, g.fails(2, "audit", "export", "--point", "temp_sp"), "DEVICE.POINT")
	contains(t, g.fails(2, "audit", "export", "--verdict", "maybe"), "not allow")
}

func TestARestoredGatewayBuysNoBudgetAndRevivesNoApproval(t *testing.T) {
	t.Parallel()
	g, device := startOven(t, "")
	m := g.oven()
	for value := uint16(210); value <= 300; value += 10 {
		m.expect(passed, tempSP, value)
	}
	m.expect(held, tempSP, 310)
	hold := g.onlyHold().ID
	g.cli("holds", "approve", hold)
	backup := filepath.Join(t.TempDir(), "monday")
	contains(t, g.cli("backup", backup), "verified")
	contains(t, g.fails(1, "backup", backup), "not there yet")
	contains(t, g.fails(1, "restore", backup), "is running")
	m.expect(passed, tempSP, 310)
	g.stop()
	g.cli("backup", backup+"-stopped")
	contains(t, g.fails(1, "restore", backup), "nothing to restore")

	must(t, os.Truncate(g.state(store.FileName), 5000))
	g.startsWithFault("is damaged", "reeflexd restore")
	kept := cliJSON[store.Restoration](g, "restore", backup).Kept
	equal(t, "the size of the file that was kept", len(readText(t, filepath.Join(kept, store.FileName))), 5000)
	g.start()
	equal(t, "frozen", g.status().Frozen, true)
	g.oven().expect(refused, tempSP, 320)
	g.oven().expect(passed, watchdog, 1)
	g.fails(1, "holds", "show", hold)
	equal(t, "the restores recorded", len(g.records(audit.Restore)), 1)
	equal(t, "the freezes recorded", len(g.records(audit.Freeze)), 1)

	g.cli("unfreeze")
	equal(t, "the writes charged, in the backup and in the log", g.used("tuner", budgets.PhysicalWrites), 11)
	device.Set(ot.Holding, tempSP, 300)
	g.oven().expect(held, tempSP, 310)
}

func TestWithArchivesAndNoStoreTheGatewayStartsOnlyFrozen(t *testing.T) {
	t.Parallel()
	g, _ := startBusy(t, busy)
	g.moveUntil("there are archives", func() bool { return len(g.archives()) > 1 })
	g.cli("backup", filepath.Join(t.TempDir(), "running"))
	g.stop()
	before := g.cli("audit", "export")
	must(t, errors.Join(os.Remove(g.state(store.FileName)), os.Remove(g.state(store.LogName))))
	g.startsWithFault("it is missing", "reeflexd restore")
	contains(t, g.cli("restore"), "with no charges", "FROZEN")
	g.start()
	equal(t, "frozen", g.status().Frozen, true)
	equal(t, "who has frozen it", g.status().Freeze.By, "reeflexd restore")
	seq := g.records(audit.Restore)[0].Seq
	equal(t, "the archived records", strings.Join(strings.Split(g.cli("audit", "export"), "\n")[:seq-1], ""), strings.Join(strings.Split(before, "\n")[:seq-1], ""))
	equal(t, "some were archived", seq > 100, true)
}

func TestReplayReadsTheArchivesToo(t *testing.T) {
	t.Parallel()
	g, device := startBusy(t, busy)
	g.moveUntil("there are archives", func() bool { return len(g.archives()) > 3 })
	replay := []string{"pack", "replay", filepath.Join(g.dir, "mappings", "oven")}
	want := strconv.Itoa(len(device.Writes()))
	contains(t, g.cli(replay...), want)
	g.stop()
	contains(t, g.cli(replay...), want)
}
