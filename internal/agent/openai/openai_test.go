package openai

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/agent/model/modeltest"
)

var prompt = agent.Prompt{Model: "m", MaxTokens: 50, Messages: []agent.Message{{Speaker: "ann", Text: "Hi"}}}

func TestOnlyTheKeyThatWasGivenIsSent(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"} {
		t.Setenv(name, "stray")
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: stray")
	server := modeltest.OpenAI(t, modeltest.Say("ok"))
	for i, test := range []struct{ key, want string }{{"", ""}, {"sk-test\n", "Bearer sk-test"}} {
		_, err := New(server.URL, func(context.Context) (string, error) { return test.key, nil }).Answer(t.Context(), prompt, nil)
		require.NoError(t, err)
		header := server.Requests()[i].Header
		require.Equal(t, test.want, header.Get("Authorization"))
		require.NotContains(t, fmt.Sprint(header), "stray")
	}
}

func TestTheTokenLimitGoesByTheNameThatTheServerTakes(t *testing.T) {
	refusal := modeltest.Reply{Status: 400, Message: "'max_tokens' is not supported. Use 'max_completion_tokens'."}
	server := modeltest.OpenAI(t, refusal, modeltest.Say("ok"))
	text, err := New(server.URL, nil).Answer(t.Context(), prompt, nil)
	require.NoError(t, err)
	require.Equal(t, "ok", text)
	requests := server.Requests()
	require.Equal(t, "max_tokens", requests[0].LimitField)
	require.Equal(t, "max_completion_tokens", requests[1].LimitField)
	require.Equal(t, 50, requests[1].MaxTokens)

	own := New("", nil).params(prompt)
	require.EqualValues(t, 50, own.MaxCompletionTokens.Value)
	require.False(t, own.MaxTokens.Valid())
}

func TestAMisconfiguredProviderSaysWhatIsMissing(t *testing.T) {
	_, err := New("", nil).service(t.Context())
	require.ErrorContains(t, err, "neither an API key nor")
	_, err = New("localhost:11434", nil).service(t.Context())
	require.ErrorContains(t, err, "base URL must look like")
}
