package respond

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
)

const (
	keyLifetime = 5 * time.Minute // how soon a rotated key takes effect
	keyTimeout  = 5 * time.Second
)

// key reads an API key from Parameter Store. That also serves the secrets of
// Secrets Manager, under /aws/reference/secretsmanager/.
type key struct {
	client    *ssm.Client
	parameter string // "" for a server that needs no key

	mu      sync.Mutex
	value   string
	expires time.Time
}

func newKey(cfg aws.Config, parameter string) *key {
	return &key{client: ssm.NewFromConfig(cfg), parameter: parameter}
}

func (k *key) get(ctx context.Context) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	// Round(0) compares by the wall clock, which also runs while Lambda freezes the process.
	now := time.Now().Round(0)
	if k.parameter == "" || now.Before(k.expires) {
		return k.value, nil
	}
	ctx, cancel := context.WithTimeout(ctx, keyTimeout)
	defer cancel()
	out, err := k.client.GetParameter(ctx, &ssm.GetParameterInput{Name: &k.parameter, WithDecryption: aws.Bool(true)})
	if err != nil && k.value != "" {
		return k.value, nil // most likely still right, and the next call asks again
	}
	if err != nil {
		return "", fmt.Errorf("read the key at %s: %w", k.parameter, err)
	}
	// A key that was stored from a file usually ends in a newline.
	value := strings.TrimSpace(aws.ToString(out.Parameter.Value))
	if strings.HasPrefix(value, "{") {
		// Secrets Manager's console stores key/value pairs as JSON by default.
		return "", fmt.Errorf("%s holds JSON: store the bare key, as plain text", k.parameter)
	}
	k.value, k.expires = value, now.Add(keyLifetime)
	return value, nil
}
