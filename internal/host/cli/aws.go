package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
)

// loadAWS reads the user's own AWS configuration.
func loadAWS(ctx context.Context, region config.LoadOptionsFunc) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, region)
	if err != nil {
		return cfg, fmt.Errorf("load the AWS configuration: %w", err)
	}
	return cfg, nil
}

// regionalAWS is for the commands with a --region flag, which may be empty.
func regionalAWS(ctx context.Context, region string) (aws.Config, error) {
	cfg, err := loadAWS(ctx, config.WithRegion(regionName(region)))
	if err == nil && cfg.Region == "" {
		err = invalid("no region is configured: give --region, or set AWS_REGION")
	}
	return cfg, err
}

func regionName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }
