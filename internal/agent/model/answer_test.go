package model_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/agent/model"
)

var (
	trigger   = agent.Message{Speaker: "ann", Text: "When?"}
	question  = agent.Prompt{Agent: "bot", Model: "m", Stream: true, Messages: []agent.Message{trigger}}
	throttled = &model.Failure{Reason: "throttled", Retryable: true}
)

// run answers with the timing and the deadline of production.
func run(t *testing.T, prompt agent.Prompt, emit func(string), attempt model.Attempt) (string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), agent.AnswerTimeout)
	defer cancel()
	return (&model.Runner{Timing: model.DefaultTiming()}).Run(ctx, prompt, emit, attempt)
}

func TestAProvidersBadMinuteHealsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		healed := time.Now().Add(75 * time.Second)
		text, err := run(t, question, nil, func(_ context.Context, _ []model.Message, to *model.Receiver) error {
			if time.Now().Before(healed) {
				return throttled
			}
			to.Text("ok")
			return nil
		})
		require.NoError(t, err)
		require.Equal(t, "ok", text)
	})
}

func TestRetriesEndBeforeTheDeadlineWithTheLastCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := run(t, question, nil, func(context.Context, []model.Message, *model.Receiver) error { return throttled })
		require.EqualError(t, err, "throttled")
		require.WithinRange(t, time.Now(), start.Add(77*time.Second), start.Add(85*time.Second))
	})
}

func TestADeadlineDuringARetryKeepsTheCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		attempts := 0
		_, err := run(t, question, nil, func(ctx context.Context, _ []model.Message, _ *model.Receiver) error {
			if attempts++; attempts > 1 {
				<-ctx.Done()
				return model.ErrCut
			}
			return throttled
		})
		require.EqualError(t, err, "throttled, and then: context deadline exceeded")
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var starts []time.Time
		_, err := run(t, question, nil, func(context.Context, []model.Message, *model.Receiver) error {
			starts = append(starts, time.Now())
			return &model.Failure{Reason: "throttled", Retryable: true, RetryAfter: time.Minute}
		})
		require.EqualError(t, err, "throttled")
		require.Len(t, starts, 2)
		require.WithinRange(t, starts[1], starts[0].Add(60*time.Second), starts[0].Add(61*time.Second))
	})
}

func TestOnlySilenceAfterTheTextHasBegunIsAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := model.Runner{Timing: model.DefaultTiming()}
		idle := runner.Timing.Idle
		slowReader := func(string) { time.Sleep(2 * idle) }
		var last time.Time
		_, err := runner.Run(t.Context(), question, slowReader, func(ctx context.Context, _ []model.Message, to *model.Receiver) error {
			to.Reasoning(5)
			time.Sleep(3 * idle) // thinking
			for _, piece := range []string{"x", "", "", "y"} {
				time.Sleep(idle - time.Second)
				to.Text(piece)
			}
			require.NoError(t, ctx.Err())
			last = time.Now()
			<-ctx.Done()
			return ctx.Err()
		})
		require.ErrorIs(t, err, model.ErrStalled)
		require.Equal(t, idle, time.Since(last))
	})
}

func TestAStreamIsHeldBackWhereTheTemplateIsKnownToOpenReasoning(t *testing.T) {
	stream := func(runner *model.Runner, prompt agent.Prompt, response ...string) (pieces []string) {
		text, err := runner.Run(t.Context(), prompt, func(piece string) { pieces = append(pieces, piece) },
			func(_ context.Context, _ []model.Message, to *model.Receiver) error {
				for _, piece := range response {
					to.Text(piece)
				}
				return nil
			})
		require.NoError(t, err)
		require.Equal(t, "It ships.", text)
		return pieces
	}
	answer, unopened := []string{"It ", "ships."}, []string{"No refunds.", "</think>", "It ", "ships."}

	t.Run("by the model's name", func(t *testing.T) {
		for _, name := range []string{"deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "deepseek-r1:8b", "QwQ-32B", "GLM-4.7-Flash", "nvidia/nemotron-3-nano", "Qwen3-30B-A3B-Thinking-2507"} {
			prompt := question
			prompt.Model = name
			require.Equal(t, answer, stream(&model.Runner{Timing: model.DefaultTiming()}, prompt, unopened...), name)
		}
	})
	t.Run("by a stored answer", func(t *testing.T) {
		prompt := question
		prompt.Messages = []agent.Message{{Own: true, Text: "Hmm.</think>Hello"}, trigger}
		require.Equal(t, answer, stream(&model.Runner{Timing: model.DefaultTiming()}, prompt, unopened...))
	})
	t.Run("by the latest answer", func(t *testing.T) {
		runner := &model.Runner{Timing: model.DefaultTiming()}
		require.Equal(t, []string{"No refunds.", "It ", "ships."}, stream(runner, question, unopened...), "nothing foretells the first")
		require.Equal(t, answer, stream(runner, question, unopened...))
		require.Equal(t, answer, stream(runner, question, unopened...))
		require.Equal(t, []string{"It ships."}, stream(runner, question, answer...))
		require.Equal(t, answer, stream(runner, question, answer...))
	})
}

// conversations returns what each attempt sends to a model that takes at most limit bytes.
func conversations(t *testing.T, prompt agent.Prompt, limit int) (sent []string, err error) {
	_, err = run(t, prompt, nil, func(_ context.Context, messages []model.Message, to *model.Receiver) error {
		var texts []string
		for _, message := range messages {
			texts = append(texts, strings.ReplaceAll(message.Text, "\n\n", "|"))
		}
		if sent = append(sent, strings.Join(texts, "|")); len(sent[len(sent)-1]) > limit {
			return &model.Failure{Reason: "refused", Cause: model.ContextOverflow}
		}
		to.Text("ok")
		return nil
	})
	return sent, err
}

func TestStoredReasoningIsNotFedBack(t *testing.T) {
	prompt := question
	prompt.Messages = []agent.Message{
		{Speaker: "ann", Text: "<think>mine</think>"},
		{Own: true, Text: "<think>No refunds.</think>bot: It ships."},
		{Own: true, Text: "<think>Cut short"},
		trigger,
	}
	sent, err := conversations(t, prompt, 1000)
	require.NoError(t, err)
	require.Equal(t, []string{"ann: <think>mine</think>|It ships.|ann: When?"}, sent)
}

func TestAnOverflowDropsTheOldestMessagesAndTheRootLast(t *testing.T) {
	prompt := question
	prompt.Messages = nil
	for text := range strings.FieldsSeq("root 1 2 3 4 5 When?") {
		prompt.Messages = append(prompt.Messages, agent.Message{Speaker: "a", Text: text})
	}
	sent, err := conversations(t, prompt, 20)
	require.NoError(t, err)
	require.Equal(t, []string{"a: 3|a: 4|a: 5|a: When?", "a: 5|a: When?"}, sent[1:])

	prompt.HasRoot = true
	sent, err = conversations(t, prompt, 1)
	require.ErrorContains(t, err, "too long for the model's context window")
	require.Equal(t, []string{"a: root|a: 4|a: 5|a: When?", "a: root|a: When?", "a: When?"}, sent[1:])
}

func TestALongRootIsCutBeforeItIsDropped(t *testing.T) {
	prompt := question
	prompt.HasRoot, prompt.Messages = true, []agent.Message{{Speaker: "bob", Text: strings.Repeat("é", 4000)}, trigger}
	sent, err := conversations(t, prompt, 3000)
	require.NoError(t, err)
	require.Equal(t, "bob: "+strings.Repeat("é", 1000)+"|ann: When?", sent[len(sent)-1])
}
