package apigateway_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/edge/apigateway"
)

type (
	authorizer = events.APIGatewayV2HTTPRequestContextAuthorizerDescription
	identity   = events.APIGatewayV2HTTPRequestContextAuthorizerIAMDescription
)

func signedEvent(path string) events.APIGatewayV2HTTPRequest {
	event := events.APIGatewayV2HTTPRequest{RawPath: path}
	event.RequestContext.HTTP.Method = http.MethodPost
	event.RequestContext.Authorizer = &authorizer{IAM: &identity{UserARN: "arn:aws:iam::123456789012:user/backend"}}
	return event
}

func TestAnEventBecomesARequest(t *testing.T) {
	event := signedEvent("/v1/inbound")
	event.RawQueryString = "participant_id=%2B1+2&root_ids=a,b"
	event.Headers = map[string]string{"idempotency-key": "a,b"}
	event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString([]byte(`{"a":"é"}`)), true
	response := apigateway.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		require.Equal(t, http.MethodPost, r.Method)
		require.Equal(t, url.Values{"participant_id": {"+1 2"}, "root_ids": {"a,b"}}, r.URL.Query())
		require.Equal(t, []string{"a,b"}, r.Header.Values("Idempotency-Key"))
		require.Equal(t, t.Context(), r.Context())
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusCreated)
		_, _ = io.Copy(w, r.Body)
	})}.Serve(t.Context(), event)
	require.Equal(t, events.APIGatewayV2HTTPResponse{
		StatusCode: http.StatusCreated, Headers: map[string]string{"Retry-After": "1"}, Body: `{"a":"é"}`,
	}, response)
}

func TestPathsAreTakenDecodedOrNot(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/rooms/{id}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.PathValue("id")+r.URL.RawQuery)
	})
	for sent, want := range map[string]string{
		"a@b:c": "a@b:c", "a%40b%3Ac": "a@b:c", "a?b#c": "a?b#c", "100%": "100%", "a b%2Fevents": "a b/events",
	} {
		require.Equal(t, want, apigateway.HTTP{Handler: mux}.Serve(t.Context(), signedEvent("/rooms/"+sent)).Body)
	}
}

func TestAnEventWithoutAnIdentityIsRefused(t *testing.T) {
	served := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	for _, a := range []*authorizer{nil, {}, {IAM: &identity{}}, {Lambda: map[string]any{"user": "x"}}} {
		event := signedEvent("/")
		event.RequestContext.Authorizer = a
		response := apigateway.HTTP{Handler: served}.Serve(t.Context(), event)
		require.Equal(t, http.StatusUnauthorized, response.StatusCode)
		require.Contains(t, response.Body, "SigV4")
		require.Equal(t, http.StatusNoContent, apigateway.HTTP{Handler: served, AllowUnsigned: true}.Serve(t.Context(), event).StatusCode)
	}
}

// FuzzHTTP holds that bodies and queries pass unchanged, and that no path gains or loses a segment.
func FuzzHTTP(f *testing.F) {
	f.Add("/v1/rooms/a@b", "limit=1", "{}", false)
	f.Add("/v1/rooms/a%2Fb/%zz?x", "%&=;", "/w==", true)
	f.Add("", "", "not base64", true)
	f.Add("//\x00\xff/../", "\n", "\xff", false)
	f.Fuzz(func(t *testing.T, path, query, body string, isBase64 bool) {
		event := signedEvent(path)
		event.RawQueryString, event.Body, event.IsBase64Encoded = query, body, isBase64
		response := apigateway.HTTP{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			require.Equal(t, query, r.URL.RawQuery)
			require.Equal(t, 1+strings.Count(strings.TrimPrefix(path, "/"), "/"), strings.Count(r.URL.EscapedPath(), "/"))
			_, _ = io.Copy(w, r.Body)
		})}.Serve(t.Context(), event)

		sent, err := apigateway.Body(body, isBase64)
		if err != nil {
			require.Equal(t, http.StatusUnprocessableEntity, response.StatusCode)
			return
		}
		require.Equal(t, strings.ToValidUTF8(response.Body, ""), response.Body, "JSON would mangle it")
		echoed, err := apigateway.Body(response.Body, response.IsBase64Encoded)
		require.NoError(t, err)
		require.Equal(t, string(sent), string(echoed))
	})
}
