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

// openEngine returns the table that the flags choose. It sets s.closeEngine if the table needs closing.
func (s *Server) openEngine(ctx context.Context) (table.Table, error) {
	switch {
	case s.cfg.Table != nil:
		return s.cfg.Table, nil
	case s.cfg.DynamoDBEndpoint != "":
		remote := dynamo.New(EndpointConfig(s.cfg.DynamoDBEndpoint), s.cfg.TableName)
		if err := remote.Create(ctx); err != nil {
			return nil, fmt.Errorf("prepare the table %q at --dynamodb-endpoint: %w", s.cfg.TableName, err)
		}
		return remote, nil
	}
	file, err := embedded.Open(s.cfg.DataDir, embedded.Options{NoSync: s.cfg.NoSync, Log: s.log})
	if err != nil {
		return nil, err
	}
	s.closeEngine = file.Close
	return file, nil
}

// consumers returns the destinations of bus events outside this process.
func (s *Server) consumers(ctx context.Context) (consumers []delivery.Consumer, _ error) {
	if s.cfg.EventBridgeEndpoint != "" {
		publisher := eventbridge.New(EndpointConfig(s.cfg.EventBridgeEndpoint), s.cfg.BusName)
		if err := publisher.CreateBus(ctx); err != nil {
			return nil, fmt.Errorf("prepare the bus %q at --eventbridge-endpoint: %w", s.cfg.BusName, err)
		}
		consumers = append(consumers, delivery.Consumer{Name: "eventbridge-endpoint", Bus: publisher})
	}
	if s.cfg.HookURL != "" {
		hook, err := newWebhook(s.cfg.HookURL, s.cfg.HookSecret, s.clock.now)
		if err != nil {
			return nil, ConfigError{err}
		}
		consumers = append(consumers, delivery.Consumer{Name: "hook-url", Bus: hook})
	}
	return consumers, nil
}

// EndpointConfig returns the AWS configuration for an emulator. Its credentials are made up, so that no
// flag can reach a real account. Its region is the user's, because emulators keep each region's data apart.
func EndpointConfig(endpoint string) aws.Config {
	return aws.Config{
		Region:       cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), "us-east-1"),
		Credentials:  credentials.NewStaticCredentialsProvider("local", "local", ""),
		BaseEndpoint: &endpoint,
	}
}
