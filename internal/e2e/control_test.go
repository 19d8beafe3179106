package e2e

import (
	"strings"
	"testing"

	"reeflexd/internal/audit"
)

func TestARefusedActOnTheCommandLineIsRecordedAndARefusedLookIsNot(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, "")
	m := g.oven()
	m.expect(passed, tempSP, 900)
	m.expect(held, tempSP, 800)
	id := g.onlyHold().ID
	g.cli("holds", "reject", id)
	g.fails(1, "holds", "approve", id[:8])
	g.fails(1, "holds", "show", "abcdef12")
	g.fails(1, "point", "disable", "oven."+strings.Repeat("x", 100_000))
	g.replace("reeflexd.toml", `"operator"`, `"viewer"`)
	g.cli("reload")
	g.fails(1, "unfreeze")

	var got []string
	for _, r := range g.records(audit.Refusal) {
		equal(t, "the door and the person", r.Address+" "+r.By, "cli human:lead")
		equal(t, "whether the reason is short", len(r.Reason) < 600, true)
		got = append(got, strings.TrimPrefix(string(r.Rule), "reeflexd.answer/")+":"+r.HoldID)
	}
	equal(t, "the refusals", strings.Join(got, " "), "not_resolvable:"+id+" invalid_request: not_operator:")
}
