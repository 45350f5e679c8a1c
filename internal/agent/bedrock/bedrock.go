// Package bedrock answers through Amazon Bedrock's Converse and ConverseStream.
package bedrock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime"
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/agent/model"
)

// defaultMaxTokens is sent for an agent that sets no limit. Without a limit, Bedrock
// reserves the model's maximum from the account's tokens-per-minute quota.
const defaultMaxTokens = 4096

// Model is an [agent.Model].
type Model struct {
	model.Runner
	client *bedrockruntime.Client
}

// New returns a Model that calls Bedrock in the region of cfg.
func New(cfg aws.Config) *Model {
	client := bedrockruntime.NewFromConfig(cfg, func(o *bedrockruntime.Options) {
		// The Runner retries instead of the SDK, which misses throttling errors inside a stream.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
	})
	return &Model{Timing: model.DefaultTiming(), client: client}
}

// Answer implements [agent.Model].
func (m *Model) Answer(ctx context.Context, prompt agent.Prompt, emit func(piece string)) (string, error) {
	converse := m.converseWhole
	if prompt.Stream {
		converse = m.converseStream
	}
	maxTokens := cmp.Or(prompt.MaxTokens, defaultMaxTokens)
	text, err := m.Run(ctx, prompt, emit, func(ctx context.Context, messages []model.Message, to *model.Receiver) error {
		err := converse(ctx, input(prompt, messages, maxTokens), to)
		if failure, ok := errors.AsType[*model.Failure](err); ok && failure.Cause == model.MaxTokensTooHigh && prompt.MaxTokens == 0 {
			maxTokens = 0 // the model's own maximum is below our default
			err = converse(ctx, input(prompt, messages, maxTokens), to)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("bedrock: %w", err)
	}
	return text, nil
}

// limitResponse applies the Receiver's size limits to one call's response.
func limitResponse(to *model.Receiver) func(*bedrockruntime.Options) {
	return func(o *bedrockruntime.Options) {
		next := o.HTTPClient
		o.HTTPClient = smithyhttp.ClientDoFunc(func(req *http.Request) (*http.Response, error) { return to.Limit(next.Do(req)) })
	}
}

func input(prompt agent.Prompt, messages []model.Message, maxTokens int) *bedrockruntime.ConverseInput {
	in := &bedrockruntime.ConverseInput{ModelId: &prompt.Model}
	if strings.TrimSpace(prompt.System) != "" {
		in.System = []types.SystemContentBlock{&types.SystemContentBlockMemberText{Value: prompt.System}}
	}
	if maxTokens > 0 {
		in.InferenceConfig = &types.InferenceConfiguration{MaxTokens: new(int32(min(maxTokens, math.MaxInt32)))}
	}
	for _, message := range messages {
		role := types.ConversationRoleUser
		if message.Own {
			role = types.ConversationRoleAssistant
		}
		content := []types.ContentBlock{&types.ContentBlockMemberText{Value: message.Text}}
		in.Messages = append(in.Messages, types.Message{Role: role, Content: content})
	}
	return in
}

func (m *Model) converseWhole(ctx context.Context, in *bedrockruntime.ConverseInput, to *model.Receiver) error {
	out, err := m.client.Converse(ctx, in, limitResponse(to))
	if err != nil {
		return requestFailure(err)
	}
	if message, ok := out.Output.(*types.ConverseOutputMemberMessage); ok {
		for _, block := range message.Value.Content {
			switch block := block.(type) {
			case *types.ContentBlockMemberText:
				to.Text(block.Value)
			case *types.ContentBlockMemberReasoningContent:
				if reasoning, ok := block.Value.(*types.ReasoningContentBlockMemberReasoningText); ok {
					to.Reasoning(len(aws.ToString(reasoning.Value.Text)))
				}
			}
		}
	}
	return checkStopReason(out.StopReason, to)
}

func (m *Model) converseStream(ctx context.Context, in *bedrockruntime.ConverseInput, to *model.Receiver) error {
	out, err := m.client.ConverseStream(ctx, &bedrockruntime.ConverseStreamInput{
		ModelId: in.ModelId, System: in.System, Messages: in.Messages, InferenceConfig: in.InferenceConfig,
	}, limitResponse(to))
	if err != nil {
		return requestFailure(err)
	}
	stream := out.GetStream()
	defer stream.Close()
	for event := range stream.Events() {
		switch event := event.(type) {
		case *types.ConverseStreamOutputMemberContentBlockDelta:
			receiveDelta(event.Value.Delta, to)
		case *types.ConverseStreamOutputMemberMessageStop:
			return checkStopReason(event.Value.StopReason, to)
		}
	}
	if exception, ok := errors.AsType[smithy.APIError](stream.Err()); ok {
		return streamFailure(exception)
	}
	return model.ErrCut
}

func receiveDelta(delta types.ContentBlockDelta, to *model.Receiver) {
	text := ""
	switch delta := delta.(type) {
	case *types.ContentBlockDeltaMemberText:
		text = delta.Value
	case *types.ContentBlockDeltaMemberReasoningContent:
		if reasoning, ok := delta.Value.(*types.ReasoningContentBlockDeltaMemberText); ok {
			to.Reasoning(len(reasoning.Value))
		}
	}
	to.Text(text)
}

// checkStopReason rejects filtered or malformed output. It accepts a truncated answer and a guardrail's message.
func checkStopReason(reason types.StopReason, to *model.Receiver) error {
	switch reason {
	case "":
		return model.ErrCut
	case types.StopReasonContentFiltered, types.StopReasonMalformedModelOutput, types.StopReasonMalformedToolUse:
		return model.Withheld(string(reason))
	case types.StopReasonMaxTokens, types.StopReasonModelContextWindowExceeded:
		to.Truncated()
	}
	return nil
}

func streamFailure(exception smithy.APIError) error {
	status := http.StatusInternalServerError
	switch exception.(type) {
	case *types.ValidationException:
		status = http.StatusBadRequest
	case *types.ThrottlingException:
		status = http.StatusTooManyRequests
	}
	return model.Aborted(status, exception.ErrorCode(), exception.ErrorMessage())
}

func requestFailure(err error) error {
	if _, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return model.Broken(err)
	}
	responseErr, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok { // no request was sent, so the SDK's error is safe to log: no region, or no credentials
		return err
	}
	resp := responseErr.Response.Response
	if resp.StatusCode < 300 {
		return model.Broken(err)
	}
	if exception, ok := errors.AsType[smithy.APIError](err); ok {
		return model.Refused(resp, exception.ErrorCode(), exception.ErrorMessage())
	}
	return model.Refused(resp, "", "")
}
