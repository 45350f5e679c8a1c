package model

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// deadlineMargin is how long before the deadline retries stop, since a later attempt is unlikely to finish.
const deadlineMargin = 5 * time.Second

// retry calls try, with backoff, while it returns a retryable *Failure and the deadline is not near.
// If the context ends, the error also includes the last such failure.
func retry(ctx context.Context, timing Timing, try func() (text string, retryable bool, err error)) (string, error) {
	first := max(timing.Backoff, time.Nanosecond) // the library would replace 0 with its own default
	policy := backoff.ExponentialBackOff{InitialInterval: first, MaxInterval: 10 * first, Multiplier: 2, RandomizationFactor: 0.5}
	options := []backoff.RetryOption{backoff.WithMaxTries(uint(timing.MaxAttempts))}
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		options = append(options, backoff.WithMaxElapsedTime(left-min(deadlineMargin, left/4)))
	}
	var lastFailure *Failure
	text, err := backoff.Retry(ctx, func() (string, error) {
		text, retryable, err := try()
		if !retryable {
			return text, backoff.Permanent(err)
		}
		lastFailure, _ = errors.AsType[*Failure](err)
		// Add the backoff to the provider's Retry-After. Without its jitter, all throttled requests would retry at the same time.
		return "", backoff.RetryAfter(lastFailure.RetryAfter+policy.NextBackOff(), err)
	}, options...)
	switch {
	case err == nil || ctx.Err() == nil:
		return text, backoff.LastError(err)
	case lastFailure != nil:
		return "", fmt.Errorf("%w, and then: %w", lastFailure, ctx.Err())
	default:
		return "", ctx.Err()
	}
}
