package local

import (
	"context"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/edge/openapi"
	"github.com/threadroom/threadroom/internal/host/console"
)

const (
	healthPath  = "/healthz"
	livePath    = "/live"
	openAPIPath = "/openapi.json"

	// catchUpTime is how long a request to /local waits for deliveries.
	catchUpTime = 5 * time.Second
)

func isConsole(r *http.Request) bool {
	p := r.URL.Path
	return p == "/" || strings.HasPrefix(p, "/console/") && path.Clean(p) == p
}

func (s *Server) handler() http.Handler {
	pages := console.Handler()
	document := sync.OnceValue(openapi.Document)
	routes := httpapi.Handler(s.rooms, append(httpapi.All(), s.routes()...), httpapi.Options{
		RequireOrganization: s.cfg.RequireOrganization,
		SocketURL:           func(r *http.Request) string { return "ws://" + r.Host + livePath },
		Log:                 s.cfg.Log,
	})
	return guard(s.cfg.Token, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch p := r.URL.Path; {
		case p == livePath:
			s.live(w, r)
		case p != healthPath && p != openAPIPath && !isConsole(r):
			routes.ServeHTTP(w, r)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			httpapi.RefuseMethod(w, r, http.MethodGet, http.MethodHead)
		case p == healthPath:
			writeDocument(w, []byte(`{"status":"ok"}`+"\n"))
		case p == openAPIPath:
			writeDocument(w, document())
		default:
			pages.ServeHTTP(w, r)
		}
	}))
}

func writeDocument(w http.ResponseWriter, document []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(document) // a caller who has left cannot be told
}

// routes returns the routes that only the local server has.
func (s *Server) routes() []httpapi.Route {
	return []httpapi.Route{
		httpapi.NewRoute(httpapi.Route{
			Method: http.MethodGet, Path: "/local/bus", ID: "bus",
			Query: []httpapi.Param{{Name: "after", Kind: httpapi.Number}},
		}, s.readBus),
		httpapi.NewRoute(httpapi.Route{Method: http.MethodPost, Path: "/local/clock", ID: "clock", AllTenants: true}, s.advanceClock),
		httpapi.NewRoute(httpapi.Route{Method: http.MethodPost, Path: "/local/sweep", ID: "sweep", AllTenants: true}, s.sweepNow),
		httpapi.NewRoute(httpapi.Route{Method: http.MethodPost, Path: "/local/replay", ID: "replay", AllTenants: true}, s.replay),
	}
}

// readBus lets the relay catch up first, so that callers see what they just did.
func (s *Server) readBus(c *httpapi.Call, _ httpapi.None) (api.BusPage, error) {
	var after int64
	if n := c.Query.Number("after"); n != nil {
		after = int64(*n)
	}
	if after < 0 {
		return api.BusPage{}, api.Errorf(api.InvalidRequest, "after must be 0, or the next of the page before")
	}
	ctx, cancel := context.WithTimeout(c.Context(), catchUpTime)
	defer cancel()
	s.delivery.CatchUp(ctx)
	return s.recent.page(c.Org, after), nil
}

type replayed struct {
	Replayed int `json:"replayed"`
}

func (s *Server) replay(*httpapi.Call, httpapi.None) (replayed, error) {
	return replayed{s.delivery.Replay()}, nil
}
