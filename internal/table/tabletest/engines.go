// Package tabletest provides empty tables for tests, the contract tests that every engine must pass, a
// usage meter, and fault injection for DynamoDB behaviour that local engines lack.
package tabletest

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"os"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/dynamo"
	"github.com/threadroom/threadroom/internal/table/embedded"
)

// EndpointVariable names the environment variable that holds the URL of moto or
// DynamoDB Local.
const EndpointVariable = "THREADROOM_TEST_ENDPOINT"

// Engine is a table that can be scanned.
type Engine interface {
	table.Table
	table.Scanner
}

// New returns an empty table: on the DynamoDB endpoint if one is set, and otherwise embedded.
func New(tb testing.TB) Engine {
	tb.Helper()
	if os.Getenv(EndpointVariable) != "" {
		return Dynamo(tb)
	}
	return Embedded(tb)
}

// Embedded returns an empty embedded table that does not wait for the disk.
func Embedded(tb testing.TB) *embedded.Table {
	tb.Helper()
	tbl, err := embedded.Open(tb.TempDir(), embedded.Options{NoSync: true})
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, tbl.Close()) })
	return tbl
}

// Dynamo returns an empty table on the endpoint, or skips the test.
func Dynamo(tb testing.TB) *dynamo.Table {
	tb.Helper()
	return dynamo.New(AWSConfig(tb), DynamoName(tb))
}

// DynamoName creates a table on the endpoint for the length of the test, and
// returns its name, or skips the test.
func DynamoName(tb testing.TB) string {
	tb.Helper()
	cfg, name := AWSConfig(tb), "threadroom-test-"+rand.Text()
	require.NoError(tb, dynamo.New(cfg, name).Create(tb.Context()))
	tb.Cleanup(func() {
		_, err := dynamodb.NewFromConfig(cfg).DeleteTable(context.Background(), &dynamodb.DeleteTableInput{TableName: &name})
		require.NoError(tb, err)
	})
	return name
}

// AWSConfig points the SDK at the endpoint with fake credentials, or skips the test if no endpoint is
// set. All such configurations in a process send one request at a time, because moto loses concurrent
// writes.
func AWSConfig(tb testing.TB) aws.Config {
	tb.Helper()
	endpoint := os.Getenv(EndpointVariable)
	if endpoint == "" {
		tb.Skipf("set %s to the URL of moto or DynamoDB Local", EndpointVariable)
	}
	return aws.Config{
		Region:       "us-east-1",
		Credentials:  credentials.NewStaticCredentialsProvider("test", "test", ""),
		BaseEndpoint: &endpoint,
		HTTPClient:   &oneAtATime,
	}
}

// Keep-alives are off, so that no connection outlives a synctest bubble.
var oneAtATime = serialClient{transport: &http.Transport{DisableKeepAlives: true}}

type serialClient struct {
	mu        sync.Mutex
	transport *http.Transport
}

// Do ignores the request's cancellation, for two reasons. The server would keep processing a cancelled
// request, concurrently with the next one. And time spent waiting for the lock would count against the
// engine's timeout.
func (c *serialClient) Do(req *http.Request) (*http.Response, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	resp, err := c.transport.RoundTrip(req.WithContext(context.WithoutCancel(req.Context())))
	if err != nil {
		return nil, err
	}
	defer func(body io.Closer) { _ = body.Close() }(resp.Body)
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// Watch returns a table that calls stream with the changes of each successful commit, like a DynamoDB stream.
func Watch(t table.Table, stream func([]table.Change)) table.Table { return watched{t, stream} }

type watched struct {
	table.Table
	stream func([]table.Change)
}

func (w watched) Commit(ctx context.Context, token string, writes []table.Write) error {
	err := w.Table.Commit(ctx, token, writes)
	if err == nil {
		w.stream(table.Changes(writes))
	}
	return err
}
