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

// serveHealth tries a read and a write. The write deletes an item that never exists.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	probe := table.Key{PK: store.LocalPK, SK: "health"}
	_, err := s.engine.Get(ctx, []table.Key{probe})
	if err == nil {
		err = s.engine.Commit(ctx, "", []table.Write{{Op: table.Delete, Item: table.Item{Key: probe}, IfRev: table.AnyRev}})
	}
	if err == nil && s.embedded != nil {
		err = s.embedded.Health(ctx)
	}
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
