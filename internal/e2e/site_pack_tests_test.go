package e2e

import (
	"strings"
	"testing"
)

func TestASitePacksTestMayNameADeviceThatNoRuleNames(t *testing.T) {
	t.Parallel()
	for _, keys := range []string{
		"writes = { p4.speed = 10 }",
		"writes = { p1.speed = 10 }\nstate = { p4.run = 'running' }",
		"writes = { p1.speed = 10 }\nunreadable = 'p4.run'",
	} {
		s := newPumpSite(t, "10s")
		// The fourth pump has a pack of its own, so that the rules do not bring it in.
		s.put("reeflexd.toml", replaceLast(s.text("reeflexd.toml"), `"site-pump"`, `"spare"`))
		s.put("mappings/spare/pack.toml", replaceLast(sitePump, "site-pump", "spare"))
		s.put("draft/pack.toml", replaceLast(siteRules, "1.0.0", "1.0.1")+"[[tests]]\nname = 'the spare is free'\nexpect = 'allow'\n"+keys)
		for _, command := range []string{"check", "test", "show", "install"} {
			contains(t, s.cli("pack", command, s.path("draft")), "works")
		}
		s.cli("check")
	}
}

func replaceLast(text, old, with string) string {
	at := strings.LastIndex(text, old)
	return text[:at] + with + text[at+len(old):]
}
