package local

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/sweep"
	"github.com/threadroom/threadroom/internal/table"
)

const (
	expireInterval = time.Minute
	// compactInterval leaves two of the five minutes within which deleted text must be gone for the compaction itself.
	compactInterval = 3 * time.Minute
	healthTimeout   = 3 * time.Second
	// backupStallTimeout ends a backup whose client has stopped reading, because no compaction can run meanwhile.
	backupStallTimeout = 30 * time.Second
)

var errNotEmbedded = api.Errorf(api.InvalidRequest, "this server keeps its table at --dynamodb-endpoint, and has no data folder")

// expire stands in for DynamoDB's TTL.
func (s *Server) expire(ctx context.Context) {
	if err := s.embedded.Expire(ctx, s.clock.now()); err != nil {
		s.log.WarnContext(ctx, "expired items could not be removed", "error", err)
	}
}

func (s *Server) scheduledCompact(ctx context.Context) {
	if err := s.embedded.Compact(ctx); err != nil && ctx.Err() == nil {
		s.log.ErrorContext(ctx, "deleted text could not be removed from the data folder yet", "error", err)
	}
}

// eraseDeleted finishes what stands between a delete and a compaction: the erasure of rooms, and the removal of finished jobs.
func (s *Server) eraseDeleted(ctx context.Context) error {
	_, err := s.sweeper.Sweep(ctx, sweep.Options{OnlyErase: true})
	return errors.Join(err, s.delivery.Flush(ctx))
}

// compactNow serves POST /local/compact.
func (s *Server) compactNow(c *httpapi.Call, _ httpapi.None) (map[string]bool, error) {
	if s.embedded == nil {
		return nil, errNotEmbedded
	}
	ctx := c.Context()
	withTimeout(ctx, deliveryTimeout, s.delivery.CatchUp) // an erased room's last messages could not be delivered
	err := s.eraseDeleted(ctx)
	if err == nil {
		err = s.embedded.Compact(ctx)
	}
	return map[string]bool{"compacted": true}, s.explain(ctx, err)
}

// explain turns an outage into an error that a caller is shown.
func (s *Server) explain(ctx context.Context, err error) error {
	if outage, ok := errors.AsType[*table.Outage](err); ok {
		s.log.ErrorContext(ctx, "the store needs an operator", "error", err)
		return api.Errorf(api.Unavailable, "%s", outage.Notice)
	}
	return err
}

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

// serveBackup serves GET /local/backup.
func (s *Server) serveBackup(w http.ResponseWriter, r *http.Request) {
	if s.embedded == nil {
		httpapi.WriteError(w, errNotEmbedded)
		return
	}
	out := &backupWriter{w: w}
	switch err := s.explain(r.Context(), s.embedded.Backup(r.Context(), out)); {
	case err == nil:
	case out.started:
		s.cfg.Log.WarnContext(r.Context(), "a backup was cut short", "error", err)
		panic(http.ErrAbortHandler) // so that the client does not see a complete response
	default:
		httpapi.WriteError(w, httpapi.Problem(r.Context(), s.cfg.Log, "backup", err))
	}
}

// backupWriter starts the response at its first write, so that an early failure can still be a problem.
type backupWriter struct {
	w       http.ResponseWriter
	started bool
}

func (b *backupWriter) Write(p []byte) (int, error) {
	if !b.started {
		b.started = true
		b.w.Header().Set("Content-Type", "application/zip")
		b.w.Header().Set("Cache-Control", "no-store")
	}
	if err := http.NewResponseController(b.w).SetWriteDeadline(time.Now().Add(backupStallTimeout)); err != nil {
		return 0, err
	}
	return b.w.Write(p)
}
