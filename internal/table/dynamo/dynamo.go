// Package dynamo is the table engine on Amazon DynamoDB.
//
// The SDK's retries are turned off. If a response were lost and the SDK's retry rejected, the store
// would see only the rejection, and wrongly conclude that nothing was written.
package dynamo

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
)

const (
	// callTimeout turns a hung connection into table.ErrUnknown, early enough for the caller to retry several times.
	callTimeout = 4 * time.Second
	// idleConnections lets each of the sweep's workers keep its connection.
	idleConnections = 128
)

// Table is a table.Table and a table.Scanner on one DynamoDB table.
type Table struct {
	client *dynamodb.Client
	name   string
}

// New returns the named table, without making a request. Set cfg.BaseEndpoint to use an endpoint other than AWS.
func New(cfg aws.Config, name string) *Table {
	client := dynamodb.NewFromConfig(cfg, func(o *dynamodb.Options) {
		o.Retryer = aws.NopRetryer{}
		o.RetryMaxAttempts = 0 // else AWS_MAX_ATTEMPTS would wrap the retryer
		if buildable, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = buildable.WithTransportOptions(func(t *http.Transport) {
				t.MaxIdleConns, t.MaxIdleConnsPerHost = idleConnections, idleConnections
			})
		}
	})
	return &Table{client: client, name: name}
}

// call makes one request, and wraps its error with the matching table.Err sentinel.
func call[In, Out any](ctx context.Context, operation func(context.Context, In, ...func(*dynamodb.Options)) (*Out, error), in In, options ...func(*dynamodb.Options)) (*Out, error) {
	if err := ctx.Err(); err != nil {
		return nil, err // nothing was sent, so this is not ErrUnknown
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := operation(ctx, in, options...)
	if kind := classify(err); kind != nil {
		return nil, fmt.Errorf("%w: %w", kind, err)
	}
	return out, err
}
