package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"reeflexd/budgets"
	"reeflexd/internal/audit"
)

func TestTheStoreOfAnEarlierReleaseBeginsAClusterAndReachesTheHeirWhole(t *testing.T) {
	t.Parallel()
	for release, want := range map[string]struct {
		writes float64
		frozen bool
		grant  string
	}{release010: {330, true, ""}, release020: {3, false, "5 more deletions to bot"}} {
		t.Run(filepath.Base(release), func(t *testing.T) {
			t.Parallel()
			c := newTrio(t, nil)
			for _, m := range []*partner{c.a, c.b} {
				m.gateway = unpackRelease(t, release, c.oven)
				m.edit("127.0.0.1:0", m.ovenPort)
				m.put("reeflexd.toml", readText(t, filepath.Join(m.dir, "reeflexd.toml"))+m.section)
				must(t, os.Link(filepath.Join(c.w.dir, "cluster.key"), filepath.Join(m.dir, "cluster.key")))
			}
			c.a.wipe()
			before := c.b.cli("audit", "export")
			old := c.startEach((*gateway).start)
			equal(t, "that the chain goes on from the release's", strings.HasPrefix(c.sameChain(), before), true)

			old.kill()
			heir := c.active()
			equal(t, "the writes charged", heir.used("tuner", budgets.PhysicalWrites), want.writes)
			equal(t, "frozen", heir.status().Frozen, want.frozen)
			equal(t, "the gaps", len(heir.records(audit.Gap)), 0)
			contains(t, heir.cli("point", "list"), "oven.fan_speed")
			contains(t, heir.cli("budgets"), want.grant)
			heir.cli("unfreeze")
			heir.awaitWrite(held, tempSP, 540)
		})
	}
}
