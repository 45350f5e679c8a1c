// Package replay gives the relay the stream batches that Lambda gave up on and parked.
// The relay is safe to run twice on the same input, and so is a replay.
package replay

import (
	"context"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/go-json-experiment/json"
)

// parallel stays under a new account's limit of 10 concurrent invocations.
const parallel = 5

// Outcome is what became of one parked batch.
type Outcome struct {
	Item string // the S3 object's URL
	Err  error  // nil once it has succeeded and been removed
}

// Run replays a stack's parked stream batches, and removes those
// that succeed. It calls report for each, one call at a time.
// Its error means that parked work could not be found or listed.
func Run(ctx context.Context, cfg aws.Config, stack string, report func(Outcome)) error {
	r := &replayer{cfg: cfg, functions: lambda.NewFromConfig(cfg), relay: stack + "-relay", onOutcome: report}
	return r.batches(ctx)
}

type replayer struct {
	cfg       aws.Config
	functions *lambda.Client
	relay     string // the name that the template gives the function

	mu        sync.Mutex
	onOutcome func(Outcome)
}

func (r *replayer) report(o Outcome) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onOutcome(o)
}

// invoke runs the relay to its end, and returns nil only if all of event succeeded.
func (r *replayer) invoke(ctx context.Context, event []byte) error {
	out, err := r.functions.Invoke(ctx, &lambda.InvokeInput{FunctionName: &r.relay, Payload: event})
	if err != nil {
		return err
	}
	var result struct {
		ErrorMessage string     `json:"errorMessage"`
		Failures     []struct{} `json:"batchItemFailures"`
	}
	switch err := json.Unmarshal(out.Payload, &result); {
	case out.FunctionError != nil:
		return fmt.Errorf("the function failed again: %s", result.ErrorMessage)
	case err != nil:
		return fmt.Errorf("read the function's result: %w", err)
	case len(result.Failures) > 0:
		return fmt.Errorf("%d of its records failed again: the function's log says why", len(result.Failures))
	}
	return nil
}
