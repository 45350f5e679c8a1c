package model

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/threadroom/threadroom/api"
)

// The ways in which an answer that was accepted still fails.
var (
	ErrEmpty   = errors.New("the answer has no text; a reasoning model may need a higher max_tokens")
	ErrTooLong = fmt.Errorf("the answer or its reasoning is over %d KiB; set a lower max_tokens", api.MaxBodyBytes>>10)
	ErrStalled = &Failure{Reason: "the stream stalled", Transient: true}
	ErrCut     = &Failure{Reason: "the answer ended before the provider said that it was whole", Transient: true}
)

// Failure describes a provider's error in words of our own. It never wraps the
// SDK's error: providers quote keys and prompts in their messages.
type Failure struct {
	Reason     string
	Cause      Cause // "" if the provider's message names none that is known
	Transient  bool
	RetryAfter time.Duration
}

func (f *Failure) Error() string {
	if f.Cause == "" {
		return f.Reason
	}
	return f.Reason + ": " + string(f.Cause)
}

// Refused describes an HTTP error. The provider's message is searched for a cause, and not kept.
func Refused(resp *http.Response, code, message string) *Failure {
	status := resp.StatusCode
	failure := providerFailure(fmt.Sprintf("the provider answered %d %s", status, http.StatusText(status)), status, code, message)
	failure.RetryAfter = retryAfter(resp.Header)
	return failure
}

// Aborted describes an error that came inside a successful response. status is
// the HTTP status that the error stands for.
func Aborted(status int, code, message string) *Failure {
	return providerFailure("the provider broke off the answer", status, code, message)
}

func providerFailure(reason string, status int, code, message string) *Failure {
	cause := causeOf(status, code+" "+message)
	return &Failure{Reason: reason + label(code), Cause: cause, Transient: cause == "" && transient(status)}
}

// Withheld describes an answer whose stop reason forbids its use.
func Withheld(stopReason string) *Failure {
	return &Failure{Reason: "the provider withheld the answer" + label(stopReason)}
}

// Broken describes a connection that failed, or an answer that could not be decoded.
func Broken(err error) *Failure {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return &Failure{Reason: "the provider's TLS certificate is not trusted"}
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return &Failure{Reason: "the provider's address says https, but the server speaks http"}
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return &Failure{Reason: op.Error(), Transient: true}
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &Failure{Reason: fmt.Sprintf("no readable answer came (%T)", err), Transient: true}
}

func transient(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
}

// retryAfter reads a Retry-After of seconds or of a date. It is 0 if there is none.
func retryAfter(header http.Header) time.Duration {
	const longest = 24 * time.Hour // keeps sums of durations from overflowing
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(0, time.Until(date)), longest)
	}
	return 0
}

var codeSyntax = regexp.MustCompile(`^[A-Za-z_]{1,50}$`)

// label lets through only what looks like the name of an error.
func label(code string) string {
	if !codeSyntax.MatchString(code) {
		return ""
	}
	return " (" + code + ")"
}
