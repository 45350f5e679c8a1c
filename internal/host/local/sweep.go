package local

import (
	"context"
	"errors"
	"time"

	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/sweep"
)

const (
	sweepInterval  = 500 * time.Millisecond
	sweepGrace     = 2 * time.Second // for whoever committed a hook to publish it
	expireInterval = time.Minute
)

// every runs a job now, and then at each interval until the context ends.
// A job that is under way then has stopTimeout to finish.
func every(ctx context.Context, interval time.Duration, job func(context.Context)) {
	working, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopTimeout, abandon) })()
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		job(working)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func (s *Server) scheduledSweep(ctx context.Context) {
	if _, err := s.sweeper.Sweep(ctx, sweep.Options{Grace: sweepGrace, Budget: sweepInterval}); err != nil && ctx.Err() == nil {
		s.log.WarnContext(ctx, "the sweep left work for later", "error", err)
	}
}

// expire stands in for DynamoDB's TTL on the embedded engine.
func (s *Server) expire(ctx context.Context) {
	if engine, ok := s.engine.(interface{ Expire(time.Time) error }); ok {
		if err := engine.Expire(s.now()); err != nil {
			s.log.WarnContext(ctx, "expired items could not be removed", "error", err)
		}
	}
}

type sweepReport struct {
	Transitions int  `json:"transitions"`
	Hooks       int  `json:"hooks"`
	Erased      int  `json:"erased"`
	Failed      int  `json:"failed"`
	Unpublished int  `json:"unpublished"`
	Complete    bool `json:"complete"`
}

// sweepNow counts a hook once every consumer has taken it. It answers with the
// report even if some work failed, since the rest was done.
func (s *Server) sweepNow(c *httpapi.Call, _ httpapi.None) (sweepReport, error) {
	ctx := c.Context()
	before, beforeErr := s.delivery.PendingHooks(ctx, catchUpTime, false)
	report, sweepErr := s.sweeper.Sweep(ctx, sweep.Options{})
	after, afterErr := s.delivery.PendingHooks(ctx, catchUpTime, true)

	catchingUp, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	s.delivery.CatchUp(catchingUp)
	err := errors.Join(beforeErr, sweepErr, afterErr, s.delivery.Flush(ctx))
	if err != nil {
		s.cfg.Log.WarnContext(ctx, "the sweep left work for later", "error", err)
	}
	hooks, unpublished := max(0, before+report.Hooks-after), report.Unpublished+after
	return sweepReport{report.Transitions, hooks, report.Erased, report.Failed, unpublished, err == nil && unpublished == 0}, nil
}
