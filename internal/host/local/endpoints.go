package local

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/threadroom/threadroom/internal/edge/eventbridge"
	"github.com/threadroom/threadroom/internal/host/local/delivery"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/dynamo"
	"github.com/threadroom/threadroom/internal/table/embedded"
)

func openEngine(ctx context.Context, cfg Config) (engine table.Table, release func() error, err error) {
	release = func() error { return nil }
	switch {
	case cfg.Table != nil:
		return cfg.Table, release, nil
	case cfg.DynamoDBEndpoint != "":
		remote := dynamo.New(EndpointConfig(cfg.DynamoDBEndpoint), cfg.TableName)
		if err := remote.Create(ctx); err != nil {
			return nil, nil, fmt.Errorf("prepare the table %q at --dynamodb-endpoint: %w", cfg.TableName, err)
		}
		return remote, release, nil
	}
	file, err := embedded.Open(cfg.DataDir, embedded.Options{NoSync: cfg.NoSync})
	if err != nil {
		return nil, nil, err
	}
	return file, file.Close, nil
}

// consumers returns the places outside this process that bus events go to.
func (s *Server) consumers(ctx context.Context) (consumers []delivery.Consumer, _ error) {
	if s.cfg.EventBridgeEndpoint != "" {
		publisher := eventbridge.New(EndpointConfig(s.cfg.EventBridgeEndpoint), s.cfg.BusName)
		if err := publisher.CreateBus(ctx); err != nil {
			return nil, fmt.Errorf("prepare the bus %q at --eventbridge-endpoint: %w", s.cfg.BusName, err)
		}
		consumers = append(consumers, delivery.Consumer{Name: "eventbridge-endpoint", Bus: publisher})
	}
	if s.cfg.HookURL != "" {
		hook, err := newWebhook(s.cfg.HookURL, s.cfg.HookSecret, s.now)
		if err != nil {
			return nil, ConfigError{err}
		}
		consumers = append(consumers, delivery.Consumer{Name: "hook-url", Bus: hook})
	}
	return consumers, nil
}

// EndpointConfig signs with made-up credentials, so that no flag can reach a
// real account. The region is the user's, since emulators keep regions apart.
func EndpointConfig(endpoint string) aws.Config {
	return aws.Config{
		Region:       cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1"),
		Credentials:  credentials.NewStaticCredentialsProvider("local", "local", ""),
		BaseEndpoint: &endpoint,
	}
}
