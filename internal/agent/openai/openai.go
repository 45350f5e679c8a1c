// Package openai answers through the chat completions of OpenAI, or of any compatible server.
package openai

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/tidwall/gjson"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/agent/model"
)

// Model is an [agent.Model].
type Model struct {
	model.Runner
	baseURL string
	key     func(context.Context) (string, error)
}

// New returns a Model for the server at baseURL, such as http://127.0.0.1:11434/v1, or for OpenAI
// if baseURL is "". It calls key once per answer; key may be nil, or return "", if the server
// needs no API key. The Model reads no environment variables.
func New(baseURL string, key func(context.Context) (string, error)) *Model {
	return &Model{Timing: model.DefaultTiming(), baseURL: strings.TrimSpace(baseURL), key: key}
}

// Answer implements [agent.Model].
func (m *Model) Answer(ctx context.Context, prompt agent.Prompt, emit func(piece string)) (string, error) {
	service, err := m.service(ctx)
	if err != nil {
		return "", fmt.Errorf("openai: %w", err)
	}
	params := m.params(prompt)
	text, err := m.Run(ctx, prompt, emit, func(ctx context.Context, messages []model.Message, to *model.Receiver) error {
		params.Messages = chatMessages(prompt.System, messages)
		err := complete(ctx, service, params, prompt.Stream, to)
		if errors.Is(err, errMaxTokensRenamed) {
			params.MaxCompletionTokens, params.MaxTokens = params.MaxTokens, param.Opt[int64]{}
			err = complete(ctx, service, params, prompt.Stream, to)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("openai: %w", err)
	}
	return text, nil
}

// service builds the SDK's client without sdk.NewClient, which would send the values of the
// OPENAI_* variables (keys, an organization, headers) to any server, not just to OpenAI.
func (m *Model) service(ctx context.Context) (*sdk.ChatCompletionService, error) {
	var key string
	if m.key != nil {
		stored, err := m.key(ctx)
		if err != nil {
			return nil, fmt.Errorf("get the API key: %w", err)
		}
		key = strings.TrimSpace(stored) // secrets are often stored with a trailing newline
	}
	endpoint := option.WithEnvironmentProduction()
	if m.baseURL != "" {
		if base, err := url.Parse(m.baseURL); err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
			return nil, errors.New("the base URL must look like http://127.0.0.1:11434/v1")
		}
		endpoint = option.WithBaseURL(m.baseURL)
	} else if key == "" {
		return nil, errors.New("there is neither an API key nor the base URL of a server that needs none")
	}
	return new(sdk.NewChatCompletionService(endpoint, option.WithAPIKey(key), option.WithMaxRetries(0))), nil
}

func (m *Model) params(prompt agent.Prompt) sdk.ChatCompletionNewParams {
	params := sdk.ChatCompletionNewParams{Model: prompt.Model}
	// Try max_tokens first on a compatible server, because some silently ignore max_completion_tokens.
	// A server that no longer accepts max_tokens returns an error, and Answer then switches names.
	switch limit := int64(prompt.MaxTokens); {
	case limit == 0:
	case m.baseURL == "":
		params.MaxCompletionTokens = sdk.Int(limit)
	default:
		params.MaxTokens = sdk.Int(limit)
	}
	return params
}

func chatMessages(system string, messages []model.Message) (chat []sdk.ChatCompletionMessageParamUnion) {
	if strings.TrimSpace(system) != "" {
		chat = append(chat, sdk.SystemMessage(system))
	}
	for _, message := range messages {
		if message.Own {
			chat = append(chat, sdk.AssistantMessage(message.Text))
		} else {
			chat = append(chat, sdk.UserMessage(message.Text))
		}
	}
	return chat
}

var errMaxTokensRenamed = errors.New("the server takes max_completion_tokens in place of max_tokens")

// complete makes one request. The SDK sends it, but this package decodes the response,
// because compatible servers return shapes that the SDK's types do not accept.
func complete(ctx context.Context, service *sdk.ChatCompletionService, params sdk.ChatCompletionNewParams, stream bool, to *model.Receiver) error {
	var resp *http.Response
	options := []option.RequestOption{
		option.WithResponseBodyInto(&resp),
		option.WithMiddleware(func(req *http.Request, next option.MiddlewareNext) (*http.Response, error) {
			return to.Limit(next(req))
		}),
	}
	if stream {
		options = append(options, option.WithJSONSet("stream", true))
	}
	_, err := service.New(ctx, params, options...)
	if resp == nil {
		return model.Broken(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode < http.StatusMultipleChoices {
		return readResponse(resp, stream, to)
	}
	body, _ := io.ReadAll(resp.Body) // if the read fails, the status still describes the error
	failure := model.Refused(resp, gjson.GetBytes(body, "error.code").Str, string(body))
	if resp.StatusCode == http.StatusBadRequest && failure.Cause == "" && params.MaxTokens.Valid() && bytes.Contains(body, []byte("max_completion_tokens")) {
		return errMaxTokensRenamed
	}
	return failure
}
