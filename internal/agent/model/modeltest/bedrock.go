package modeltest

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"
)

// Bedrock starts a server for Converse and ConverseStream, which lasts as long
// as the test. Like the service, it refuses a conversation of the wrong shape.
func Bedrock(t testing.TB, script ...Reply) *Server {
	return start(t, converse{}, "POST /model/{model}/{operation}", script)
}

type converse struct{}

type textBlock struct {
	Text string `json:"text"`
}

func (converse) parse(r *http.Request) (Request, error) {
	var body struct {
		System   []textBlock `json:"system"`
		Messages []struct {
			Role    string      `json:"role"`
			Content []textBlock `json:"content"`
		} `json:"messages"`
		InferenceConfig struct {
			MaxTokens int `json:"maxTokens"`
		} `json:"inferenceConfig"`
	}
	errs := []error{json.UnmarshalRead(r.Body, &body)}
	join := func(blocks []textBlock) (text string) {
		for _, block := range blocks {
			if strings.TrimSpace(block.Text) == "" {
				errs = append(errs, errors.New("a text block is blank"))
			}
			text += block.Text
		}
		return text
	}
	request := Request{
		Model:     r.PathValue("model"),
		System:    join(body.System),
		MaxTokens: body.InferenceConfig.MaxTokens,
		Stream:    r.PathValue("operation") == "converse-stream",
	}
	for i, message := range body.Messages {
		if message.Role != []string{"user", "assistant"}[i%2] {
			errs = append(errs, errors.New("roles must alternate, starting with user"))
		}
		request.Messages = append(request.Messages, Message{Role: message.Role, Text: join(message.Content)})
	}
	if len(body.Messages)%2 == 0 {
		errs = append(errs, errors.New("the last message must be the user's"))
	}
	return request, errors.Join(errs...)
}

func (converse) refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("X-Amzn-Errortype", cmp.Or(map[int]string{
		http.StatusBadRequest:         "ValidationException",
		http.StatusForbidden:          "AccessDeniedException",
		http.StatusNotFound:           "ResourceNotFoundException",
		http.StatusTooManyRequests:    "ThrottlingException",
		http.StatusServiceUnavailable: "ServiceUnavailableException",
	}[status], "InternalServerException"))
	writeJSON(w, status, jsonf(`{"message":%s}`, message))
}

const converseUsage = `"usage":{"inputTokens":1,"outputTokens":1,"totalTokens":2},"metrics":{"latencyMs":1}`

func (converse) whole(reasoning, text, stop string) []byte {
	return jsonf(`{"output":{"message":{"role":"assistant","content":[`+
		`{"reasoningContent":{"reasoningText":{"text":%s}}},{"text":%s}]}},"stopReason":%s,`+converseUsage+`}`,
		reasoning, text, cmp.Or(stop, "end_turn"))
}

func (converse) streamType() string { return "application/vnd.amazon.eventstream" }

func (converse) begin() []byte {
	return frame("event", "messageStart", []byte(`{"role":"assistant"}`))
}

func (converse) reasoning(text string) []byte {
	return frame("event", "contentBlockDelta", jsonf(`{"contentBlockIndex":0,"delta":{"reasoningContent":{"text":%s}}}`, text))
}

func (converse) piece(text string) []byte {
	return frame("event", "contentBlockDelta", jsonf(`{"contentBlockIndex":1,"delta":{"text":%s}}`, text))
}

func (converse) exception(message string) []byte {
	return frame("exception", "throttlingException", jsonf(`{"message":%s}`, message))
}

func (converse) end(stop string) []byte {
	return slices.Concat(
		frame("event", "contentBlockStop", []byte(`{"contentBlockIndex":1}`)),
		frame("event", "messageStop", jsonf(`{"stopReason":%s}`, cmp.Or(stop, "end_turn"))),
		frame("event", "metadata", []byte(`{`+converseUsage+`}`)),
	)
}

// frame encodes one message of an AWS event stream. kind is "event" or "exception".
func frame(kind, name string, payload []byte) []byte {
	message := eventstream.Message{Payload: payload}
	message.Headers.Set(":message-type", eventstream.StringValue(kind))
	message.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	message.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	var encoded bytes.Buffer
	if err := eventstream.NewEncoder().Encode(&encoded, message); err != nil {
		panic(err)
	}
	return encoded.Bytes()
}
