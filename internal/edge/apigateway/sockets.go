package apigateway

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"
	"github.com/cenkalti/backoff/v7"

	"github.com/threadroom/threadroom/internal/live"
)

const (
	socketTimeout = 3 * time.Second // for a call, including its retries
	maxTries      = 3
	maxRetryWait  = 200 * time.Millisecond // each wait is random, from 0 to this
)

// Sockets implements [live.Sockets] with a WebSocket API's @connections calls.
type Sockets struct {
	cfg    aws.Config
	signer *v4.Signer
	stage  string // the stage's URL, to which /@connections is appended
}

// NewSockets returns a client for the stage that clients reach at socketURL.
// As in the SDK's clients, cfg.BaseEndpoint replaces the host.
func NewSockets(cfg aws.Config, socketURL string) (*Sockets, error) {
	u, err := url.Parse(socketURL)
	if err != nil || u.Scheme != "wss" || u.Host == "" {
		return nil, fmt.Errorf("%q is not a WebSocket API's address: give wss://HOST/STAGE", socketURL)
	}
	endpoint := "https://" + u.Host
	if cfg.BaseEndpoint != nil {
		endpoint = strings.TrimSuffix(*cfg.BaseEndpoint, "/")
	}
	return &Sockets{cfg: cfg, signer: v4.NewSigner(), stage: endpoint + strings.TrimSuffix(u.EscapedPath(), "/")}, nil
}

// Post implements [live.Sockets].
func (s *Sockets) Post(ctx context.Context, connectionID string, frame []byte) error {
	return s.call(ctx, http.MethodPost, connectionID, frame)
}

// Hangup implements [live.Sockets].
func (s *Sockets) Hangup(ctx context.Context, connectionID string) error {
	if err := s.call(ctx, http.MethodDelete, connectionID, nil); !errors.Is(err, live.ErrGone) {
		return err
	}
	return nil
}

// call sends a request, with retries. A retry may deliver a frame twice, which clients tolerate.
func (s *Sockets) call(ctx context.Context, method, connectionID string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	jitter := &backoff.ExponentialBackOff{InitialInterval: maxRetryWait / 2, MaxInterval: maxRetryWait / 2, Multiplier: 1, RandomizationFactor: 1}
	_, err := backoff.Retry(ctx, func() (any, error) {
		return nil, s.send(ctx, method, connectionID, body)
	}, backoff.WithBackOff(jitter), backoff.WithMaxTries(maxTries))
	if stopped := backoff.AsRetryError(err); stopped != nil {
		return stopped.LastErr // even if the context ended, because its error would hide ErrBackedUp
	}
	return nil
}

// send makes one attempt. It marks an error that a retry would not fix as permanent.
func (s *Sockets) send(ctx context.Context, method, connectionID string, body []byte) error {
	// Connection ids end in "=". The SDKs escape it as %3D, but url.PathEscape would not.
	target := s.stage + "/@connections/" + httpbinding.EscapePath(connectionID, true)
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	credentials, err := s.cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(body)
	err = s.signer.SignHTTP(ctx, credentials, req, hex.EncodeToString(sum[:]), "execute-api", s.cfg.Region, time.Now())
	if err != nil {
		return err
	}
	resp, err := s.cfg.HTTPClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body) // drain the body, so that the connection is reused
	err = fmt.Errorf("%s @connections: %d %s", method, resp.StatusCode, http.StatusText(resp.StatusCode))
	switch status := resp.StatusCode; {
	case status == http.StatusOK, status == http.StatusNoContent:
		return nil
	case status == http.StatusGone:
		return backoff.Permanent(live.ErrGone)
	case status == http.StatusTooManyRequests: // throttling, or this client's buffer is full
		return fmt.Errorf("%w: %w", live.ErrBackedUp, err)
	case status < http.StatusInternalServerError:
		return backoff.Permanent(err)
	}
	return err
}
