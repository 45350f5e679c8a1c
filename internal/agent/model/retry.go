package model

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// lastAttemptTime is kept free before the deadline: a later attempt could hardly finish.
const lastAttemptTime = 5 * time.Second

// retry calls try, with backoff, for as long as its error is retryable and the
// deadline is not near. Its error names the last failure of the provider.
func retry(ctx context.Context, timing Timing, try func() (text string, retryable bool, err error)) (string, error) {
	waits := &waits{ExponentialBackOff: backoff.ExponentialBackOff{
		InitialInterval: timing.Backoff, MaxInterval: 10 * timing.Backoff, Multiplier: 2, RandomizationFactor: 0.5,
	}}
	options := []backoff.RetryOption{backoff.WithBackOff(waits), backoff.WithMaxTries(uint(timing.MaxAttempts))}
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		options = append(options, backoff.WithMaxElapsedTime(left-min(lastAttemptTime, left/4)))
	}
	text, err := backoff.Retry(ctx, func() (string, error) {
		text, retryable, err := try()
		if !retryable {
			return text, backoff.Permanent(err)
		}
		waits.last, _ = errors.AsType[*Failure](err)
		return "", err
	}, options...)
	switch {
	case err == nil || ctx.Err() == nil:
		return text, err
	case waits.last != nil:
		return "", fmt.Errorf("%w, and then: %w", waits.last, ctx.Err())
	default:
		return "", ctx.Err()
	}
}

// waits adds the provider's Retry-After to the backoff. The library's own
// RetryAfterError has no jitter, so all throttled answers would return at once.
type waits struct {
	backoff.ExponentialBackOff
	last *Failure
}

func (w *waits) NextBackOff() time.Duration {
	wait := w.ExponentialBackOff.NextBackOff()
	if w.last != nil {
		wait += w.last.RetryAfter
	}
	return wait
}
