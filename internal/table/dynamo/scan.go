package dynamo

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/cenkalti/backoff/v7"

	"github.com/threadroom/threadroom/internal/table"
)

// Scan implements table.Scanner.
func (t *Table) Scan(ctx context.Context, visit func(table.Item) error) error {
	var start attributes
	for {
		out, err := t.scanPage(ctx, start)
		if err != nil {
			return err
		}
		for _, row := range out.Items {
			item, err := decodeItem(row)
			if err == nil {
				err = visit(item)
			}
			if err != nil {
				return err
			}
		}
		if start = out.LastEvaluatedKey; len(start) == 0 {
			return nil
		}
	}
}

// scanPage retries a page for about 10 seconds, because the caller of Scan could
// only retry by starting the whole scan again.
func (t *Table) scanPage(ctx context.Context, start attributes) (*dynamodb.ScanOutput, error) {
	policy := &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, MaxInterval: 6 * time.Second, Multiplier: 2}
	page, err := backoff.Retry(ctx, func() (*dynamodb.ScanOutput, error) {
		out, err := call(ctx, t.client.Scan, &dynamodb.ScanInput{TableName: &t.name, ConsistentRead: new(true), ExclusiveStartKey: start})
		if errors.Is(err, table.ErrContended) || errors.Is(err, table.ErrUnknown) {
			return nil, err
		}
		return out, backoff.Permanent(err)
	}, backoff.WithBackOff(policy), backoff.WithMaxTries(11))
	return page, backoff.LastError(err)
}
