//go:build interop

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"reeflexd/ot"
)

// quietFirefox switches off the browser's own traffic. With no names resolved, it reaches only the addresses that a test gives it.
var quietFirefox = map[string]string{
	"marionette.port": "0", "network.dns.disabled": "true", "network.trr.mode": "5", "network.proxy.type": "0",
	"network.captive-portal-service.enabled": "false", "network.connectivity-service.enabled": "false",
	"datareporting.policy.dataSubmissionEnabled": "false", "datareporting.healthreport.uploadEnabled": "false", "toolkit.telemetry.enabled": "false",
	"app.normandy.enabled": "false", "app.update.enabled": "false", "extensions.update.enabled": "false", "media.gmp-manager.updateEnabled": "false",
	"browser.safebrowsing.malware.enabled": "false", "browser.safebrowsing.phishing.enabled": "false", "browser.region.network.url": `""`,
	"dom.push.connection.enabled": "false", "browser.newtabpage.enabled": "false", "services.settings.server": `"data:,#remote-settings-dummy/v1"`,
}

// A firefox is driven by Marionette, whose messages are a length, a colon and JSON.
type firefox struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

func openFirefox(t *testing.T) firefox {
	profile := t.TempDir()
	var prefs strings.Builder
	for name, value := range quietFirefox {
		fmt.Fprintf(&prefs, "user_pref(%q, %s);\n", name, value)
	}
	must(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(prefs.String()), 0o600))
	cmd := exec.Command("firefox-esr", "--headless", "--no-remote", "--marionette", "--profile", profile, "about:blank")
	cmd.Env = append(os.Environ(), "HOME="+profile, "MOZ_DISABLE_NONLOCAL_CONNECTIONS=1", "MOZ_CRASHREPORTER_DISABLE=1")
	browser, f := launch(t, cmd), firefox{t: t}
	eventually(t, "Firefox listens", func() bool {
		time.Sleep(100 * time.Millisecond)
		port, err := os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		if err == nil {
			f.conn, err = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		}
		return err == nil
	})
	f.in = bufio.NewReader(f.conn)
	f.receive()
	f.command("WebDriver:NewSession", "{}")
	t.Cleanup(func() {
		defer f.conn.Close()
		f.command("Marionette:Quit", "{}")
		browser.awaitExit()
	})
	return f
}

func (f firefox) receive() []byte {
	f.t.Helper()
	must(f.t, f.conn.SetDeadline(time.Now().Add(2*patience)))
	var length int
	_, err := fmt.Fscanf(f.in, "%d:", &length)
	must(f.t, err)
	message := make([]byte, length)
	_, err = io.ReadFull(f.in, message)
	must(f.t, err)
	return message
}

// command returns the result, or the error if there is none.
func (f firefox) command(name, parameters string) string {
	f.t.Helper()
	message := fmt.Sprintf(`[0,1,%q,%s]`, name, parameters)
	_, err := fmt.Fprintf(f.conn, "%d:%s", len(message), message)
	must(f.t, err)
	var reply [4]jsontext.Value
	must(f.t, json.Unmarshal(f.receive(), &reply))
	if string(reply[2]) != "null" {
		return string(reply[2])
	}
	return string(reply[3])
}

func (f firefox) navigate(url string) {
	f.command("WebDriver:Navigate", fmt.Sprintf(`{"url":%q}`, url))
}

func (f firefox) until(condition string) {
	f.t.Helper()
	eventually(f.t, condition, func() bool {
		time.Sleep(100 * time.Millisecond)
		return f.command("WebDriver:ExecuteScript", fmt.Sprintf(`{"script":%q,"args":[]}`, "return Boolean("+condition+")")) == `{"value":true}`
	})
}

// answer waits for a dialog that has a text, and presses one of its buttons.
func (f firefox) answer(text, button string) {
	f.t.Helper()
	f.until(fmt.Sprintf("%s.textContent.includes(%q) && !%s.disabled && (%[3]s.click(), true)", element("dialog"), text, element("dialog "+button)))
}

// Firefox knows no Connection-Allowlist, and would open the page's connections ahead of need.
func TestFirefoxShowsThePointsAndRecipesOfAnHTMLPanelAndNeverLoadsIt(t *testing.T) {
	web, udp, reached := listenUnreached(t)
	g, east, _ := startTwoOvens(t, func(g *gateway) {
		g.put("mappings/oven/panel.toml", htmlPanel)
		g.put("mappings/oven/panel.html", strings.NewReplacer("WEB", web, "UDP", udp).Replace(restlessPanel+callingPanel))
	})
	f := openFirefox(t)
	f.navigate(g.status().HTTP + "/console/#panels")
	f.until(`(form => !form.hidden && (form.token.value = "token-of-cook", form.requestSubmit(), true))(` + element("#sign-in") + ")")
	f.until(element("main .big") + `?.textContent === "20 degC"`)
	f.until(element("main .panel") + `.textContent.includes("cannot keep the pack's own page off the network") && !` + element("iframe"))
	f.until(element(`[name="set.degrees"]`) + ".value = 30")
	f.until(element("button[value=set]") + ".click() ?? true")
	f.answer("→ 30 degC", ".primary")
	eventually(t, "the recipe has run", func() bool { return east.Get(ot.Holding, tempSP) == 300 })
	equal(t, "what reached the sockets", reached.Load(), 0)

	f.navigate("http://" + web)
	equal(t, "whether the browser can reach the socket at all", reached.Load() > 0, true)
}
