package e2e

import (
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"reeflexd/decide/holds"
	"reeflexd/internal/audit/index"
	"reeflexd/internal/audit/report"
	"reeflexd/ot"
	"reeflexd/ot/modbus/modbustest"
	"reeflexd/store"
)

// fetchAs reads a whole answer, and keeps the connection.
func fetchAs(ctx context.Context, name, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer token-of-"+name)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

// busyNight has an approved hold and a denial, and then enough writes to push both into the archives and the index.
func busyNight(t *testing.T) (g *gateway, holdID string) {
	g, _ = startOven(t, tireless+httpIdentities+"[audit]\narchive_size = '512KiB'\n")
	oven := g.oven()
	oven.expect(held, fanSpeed, 80)
	holdID = g.onlyHold().ID
	g.caller("ann").resolve(holdID, "approve").ok()
	oven.expect(passed, fanSpeed, 80)
	oven.expect(badValue, fanSpeed, 300)
	for i := range uint16(2200) {
		oven.expect(passed, tempSP, 300+i%2)
	}
	eventually(t, "there are archives and an index", func() bool {
		runs, _ := filepath.Glob(g.state(store.IndexFolder, "*.keys"))
		archives, _ := filepath.Glob(g.state(store.ArchiveFolder, "*.gz"))
		return len(runs) > 0 && len(archives) > 1
	})
	return g, holdID
}

func TestEveryDoorFindsWhatHappenedThousandsOfWritesAgo(t *testing.T) {
	t.Parallel()
	g, holdID := busyNight(t)
	finds := func() {
		t.Helper()
		contains(t, g.cli("audit", "search", "--point", "oven.fan_speed", "--verdict", "deny"), "DENIED tuner", "outside the safe range")
		contains(t, g.cli("audit", "search", "--client", "tuner", "--verdict", "hold", "--since", "1d"), "Approved by ann, and used.")
		contains(t, g.cli("audit", "search", "--person", "bob"), "No record matches. The audit goes back to 2")
		var told []string
		for _, e := range cliJSON[index.Story](g, "audit", "story", holdID[:8]).Items {
			told = append(told, fmt.Sprint(e.Kind, " ", e.Stage, e.Outcome))
		}
		equal(t, "the story", strings.Join(told, ", "), "decision , hold waiting, hold approved, decision , hold used, outcome acknowledged")
	}
	finds()
	guest := g.caller("guest")
	equal(t, "what ann answered and let through", len(bodyOf[index.Page](guest.get("/v1/audit?person=ann")).Items), 2)
	first := bodyOf[index.Page](guest.get("/v1/audit?point=oven.*&limit=200"))
	second := bodyOf[index.Page](guest.get(fmt.Sprint("/v1/audit?point=oven.*&before=", first.Next)))
	equal(t, "the decision after the first page and its outcome", second.Items[0].Seq, first.Items[199].Seq-2)
	guest.get("/v1/audit/" + holdID).ok()
	guest.get("/v1/audit/00000000").fails(404, "not_found")
	for _, query := range []string{"point=oven", "verdict=maybe", "since=yesterday", "since=1h&until=2h", "limit=201", "pont=oven.run"} {
		guest.get("/v1/audit?"+query).fails(400, "invalid_request")
	}
	g.signedIn("guest").sees("decisions?q=FAN&person=Ann", "approved by human:ann")

	bot := guest.as("bot")
	equal(t, "what another client sees", len(bodyOf[index.Page](bot.get("/v1/audit")).Items), 0)
	bot.get("/v1/audit?person=ann").fails(400, "invalid_request")
	bot.get("/v1/audit/"+holdID).fails(403, "forbidden")
	bot.get("/v1/report").fails(403, "forbidden")

	backup := filepath.Join(g.dir, "backup")
	g.cli("backup", backup)
	_, err := os.Stat(filepath.Join(backup, store.IndexFolder))
	equal(t, "whether the backup lacks the index", os.IsNotExist(err), true)
	g.stop()
	finds()
	must(t, os.RemoveAll(g.state(store.IndexFolder)))
	finds()
	g.start()
	finds()
}

func TestAnAgentSearchesItsPartOfTheAudit(t *testing.T) {
	t.Parallel()
	g, _, a := startAgents(t)
	a.write("oven", `"temp_sp":99`)
	a.write("oven", `"fan_speed":5`)
	a.call("list_decisions", `"verdict":"deny","since":"1h"`).has(`"to":99`).lacks("fan_speed", "next_cursor")
	a.call("list_decisions", `"until":"1h"`).has(`"decisions":[]`)
	a.call("list_decisions", `"limit":1`).has("fan_speed", "next_cursor")
	a.call("list_decisions", `"since":"last week"`).fails("since: write a day")
	fanner := g.agent("fanner")
	fanner.call("list_decisions", `"client":"tuner"`).has("fan_speed").lacks("temp_sp")
	fanner.call("list_decisions", `"device":"oven","point":"temp_sp"`).has(`"decisions":[]`)
}

func TestEveryDenialAndEveryRecipeIsFoundUnderItsPoints(t *testing.T) {
	t.Parallel()
	g, _, a := startAgents(t)
	a.write("oven", `"temp_sp_float":"warm"`)
	a.write("oven", `"temp_sp":50,"no_such":1`)
	a.write("oven", `"temp_sp":50,"fan_speed":200`)
	a.call("write_points", `"site":"south","device":"oven","values":{"temp_sp":50}`)
	a.call("write_points", onDevice("oven")+`,"values":{"temp_sp":50},"force":true`)
	g.agent("fanner").write("oven", `"temp_sp":50,"fan_speed":3`)
	a.call("recipe_preheat", onDevice("oven")+`,"arguments":{"degrees":99}`)
	a.call("recipe_preheat", `"site":"south","device":"oven","arguments":{"degrees":50}`)
	g.cli("freeze")
	a.call("recipe_preheat", onDevice("oven")+`,"arguments":{"degrees":50}`)
	g.cli("unfreeze")
	count := func(point string, more ...string) string {
		found := cliJSON[index.Page](g, append([]string{"audit", "search", "--point", point}, more...)...)
		return fmt.Sprint(len(found.Items), " ", strings.Count(g.cli(append([]string{"audit", "export", "--point", point}, more...)...), "\n"))
	}
	equal(t, "the denials that a search and an export find", count("oven.temp_sp", "--verdict", "deny"), "9 9")
	equal(t, "those of a recipe's last point", count("oven.run"), "3 3")

	id := a.call("recipe_preheat", onDevice("oven")+`,"arguments":{"degrees":60}`).HoldID
	g.cli("holds", "approve", id)
	a.call("recipe_preheat", onDevice("oven")+`,"arguments":{"degrees":60}`).has(`"done":true`)
	contains(t, g.cli("audit", "export", "--point", "oven.lamp"), `"kind":"recipe"`, `"points":["oven.lamp","oven.run","oven.temp_sp"]`)
	contains(t, g.cli("audit", "story", id), "HELD tuner", "approved by human:lead", "oven.lamp from off to on", "to its end")
}

// shift has holds that end in each way, a denial, and a change made elsewhere.
func shift(t *testing.T) *gateway {
	device := modbustest.NewDevice(t)
	device.Set(ot.Holding, tempSP, 200)
	g := newGateway(t, modbusDevice("oven", device.Addr(), 1)+tuner+httpIdentities+"[holds]\nttl = '3s'\napproval_ttl = '1s'\n")
	g.start()
	oven, bot := g.oven(), g.caller("bot")
	oven.expect(passed, tempSP, 270)
	device.Set(ot.Holding, tempSP, 400)
	oven.expect(passed, tempSP, 470)
	oven.expect(badValue, tempSP, 950)
	ask := func(n int) string {
		return bot.decide(modeChange.in(fmt.Sprint(n)).with(`target.ref="` + hostileText + `"`)).heldBy("mode_change_live")
	}
	bot.as("ann").resolve(ask(0), "approve").ok()
	bot.as("bob").resolve(ask(1), "reject").ok()
	for n := range 10 {
		ask(2 + n)
	}
	eventually(t, "the holds have run out", func() bool { return len(g.pending()) == 0 })
	return g
}

const hostileText = `<script>alert(1)</script>`

func TestAReportSaysWhatMovedWhoAnsweredAndWhichRulePesters(t *testing.T) {
	t.Parallel()
	g := shift(t)
	ann := g.caller("ann")
	r := bodyOf[report.Report](ann.get("/v1/report?since=7d"))
	equal(t, "the counts", r.Counts, report.Counts{Allowed: 2, Holds: 12, Denied: 1})
	equal(t, "the endings", fmt.Sprint(r.Endings), fmt.Sprint(map[holds.Stage]int{holds.StageUnanswered: 10, holds.StageUnused: 1, holds.StageRejected: 1}))
	move := r.Moves[0]
	equal(t, "the move", fmt.Sprintln(move.Client, move.Point, move.Writes, move.Lowest, move.Highest, move.Travel, *move.Margin), "tuner oven.temp_sp 2 27 47 14 0.1\n")
	equal(t, "who answered", fmt.Sprintln(r.People[0].Name, r.People[0].Approved, r.People[1].Name, r.People[1].Rejected), "ann 1 bob 1\n")
	metrics, err := fetchAs(t.Context(), "ann", ann.url+"/metrics")
	must(t, err)
	contains(t, metrics, `reeflexd_holds_total{client="bot",rule="reeflex.policy/mode_change_live"} 12`, `reeflexd_holds_ended_total{ending="unanswered"} 10`,
		`reeflexd_holds_ended_total{ending="unused"} 1`, `reeflexd_hold_answer_seconds_bucket{le="+Inf"} 2`, "reeflexd_hold_answer_seconds_count 2")
	for _, query := range []string{"format=pdf", "client=bot", "since=soon"} {
		ann.get("/v1/report?"+query).fails(400, "invalid_request")
	}

	for range 2 {
		contains(t, strings.Join(strings.Fields(g.cli("audit", "report", "--since", "7d")), " "), "10 of its 12 holds got no answer", "Nobody answered 10",
			"Approved but not used 1", "27 to 47 degC", "2 of 10 0.2 of 1", "27 degC 40 degC", "tuner oven 1 oven.temp_sp from 47 to 95 degC is outside")
		page := g.cli("audit", "report", "--html")
		contains(t, page, "<svg", "oven.temp_sp by tuner", "&lt;script&gt;")
		equal(t, "whether the page has a script", strings.Contains(page, "<script"), false)
		equal(t, "the holds before the first", cliJSON[report.Report](g, "audit", "report", "--until", "1h").Holds, 0)
		g.kill()
	}

	rows, err := csv.NewReader(strings.NewReader(g.cli("audit", "export", "--csv"))).ReadAll()
	must(t, err)
	endings := map[string]int{}
	for _, row := range rows[1:] {
		endings[row[slices.Index(rows[0], "stage")]+" "+row[slices.Index(rows[0], "ending")]]++
	}
	equal(t, "the endings in the CSV", fmt.Sprint(endings["unanswered timed_out"], endings["unused unused"]), "10 1")
}

func TestWhatTheLastReleaseRecordedIsSearchedAndReported(t *testing.T) {
	t.Parallel()
	g := unpackRelease(t, release020, modbustest.NewDevice(t))
	for _, next := range []func(){g.start, func() {}} {
		contains(t, g.cli("audit", "search", "--client", "second", "--point", "oven.temp_sp"), "Rejected by lead.")
		r := cliJSON[report.Report](g, "audit", "report", "--since", "2097-01-01", "--until", "2098-01-01")
		equal(t, "the holds", fmt.Sprint(r.Endings), fmt.Sprint(map[holds.Stage]int{holds.StageWaiting: 2, holds.StageRejected: 1}))
		equal(t, "the tuner's writes", r.Moves[0].Writes, 3)
		next()
	}
}
