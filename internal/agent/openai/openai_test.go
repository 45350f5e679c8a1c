package openai

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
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

	own := New("", nil).newRequest(prompt)
	require.Equal(t, 50, own.MaxCompletionTokens)
	require.Zero(t, own.MaxTokens)
}

func TestAnAgentWithoutAModelLeavesTheChoiceToTheServer(t *testing.T) {
	body, err := json.Marshal(New("http://127.0.0.1:9", nil).newRequest(agent.Prompt{MaxTokens: 50}))
	require.NoError(t, err)
	require.JSONEq(t, `{"max_tokens":50}`, string(body))
}

func TestAMisconfiguredProviderSaysWhatIsMissing(t *testing.T) {
	_, err := New("", nil).endpoint(t.Context())
	require.ErrorContains(t, err, "neither an API key nor")
	_, err = New("localhost:11434", nil).endpoint(t.Context())
	require.ErrorContains(t, err, "base URL must look like")
}

func TestTheKeyIsSentOverPlainHTTPToAServerOnAnotherHost(t *testing.T) {
	server := modeltest.OpenAI(t, modeltest.Say("ok"))
	address, err := url.Parse(server.URL)
	require.NoError(t, err)
	transport := &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address.Host)
	}}
	sameOriginClient.Transport = transport
	defer func() { sameOriginClient.Transport = nil }()
	defer transport.CloseIdleConnections()

	m := New("http://models.invalid"+address.Path, func(context.Context) (string, error) { return "sk-test", nil })
	m.Timing.MaxAttempts = 1
	_, err = m.Answer(t.Context(), prompt, nil)
	require.NoError(t, err)
	require.Equal(t, "Bearer sk-test", server.Requests()[0].Header.Get("Authorization"))
}

func TestARedirectIsFollowedOnlyWithinTheServer(t *testing.T) {
	other := modeltest.OpenAI(t, modeltest.Say("ok"))
	mux := http.NewServeMux()
	mux.Handle("/away/", http.RedirectHandler(other.URL+"/chat/completions", http.StatusTemporaryRedirect))
	mux.Handle("/loop/", http.RedirectHandler("/loop/", http.StatusTemporaryRedirect))
	mux.Handle("/old/", http.RedirectHandler("/new", http.StatusTemporaryRedirect))
	mux.HandleFunc("POST /new", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, wholeBody(`{"content":"ok"}`)) })
	server := httptest.NewServer(mux)
	defer server.Close()
	for path, followed := range map[string]bool{"/old": true, "/away": false, "/loop": false} {
		m := New(server.URL+path, nil)
		m.Timing.MaxAttempts = 1
		_, err := m.Answer(t.Context(), prompt, nil)
		require.Equal(t, followed, err == nil, "%s: %v", path, err)
		require.True(t, followed || strings.Contains(err.Error(), "307"), "%s: %v", path, err)
	}
	require.Empty(t, other.Requests())
}
