package model

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// deadlineMargin is how long before the deadline retries stop, since a later attempt is unlikely to finish.
const deadlineMargin = 5 * time.Second

// retry calls try, with backoff, while it returns a retryable *Failure and the deadline is not near.
// If the context ends, the error also includes the last such failure.
func retry(ctx context.Context, timing Timing, try func() (text string, retryable bool, err error)) (string, error) {
	policy := &retryAfterBackOff{
		InitialInterval: timing.Backoff, MaxInterval: 10 * timing.Backoff, Multiplier: 2, RandomizationFactor: 0.5}
	options := []backoff.RetryOption{backoff.WithBackOff(policy), backoff.WithMaxTries(uint(timing.MaxAttempts))}
	if deadline, ok := ctx.Deadline(); ok {
		left := time.Until(deadline)
		options = append(options, backoff.WithMaxElapsedTime(left-min(deadlineMargin, left/4)))
	}
	text, err := backoff.Retry(ctx, func() (string, error) {
		text, retryable, err := try()
		if !retryable {
			return text, backoff.Permanent(err)
		}
		policy.lastFailure, _ = errors.AsType[*Failure](err)
		return "", err
	}, options...)
	switch {
	case err == nil || ctx.Err() == nil:
		return text, err
	case policy.lastFailure != nil:
		return "", fmt.Errorf("%w, and then: %w", policy.lastFailure, ctx.Err())
	default:
		return "", ctx.Err()
	}
}

// retryAfterBackOff adds the provider's Retry-After to the backoff. The library's
// RetryAfterError has no jitter, so all throttled requests would retry at the same time.
type retryAfterBackOff struct {
	backoff.ExponentialBackOff
	lastFailure *Failure // set before each wait
}

func (b *retryAfterBackOff) NextBackOff() time.Duration {
	return b.ExponentialBackOff.NextBackOff() + b.lastFailure.RetryAfter
}
