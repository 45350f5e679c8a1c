package apigateway_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/edge/apigateway"
	"github.com/threadroom/threadroom/internal/host/lambda/lambdatest"
	"github.com/threadroom/threadroom/internal/live"
)

const connection = "Kq3Y-d_xoAMCJ2A="

func sockets(t *testing.T, client aws.HTTPClient, endpoint *string) *apigateway.Sockets {
	s, err := apigateway.NewSockets(aws.Config{
		Region:       "us-east-1",
		Credentials:  credentials.NewStaticCredentialsProvider("key", "secret", "token"),
		HTTPClient:   client,
		BaseEndpoint: endpoint,
	}, "wss://sockets.invalid/live")
	require.NoError(t, err)
	return s
}

// The expected values are botocore's, for DeleteConnection at synctest's first instant.
func TestCallsAreSignedAsAWSsOwnClientSignsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got *http.Request
		s := sockets(t, lambdatest.Direct(func(_ http.ResponseWriter, r *http.Request) { got = r }), nil)
		require.NoError(t, s.Hangup(t.Context(), connection))
		require.Equal(t, "DELETE https://sockets.invalid/live/@connections/Kq3Y-d_xoAMCJ2A%3D", got.Method+" "+got.URL.String())
		require.Equal(t, "AWS4-HMAC-SHA256 Credential=key/20000101/us-east-1/execute-api/aws4_request, "+
			"SignedHeaders=host;x-amz-date;x-amz-security-token, "+
			"Signature=7768a189a913a2e3afa5542151eb80211ad13b2cff221591784bb9724e6fd1c1", got.Header.Get("Authorization"))
	})
}

func TestPostSendsTheFrameToTheEndpoint(t *testing.T) {
	got := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got <- r.Method + " " + r.RequestURI + " " + string(body)
	}))
	defer server.Close()
	require.NoError(t, sockets(t, server.Client(), &server.URL).Post(t.Context(), "a/b=", []byte(`{"é":1}`)))
	require.Equal(t, `POST /live/@connections/a%2Fb%3D {"é":1}`, <-got)
}

func TestAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		statuses     []int
		post, hangup string // the error, if any
	}{
		"gone":                   {[]int{410}, live.ErrGone.Error(), ""},
		"forbidden is final":     {[]int{403}, "403 Forbidden", "403 Forbidden"},
		"a throttle is retried":  {[]int{429, 500, 200}, "", ""},
		"a full buffer":          {[]int{429, 429, 429}, live.ErrBackedUp.Error(), "429"},
		"retries come to an end": {[]int{500, 429, 503}, "503", "503"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				calls := 0
				s := sockets(t, lambdatest.Direct(func(w http.ResponseWriter, _ *http.Request) {
					w.WriteHeader(c.statuses[calls%len(c.statuses)])
					calls++
				}), nil)
				check := func(want string, err error) {
					if want == "" {
						require.NoError(t, err)
					} else {
						require.ErrorContains(t, err, want)
					}
					require.Equal(t, want == live.ErrGone.Error(), err == live.ErrGone) //nolint:errorlint // it is returned bare
				}
				check(c.post, s.Post(t.Context(), connection, []byte("{}")))
				check(c.hangup, s.Hangup(t.Context(), connection))
				require.Equal(t, 2*len(c.statuses), calls)
			})
		})
	}
}

func TestAFullBufferIsReportedWhenTheContextEndsDuringAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := sockets(t, lambdatest.Direct(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }), nil)
		ctx, cancel := context.WithTimeout(t.Context(), time.Nanosecond)
		defer cancel()
		require.ErrorIs(t, s.Post(ctx, connection, []byte("{}")), live.ErrBackedUp)
	})
}

func TestAHangingPostEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := sockets(t, lambdatest.Direct(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), nil)
		start := time.Now()
		err := s.Post(t.Context(), connection, []byte("{}"))
		require.Error(t, err)
		require.NotErrorIs(t, err, live.ErrGone)
		require.Equal(t, 3*time.Second, time.Since(start))
	})
}

func TestTheAddressMustBeAWebSocketURL(t *testing.T) {
	for _, address := range []string{"", "https://sockets.invalid/live", "wss:///live", "wss://a b"} {
		_, err := apigateway.NewSockets(aws.Config{}, address)
		require.ErrorContains(t, err, "wss://HOST/STAGE", address)
	}
}
