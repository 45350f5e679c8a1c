package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// maxWait is the longest wait before a retry. If the server asks for more, the
// call fails at once rather than block its caller.
const maxWait = time.Minute

var errRetry = errors.New("retry the call")

// retry runs attempt until it succeeds, fails permanently or runs out of attempts.
// repeated reports that the server's final answer followed an attempt that may have taken effect.
func (c *Client) retry(ctx context.Context, atMostOnce bool, attempt func() *failure) (repeated bool, err error) {
	// Wait 50 to 100 ms, doubling up to 3.2 to 6.4 s. The jitter keeps callers
	// that were rejected together from retrying together.
	policy := retryPolicy{
		InitialInterval: 75 * time.Millisecond, MaxInterval: 4800 * time.Millisecond, Multiplier: 2, RandomizationFactor: 1.0 / 3}
	policy.deadline, _ = ctx.Deadline()

	var last *failure
	var unknownErr error // from the latest attempt whose outcome is unknown
	_, stopped := backoff.Retry(ctx, func() (any, error) {
		if last = attempt(); last != nil && last.outcome == unknown {
			unknownErr = last.err
		}
		if last == nil || !last.retryable(atMostOnce) || ctx.Err() != nil {
			return nil, nil //nolint:nilerr // this only ends the retries; last holds the result
		}
		policy.retryAfter = last.retryAfter
		return nil, errRetry
	}, backoff.WithBackOff(&policy), backoff.WithMaxTries(uint(c.maxAttempts)), backoff.WithMaxElapsedTime(0))

	if last == nil {
		return unknownErr != nil, nil
	}
	if last.outcome == refused {
		return unknownErr != nil, last.err
	}
	// An unknown outcome takes precedence: a later "busy" would wrongly tell the caller that nothing was written.
	err = cmp.Or(unknownErr, last.err)
	if stopped != nil && !errors.Is(stopped, errRetry) { // ctx ended during a wait
		return false, fmt.Errorf("%w: %w", err, ctx.Err())
	}
	return false, err
}

// retryPolicy adds the server's Retry-After to an exponential backoff, and stops
// instead of starting a wait that would exceed maxWait or the deadline.
type retryPolicy struct {
	backoff.ExponentialBackOff
	retryAfter time.Duration
	deadline   time.Time // zero if there is none
}

func (p *retryPolicy) NextBackOff() time.Duration {
	wait := p.retryAfter + p.ExponentialBackOff.NextBackOff()
	if wait > maxWait || !p.deadline.IsZero() && time.Until(p.deadline) < wait {
		return backoff.Stop
	}
	return wait
}
