package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/threadroom/threadroom/api"
)

// maxWait is the longest wait before a retry. If the server asks for more, the
// call fails at once rather than block its caller.
const maxWait = time.Minute

// retry runs attempt until it succeeds, fails permanently or runs out of attempts.
// repeated reports that the server's final answer followed an attempt that may have taken effect.
func (c *Client) retry(ctx context.Context, atMostOnce bool, attempt func() *failure) (repeated bool, err error) {
	// Wait 50 to 100 ms, doubling up to 3.2 to 6.4 s. The jitter keeps callers
	// that were rejected together from retrying together.
	policy := backoff.ExponentialBackOff{InitialInterval: 75 * time.Millisecond, MaxInterval: 4800 * time.Millisecond, Multiplier: 2, RandomizationFactor: 1.0 / 3}
	var timeLeft time.Duration // 0 is no limit
	if deadline, ok := ctx.Deadline(); ok {
		timeLeft = time.Until(deadline)
	}
	var unknownErr error // from the latest attempt whose outcome is unknown
	last, err := backoff.Retry(ctx, func() (*failure, error) {
		failed := attempt()
		if failed == nil {
			return nil, nil
		}
		if failed.outcome == unknown {
			unknownErr = failed.err
		}
		if wait := failed.retryAfter + policy.NextBackOff(); failed.retryable(atMostOnce) && wait <= maxWait && ctx.Err() == nil {
			return failed, backoff.RetryAfter(wait, failed.err)
		}
		return failed, backoff.Permanent(failed.err)
	}, backoff.WithMaxTries(uint(c.maxAttempts)), backoff.WithMaxElapsedTime(timeLeft))
	if last == nil || last.outcome == refused {
		return unknownErr != nil, backoff.LastError(err)
	}
	// An unknown outcome takes precedence: a later "busy" would wrongly tell the caller that nothing was written.
	failed := cmp.Or(unknownErr, last.err)
	if errors.Is(backoff.AsRetryError(err).Cause, context.Cause(ctx)) { // ctx ended during a wait
		return false, fmt.Errorf("%w: %w", failed, ctx.Err())
	}
	return false, failed
}

// failure describes a failed attempt.
type failure struct {
	err        error
	outcome    outcome
	retryAfter time.Duration
}

type outcome int

const (
	refused   outcome = iota // Threadroom processed the call and rejected it
	permanent                // a problem with the URL, TLS or credentials, which a retry would not fix
	transient                // the call had no effect, and a retry may succeed
	unknown                  // the call may have taken effect
)

func (f *failure) retryable(atMostOnce bool) bool {
	return f.outcome == transient || f.outcome == unknown && !atMostOnce
}

func transportFailure(err error) *failure {
	if op, ok := errors.AsType[*net.OpError](err); ok && (op.Op == "dial" || op.Op == "proxyconnect") {
		return &failure{err: err, outcome: transient}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return &failure{err: err, outcome: permanent}
	}
	problem := api.Errorf(api.Unavailable, "no answer came, so the call may or may not have taken effect")
	return &failure{err: fmt.Errorf("%w: %w", problem, err), outcome: unknown}
}

func statusFailure(resp *http.Response, body []byte) *failure {
	var problem api.Error
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/problem+json") ||
		json.Unmarshal(body, &problem) != nil || problem.Code == "" {
		return gatewayFailure(resp, body)
	}
	f := &failure{err: &problem, outcome: refused, retryAfter: retryAfter(resp.Header)}
	switch problem.Code {
	case api.Busy:
		f.outcome = transient
	case api.Unavailable:
		f.outcome = unknown
	case api.Unauthorized, api.Forbidden:
		f.outcome = permanent
	}
	return f
}

// gatewayFailure classifies an error response that did not come from Threadroom, but from API Gateway
// (which writes {"message": ...}) or a proxy.
func gatewayFailure(resp *http.Response, body []byte) *failure {
	code, outcome, advice := api.InvalidRequest, permanent, "check the base URL"
	switch status := resp.StatusCode; {
	case status == http.StatusUnauthorized:
		code, advice = api.Unauthorized, "check the credentials"
	case status == http.StatusForbidden:
		code, advice = api.Forbidden, "a deployed stack needs SigV4, with current credentials that allow execute-api:Invoke"
	case status == http.StatusNotFound:
		code = api.NotFound
	case status == http.StatusRequestEntityTooLarge:
		code, advice = api.TooLarge, "a request holds 256 KiB at most"
	case status == http.StatusTooManyRequests:
		code, outcome, advice = api.RateLimited, transient, "slow down, or raise the API's throttling limits"
	case status >= 500 || status == http.StatusRequestTimeout:
		code, outcome, advice = api.Unavailable, unknown, "the call may or may not have taken effect"
	}
	var gateway struct{ Message string }
	if json.Unmarshal(body, &gateway) != nil || gateway.Message == "" {
		gateway.Message = http.StatusText(resp.StatusCode)
	}
	// Keep only the first line: the rest of a signature error quotes the request's headers, including the
	// session token.
	message, _, _ := strings.Cut(gateway.Message, "\n")
	return &failure{outcome: outcome, retryAfter: retryAfter(resp.Header), err: &api.Error{
		Title:  http.StatusText(resp.StatusCode),
		Status: resp.StatusCode,
		Code:   code,
		Detail: fmt.Sprintf("%s answered %d %.200q: %s", resp.Request.URL.Host, resp.StatusCode, message, advice),
	}}
}

func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}
