package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestASessionOutlastsARestartButNotItsToken(t *testing.T) {
	t.Parallel()
	g, _, _ := startHTTP(t, "")
	ann, bob, guest, left := g.signedIn("ann"), g.signedIn("bob"), g.visitor(), g.signedIn("ann")
	contains(t, guest.signIn("guest").header.Get("Set-Cookie"), "Max-Age")
	equal(t, "whether an operator's cookie outlasts the browser", strings.Contains(ann.signIn("ann").header.Get("Set-Cookie"), "Max-Age"), false)
	cookie, _, _ := strings.Cut(left.signIn("ann").header.Get("Set-Cookie"), ";")
	left.ask(http.MethodDelete, "session", "").ok()
	backup := filepath.Join(t.TempDir(), "backup")
	g.cli("backup", backup)
	_, err := os.Stat(filepath.Join(backup, "console"))
	equal(t, "whether the backup lacks the sessions", os.IsNotExist(err), true)

	address := strings.TrimPrefix(g.status().HTTP, "http://")
	g.kill()
	g.put("reeflexd.toml", preamble+strings.NewReplacer(tokenLine("bob"), tokenLine("new"), "127.0.0.1:0", address).Replace(httpIdentities))
	g.start()
	guest.sees("state", `"person":"guest"`)
	ann.post("v1/freeze", "{}").ok()
	bob.get("state").fails(401, "unauthorized")
	left.ask(http.MethodGet, "state", "", "Cookie", cookie).fails(401, "unauthorized")
}
