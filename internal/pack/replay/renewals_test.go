package replay

import (
	"strings"
	"testing"

	"reeflexd/internal/check"
	"reeflexd/ot"
)

func TestTheRepeatsOfAKeepaliveAreUnknownUnderARuleThatTheyDidNotHaveToMeet(t *testing.T) {
	const pack = `[points]
power = { holding = 7, type = "int16", verb = "set", range = [0, 100], safe = 0, keepalive = "6s" }
soc = { input = 0, type = "int16" }
[rules.low]
when = "power > 0"
require = "soc >= 10"
`
	s := newSite(t)
	s.config.Devices["oven"].Pack, s.cells["oven input 0"] = pressPack(t, pack), ot.Word(50)
	for range 10 {
		s.write("oven", 7, 40)
	}
	s.gate.Stop()

	_, summary := s.replayWith("oven", pressPack(t, pack+"description = 'The same rule'"))
	check.Equal(t, "the summary under the rule in force", summary, Summary{Requests: 10})
	findings, summary := s.replayWith("oven", pressPack(t, strings.Replace(pack, ">= 10", ">= 30", 1)))
	check.Equal(t, "the summary under a stricter one", summary, Summary{Requests: 10, Unknown: 8})
	check.Equal(t, "whether "+findings[0]+" names the value", strings.Contains(findings[0], "needs the value of soc, which the audit has only for the first"), true)
}
