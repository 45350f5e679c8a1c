package model

import (
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheServersWordsForAnOverflowAreRecognised(t *testing.T) {
	for _, message := range []string{
		"context_length_exceeded",
		"This model's maximum context length is 4096 tokens.",
		"'max_tokens' or 'max_completion_tokens' is too large: 2000. This model's maximum context length is 4096 tokens",
		"the request exceeds the available context size, try increasing it",
		"Trying to keep the first 10136 tokens when context the overflows.",
		"The input (61709 tokens) is longer than the model's context length (40960 tokens).",
		"The input token count (1196265) exceeds the maximum number of tokens allowed",
		"Please reduce the length of the messages or completion.",
		"prompt is too long: 213462 tokens > 200000 maximum",
		"Input is too long for requested model.",
		"input length and `max_tokens` exceed context limit",
	} {
		require.Equal(t, ContextOverflow, causeOf(400, message), message)
		require.Equal(t, ContextOverflow, causeOf(500, message), message)
	}
	require.Equal(t, ContextOverflow, causeOf(413, ""))
}

func TestARetryableErrorHasNoCause(t *testing.T) {
	require.Empty(t, causeOf(429, "Too many tokens, please wait before trying again."))
	require.Empty(t, causeOf(429, "You exceeded your current quota. Please retry in 20s."))
	require.Empty(t, causeOf(500, "upstream: context deadline exceeded"))
}

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for value, want := range map[string]time.Duration{
			"": 0, "-1": 0, "NaN": 0, "soon": 0, "7": 7 * time.Second, "0.5": time.Second / 2, "1e30": 24 * time.Hour,
			time.Now().Add(time.Minute).UTC().Format(http.TimeFormat): time.Minute,
		} {
			require.Equal(t, want, retryAfter(http.Header{"Retry-After": {value}}), value)
		}
	})
}

func TestAModelsOwnTokenLimitIsNoOverflow(t *testing.T) {
	require.Equal(t, MaxTokensTooHigh, causeOf(400, "Malformed input request: #/max_gen_len: 4096 is not less or equal to 2048"))
	require.Equal(t, MaxTokensTooHigh, causeOf(400, "max_tokens is too large: 8192. This model supports at most 4096 completion tokens"))
}
