// Package console serves the browser console of the local server: static files
// that use the public API, its sockets and the /local routes, and nothing else.
//
// The files are plain ES modules. Those in static/model hold state and talk to
// the server; those in static/view describe the page for that state; main.js
// joins the two.
package console

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed static
var files embed.FS

// policy is the Content Security Policy, a second defence against XSS: the views already insert text
// only as text nodes. It allows no Trusted Types policy, so no string can become markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Handler serves the page at "/" and its files under "/console/". They hold no
// data, so they need no token.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		serve(w, r, "index.html")
	})
	mux.HandleFunc("GET /console/{name...}", func(w http.ResponseWriter, r *http.Request) {
		serve(w, r, r.PathValue("name"))
	})
	return mux
}

func serve(w http.ResponseWriter, r *http.Request, name string) {
	name = "static/" + name
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-DNS-Prefetch-Control", "off") // otherwise the browser would resolve the hosts of links in messages
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache") // after an upgrade, the browser must not use cached modules
	http.ServeFileFS(w, r, files, name)
}
