package local

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/host/local/delivery"
)

const webhookTimeout = 5 * time.Second

// webhook is an [bus.Publisher] that posts each event's envelope to a URL.
type webhook struct {
	url    string
	signer *standardwebhooks.Webhook // nil without a secret
	now    func() time.Time
	client *http.Client
}

func newWebhook(address, secret string, now func() time.Time) (h *webhook, err error) {
	h = &webhook{url: address, now: now, client: &http.Client{
		Timeout:   webhookTimeout,
		Transport: &http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: 30 * time.Second},
		// Following a redirect would turn the POST into a GET, whose 200 would pass for a delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if secret == "" {
		return h, nil
	}
	if h.signer, err = standardwebhooks.NewWebhook(secret); err != nil {
		return nil, errors.New("--hook-secret must be whsec_ and then base64: make one with echo whsec_$(openssl rand -base64 32)")
	}
	return h, nil
}

// Publish implements [bus.Publisher].
func (h *webhook) Publish(ctx context.Context, entries []bus.Entry) []error {
	results := make([]error, len(entries))
	for i, entry := range entries {
		results[i] = h.post(ctx, envelope(entry, h.now()))
	}
	return results
}

// sign dates the signature by the real clock, against which the consumer checks it.
func (h *webhook) sign(header http.Header, id string, body []byte) error {
	if h.signer == nil {
		return nil
	}
	now := time.Now()
	signature, err := h.signer.Sign(id, now, body)
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

func (h *webhook) post(ctx context.Context, event api.BusEvent) error {
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	if err := h.sign(request.Header, event.ID, body); err != nil {
		return err
	}
	response, err := h.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which may hold a secret
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be used again
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable {
		return fmt.Errorf("%w: it answered %d", delivery.ErrBusy, response.StatusCode)
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the consumer answered %d", response.StatusCode)
	}
	return nil
}
