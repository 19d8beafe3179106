package dryrun

import (
	"fmt"
	"testing"

	"reeflexd/internal/check"
)

func TestARuleMustHoldWhicheverNodesOfABatchTheServerTakes(t *testing.T) {
	const pack = `
[points]
low = { %s, type = "int16", verb = "set", range = [0, 100] }
high = { %s, type = "int16", verb = "set", range = [0, 100] }
[rules.band]
require = "low + 20 <= high"
[[tests]]
name = "it"
budgets = "unlimited"
state = { low = 30, high = %d }
writes = %s
expect = %q
`
	const nodes = "format = 1\npack = 'test'\nversion = '1'\n"
	separate := [3]string{nodes, `node = "nsu=urn:t;s=Low"`, `node = "nsu=urn:t;s=High"`}
	for _, c := range []struct {
		where          [3]string
		high           int
		writes, expect string
	}{
		{separate, 50, "{ low = 60, high = 80 }", "deny"},
		{separate, 50, "{ low = 0, high = 20 }", "deny"},
		{separate, 50, "[{ high = 80 }, { low = 60, high = 80 }]", "allow"},
		{separate, 50, "{ low = 20, high = 80 }", "allow"},
		// The rule is broken already, and each node brings it nearer.
		{separate, 35, "{ low = 28, high = 38 }", "allow"},
		{[3]string{nodes, `node = "nsu=urn:t;s=Band", member = "Low"`, `node = "nsu=urn:t;s=Band", member = "High"`}, 50, "{ low = 60, high = 80 }", "allow"},
		{[3]string{header, "holding = 0", "holding = 1"}, 50, "{ low = 60, high = 80 }", "allow"},
	} {
		report := run(t, mustLoad(t, c.where[0]+fmt.Sprintf(pack, c.where[1], c.where[2], c.high, c.writes, c.expect)), 1)
		check.Equal(t, c.writes+" at "+c.where[1], report.Tests[0].Failure, "")
	}
}
