// Package model holds what the model providers share: preparing the history, removing reasoning, size
// limits, retries, and errors that are safe to log. A provider only translates a request and its response.
package model

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/threadroom/threadroom/internal/agent"
)

// Timing sets a provider's retries and its idle timeout.
type Timing struct {
	Backoff     time.Duration // the wait before the first retry; it doubles each time, up to ten times this value
	MaxAttempts int           // 0 means no limit
	Idle        time.Duration // the timeout between a stream's events, once its text has started
}

// DefaultTiming allows so many attempts that [agent.AnswerTimeout] ends the retries first.
func DefaultTiming() Timing {
	return Timing{Backoff: 500 * time.Millisecond, MaxAttempts: 40, Idle: 20 * time.Second}
}

// Attempt makes one request and passes the response to the Receiver. It returns nil only
// if the provider marked the answer as complete. Its errors must be safe to log.
type Attempt func(ctx context.Context, messages []Message, to *Receiver) error

// Runner runs and retries a provider's attempts. It is safe for concurrent use.
type Runner struct {
	Timing    Timing
	templates templateCache
}

// Run retries attempt until it gives a complete answer, and returns the text without reasoning.
// If prompt.Stream is set, Run also passes each piece to emit as it arrives. It does not retry
// after that, because an emitted piece cannot be taken back.
func (r *Runner) Run(ctx context.Context, prompt agent.Prompt, emit func(piece string), attempt Attempt) (string, error) {
	if !prompt.Stream {
		emit = nil
	}
	history := newHistory(prompt)
	startsInReasoning := history.sawUnopenedBlock || r.templates.opensReasoning(prompt)
	return retry(ctx, r.Timing, func() (text string, retryable bool, err error) {
		for { // repeats, without a wait, while the history is too long for the model
			filter := newFilter(prompt.Agent, startsInReasoning)
			to := &Receiver{filter: filter, emit: emit, idleTimeout: r.Timing.Idle}
			text, err := to.run(ctx, history.conversation(), attempt)
			if err == nil {
				r.templates.record(prompt, filter.sawUnopenedBlock)
				return text, false, nil
			}
			failure, ok := errors.AsType[*Failure](err)
			if !ok || to.emitted {
				return "", false, err
			}
			if failure.Cause != ContextOverflow || !history.shorten() {
				return "", failure.Retryable, err
			}
		}
	})
}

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
