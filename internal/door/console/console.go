// Package console is the operators' door: a page, and the routes that feed it.
//
//	gate feed ─▶ history.go ─▶ state.go ◀─ the page asks, and asks again
//	the audit's index ─▶ decisions.go, points.go, report.go ◀─ likewise
//	the page ─▶ sessions.go ─▶ the HTTP API, with the person's token ─▶ gate
//
// Nothing is pushed or queued for a browser, so one that stalls costs only its socket.
package console

import (
	"log/slog"
	"net/http"
	"path/filepath"
	"sync/atomic"

	"reeflexd/internal/audit/index"
	"reeflexd/internal/config"
	"reeflexd/internal/door/api"
	"reeflexd/internal/door/view"
	"reeflexd/internal/gate"
	"reeflexd/ot"
	"reeflexd/store"
)

// Path is where the console is mounted.
const Path = "/console/"

// Gateway is what the console needs of the daemon.
type Gateway interface {
	Status() view.Status
	Target(device string, client ot.Client) ot.Target
	Index() *index.Index
}

// Console serves everything under Path.
type Console struct {
	gate    *gate.Gate
	gateway Gateway
	acts    http.Handler
	routes  *http.ServeMux

	sessions  *sessions
	runs      runs
	turns     api.Turns
	history   history
	catalogue atomic.Pointer[catalogue]
	state     shared[overview]
	lister    lister
	usage     shared[gate.Usage]
	recipes   shared[[]gate.RecipeState]
	readings  config.PerDevice[lastReadings]

	// ended is closed when the feed has ended, which answers the pages that wait for news.
	ended chan struct{}
}

// Open mounts the console beside the API. A person's acts are handed
// on to the API, so that both doors answer and record them alike.
func Open(g *gate.Gate, gateway Gateway, mux *http.ServeMux, log *slog.Logger) *Console {
	c := &Console{gate: g, gateway: gateway, acts: http.StripPrefix("/console/api", mux), ended: make(chan struct{})}
	c.sessions = sessionsIn(newSessionFile(filepath.Join(g.Config().StateDir, store.ConsoleFolder), log))
	c.route()
	mux.Handle(Path, c)
	mux.Handle("GET /{$}", http.RedirectHandler(Path, http.StatusFound))
	return c
}

func (c *Console) route() {
	c.routes = http.NewServeMux()
	c.routes.HandleFunc("GET /console/{$}", serveAsset)
	c.routes.HandleFunc("GET /console/{file}", serveAsset)
	c.routes.HandleFunc("GET /console/report.css", serveReportStyle)
	c.routes.HandleFunc("GET /console/cage.html", serveCage)
	c.routes.HandleFunc("GET /console/trial.html", serveTrial)
	c.routes.Handle("POST /console/api/session", sameOrigin(c.signIn))
	c.routes.Handle("DELETE /console/api/session", sameOrigin(c.signOut))
	for pattern, handle := range map[string]func(*visit){
		"GET /console/api/state":                             c.showState,
		"GET /console/api/holds/{id}":                        c.inTurn(c.onHold(showCard)),
		"GET /console/api/holds/{id}/fate":                   c.onHold(showFate),
		"GET /console/api/decisions":                         c.inTurn(c.listDecisions),
		"GET /console/api/decisions/{id}":                    c.inTurn(c.showStory),
		"GET /console/api/names":                             listNames,
		"GET /console/api/report":                            c.inTurn(c.showReport),
		"GET /console/api/points":                            c.inTurn(c.listPoints),
		"GET /console/api/budgets":                           c.inTurn(c.listBudgets),
		"GET /console/api/panels":                            c.listPanels,
		"GET /console/api/panels/{device}":                   c.inTurn(onPanel(showPanel)),
		"GET /console/api/panels/{device}/readings":          onPanel(c.showReadings),
		"GET /console/api/panels/{device}/readings/{recipe}": onPanel(c.showRecipeReadings),
		"GET /console/api/panels/{device}/controls":          onPanel(c.showControls),
		"POST /console/api/runs/{id}/dismiss":                c.dismissRun,
		"POST /console/api/panels/{device}/run":              onPanel(c.run),
		"POST /console/api/v1/holds/{id}/resolve":            c.act,
		"POST /console/api/v1/grants":                        c.act,
		"POST /console/api/v1/grants/{id}/withdraw":          c.act,
		"POST /console/api/v1/trips/reset":                   c.act,
		"POST /console/api/v1/freeze":                        c.act,
		"POST /console/api/v1/unfreeze":                      c.act,
	} {
		c.routes.Handle(pattern, sameOrigin(c.signedIn(handle)))
	}
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	protect(w.Header())
	c.routes.ServeHTTP(w, r)
}

// inTurn is for a route whose answer can be large. The state, the readings and a person's acts never wait for those.
func (c *Console) inTurn(handle func(*visit)) func(*visit) {
	return func(v *visit) {
		end := c.turns.Take(v.r.Context(), v.person.Name)
		if end == nil {
			v.w.Header().Set("Connection", "close")
			fail(v.w, http.StatusTooManyRequests, "too_many_requests", "other pages of yours are not reading what they asked for")
			return
		}
		defer end()
		handle(v)
	}
}

func (c *Console) act(v *visit) {
	r := v.r.Clone(v.r.Context())
	r.Header.Set("Authorization", "Bearer "+v.token)
	c.acts.ServeHTTP(v.w, r)
}
