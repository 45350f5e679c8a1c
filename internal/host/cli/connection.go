package cli

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/threadroom/threadroom/client"
)

const defaultURL = "http://" + defaultListen

// connection says which API to call, and as whom.
type connection struct {
	URL   string  `env:"THREADROOM_URL" default:"${url}" help:"The API of a local server or a deployed stack."`
	Token string  `env:"THREADROOM_TOKEN" help:"A local server's bearer token. For serve, the token to require."`
	Org   *string `env:"THREADROOM_ORG" placeholder:"ID" help:"The tenant, if not the default one."`
	SigV4 bool    `name:"sigv4" env:"THREADROOM_SIGV4" help:"Sign with your AWS credentials, for a custom domain. An execute-api URL is always signed."`
}

func (c connection) client(ctx context.Context) (*client.Client, error) {
	base := withScheme(c.URL)
	options := []client.Option{client.WithToken(c.token())}
	if c.SigV4 || client.GatewayRegion(base) != "" {
		// If no region is configured, use the URL's: assuming a profile's role needs one.
		cfg, err := loadAWS(ctx, config.WithDefaultRegion(client.GatewayRegion(base)))
		if err != nil {
			return nil, err
		}
		options = []client.Option{client.WithSigV4(cfg)} // drop the token, which can only be meant for a local server
	}
	if c.Org != nil {
		options = append(options, client.WithOrganization(*c.Org))
	}
	connected, err := client.New(base, options...)
	if err != nil {
		return nil, invalid("%v", err)
	}
	return connected, nil
}

func (c connection) token() string { return strings.TrimSpace(c.Token) }

// withScheme adds a missing scheme: http for a loopback address, and https for any other.
func withScheme(address string) string {
	address = strings.TrimSpace(address)
	parsed, err := url.Parse("//" + address)
	switch {
	case strings.Contains(address, "://") || err != nil || address == "":
		return address
	case parsed.Hostname() == "":
		return "http://127.0.0.1" + address
	case strings.EqualFold(parsed.Hostname(), "localhost") || net.ParseIP(parsed.Hostname()).IsLoopback():
		return "http://" + address
	default:
		return "https://" + address
	}
}

// loadAWS reads the user's own AWS configuration.
func loadAWS(ctx context.Context, region config.LoadOptionsFunc) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx, region)
	if err != nil {
		return cfg, fmt.Errorf("load the AWS configuration: %w", err)
	}
	return cfg, nil
}

// regionalAWS loads the AWS configuration for a command with an optional --region flag, and requires a region.
func regionalAWS(ctx context.Context, region string) (aws.Config, error) {
	cfg, err := loadAWS(ctx, config.WithRegion(regionName(region)))
	if err == nil && cfg.Region == "" {
		err = invalid("no region is configured: give --region, or set AWS_REGION")
	}
	return cfg, err
}

func regionName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }
