// Package replay reruns the DynamoDB stream batches that Lambda parked in S3 after its retries failed.
// The relay function is idempotent, so a replay is safe to repeat.
package replay

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"
)

// maxConcurrency stays under a new account's limit of 10 concurrent invocations.
const maxConcurrency = 5

// Outcome is the result of replaying one parked batch.
type Outcome struct {
	Item string // the S3 object's URL
	Err  error  // nil if the batch succeeded and was deleted
}

// Run replays a stack's parked batches, and deletes those that succeed. It calls report for each
// batch, never concurrently. It returns an error only if it is interrupted or cannot find or list the
// batches.
func Run(ctx context.Context, cfg aws.Config, stack string, report func(Outcome)) error {
	r := relay{lambda: lambda.NewFromConfig(cfg), name: stack + "-relay"}
	bucket, err := r.findBucket(ctx, cfg.Region)
	if err != nil {
		return err
	}
	objects := s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil
		o.DisableLogOutputChecksumValidationSkipped = true
	})
	var reporting sync.Mutex
	pages := s3.NewListObjectsV2Paginator(objects, &s3.ListObjectsV2Input{Bucket: &bucket})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("list the parked batches: %w", err)
		}
		var group errgroup.Group
		group.SetLimit(maxConcurrency)
		for _, object := range page.Contents {
			group.Go(func() error {
				if ctx.Err() == nil {
					err := r.replayBatch(ctx, objects, bucket, *object.Key)
					reporting.Lock()
					defer reporting.Unlock()
					report(Outcome{Item: "s3://" + bucket + "/" + *object.Key, Err: err})
				}
				return ctx.Err()
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// relay is a stack's relay function.
type relay struct {
	lambda *lambda.Client
	name   string // as the CloudFormation template sets it
}

// findBucket asks Lambda where it parks the relay's batches.
func (r relay) findBucket(ctx context.Context, region string) (string, error) {
	out, err := r.lambda.ListEventSourceMappings(ctx, &lambda.ListEventSourceMappingsInput{FunctionName: &r.name})
	if err != nil {
		return "", fmt.Errorf("find the stream of %s: %w", r.name, err)
	}
	for _, mapping := range out.EventSourceMappings {
		if c := mapping.DestinationConfig; c != nil && c.OnFailure != nil {
			if to, err := arn.Parse(aws.ToString(c.OnFailure.Destination)); err == nil && to.Service == "s3" {
				return to.Resource, nil
			}
		}
	}
	return "", fmt.Errorf("no stream of %s in %s parks its failures in S3: check the stack's name and region", r.name, region)
}

func (r relay) replayBatch(ctx context.Context, objects *s3.Client, bucket, key string) error {
	object, err := objects.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return err
	}
	defer object.Body.Close()
	// Lambda stores an invocation record, with the event as a string inside it.
	var record struct {
		Payload string `json:"payload"`
	}
	if err := json.UnmarshalRead(object.Body, &record); err != nil {
		return fmt.Errorf("read the invocation record: %w", err)
	}
	// The relay reports success for an event without records, which would delete the object without replaying it.
	var event struct{ Records []jsontext.Value }
	if json.Unmarshal([]byte(record.Payload), &event) != nil || len(event.Records) == 0 {
		return errors.New("the object holds no stream records")
	}
	if err := r.invoke(ctx, []byte(record.Payload)); err != nil {
		return err
	}
	_, err = objects.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &bucket, Key: &key})
	return err
}

// invoke calls the relay synchronously, and returns nil only if every record of event succeeded.
func (r relay) invoke(ctx context.Context, event []byte) error {
	out, err := r.lambda.Invoke(ctx, &lambda.InvokeInput{FunctionName: &r.name, Payload: event})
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
