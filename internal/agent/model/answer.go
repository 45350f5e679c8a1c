// Package model holds what the model providers share: the shape of a
// conversation, the removal of reasoning, size limits, retries, and errors that
// are safe to log. A provider only translates one request and its response.
package model

import (
	"context"
	"errors"
	"time"

	"github.com/threadroom/threadroom/internal/agent"
)

// Timing sets a provider's retries and its idle timeout.
type Timing struct {
	Backoff     time.Duration // before the second attempt; it doubles, up to ten times this
	MaxAttempts int           // 0 is no limit
	Idle        time.Duration // the longest silence in a stream, once its text has begun
}

// DefaultTiming is what a provider starts with. Its attempts outlast
// [agent.AnswerTimeout], so it is the deadline that ends them.
func DefaultTiming() Timing {
	return Timing{Backoff: 500 * time.Millisecond, MaxAttempts: 40, Idle: 20 * time.Second}
}

// Attempt makes one request, and hands the response to the Receiver. It returns
// nil once the provider has said that the answer is whole. Its errors must be
// safe to log.
type Attempt func(ctx context.Context, messages []Message, to *Receiver) error

// Runner makes a provider's attempts. It is safe for concurrent use.
type Runner struct {
	Timing    Timing
	templates templates
}

// Run makes attempts until one gives a whole answer, and returns its text
// without reasoning. For a streamed prompt it hands the text to emit as it
// comes. A piece cannot be taken back, so no retry follows one.
func (r *Runner) Run(ctx context.Context, prompt agent.Prompt, emit func(piece string), attempt Attempt) (string, error) {
	if !prompt.Stream {
		emit = nil
	}
	history := newHistory(prompt)
	startsInReasoning := history.sawUnopenedBlock || r.templates.opensReasoning(prompt)
	return retry(ctx, r.Timing, func() (text string, retryable bool, err error) {
		for {
			filter := newFilter(prompt.Agent, startsInReasoning)
			to := &Receiver{filter: filter, emit: emit, idleTimeout: r.Timing.Idle}
			text, err := to.run(ctx, Conversation(history.turns), attempt)
			if err == nil {
				r.templates.record(prompt, filter.sawUnopenedBlock)
				return text, false, nil
			}
			failure, ok := errors.AsType[*Failure](err)
			if !ok || to.emitted {
				return "", false, err
			}
			if failure.Cause != ContextOverflow || !history.shorten() {
				return "", failure.Transient, err
			}
		}
	})
}
