package modeltest

import (
	"cmp"
	"encoding/json/v2"
	"net/http"
	"slices"
	"testing"
)

// OpenAI starts a server for chat completions, which lasts as long as the test.
func OpenAI(t testing.TB, script ...Reply) *Server {
	s := start(t, chat{}, "POST /v1/chat/completions", script)
	s.URL += "/v1"
	return s
}

type chat struct{}

func (chat) parse(r *http.Request) (Request, error) {
	var body struct {
		Model    string `json:"model"`
		Messages []struct {
			Role    string `json:"role"`
			Content string `json:"content"`
		} `json:"messages"`
		MaxTokens           int  `json:"max_tokens"`
		MaxCompletionTokens int  `json:"max_completion_tokens"`
		Stream              bool `json:"stream"`
	}
	err := json.UnmarshalRead(r.Body, &body, json.RejectUnknownMembers(true))
	request := Request{Model: body.Model, Stream: body.Stream}
	if body.MaxTokens != 0 {
		request.MaxTokens, request.LimitField = body.MaxTokens, "max_tokens"
	} else if body.MaxCompletionTokens != 0 {
		request.MaxTokens, request.LimitField = body.MaxCompletionTokens, "max_completion_tokens"
	}
	for _, message := range body.Messages {
		if message.Role == "system" {
			request.System += message.Content
		} else {
			request.Messages = append(request.Messages, Message{Role: message.Role, Text: message.Content})
		}
	}
	return request, err
}

func (chat) refuse(w http.ResponseWriter, status int, message string) {
	code := cmp.Or(map[int]string{
		http.StatusBadRequest:      "unsupported_parameter",
		http.StatusUnauthorized:    "invalid_api_key",
		http.StatusNotFound:        "model_not_found",
		http.StatusTooManyRequests: "rate_limit_exceeded",
	}[status], "server_error")
	writeJSON(w, status, chatError(code, message))
}

func chatError(code, message string) []byte {
	return jsonf(`{"error":{"message":%s,"type":"api_error","param":null,"code":%s}}`, message, code)
}

func (chat) whole(reasoning, text, stop string) []byte {
	return jsonf(`{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"test","choices":[`+
		`{"index":0,"message":{"role":"assistant","reasoning_content":%s,"content":%s,"refusal":null},"finish_reason":%s}]}`,
		reasoning, text, cmp.Or(stop, "stop"))
}

func (chat) streamType() string { return "text/event-stream" }

func (chat) begin() []byte {
	return slices.Concat([]byte(": keep-alive\n\n"), chunk(``), chunk(`{"index":0,"delta":{"role":"assistant","content":""},"finish_reason":null}`))
}

func (chat) reasoning(text string) []byte {
	return chunk(`{"index":0,"delta":{"content":null,"reasoning_content":%s},"finish_reason":null}`, text)
}

func (chat) piece(text string) []byte {
	return chunk(`{"index":0,"delta":{"content":%s},"finish_reason":null}`, text)
}

func (chat) exception(message string) []byte {
	return slices.Concat([]byte("data: "), chatError("server_error", message), []byte("\n\n"))
}

func (chat) end(stop string) []byte {
	return append(chunk(`{"index":0,"delta":{},"finish_reason":%s}`, cmp.Or(stop, "stop")), "data: [DONE]\n\n"...)
}

func chunk(choice string, texts ...string) []byte {
	return jsonf(`data: {"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"test","choices":[`+choice+"]}\n\n", texts...)
}
