package eventbridge_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/edge/eventbridge"
)

type entry struct{ EventBusName, Source, DetailType, Detail string }

// service stands where EventBridge would. It is called in process, so that
// tests can run on synctest's clock.
type service struct {
	before func(ctx context.Context, call int) (status int) // 0 goes on to the entries
	refuse func(e entry, call int) (code string)

	mu       sync.Mutex
	calls    [][]entry
	accepted []entry
}

func (s *service) Do(r *http.Request) (*http.Response, error) {
	var in struct{ Entries []entry }
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		return nil, err
	}
	s.mu.Lock()
	s.calls = append(s.calls, in.Entries)
	call := len(s.calls)
	s.mu.Unlock()

	w := httptest.NewRecorder()
	if s.before != nil {
		if status := s.before(r.Context(), call); status != 0 {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, `{"__type": "SomeException"}`)
			return w.Result(), r.Context().Err()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var results []map[string]string
	for _, e := range in.Entries {
		if s.refuse != nil && s.refuse(e, call) != "" {
			results = append(results, map[string]string{"ErrorCode": s.refuse(e, call), "ErrorMessage": "about " + e.Detail})
			continue
		}
		s.accepted = append(s.accepted, e)
		results = append(results, map[string]string{"EventId": "id"})
	}
	err := json.NewEncoder(w).Encode(map[string]any{"Entries": results})
	return w.Result(), err
}

func (s *service) publish(ctx context.Context, details ...string) []error {
	entries := make([]bus.Entry, len(details))
	for i, detail := range details {
		entries[i] = bus.Entry{Type: "room.closed", JSON: []byte(detail)}
	}
	return eventbridge.New(aws.Config{
		Region:       "us-east-1",
		BaseEndpoint: aws.String("http://127.0.0.1"),
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
		HTTPClient:   s,
	}, "chat").Publish(ctx, entries)
}

func details(n, padding int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(`{"n":%d,"pad":"%s"}`, i, bytes.Repeat([]byte("x"), padding))
	}
	return all
}

func TestCallsHoldTenEntriesAndRunInParallel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &service{before: func(context.Context, int) int { time.Sleep(time.Second); return 0 }}
		start := time.Now()
		require.Equal(t, make([]error, 25), s.publish(t.Context(), details(25, 0)...))
		require.Equal(t, time.Second, time.Since(start))
		require.ElementsMatch(t, []int{10, 10, 5}, []int{len(s.calls[0]), len(s.calls[1]), len(s.calls[2])})
		require.Contains(t, s.accepted, entry{"chat", "threadroom", "room.closed", `{"n":24,"pad":""}`})
	})
}

func TestCallsStayUnderOneMegabyte(t *testing.T) {
	s := &service{}
	results := s.publish(t.Context(), append(details(1, 1_000_000), details(7, 250_000)...)...)
	require.ErrorContains(t, results[0], "over the limit")
	require.Equal(t, make([]error, 7), results[1:])
	require.Len(t, s.accepted, 7)
	for _, call := range s.calls {
		require.LessOrEqual(t, len(call), 3)
	}
}

func TestNothingToPublishMakesNoCall(t *testing.T) {
	s := &service{}
	require.Empty(t, s.publish(t.Context()))
	require.Empty(t, s.calls)
}

func TestOnlyEntriesWithARetryableErrorAreResent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &service{refuse: func(e entry, call int) string {
			switch {
			case strings.Contains(e.Detail, "once") && call == 1, strings.Contains(e.Detail, "always"):
				return "ThrottlingException"
			case strings.Contains(e.Detail, "secret"):
				return "MalformedDetail"
			}
			return ""
		}}
		results := s.publish(t.Context(), `{"a":"fine"}`, `{"a":"once"}`, `{"a":"secret"}`, `{"a":"always"}`)
		require.NoError(t, results[0])
		require.NoError(t, results[1])
		require.EqualError(t, results[2], "eventbridge refused the event: MalformedDetail")
		require.ErrorContains(t, results[3], "ThrottlingException")
		require.Len(t, s.accepted, 2)
		require.Len(t, s.calls, 3)
		require.Equal(t, []int{4, 2, 1}, []int{len(s.calls[0]), len(s.calls[1]), len(s.calls[2])})
	})
}

func TestFailedCalls(t *testing.T) {
	hang := func(ctx context.Context) int { <-ctx.Done(); return http.StatusGatewayTimeout }
	status := func(code int) func(context.Context) int { return func(context.Context) int { return code } }
	for name, c := range map[string]struct {
		fault          func(context.Context) int
		faults, calls  int
		publishedAtEnd bool
	}{
		"a 500 is retried":   {status(500), 2, 3, true},
		"a 500 persists":     {status(500), 9, 3, false},
		"a refusal is final": {status(403), 9, 1, false},
		"a hang is retried":  {hang, 1, 2, true},
		"a hang persists":    {hang, 9, 3, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &service{before: func(ctx context.Context, call int) int {
					if call > c.faults {
						return 0
					}
					return c.fault(ctx)
				}}
				start := time.Now()
				for _, err := range s.publish(t.Context(), details(2, 0)...) {
					require.Equal(t, c.publishedAtEnd, err == nil, err)
				}
				require.Len(t, s.calls, c.calls)
				require.Less(t, time.Since(start), 7*time.Second)
			})
		})
	}
}

func TestIntegersBeyond64BitsBecomeStrings(t *testing.T) {
	s := &service{}
	const same = `{"max":9223372036854775807,"min":-9223372036854775808,"f":123456789012345678901.5,"e":1e30,"s":"a 99999999999999999999"}`
	s.publish(t.Context(), same, `{"a": 9223372036854775808, "b":[1,-99999999999999999999]}`)
	require.Equal(t, same, s.accepted[0].Detail)
	require.Equal(t, `{"a": "9223372036854775808", "b":[1,"-99999999999999999999"]}`, s.accepted[1].Detail)
}
