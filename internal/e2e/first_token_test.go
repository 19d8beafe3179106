package e2e

import (
	"strings"
	"testing"
)

func TestAReloadThatAddsTheFirstTokenSaysThatThePortStaysClosed(t *testing.T) {
	t.Parallel()
	const warning = "the HTTP port opens only at a restart"
	g, _ := startOven(t, "")
	equal(t, "whether a reload with no token warns", strings.Contains(g.cli("reload"), warning), false)
	g.replace("reeflexd.toml", "[clients.tuner]", "[clients.tuner]\ntoken_sha256 = \""+strings.Repeat("ab", 32)+"\"")
	contains(t, g.cli("reload"), "clients.tuner.token_sha256 added", warning)
}
