package local

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

	"github.com/threadroom/threadroom/api"
)

// authorize requires the server's token, if it has one. It returns nil if the request may proceed.
func authorize(r *http.Request, token string) *api.Error {
	if token == "" {
		return checkOrigin(r)
	}
	if r.URL.Path == healthPath || r.URL.Path == livePath || isConsole(r) {
		return nil
	}
	// Compare digests, so that the time taken does not reveal even the token's length.
	scheme, sent, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(strings.TrimSpace(sent))), sha256.Sum256([]byte(token))
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
		return api.Errorf(api.Unauthorized, "send the server's --token in the header Authorization: Bearer TOKEN")
	}
	return nil
}

// checkOrigin protects a server without a token from the web pages that are open in a browser on this machine.
func checkOrigin(r *http.Request) *api.Error {
	// Stop DNS rebinding: a page can make its own name resolve to 127.0.0.1, but Host still holds that name.
	if !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return api.Errorf(api.Forbidden, "the Host header must be localhost or a loopback address; to use another name, start the server with --token")
	}
	// Any page may open a socket, which needs a ticket, and may link to the console, which it cannot then read.
	if r.URL.Path == livePath || isConsole(r) && r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document" {
		return nil
	}
	site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
	if site != "" && site != "same-origin" && site != "none" || origin != "" && !strings.EqualFold(origin, "http://"+r.Host) {
		return api.Errorf(api.Forbidden, "a page of another origin may not call this server; call it from a backend, and hand the page a ticket")
	}
	return nil
}
