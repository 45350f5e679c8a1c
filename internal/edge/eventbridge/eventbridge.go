// Package eventbridge publishes events to Amazon EventBridge.
//
// It retries only briefly, because its callers keep failed events and publish them again later.
package eventbridge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdk "github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	"github.com/cenkalti/backoff/v7"
	"golang.org/x/sync/errgroup"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/bus"
)

const (
	maxEntries = 10
	maxBytes   = 1_000_000 - 1 // AWS documents "less than 1MB", which may mean decimal megabytes

	parallelCalls = 8
	maxTries      = 3
	tryTimeout    = 2 * time.Second
	maxRetryWait  = 100 * time.Millisecond // each wait is random, from 0 to this
)

// Publisher is a [bus.Publisher].
type Publisher struct {
	client *sdk.Client
	name   string
}

// New returns a publisher to the named bus.
func New(cfg aws.Config, busName string) *Publisher {
	client := sdk.NewFromConfig(cfg, func(o *sdk.Options) {
		// put retries instead of the SDK, which misses entries that fail inside a 200 response.
		o.Retryer = aws.NopRetryer{}
	})
	return &Publisher{client: client, name: busName}
}

// CreateBus creates the bus unless it exists. The local server uses it on an emulator.
func (b *Publisher) CreateBus(ctx context.Context) error {
	if b.name == "default" { // it always exists, and asking to create it is a validation error
		return nil
	}
	_, err := b.client.CreateEventBus(ctx, &sdk.CreateEventBusInput{Name: &b.name}, func(o *sdk.Options) { o.Retryer = retry.NewStandard() })
	if _, exists := errors.AsType[*types.ResourceAlreadyExistsException](err); exists {
		return nil
	}
	return err
}

// event is an entry to send, with a pointer to its slot in Publish's results.
type event struct {
	entry  types.PutEventsRequestEntry
	result *error
}

// Publish implements [bus.Publisher].
func (b *Publisher) Publish(ctx context.Context, entries []bus.Entry) []error {
	results := make([]error, len(entries))
	var (
		calls errgroup.Group
		batch []event
		total int
	)
	calls.SetLimit(parallelCalls)
	flush := func() {
		full := batch
		batch, total = nil, 0
		calls.Go(func() error { b.put(ctx, full); return nil })
	}
	for i, e := range entries {
		detail := quoteHugeIntegers(e.JSON)
		size := len(api.BusSource) + len(e.Type) + len(detail)
		if size > maxBytes {
			results[i] = fmt.Errorf("eventbridge: a %s event of %d bytes is over the limit of 1 MB", e.Type, size)
			continue
		}
		if len(batch) == maxEntries || total+size > maxBytes {
			flush()
		}
		total += size
		batch = append(batch, event{result: &results[i], entry: types.PutEventsRequestEntry{
			EventBusName: &b.name,
			Source:       aws.String(api.BusSource),
			DetailType:   &e.Type,
			Detail:       &detail,
		}})
	}
	if len(batch) > 0 {
		flush()
	}
	_ = calls.Wait() // failures are in results
	return results
}

// put sends one batch, and retries the events that failed with a retryable error.
func (b *Publisher) put(ctx context.Context, batch []event) {
	jitter := &backoff.ExponentialBackOff{InitialInterval: maxRetryWait / 2, MaxInterval: maxRetryWait / 2, Multiplier: 1, RandomizationFactor: 1}
	_, _ = backoff.Retry(ctx, func() (struct{}, error) { // each event's error is in its result
		b.putOnce(ctx, batch)
		batch = slices.DeleteFunc(batch, func(e event) bool { return !retryable(*e.result) })
		if len(batch) > 0 {
			return struct{}{}, *batch[0].result
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(jitter), backoff.WithMaxTries(maxTries))
}

// putOnce makes one PutEvents call, and sets the result of each event.
func (b *Publisher) putOnce(ctx context.Context, batch []event) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	in := &sdk.PutEventsInput{}
	for _, e := range batch {
		in.Entries = append(in.Entries, e.entry)
	}
	out, err := b.client.PutEvents(ctx, in)
	if err == nil && len(out.Entries) != len(batch) {
		err = fmt.Errorf("eventbridge: %d results for %d events", len(out.Entries), len(batch))
	}
	for i, e := range batch {
		*e.result = err
		if err == nil && aws.ToString(out.Entries[i].EventId) == "" {
			*e.result = refusal(aws.ToString(out.Entries[i].ErrorCode))
		}
	}
}

// refusal is the error code of an entry that failed inside a 200 response.
// The entry's error message is dropped, because it could quote the event.
type refusal string

func (r refusal) Error() string { return "eventbridge refused the event: " + string(r) }

func retryable(err error) bool {
	if code, ok := errors.AsType[refusal](err); ok {
		return code == "ThrottlingException" || code == "InternalFailure" || code == "InternalException"
	}
	return errors.Is(err, context.DeadlineExceeded) ||
		err != nil && retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}
