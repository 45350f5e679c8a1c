package client

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// maxWait is the longest wait before a retry. If the server asks for more, the
// call fails at once rather than block its caller.
const maxWait = time.Minute

// retry runs attempt until it succeeds, fails permanently or runs out of attempts.
// repeated reports that the server's final answer followed an attempt that may have taken effect.
func (c *Client) retry(ctx context.Context, atMostOnce bool, attempt func() *failure) (repeated bool, err error) {
	// Wait 50 to 100 ms, doubling up to 3.2 to 6.4 s. The jitter keeps callers
	// that were rejected together from retrying together.
	policy := backoff.ExponentialBackOff{
		InitialInterval: 75 * time.Millisecond, MaxInterval: 4800 * time.Millisecond, Multiplier: 2, RandomizationFactor: 1.0 / 3}
	deadline, hasDeadline := ctx.Deadline()

	var unknownErr error // from the latest attempt whose outcome is unknown
	for attempts := 1; ; attempts++ {
		failed := attempt()
		switch {
		case failed == nil:
			return unknownErr != nil, nil
		case failed.outcome == refused:
			return unknownErr != nil, failed.err
		case failed.outcome == unknown:
			unknownErr = failed.err
		}
		// An unknown outcome takes precedence: a later "busy" would wrongly tell the caller that nothing was written.
		err := cmp.Or(unknownErr, failed.err)
		wait := failed.retryAfter + policy.NextBackOff()
		tooLong := wait > maxWait || hasDeadline && wait > time.Until(deadline)
		if !failed.retryable(atMostOnce) || attempts == c.maxAttempts || tooLong || ctx.Err() != nil {
			return false, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return false, fmt.Errorf("%w: %w", err, ctx.Err())
		}
	}
}
