package local

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
)

// guard demands the token or, where there is none, keeps out the web pages
// that happen to be open in a browser on this machine.
func guard(token string, next http.Handler) http.Handler {
	check := checkOrigin
	if token != "" {
		digest := sha256.Sum256([]byte(token))
		check = func(r *http.Request) *api.Error { return checkToken(r, digest) }
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		problem := check(r)
		if problem == nil {
			next.ServeHTTP(w, r)
			return
		}
		if problem.Code == api.Unauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		httpapi.WriteError(w, problem)
	})
}

// checkToken compares digests, so that the time taken hides the token's length too.
func checkToken(r *http.Request, want [sha256.Size]byte) *api.Error {
	if r.URL.Path == healthPath || r.URL.Path == livePath || isConsole(r) {
		return nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got := sha256.Sum256([]byte(strings.TrimSpace(token)))
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return api.Errorf(api.Unauthorized, "send the server's --token in the header Authorization: Bearer TOKEN")
	}
	return nil
}

func checkOrigin(r *http.Request) *api.Error {
	// A page can have its own name resolve to 127.0.0.1, but its requests still carry that name.
	if !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return api.Errorf(api.Forbidden, "the Host header must be localhost or a loopback address; to use another name, start the server with --token")
	}
	// A ticket is its own credential, and a link to the console reveals nothing to the page that holds it.
	if r.URL.Path == livePath || isConsole(r) && r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return nil
	}
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	if site != "" && site != "same-origin" && site != "none" || origin != "" && !strings.EqualFold(origin, "http://"+r.Host) {
		return api.Errorf(api.Forbidden, "a page of another origin may not call this server; call it from a backend, and hand the page a ticket")
	}
	return nil
}
