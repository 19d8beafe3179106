package console

import (
	"cmp"
	"embed"
	"net/http"
	"path"
	"strings"
)

//go:embed web
var web embed.FS

// assetTypes does not leave it to the machine's tables whether a browser will run a module.
var assetTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := cmp.Or(strings.TrimPrefix(r.URL.Path, Path), "index.html")
	content, err := web.ReadFile("web/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", assetTypes[path.Ext(name)])
	_, _ = w.Write(content) // A browser that has left needs no answer.
}

// cagePolicy is inherited by the HTML panel that the cage holds. It names no address, so the panel can load none, and go to none.
const cagePolicy = "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; font-src data:; " +
	"base-uri about:; form-action 'none'; frame-ancestors 'self'"

func serveCage(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", cagePolicy)
	// This covers WebRTC and connections made ahead of need, which a content security policy does not.
	w.Header().Set("Connection-Allowlist", "()")
	w.Header().Set("X-Frame-Options", "SAMEORIGIN")
	serveAsset(w, r)
}

// serveTrial lets the console find out whether a browser obeys a Connection-Allowlist, before it trusts the cage.
func serveTrial(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "default-src 'none'; img-src 'self'; frame-ancestors 'self'")
	w.Header().Set("Connection-Allowlist", `("*://*:*/*/icon.svg?allowed")`)
	w.Header().Set("X-Frame-Options", "SAMEORIGIN")
	serveAsset(w, r)
}
