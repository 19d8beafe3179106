//go:build interop

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
)

// restlessPanel tries each way out of its frame, towards the test's own sockets. It gets
// as far as the recipe only if the console's page, its cookie and other recipes are out of reach.
const restlessPanel = `<h1>Panel</h1><img src="http://WEB/img"><link rel="stylesheet" href="http://WEB/css"><link rel="preconnect" href="http://WEB">
<iframe src="http://WEB/frame"></iframe><form action="http://WEB/form"></form>
<script>
const fails = async (attempt) => { try { await attempt(); return false } catch { return true } };
let started = false;
reeflexd.watch(async (readings) => {
  if (started || readings.temp_sp?.quality !== "good") return;
  started = true;
  for (const attempt of [() => new WebSocket("ws://WEB"), () => navigator.sendBeacon("http://WEB"), () => open("http://WEB"), () => document.forms[0].submit()]) await fails(attempt);
  for (const rel of ["preconnect", "dns-prefetch", "prefetch"]) document.head.append(Object.assign(document.createElement("link"), { rel, href: "http://WEB/made" }));
  const kept = await Promise.all([
    () => fetch("http://WEB/fetch", { mode: "no-cors" }), () => top.document.title, () => parent.document.title, () => document.cookie,
    () => { top.location = "http://WEB/top" }, () => { parent.location = "http://WEB/parent" },
  ].map(fails));
  const foreign = await reeflexd.run("limit_power", { percent: 1 });
  if (kept.includes(false) || !foreign.error || Object.keys(readings).join() !== "temp_sp") return;
  const run = await reeflexd.run("set", { degrees: readings.temp_sp.at + 10 });
  if (run.done) await reeflexd.run("set", { degrees: 77 });
  location = "http://WEB/self";
});
</script>`

// callingPanel tries WebRTC in a frame of its own, which the bridge has not prepared.
const callingPanel = `<body><script>
reeflexd.run("set", { degrees: 33 }).then(() => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.srcdoc = "<script>const c = new RTCPeerConnection({iceServers: [{urls: 'stun:UDP'}]}); c.createDataChannel('d'); c.setLocalDescription()<\/script>";
  setTimeout(() => (location = "http://WEB/self"), 3000);
});
</script>`

const htmlPanel = `panel = { html = "panel.html", points = ["temp_sp"] }
[recipes.set]
description = "Sets the temperature."
card = { points = ["temp_sp"], verbs = ["set"] }
params = [{ name = "degrees", type = "number", unit = "degC", range = [20, 80] }]
steps = [{ write = "temp_sp", param = "degrees" }]
state = { temp_sp = 50 }
`

// listenUnreached opens a TCP and a UDP socket, and counts what reaches either.
func listenUnreached(t *testing.T) (web, udp string, reached *atomic.Int32) {
	reached = new(atomic.Int32)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { reached.Add(1) }
	server.Start()
	t.Cleanup(server.Close)
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { packets.Close() })
	go func() {
		if _, _, err := packets.ReadFrom(make([]byte, 1500)); err == nil {
			reached.Add(1)
		}
	}()
	return server.Listener.Addr().String(), packets.LocalAddr().String(), reached
}

func TestNeitherAnHTMLPanelNorAnotherSiteGetsPastTheConsole(t *testing.T) {
	web, udp, reached := listenUnreached(t)
	device := modbustest.NewDevice(t)
	device.Set(ot.Holding, tempSP, 200)
	g := newGateway(t, modbusDevice("oven", device.Addr(), 1)+cook+httpIdentities)
	g.put("mappings/oven/panel.toml", htmlPanel)
	sockets := strings.NewReplacer("WEB", web, "UDP", udp)
	g.put("mappings/oven/panel.html", sockets.Replace(restlessPanel))
	g.start()
	b := openBrowser(t, desktop)
	b.signIn(g, "cook")
	b.open("panels")
	b.sees("dialog", "→ 30 degC")
	equal(t, "the setpoint before the person confirms", device.Get(ot.Holding, tempSP), 200)
	b.press("dialog .primary")
	b.sees("dialog", "→ 77 degC")
	b.press("dialog [type=button]")
	// The cage takes the panel's frame away once it has tried to go elsewhere.
	b.until(element("iframe") + ".contentWindow.length === 0")
	b.look("html")
	g.put("mappings/oven/panel.html", sockets.Replace(callingPanel))
	g.cli("reload")
	b.sees("dialog", "→ 33 degC")
	b.press("dialog [type=button]")
	b.until(element("iframe") + ".contentWindow.length === 0")
	equal(t, "the setpoint", device.Get(ot.Holding, tempSP), 300)
	equal(t, "what reached the sockets", reached.Load(), 0)

	console := g.status().HTTP + "/console/"
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><iframe src=%q></iframe><form method=post action="%[1]sapi/v1/freeze"></form>`, console)
	}))
	defer other.Close()
	b.do(chromedp.Navigate(other.URL))
	frames, err := chromedp.Call(b.ctx, page.GetFrameTree, cdp.Empty{})
	must(t, err)
	for _, child := range frames.FrameTree.ChildFrames {
		equal(t, "the page that the frame could not show", child.Frame.UnreachableURL, console)
	}
	equal(t, "the fetches", evaluate[string](b, fmt.Sprintf(`Promise.allSettled([{mode: "no-cors"}, {headers: {"Reeflexd-Console": "1"}}].map(
		(more) => fetch("%sapi/v1/freeze", {method: "POST", credentials: "include", ...more}))).then((all) => all[1].status)`, console)), "rejected")
	b.until("document.forms[0].submit() ?? true")
	b.sees("body", "cross_site")
	equal(t, "frozen", g.status().Frozen, false)
}
