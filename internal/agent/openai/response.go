package openai

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v4/packages/ssestream"
	"github.com/tidwall/gjson"

	"github.com/threadroom/threadroom/internal/agent/model"
)

var (
	errWebPage = &model.Failure{Reason: "the server answered with a web page; check the base URL"}
	errNotJSON = &model.Failure{Reason: "no readable answer came (it is not JSON)", Retryable: true}
)

// readResponse reads a successful response. Some servers answer a streaming
// request with a single JSON object, especially to report an error.
func readResponse(resp *http.Response, stream bool, to *model.Receiver) error {
	body := bufio.NewReader(resp.Body)
	first, _ := body.Peek(1) // if this fails, so does the next read
	switch {
	case string(first) == "<":
		return errWebPage
	case stream && string(first) != "{":
		return readStream(body, to)
	default:
		return readWhole(body, to)
	}
}

func readWhole(body io.Reader, to *model.Receiver) error {
	data, err := io.ReadAll(body)
	if err != nil {
		return model.Broken(err)
	}
	choice, err := firstChoice(data)
	if err != nil {
		return err
	}
	if !choice.Exists() {
		return model.ErrCut
	}
	receive(choice.Get("message"), to)
	return checkFinishReason(choice.Get("finish_reason").Str, to)
}

func readStream(body io.Reader, to *model.Receiver) error {
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(body)})
	for events.Next() {
		event := events.Event()
		data := bytes.TrimSpace(event.Data)
		switch {
		case event.Type == "error" && !gjson.GetBytes(data, "error").Exists():
			return model.Aborted(http.StatusInternalServerError, "", string(data))
		case len(data) == 0 || event.Type == "ping":
			continue
		case string(data) == "[DONE]":
			return model.ErrCut
		}
		choice, err := firstChoice(data) // chunks that report usage or filter results have no choice
		if err != nil {
			return err
		}
		if choice.Exists() {
			receive(choice.Get("delta"), to)
		}
		if reason := choice.Get("finish_reason").Str; reason != "" {
			return checkFinishReason(reason, to)
		}
	}
	if err := events.Err(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return model.Broken(err)
	}
	return model.ErrCut
}

// firstChoice returns the first choice of a completion or a chunk, or the error that the server sent instead.
func firstChoice(data []byte) (gjson.Result, error) {
	if !json.Valid(data) {
		return gjson.Result{}, errNotJSON
	}
	completion := gjson.ParseBytes(data)
	if problem := completion.Get("error"); problem.IsObject() || problem.Str != "" {
		return gjson.Result{}, aborted(problem)
	}
	if completion.Get("object").Str == "error" {
		return gjson.Result{}, aborted(completion)
	}
	return completion.Get("choices.0"), nil
}

// aborted describes an error inside a successful response. Many servers use an HTTP status as the error's code.
func aborted(problem gjson.Result) error {
	code, status := problem.Get("code"), http.StatusInternalServerError
	switch {
	case code.Int() >= 400 && code.Int() < 600:
		status = int(code.Int())
	case strings.HasPrefix(code.Str, "rate_limit"):
		status = http.StatusTooManyRequests
	case problem.Get("type").Str == "invalid_request_error":
		status = http.StatusBadRequest
	}
	return model.Aborted(status, code.Str, problem.Raw)
}

// receive passes a message or a delta to the Receiver. Its content is a string, a part or a list of parts.
func receive(message gjson.Result, to *model.Receiver) {
	// Servers that fill several of these fields repeat the same reasoning in each.
	to.Reasoning(len(cmp.Or(message.Get("reasoning_content").Str, message.Get("reasoning").Str, message.Get("reasoning_details.0.text").Str)))
	if content := message.Get("content"); content.IsArray() {
		content.ForEach(func(_, part gjson.Result) bool {
			receivePart(part, to)
			return true
		})
	} else {
		receivePart(content, to)
	}
	to.Text(message.Get("refusal").Str)
}

// receivePart treats only the known text and refusal types as the answer, and every other part as reasoning.
func receivePart(part gjson.Result, to *model.Receiver) {
	if !part.IsObject() {
		to.Text(part.Str)
		return
	}
	text := part.Get("text").Str
	switch kind := part.Get("type").Str; {
	case kind == "refusal":
		to.Text(part.Get("refusal").Str)
	case (kind == "text" || kind == "output_text" || kind == "") && !part.Get("thought").Bool():
		to.Text(text)
	default:
		to.Reasoning(len(cmp.Or(text, part.Get("thinking").Str, part.Get("thinking.0.text").Str)))
	}
}

// checkFinishReason rejects filtered or aborted output. It accepts a truncated answer and any unknown reason.
func checkFinishReason(reason string, to *model.Receiver) error {
	switch reason {
	case "content_filter":
		return model.Withheld(reason)
	case "error", "abort", "insufficient_system_resource":
		return model.Aborted(http.StatusInternalServerError, reason, "")
	case "length", "model_length":
		to.Truncated()
	}
	return nil
}
