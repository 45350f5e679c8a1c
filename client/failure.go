package client

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/threadroom/threadroom/api"
)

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
