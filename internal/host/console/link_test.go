package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// link is the network between the browser and the server. It keeps one address
// while the server restarts, and can lose answers.
type link struct {
	*httptest.Server

	t      *testing.T
	mu     sync.Mutex
	server *url.URL // nil while cut
	lost   string
}

func newLink(t *testing.T, server string) *link {
	t.Helper()
	l := &link{t: t}
	l.leadTo(server)
	l.Server = httptest.NewServer(l)
	t.Cleanup(l.Close)
	return l
}

func (l *link) leadTo(server string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	l.server, err = url.Parse(server)
	require.NoError(l.t, err)
}

// cut answers 502 until the next leadTo. The port of a stopped server may soon be somebody else's.
func (l *link) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.server = nil
}

// loseAnswers lets the server handle the paths with this prefix, and answers 502
// in its place. An empty prefix mends the link.
func (l *link) loseAnswers(prefix string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lost = prefix
}

func (l *link) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	l.mu.Lock()
	server, lost := l.server, l.lost
	l.mu.Unlock()
	if server == nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}

	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	if lost != "" && strings.HasPrefix(r.URL.Path, lost) {
		proxy.ModifyResponse = func(*http.Response) error { return http.ErrAbortHandler }
	}
	proxy.ServeHTTP(w, r)
}
