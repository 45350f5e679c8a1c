package openai

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/agent/model"
)

// answerTo returns the answer of a server that responds 200 with body.
func answerTo(t *testing.T, stream bool, body string) (string, error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }))
	defer server.Close()
	m, prompt, streamed := New(server.URL, nil), prompt, ""
	m.Timing.MaxAttempts, prompt.Stream = 1, stream
	text, err := m.Answer(t.Context(), prompt, func(piece string) { streamed += piece })
	if stream {
		require.Equal(t, text, streamed)
	}
	return text, err
}

func wholeBody(message string) string {
	return `{"choices":[{"message":` + message + `,"finish_reason":"stop"}]}`
}

func streamBody(delta string) string {
	return `data: {"error":null,"choices":[{"delta":` + delta + "}]}\n\n" + `data: {"choices":[{"finish_reason":"stop"}]}` + "\n\n"
}

func TestOnlyTheTextOfAMessageIsTheAnswer(t *testing.T) {
	for _, message := range []string{
		`{"content":"It ships.","reasoning_content":"No."}`,
		`{"content":"It ships.","reasoning":"No.","reasoning_details":[{"type":"reasoning.text","text":"No."}]}`,
		`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"No."}]},{"type":"text","text":"It ships."}]}`,
		`{"content":[{"type":"thinking","thinking":"No."},{"type":"text","text":"It "},"ships."]}`,
		`{"content":[{"type":"reasoning","text":"No."},{"type":"unheard_of","text":"No."},{"type":"output_text","text":"It ships."}]}`,
		`{"content":[{"text":"No.","thought":true},{"text":"It ships."}]}`,
		`{"content":{"type":"text","text":"<think>No.</think>It ships."}}`,
		`{"content":null,"refusal":"It ships."}`,
	} {
		for body, stream := range map[string]bool{wholeBody(message): false, streamBody(message): true} {
			text, err := answerTo(t, stream, body)
			require.NoError(t, err, body)
			require.Equal(t, "It ships.", text, body)
		}
	}
	_, err := answerTo(t, false, wholeBody(`{"content":[{"type":"thinking","thinking":"No."}]}`))
	require.ErrorIs(t, err, model.ErrEmpty)
}

func TestAStreamMayHoldFramesThatSayNothing(t *testing.T) {
	good := streamBody(`{"content":"ok"}`)
	for _, body := range []string{
		"data:\n\n" + good, "data: \r\n\r\n" + good, "data:\ndata:\n\n" + good, "data: null\n\n" + good, "data: {}\n\n" + good,
		"event: ping\ndata: alive\n\n" + good, strings.Replace(good, "\n\n", "\n\ndata:\n\n", 1),
		wholeBody(`{"content":"ok"}`),
	} {
		text, err := answerTo(t, true, body)
		require.NoError(t, err, body)
		require.Equal(t, "ok", text, body)
	}
}

func TestAnErrorInsideASuccessfulResponseIsClassified(t *testing.T) {
	for problem, want := range map[string]model.Failure{
		`{"error":{"code":400,"message":"secret exceeds the available context size"}}`: {Cause: model.ContextOverflow},
		`{"error":"Trying to keep the secret when context the overflows."}`:            {Cause: model.ContextOverflow},
		`{"error":{"code":"insufficient_quota","message":"secret"}}`:                   {Cause: model.QuotaExhausted},
		`{"object":"error","code":400,"message":"secret"}`:                             {},
		`{"error":{"code":502,"message":"secret"}}`:                                    {Retryable: true},
		`{"choices":[{"finish_reason":"error"}]}`:                                      {Retryable: true},
	} {
		for _, body := range []string{problem, "data: " + problem + "\n\n"} {
			_, err := answerTo(t, true, body)
			var got *model.Failure
			require.ErrorAs(t, err, &got, body)
			require.Equal(t, want, model.Failure{Cause: got.Cause, Retryable: got.Retryable}, body)
			require.NotContains(t, err.Error(), "secret")
		}
	}
}

func TestAWebPageIsNotAnAnswer(t *testing.T) {
	_, err := answerTo(t, true, "<!doctype html>")
	require.ErrorIs(t, err, errWebPage)
}

func TestAStreamThatSaysNothingForTooLongEnds(t *testing.T) {
	for _, filler := range []string{": keep-alive\n\n", "data: {}\n\n", "data: x\n"} {
		if testing.Short() { // longer lines reach the limit with less parsing
			filler = strings.Replace(filler, "\n", strings.Repeat(" ", 200)+"\n", 1)
		}
		_, err := answerTo(t, true, strings.Repeat(filler, 3<<20/len(filler))+"\n"+streamBody(`{"content":"ok"}`))
		require.ErrorIs(t, err, model.ErrTooLong, filler)
	}
}
