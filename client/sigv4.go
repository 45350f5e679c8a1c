package client

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

var gatewayURL = regexp.MustCompile(`^https?://[a-z0-9-]+\.execute-api\.([a-z0-9-]+)\.amazonaws\.com(\.cn)?(:\d+)?(/|$)`)

// GatewayRegion returns the region that an execute-api URL names, or "" for any
// other URL, such as a custom domain or a local server.
func GatewayRegion(baseURL string) string {
	if match := gatewayURL.FindStringSubmatch(strings.ToLower(strings.TrimSpace(baseURL))); match != nil {
		return match[1]
	}
	return ""
}

// WithSigV4 signs each request for API Gateway with the credentials of cfg. The region comes from the
// URL if it is an execute-api URL, and from cfg for a custom domain.
func WithSigV4(cfg aws.Config) Option {
	return func(c *Client) {
		c.signer = &signer{v4: v4.NewSigner(), credentials: cfg.Credentials, region: cmp.Or(GatewayRegion(c.base), cfg.Region)}
	}
}

type signer struct {
	v4          *v4.Signer
	credentials aws.CredentialsProvider
	region      string
}

func (s *signer) sign(req *http.Request, body []byte) error {
	credentials, err := s.credentials.Retrieve(req.Context())
	if err != nil {
		return fmt.Errorf("get AWS credentials: %w", err)
	}
	hash := sha256.Sum256(body)
	return s.v4.SignHTTP(req.Context(), credentials, req, hex.EncodeToString(hash[:]), "execute-api", s.region, time.Now())
}
