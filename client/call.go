package client

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/threadroom/threadroom/api"
)

// call describes one API call, which may take several attempts.
type call struct {
	method     string
	path       []string // segments, which joinPath validates
	query      url.Values
	body       any
	atMostOnce bool // the call is not idempotent, so an unknown outcome is not retried
}

// fetch makes a call and returns its decoded response.
func fetch[T any](ctx context.Context, c *Client, call call) (T, error) {
	var answer T
	_, err := c.do(ctx, call, &answer)
	return answer, err
}

// do makes a call, with retries, and decodes the response into out unless out is nil. repeated reports
// whether an earlier attempt may have taken effect.
func (c *Client) do(ctx context.Context, call call, out any) (repeated bool, err error) {
	path, err := joinPath(call.path)
	if err != nil {
		return false, err
	}
	target := c.base + path
	if len(call.query) > 0 {
		target += "?" + call.query.Encode()
	}
	body, err := encode(call.body)
	if err != nil {
		return false, err
	}
	return c.retry(ctx, call.atMostOnce, func() *failure { return c.attempt(ctx, call.method, target, body, out) })
}

func encode(body any) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false) // escaping each < as six bytes could push HTML past the size limit
	if err := encoder.Encode(body); err != nil {
		return nil, api.Errorf(api.InvalidRequest, "the request cannot be written as JSON: %v", err)
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

func (c *Client) attempt(ctx context.Context, method, target string, body []byte, out any) *failure {
	req, err := c.request(ctx, method, target, body)
	if err != nil {
		return &failure{err: err, outcome: permanent}
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return transportFailure(err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		return transportFailure(err)
	}
	if resp.StatusCode/100 != 2 {
		return statusFailure(resp, answer)
	}
	if out != nil {
		if err := json.Unmarshal(answer, out); err != nil {
			return &failure{err: fmt.Errorf("%s does not answer as Threadroom does; check the base URL: %w", c.base, err), outcome: permanent}
		}
	}
	return nil
}

func (c *Client) request(ctx context.Context, method, target string, body []byte) (*http.Request, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.organization != nil {
		req.Header.Set(api.OrganizationHeader, *c.organization)
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	if c.signer != nil {
		err = c.signer.sign(req, body)
	}
	return req, err
}
