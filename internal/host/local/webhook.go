package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/host/local/delivery"
)

const webhookTimeout = 5 * time.Second

// webhook is a [bus.Publisher] that posts each event's envelope to a URL.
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
		// Following a redirect would turn the POST into a GET, whose 200 would look like a delivery.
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
	if h.signer != nil {
		now := time.Now() // never the manual clock, because the consumer checks the timestamp against its own
		signature, err := h.signer.Sign(event.ID, now, body)
		if err != nil {
			return err
		}
		request.Header.Set(standardwebhooks.HeaderWebhookID, event.ID)
		request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
		request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	}
	response, err := h.client.Do(request)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // drop the *url.Error, because the URL may hold a secret
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // so that the connection can be reused
	if response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable {
		return fmt.Errorf("%w: it answered %d", delivery.ErrBusy, response.StatusCode)
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("the consumer answered %d", response.StatusCode)
	}
	return nil
}
