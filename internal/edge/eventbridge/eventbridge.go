// Package eventbridge publishes events to Amazon EventBridge.
//
// It retries only briefly. Its callers keep what failed and come back to it.
package eventbridge

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdk "github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
	smithytime "github.com/aws/smithy-go/time"
	"golang.org/x/sync/errgroup"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/awssdk"
	"github.com/threadroom/threadroom/internal/bus"
)

const (
	maxEntries = 10
	maxBytes   = 1_000_000 - 1 // "less than 1MB", on the stricter reading

	parallelCalls = 8
	tries         = 3
	tryTimeout    = 2 * time.Second
	maxPause      = 100 * time.Millisecond
)

// Publisher is an [bus.Publisher].
type Publisher struct {
	client *sdk.Client
	name   string
}

// New returns a publisher to the named bus.
func New(cfg aws.Config, busName string) *Publisher {
	client := sdk.NewFromConfig(cfg, func(o *sdk.Options) {
		// The SDK's retries miss the entries that fail inside a 200, so put does them all.
		o.Retryer = aws.NopRetryer{}
		o.HTTPClient = awssdk.PlainBodyClient{Next: o.HTTPClient}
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

// event is an entry on its way, and where its result goes.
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
			Detail:       aws.String(string(detail)),
		}})
	}
	if len(batch) > 0 {
		flush()
	}
	_ = calls.Wait() // failures are in results
	return results
}

// put sends one batch, and then again those of its events that may yet succeed.
func (b *Publisher) put(ctx context.Context, batch []event) {
	for try := 1; ; try++ {
		b.try(ctx, batch)
		batch = slices.DeleteFunc(batch, func(e event) bool { return !transient(*e.result) })
		if len(batch) == 0 || try == tries {
			return
		}
		if smithytime.SleepWithContext(ctx, rand.N(maxPause)) != nil {
			return
		}
	}
}

// try makes one call, and sets the result of each event.
func (b *Publisher) try(ctx context.Context, batch []event) {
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

// refusal is the code of an entry that failed inside a 200. The message beside
// it is dropped, since it could quote the event.
type refusal string

func (r refusal) Error() string { return "eventbridge refused the event: " + string(r) }

func transient(err error) bool {
	if code, ok := errors.AsType[refusal](err); ok {
		return code == "ThrottlingException" || code == "InternalFailure" || code == "InternalException"
	}
	return errors.Is(err, context.DeadlineExceeded) ||
		err != nil && retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}
