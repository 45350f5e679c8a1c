package ops

import (
	"context"
	"errors"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

// patience is how long an operation keeps trying. API Gateway waits 30 s.
const patience = 20 * time.Second

// work is one try of an operation: it reads, decides with one now, and stages writes.
type work struct {
	*store.Tx
	svc      *Service
	ctx      context.Context
	now      domain.Instant
	hooks    []store.Hook
	followUp store.FollowUp // of the solicitations that this try has staged
	release  func()
}

// run tries an operation until its writes are committed, then publishes its hooks.
func run[T any](ctx context.Context, s *Service, try func(*work) (T, error)) (T, error) {
	result, hooks, err := commit(ctx, s, try)
	s.publishHooks(ctx, hooks)
	return result, err
}

// do is run for an operation without a result.
func do(ctx context.Context, s *Service, try func(*work) error) error {
	_, err := run(ctx, s, func(w *work) (struct{}, error) { return struct{}{}, try(w) })
	return err
}

// commit is run for a caller that publishes the hooks itself.
func commit[T any](ctx context.Context, s *Service, try func(*work) (T, error)) (result T, _ []store.Hook, _ error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	w := &work{svc: s, ctx: ctx}
	defer w.giveWay()
	err := s.store.Do(ctx, func(tx *store.Tx) (err error) {
		w.Tx, w.now, w.hooks, w.followUp = tx, s.now(), nil, store.FollowUp{}
		tx.AfterTry(w.giveWay)
		result, err = try(w)
		return err
	})
	if err != nil {
		var none T
		return none, nil, s.explain(ctx, err)
	}
	return result, w.hooks, nil
}

// takeTurn queues behind this process's other writers to a room, before its head is read.
func (w *work) takeTurn(ref domain.Ref) error {
	// A turn that comes at the last moment could only end as an unknown outcome.
	deadline, _ := w.ctx.Deadline()
	ctx, cancel := context.WithDeadline(w.ctx, deadline.Add(-time.Until(deadline)/10))
	defer cancel()
	w.giveWay()
	if w.release = w.svc.turns.take(ctx, ref); w.release == nil {
		return store.ErrBusy
	}
	w.now = w.svc.now()
	return nil
}

func (w *work) giveWay() {
	if w.release != nil {
		w.release()
		w.release = nil
	}
}

func (w *work) nonce() domain.Nonce { return domain.Nonce(w.svc.store.Random(len(domain.Nonce{}))) }

// explain turns the store's failures into what a caller can act on.
func (s *Service) explain(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, store.ErrUnavailable):
		if !errors.Is(ctx.Err(), context.Canceled) { // else it is the caller who has gone
			s.log.ErrorContext(ctx, "the table did not answer", "error", err)
		}
		return api.Errorf(api.Unavailable, "the store did not answer, so a write may or may not have been applied: retry with the same idempotency key")
	case errors.Is(err, store.ErrBusy):
		s.log.ErrorContext(ctx, "gave up under contention", "error", err)
		return api.Errorf(api.Busy, "too many requests at once, and nothing was written: retry shortly")
	case errors.Is(err, table.ErrFull):
		s.log.ErrorContext(ctx, "the disk is full", "error", err)
		return api.Errorf(api.Unavailable, "the server's disk is full, and nothing was written: free some space, then retry")
	case errors.Is(err, table.ErrLimit):
		return api.Errorf(api.TooLarge, "this is more than one commit can hold, and nothing was written: send fewer or smaller events at once")
	}
	return err
}
