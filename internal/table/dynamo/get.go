package dynamo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/cenkalti/backoff/v7"
	"golang.org/x/sync/errgroup"

	"github.com/threadroom/threadroom/internal/table"
)

const batchKeys = 100 // the most that BatchGetItem accepts

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	if err := table.CheckGet(keys); err != nil || len(keys) == 0 {
		return nil, err
	}
	var mu sync.Mutex
	found := make(map[table.Key]table.Item, len(keys))
	get := func(ctx context.Context, batch []attributes) error {
		items, err := t.getBatch(ctx, batch)
		mu.Lock()
		defer mu.Unlock()
		for _, item := range items {
			found[item.Key] = item
		}
		return err
	}

	var err error
	if wanted := distinct(keys); len(wanted) <= batchKeys {
		err = get(ctx, wanted) // the common case avoids the cost of a goroutine and its stack
	} else {
		group, ctx := errgroup.WithContext(ctx)
		for batch := range slices.Chunk(wanted, batchKeys) {
			group.Go(func() error { return get(ctx, batch) })
		}
		err = group.Wait()
	}
	if err != nil {
		return nil, err
	}
	return found, nil
}

// distinct encodes the keys without duplicates, which BatchGetItem rejects.
func distinct(keys []table.Key) []attributes {
	encoded := make([]attributes, 0, len(keys))
	seen := make(map[table.Key]bool, len(keys))
	for _, key := range keys {
		if !seen[key] {
			seen[key] = true
			encoded = append(encoded, encodeKey(key))
		}
	}
	return encoded
}

// getBatch retries unprocessed keys until none is left. Skipping one would wrongly report its item as absent.
func (t *Table) getBatch(ctx context.Context, keys []attributes) ([]table.Item, error) {
	policy := backoff.ExponentialBackOff{ // 5 to 10 ms, doubling up to 160 to 320 ms
		InitialInterval: 7500 * time.Microsecond, MaxInterval: 240 * time.Millisecond, Multiplier: 2, RandomizationFactor: 1.0 / 3,
	}
	var rows []attributes
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		in := &dynamodb.BatchGetItemInput{RequestItems: map[string]types.KeysAndAttributes{t.name: {Keys: keys, ConsistentRead: new(true)}}}
		out, err := call(ctx, t.client.BatchGetItem, in)
		if err != nil {
			return struct{}{}, backoff.Permanent(err)
		}
		// The response holds one table, keyed by either its name or its ARN.
		for _, items := range out.Responses {
			rows = append(rows, items...)
		}
		for _, unprocessed := range out.UnprocessedKeys {
			if keys = unprocessed.Keys; len(keys) > 0 {
				return struct{}{}, fmt.Errorf("%w: %d keys were left unread", table.ErrContended, len(keys))
			}
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(&policy))
	if errors.Is(err, backoff.ErrPermanent) {
		return nil, backoff.LastError(err)
	} else if err != nil {
		return nil, err // it wraps both ErrContended and the context's error
	}
	return decodeItems(rows)
}
