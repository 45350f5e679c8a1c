package local

import (
	"context"
	"errors"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/sweep"
	"github.com/threadroom/threadroom/internal/table"
)

const (
	expireInterval = time.Minute
	// compactInterval keeps the promise that deleted text is gone within five minutes, and allows two for the work.
	compactInterval = 3 * time.Minute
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

// eraseDeleted erases deleted rooms and removes finished jobs, so that a compaction finds all that is to go.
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
	withTimeout(ctx, deliveryTimeout, s.delivery.CatchUp) // deliver a deleted room's last messages before they are erased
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
