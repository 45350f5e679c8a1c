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

	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"

	"github.com/threadroom/threadroom/internal/agent/model"
)

var (
	errWebPage = &model.Failure{Reason: "the server answered with a web page; check the base URL"}
	errNotJSON = &model.Failure{Reason: "no readable answer came (it is not JSON)", Transient: true}
)

// readResponse reads a successful response. Some servers answer a request for a
// stream with one JSON object, above all when it is an error.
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
	return finished(choice.Get("finish_reason").Str, to)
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
		choice, err := firstChoice(data) // there is none in a chunk about usage or filters
		if err != nil {
			return err
		}
		if choice.Exists() {
			receive(choice.Get("delta"), to)
		}
		if reason := choice.Get("finish_reason").Str; reason != "" {
			return finished(reason, to)
		}
	}
	if err := events.Err(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return model.Broken(err)
	}
	return model.ErrCut
}

// firstChoice returns the choice of a completion or a chunk, or the error that came in its place.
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

// aborted describes an error inside a successful response. Many servers give an HTTP status as its code.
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

// receive hands over a message or a delta. Its content is a string, a part or a list of parts.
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

// receivePart takes only the kinds of part that are known to be the answer's.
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

// finished accepts an answer that a length limit ended, and any reason that it does not know.
func finished(reason string, to *model.Receiver) error {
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
