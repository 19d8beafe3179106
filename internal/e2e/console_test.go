package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"reeflexd/internal/audit"
	"reeflexd/ot/modbus/modbustest"
)

const fanSpeed = 101

func TestOnlyAPersonsTokenSignsInToTheConsole(t *testing.T) {
	t.Parallel()
	g, _, _ := startHTTP(t, "")
	v := g.visitor()
	for _, name := range []string{"bot", "warden", "nobody"} {
		v.signIn(name).fails(401, "unauthorized")
	}
	v.post("session", `{}`).fails(401, "unauthorized")
	v.post("session", `{"token":"`+strings.Repeat("x", 20_000)+`"}`).fails(400, "invalid_request")
	for _, path := range []string{"state", "decisions", "points", "budgets", "holds/1"} {
		v.ask(http.MethodGet, path, "", "Authorization", "Bearer token-of-ann").fails(401, "unauthorized")
	}
	cookie := v.signIn("ann").header.Get("Set-Cookie")
	contains(t, cookie, "HttpOnly", "SameSite=Strict", "Path=/console/")
	equal(t, "whether the cookie has the token", strings.Contains(cookie, "token-of"), false)
	v.sees("state", `"person":"ann","operator":true`)
	v.ask(http.MethodDelete, "session", "").ok()
	v.ask(http.MethodGet, "state", "", "Cookie", strings.Split(cookie, ";")[0]).fails(401, "unauthorized")
	contains(t, g.records(audit.Refusal)[0].Sentence(), "console", "not a person's token")
}

func TestAConsoleSessionFollowsTheConfigurationInForce(t *testing.T) {
	t.Parallel()
	g, _, _ := startHTTP(t, "")
	ann, bob := g.signedIn("ann"), g.signedIn("bob")
	g.put("reeflexd.toml", preamble+strings.NewReplacer(
		tokenLine("ann"), tokenLine("new"), "[people.bob]\nroles = ['operator']", "[people.bob]\nroles = ['viewer']").Replace(httpIdentities))
	g.cli("reload")
	ann.get("state").fails(401, "unauthorized")
	bob.sees("state", `"operator":false`)
	bob.post("v1/freeze", "{}").fails(403, "principal_not_verified")
}

func TestTheConsoleRefusesOtherSitesAndFrames(t *testing.T) {
	t.Parallel()
	g, _, _ := startHTTP(t, "")
	ann := g.signedIn("ann")
	for _, header := range [][]string{
		{"Reeflexd-Console", ""}, {"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
	} {
		ann.ask(http.MethodPost, "v1/freeze", "{}", header...).fails(403, "cross_site")
		ann.ask(http.MethodPost, "session", `{"token":"token-of-bob"}`, header...).fails(403, "cross_site")
	}
	equal(t, "frozen", g.status().Frozen, false)
	page := ann.fetch(http.MethodGet, "", "")
	contains(t, page.header.Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
	ann.post("v1/freeze", "{}").ok()
	equal(t, "who froze", g.status().Freeze.By, "human:ann")
}

func TestTheConsoleShowsHoldsDecisionsAndWritesAlsoAfterARestart(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, httpIdentities)
	oven := g.oven()
	oven.expect(passed, tempSP, 215)
	oven.expect(badValue, tempSP, 950)
	oven.expect(held, fanSpeed, 80)
	id := g.onlyHold().ID
	for range 2 {
		guest := g.signedIn("guest")
		guest.sees("state", id)
		guest.sees("holds/"+id, `"from":{"text":"0 %","at":0},"to":{"text":"80 %","at":80},"range":[{"text":"0 %","at":0},{"text":"100 %","at":100}]`)
		guest.sees("decisions?verdict=hold", "fan_speed")
		contains(t, guest.sees("points?q=TEMP", `"outcome":"acknowledged"`), "21.5 degC", "95 degC")
		for query, want := range map[string]int{"verdict=deny": 1, "client=Tuner&q=temp_sp": 2, "verdict=allow&device=oven": 1, "device=drive": 0} {
			equal(t, "the decisions for "+query, len(guest.page("decisions?"+query).Items), want)
		}
		guest.sees("budgets?q=writes", `"used":1,"limit":10`)
		guest.post("v1/holds/"+id+"/resolve", `{"decision":"approve"}`).fails(403, "principal_not_verified")
		g.stop()
		g.start()
	}
	g.signedIn("ann").post("v1/holds/"+id+"/resolve", `{"decision":"approve"}`).ok()
	g.oven().expect(passed, fanSpeed, 80)
}

func TestTheConsolePagesThroughEveryPointOnce(t *testing.T) {
	t.Parallel()
	g := newGateway(t, modbusDevice("oven", modbustest.NewDevice(t).Addr(), 1)+httpIdentities)
	must(t, os.RemoveAll(g.path("mappings/oven")))
	g.put(ovenPack, widePack(100, 90))
	g.start()
	ann, seen := g.signedIn("ann"), map[string]int{}
	for from, first := 0, true; first || from != 0; first = false {
		page := ann.page(fmt.Sprint("points?q=oven.c&from=", from))
		for _, item := range page.Items {
			seen[item.Point]++
		}
		from = page.Next
	}
	for i := 1; i < 50; i++ {
		equal(t, "the times that a coil was listed", seen[fmt.Sprint("oven.c", i)], 1)
	}
	equal(t, "the points past the end", len(ann.page("points?from=99999").Items), 0)
}

func TestAStalledBrowserHoldsUpNeitherTheGateNorOtherBrowsers(t *testing.T) {
	t.Parallel()
	g, _ := startOven(t, tireless+httpIdentities)
	ann, oven := g.signedIn("ann"), g.oven()
	for i := range uint16(200) {
		if oven.expect(passed, tempSP, 300+i); i == 50 {
			ann.stall("decisions", 2, 1000)
		}
	}
	ann.sees("decisions", "to 49.9 degC")
	newest := ann.page("decisions")
	equal(t, "the first of the next page", ann.page(fmt.Sprint("decisions?from=", newest.Next)).Items[0].Number, newest.Items[len(newest.Items)-1].Number-2)
}

func startDemo(t *testing.T) (g *gateway, link string) {
	demo := spawn(t, binary, "demo")
	t.Cleanup(demo.stop)
	demo.await(" freeze\n")
	out := demo.output.String()
	config := regexp.MustCompile(`REEFLEXD_CONFIG=(\S+)`).FindStringSubmatch(out)[1]
	return &gateway{process: demo, t: t, dir: filepath.Dir(config)}, regexp.MustCompile(`http://\S+#code=\S+`).FindString(out)
}

func TestTheDemosLinkSignsInOnceAndItsAgentThenAsks(t *testing.T) {
	t.Parallel()
	g, link := startDemo(t)
	_, code, _ := strings.Cut(link, "#code=")
	you := g.visitor()
	you.post("session", `{"code":"`+code+`"}`).ok()
	g.visitor().post("session", `{"code":"`+code+`"}`).fails(401, "unauthorized")
	you.sees("state", `"pending_holds":1`)
	you.post("v1/holds/"+g.onlyHold().ID+"/resolve", `{"decision":"approve"}`).ok()
	you.sees("decisions?client=energy-agent", "approved by human:you")
}
