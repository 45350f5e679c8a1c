// Samlocal creates the table in the DynamoDB Local that compose.yaml starts.
package main

import (
	"context"
	"log"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/cenkalti/backoff/v7"

	"github.com/threadroom/threadroom/internal/table/dynamo"
)

const endpoint = "http://127.0.0.1:8000"

func main() {
	if err := createTable(); err != nil {
		log.Fatalf("no table at %s (see `docker compose -f samlocal/compose.yaml logs`): %v", endpoint, err)
	}
}

// createTable keeps trying, since the container takes some seconds to listen.
func createTable() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	table := dynamo.New(aws.Config{
		Region:       "us-east-1",
		BaseEndpoint: aws.String(endpoint),
		Credentials:  credentials.NewStaticCredentialsProvider("local", "local", ""),
	}, "threadroom")
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, table.Create(ctx) }, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)))
	return err
}
