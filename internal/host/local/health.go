package local

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

const healthTimeout = 3 * time.Second

// serveHealth serves GET /healthz.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	err := s.checkStore(ctx)
	if err == nil || errors.Is(err, table.ErrContended) { // two probes can collide
		writeJSON(w, []byte(`{"status":"ok"}`+"\n"))
		return
	}
	problem, explained := errors.AsType[*api.Error](s.explain(ctx, err))
	if !explained {
		s.log.ErrorContext(ctx, "the store failed a health check", "error", err)
		problem = api.Errorf(api.Unavailable, "the store does not answer: the server's log says why")
	}
	httpapi.WriteError(w, problem)
}

// checkStore tries a read and a write. The embedded engine has its own check of writing. Any other is asked to delete an item that never exists.
func (s *Server) checkStore(ctx context.Context) error {
	probe := table.Key{PK: store.LocalPK, SK: "health"}
	if _, err := s.engine.Get(ctx, []table.Key{probe}); err != nil {
		return err
	}
	if s.embedded != nil {
		return s.embedded.Health(ctx)
	}
	return s.engine.Commit(ctx, "", []table.Write{{Op: table.Delete, Item: table.Item{Key: probe}, IfRev: table.AnyRev}})
}
