package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
)

// batches replays the stream batches that Lambda parked in S3.
func (r *replayer) batches(ctx context.Context) error {
	bucket, err := r.bucket(ctx)
	if err != nil {
		return err
	}
	objects := s3.NewFromConfig(r.cfg, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil
		o.DisableLogOutputChecksumValidationSkipped = true
	})
	pages := s3.NewListObjectsV2Paginator(objects, &s3.ListObjectsV2Input{Bucket: &bucket})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return fmt.Errorf("list the parked batches: %w", err)
		}
		var work errgroup.Group
		work.SetLimit(parallel)
		for _, object := range page.Contents {
			work.Go(func() error {
				if ctx.Err() == nil {
					err := r.batch(ctx, objects, bucket, *object.Key)
					r.report(Outcome{Item: "s3://" + bucket + "/" + *object.Key, Err: err})
				}
				return ctx.Err()
			})
		}
		if err := work.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// bucket asks Lambda where it parks the relay's batches.
func (r *replayer) bucket(ctx context.Context) (string, error) {
	name := r.relay
	out, err := r.functions.ListEventSourceMappings(ctx, &lambda.ListEventSourceMappingsInput{FunctionName: &name})
	if err != nil {
		return "", fmt.Errorf("find the stream of %s: %w", name, err)
	}
	for _, mapping := range out.EventSourceMappings {
		if c := mapping.DestinationConfig; c != nil && c.OnFailure != nil {
			if to, err := arn.Parse(aws.ToString(c.OnFailure.Destination)); err == nil && to.Service == "s3" {
				return to.Resource, nil
			}
		}
	}
	return "", fmt.Errorf("no stream of %s in %s parks its failures in S3: check the stack's name and region", name, r.cfg.Region)
}

func (r *replayer) batch(ctx context.Context, objects *s3.Client, bucket, key string) error {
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
	// The relay succeeds at an event without records, which must not pass for a replay.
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
