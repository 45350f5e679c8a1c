package apigateway

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"
	smithytime "github.com/aws/smithy-go/time"

	"github.com/threadroom/threadroom/internal/live"
)

const (
	socketTimeout = 3 * time.Second // for a call with its retries
	socketTries   = 3
	socketPause   = 200 * time.Millisecond // at most, between tries
)

// Sockets is an [live.Sockets] over a WebSocket API's @connections calls.
type Sockets struct {
	cfg    aws.Config
	signer *v4.Signer
	stage  string // the URL that @connections lies under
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

// call retries whatever may pass, since a client can bear a repeated frame.
func (s *Sockets) call(ctx context.Context, method, connectionID string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	for try := 1; ; try++ {
		status, err := s.send(ctx, method, connectionID, body)
		if err == nil {
			switch status {
			case http.StatusOK, http.StatusNoContent:
				return nil
			case http.StatusGone:
				return live.ErrGone
			}
			err = fmt.Errorf("%s @connections: %d %s", method, status, http.StatusText(status))
			if status == http.StatusTooManyRequests { // also when one client's buffer is full
				err = fmt.Errorf("%w: %w", live.ErrBackedUp, err)
			} else if status < 500 {
				return err
			}
		}
		if try == socketTries {
			return err
		}
		if smithytime.SleepWithContext(ctx, rand.N(socketPause)) != nil {
			return err
		}
	}
}

func (s *Sockets) send(ctx context.Context, method, connectionID string, body []byte) (status int, err error) {
	// Ids end in "=", which url.PathEscape would leave as it is. The SDKs send %3D.
	target := s.stage + "/@connections/" + httpbinding.EscapePath(connectionID, true)
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	credentials, err := s.cfg.Credentials.Retrieve(ctx)
	if err != nil {
		return 0, err
	}
	sum := sha256.Sum256(body)
	err = s.signer.SignHTTP(ctx, credentials, req, hex.EncodeToString(sum[:]), "execute-api", s.cfg.Region, time.Now())
	if err != nil {
		return 0, err
	}
	resp, err := s.cfg.HTTPClient.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	_, _ = io.Copy(io.Discard, resp.Body) // only so that the connection is reused
	return resp.StatusCode, nil
}
