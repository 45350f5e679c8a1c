package replay_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/host/cli/replay"
)

// account plays Lambda and S3 for the stack "chat". An event that says
// "crash" makes its function fail, and one that says "partial" fails one record.
type account struct {
	mu      sync.Mutex
	objects map[string]string
	invoked int
}

func (a *account) run(t *testing.T, stack string) (failures map[string]string, err error) {
	mux := http.NewServeMux()
	handle := func(pattern string, answer func(http.ResponseWriter, *http.Request) string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			a.mu.Lock()
			defer a.mu.Unlock()
			_, _ = io.WriteString(w, answer(w, r))
		})
	}
	handle("GET /2015-03-31/event-source-mappings", func(w http.ResponseWriter, r *http.Request) string {
		if r.FormValue("FunctionName") != "chat-relay" {
			return `{"EventSourceMappings": []}`
		}
		return `{"EventSourceMappings": [{}, {"DestinationConfig": {"OnFailure": {"Destination": "arn:aws:s3:::parked"}}}]}`
	})
	handle("POST /2015-03-31/functions/{name}/invocations", a.invoke)
	handle("GET /parked", a.list)
	handle("GET /parked/{key}", func(_ http.ResponseWriter, r *http.Request) string { return a.objects[r.PathValue("key")] })
	handle("DELETE /parked/{key}", func(_ http.ResponseWriter, r *http.Request) string {
		delete(a.objects, r.PathValue("key"))
		return ""
	})
	server := httptest.NewServer(mux)
	defer server.Close()

	failures = map[string]string{}
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: credentials.NewStaticCredentialsProvider("test", "test", "")}
	return failures, replay.Run(t.Context(), cfg, stack, func(o replay.Outcome) {
		if o.Err != nil {
			failures[o.Item] = o.Err.Error()
		}
	})
}

func (a *account) invoke(w http.ResponseWriter, r *http.Request) string {
	a.invoked++
	switch event, _ := io.ReadAll(r.Body); {
	case strings.Contains(string(event), "crash"):
		w.Header().Set("X-Amz-Function-Error", "Unhandled")
		return `{"errorMessage": "out of luck"}`
	case strings.Contains(string(event), "partial"):
		return `{"batchItemFailures": [{"itemIdentifier": "7"}]}`
	}
	return `{}`
}

// list gives one object a page.
func (a *account) list(_ http.ResponseWriter, r *http.Request) string {
	for _, key := range slices.Sorted(maps.Keys(a.objects)) {
		if key > r.FormValue("continuation-token") {
			return fmt.Sprintf(`<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>%s</NextContinuationToken>
				<Contents><Key>%[1]s</Key></Contents></ListBucketResult>`, key)
		}
	}
	return `<ListBucketResult></ListBucketResult>`
}

func parked(record string) string {
	return fmt.Sprintf(`{"payload": %q}`, `{"Records": [{"eventID": "`+record+`"}]}`)
}

func TestOnlyWhatSucceedsIsRemoved(t *testing.T) {
	a := &account{
		objects: map[string]string{
			"a": parked("fine"), "b": parked("crash"), "c": parked("partial"), "d": `{"payload": "{}"}`, "e": "junk", "f": parked("fine"),
		},
	}
	failures, err := a.run(t, "chat")
	require.NoError(t, err)
	require.Len(t, failures, 4)
	for item, reason := range map[string]string{
		"s3://parked/b": "out of luck", "s3://parked/c": "1 of its records", "s3://parked/d": "no stream records",
		"s3://parked/e": "invocation record",
	} {
		require.Contains(t, failures[item], reason)
	}
	require.Equal(t, []string{"b", "c", "d", "e"}, slices.Sorted(maps.Keys(a.objects)))
	require.Equal(t, 4, a.invoked)
}

func TestAnUnknownStackIsNamed(t *testing.T) {
	_, err := new(account).run(t, "caht")
	require.ErrorContains(t, err, "caht-relay in us-east-1")
}
