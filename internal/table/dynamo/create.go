package dynamo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/smithy-go"
	"github.com/cenkalti/backoff/v7"

	"github.com/threadroom/threadroom/internal/table"
)

const (
	createTimeout = 5 * time.Minute
	createPoll    = 250 * time.Millisecond
)

// Definition describes the table's keys, indexes and stream. TTL, on table.AttrExpires, needs a separate API call.
func Definition(name string) *dynamodb.CreateTableInput {
	in := &dynamodb.CreateTableInput{
		TableName:           &name,
		BillingMode:         types.BillingModePayPerRequest,
		StreamSpecification: &types.StreamSpecification{StreamEnabled: new(true), StreamViewType: types.StreamViewTypeKeysOnly},
	}
	define := func(index table.Index) []types.KeySchemaElement {
		pk, sk := index.Attrs()
		in.AttributeDefinitions = append(in.AttributeDefinitions,
			types.AttributeDefinition{AttributeName: &pk, AttributeType: types.ScalarAttributeTypeS},
			types.AttributeDefinition{AttributeName: &sk, AttributeType: types.ScalarAttributeTypeS})
		return []types.KeySchemaElement{{AttributeName: &pk, KeyType: types.KeyTypeHash}, {AttributeName: &sk, KeyType: types.KeyTypeRange}}
	}
	in.KeySchema = define(table.Primary)
	for _, index := range table.Indexes {
		in.GlobalSecondaryIndexes = append(in.GlobalSecondaryIndexes, types.GlobalSecondaryIndex{
			IndexName:  new(string(index)),
			KeySchema:  define(index),
			Projection: &types.Projection{ProjectionType: types.ProjectionTypeKeysOnly},
		})
	}
	return in
}

// Create creates the table if it is missing, and waits until it is usable. It does not modify an existing table.
func (t *Table) Create(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, createTimeout)
	defer cancel()
	_, err := call(ctx, t.client.CreateTable, Definition(t.name))
	_, existed := errors.AsType[*types.ResourceInUseException](err)
	if err != nil && !existed {
		return fmt.Errorf("create the table %s: %w", t.name, err)
	}
	if err := t.awaitActive(ctx); err != nil {
		return fmt.Errorf("wait for the table %s: %w", t.name, err)
	}
	if existed {
		return nil
	}
	if err := t.enableTTL(ctx); err != nil {
		return fmt.Errorf("turn on TTL for the table %s: %w", t.name, err)
	}
	return nil
}

// awaitActive polls until the table is usable. It avoids the SDK's waiter, which hides errors such as
// a missing permission until it times out.
func (t *Table) awaitActive(ctx context.Context) error {
	_, err := backoff.Retry(ctx, func() (any, error) {
		out, err := call(ctx, t.client.DescribeTable, &dynamodb.DescribeTableInput{TableName: &t.name})
		_, notFound := errors.AsType[*types.ResourceNotFoundException](err) // DescribeTable is eventually consistent
		switch {
		case notFound, errors.Is(err, table.ErrContended):
		case err != nil:
			return nil, backoff.Permanent(err)
		case out.Table != nil && (out.Table.TableStatus == types.TableStatusActive || out.Table.TableStatus == types.TableStatusUpdating):
			return nil, nil
		}
		return nil, errors.New("the table is not active yet")
	}, backoff.WithBackOff(backoff.NewConstantBackOff(createPoll)))
	return backoff.LastError(err)
}

func (t *Table) enableTTL(ctx context.Context) error {
	_, err := call(ctx, t.client.UpdateTimeToLive, &dynamodb.UpdateTimeToLiveInput{
		TableName:               &t.name,
		TimeToLiveSpecification: &types.TimeToLiveSpecification{AttributeName: new(table.AttrExpires), Enabled: new(true)},
	})
	if apiErr, ok := errors.AsType[smithy.APIError](err); ok && apiErr.ErrorCode() == "UnknownOperationException" {
		return nil // the endpoint has no TTL support, which only means that expired items are kept
	}
	return err
}
