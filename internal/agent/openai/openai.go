// Package openai answers through the chat completions of OpenAI, or of any compatible server.
package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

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
	server, err := m.endpoint(ctx)
	if err != nil {
		return "", fmt.Errorf("openai: %w", err)
	}
	params := m.newRequest(prompt)
	text, err := m.Run(ctx, prompt, emit, func(ctx context.Context, messages []model.Message, to *model.Receiver) error {
		params.Messages = chatMessages(prompt.System, messages)
		err := server.complete(ctx, params, to)
		if errors.Is(err, errMaxTokensRenamed) {
			params.MaxCompletionTokens, params.MaxTokens = params.MaxTokens, 0
			err = server.complete(ctx, params, to)
		}
		return err
	})
	if err != nil {
		return "", fmt.Errorf("openai: %w", err)
	}
	return text, nil
}

// endpoint is where completions are requested, and the API key to send there, if any.
type endpoint struct{ url, key string }

func (m *Model) endpoint(ctx context.Context) (endpoint, error) {
	var key string
	if m.key != nil {
		stored, err := m.key(ctx)
		if err != nil {
			return endpoint{}, fmt.Errorf("get the API key: %w", err)
		}
		key = strings.TrimSpace(stored) // secrets are often stored with a trailing newline
	}
	if m.baseURL == "" && key == "" {
		return endpoint{}, errors.New("there is neither an API key nor the base URL of a server that needs none")
	}
	base, err := url.Parse(cmp.Or(m.baseURL, "https://api.openai.com/v1"))
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return endpoint{}, errors.New("the base URL must look like http://127.0.0.1:11434/v1")
	}
	base.RawQuery = ""
	return endpoint{base.JoinPath("chat/completions").String(), key}, nil
}

var errMaxTokensRenamed = errors.New("the server takes max_completion_tokens in place of max_tokens")

// complete makes one request. This package decodes the response, because compatible servers return
// shapes that the SDK's types do not accept.
func (e endpoint) complete(ctx context.Context, params request, to *model.Receiver) error {
	resp, err := e.post(ctx, params, to)
	if err != nil {
		return model.Broken(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode < http.StatusMultipleChoices {
		return readResponse(resp, params.Stream, to)
	}
	body, _ := io.ReadAll(resp.Body) // if the read fails, the status still describes the error
	failure := model.Refused(resp, gjson.GetBytes(body, "error.code").Str, string(body))
	if resp.StatusCode == http.StatusBadRequest && failure.Cause == "" && params.MaxTokens != 0 && bytes.Contains(body, []byte("max_completion_tokens")) {
		return errMaxTokensRenamed
	}
	return failure
}

// post does not use the SDK's client, which refuses to send an API key over plain HTTP to another
// host. A model server on a private network is often set up that way.
func (e endpoint) post(ctx context.Context, params request, to *model.Receiver) (*http.Response, error) {
	body, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "threadroom") // some gateways block Go's default
	req.Header.Set("Accept", "application/json")
	if e.key != "" {
		req.Header.Set("Authorization", "Bearer "+e.key)
	}
	return to.Limit(sameOriginClient.Do(req)) //nolint:bodyclose // Limit returns the same response, which the caller closes
}

// sameOriginClient follows a redirect only within the server, so that no other one gets the prompt or the key.
var sameOriginClient = &http.Client{CheckRedirect: func(req *http.Request, via []*http.Request) error {
	const maxRedirects = 10
	if first := via[0].URL; req.URL.Scheme != first.Scheme || !strings.EqualFold(req.URL.Host, first.Host) || len(via) >= maxRedirects {
		return http.ErrUseLastResponse // complete reports the redirect's status
	}
	return nil
}}
