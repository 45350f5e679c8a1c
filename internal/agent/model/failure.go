package model

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/threadroom/threadroom/api"
)

// Errors for a request that the provider accepted, but whose answer is unusable.
var (
	ErrEmpty   = errors.New("the answer has no text; a reasoning model may need a higher max_tokens")
	ErrTooLong = fmt.Errorf("the answer or its reasoning is over %d KiB; set a lower max_tokens", api.MaxBodyBytes>>10)
	ErrStalled = &Failure{Reason: "the stream stalled", Retryable: true}
	ErrCut     = &Failure{Reason: "the answer ended before the provider said that it was whole", Retryable: true}
)

// Failure is a provider's error in a form that is safe to log. It never wraps the
// SDK's error, because providers quote keys and prompts in their messages.
type Failure struct {
	Reason     string
	Cause      Cause // "" if the provider's message matches no known cause
	Retryable  bool
	RetryAfter time.Duration
}

func (f *Failure) Error() string {
	if f.Cause == "" {
		return f.Reason
	}
	return f.Reason + ": " + string(f.Cause)
}

// Refused describes an HTTP error. It searches the provider's message for a Cause, and does not keep the message.
func Refused(resp *http.Response, code, message string) *Failure {
	status := resp.StatusCode
	failure := providerFailure(fmt.Sprintf("the provider answered %d %s", status, http.StatusText(status)), status, code, message)
	failure.RetryAfter = retryAfter(resp.Header)
	return failure
}

// Aborted describes an error inside a successful response. status is the equivalent HTTP status.
func Aborted(status int, code, message string) *Failure {
	return providerFailure("the provider broke off the answer", status, code, message)
}

func providerFailure(reason string, status int, code, message string) *Failure {
	cause := causeOf(status, code+" "+message)
	retryable := status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500
	return &Failure{Reason: reason + codeSuffix(code), Cause: cause, Retryable: retryable && cause == ""}
}

// Withheld describes an answer that must not be used because of its stop reason, such as a content filter.
func Withheld(stopReason string) *Failure {
	return &Failure{Reason: "the provider withheld the answer" + codeSuffix(stopReason)}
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
		return &Failure{Reason: op.Error(), Retryable: true}
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return &Failure{Reason: fmt.Sprintf("no readable answer came (%T)", err), Retryable: true}
}

// retryAfter parses a Retry-After header, in seconds or as a date. It returns 0 if there is no valid one.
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

// codeSuffix formats an error code for the log. It accepts only a plain name, because other text could hold a secret.
func codeSuffix(code string) string {
	if !codeSyntax.MatchString(code) {
		return ""
	}
	return " (" + code + ")"
}

// Cause is a known reason for a refusal that repeating the request cannot fix. Its value is a hint for the log.
type Cause string

// The causes that are recognised.
const (
	ContextOverflow  Cause = "the prompt is too long for the model's context window; shorten system_prompt, lower max_tokens or use a larger context"
	MaxTokensTooHigh Cause = "max_tokens is above the model's limit; lower it"
	NeedsProfile     Cause = "this model needs an inference profile; set model to a profile's id, such as us.amazon.nova-lite-v1:0"
	NoSystemPrompt   Cause = "this model takes no system prompt, and every agent has one; choose another model"
	QuotaExhausted   Cause = "the account's quota or credit is used up"
)

// causePatterns match the providers' error messages, because few providers send a code. The first match wins.
var causePatterns = []struct {
	cause   Cause
	pattern *regexp.Regexp
	// matches429 applies the pattern to a 429 too. A 429 that mentions tokens is usually just a rate limit.
	matches429 bool
}{
	{QuotaExhausted, anyOf(`insufficient_quota`, `too many tokens per day`, `insufficient balance`), true},
	{NeedsProfile, anyOf(`on-demand throughput is.{1,12}supported`), false},
	{NoSystemPrompt, anyOf(`(n.{1,6}t|not) support system messages`, `system role (is )?not supported`), false},
	{MaxTokensTooHigh, anyOf(`maximum tokens you requested exceed`, `max_tokens is too large`, `max_gen_len: \d+ is not less`), false},
	{ContextOverflow, anyOf(`request too large`), true}, // a single request exceeds the tokens-per-minute limit
	{ContextOverflow, anyOf(
		`context_length_exceeded|exceed_context_size|contextwindowexceeded`,
		`maximum (context|prompt|model) length`,
		`(exceed|longer than|greater than|larger than|too (long|large) for).{0,60}context`,
		`context.{0,20}(exceed|overflow)`,
		`(prompt|input) (is )?too long`,
		`too many (total text bytes|(input )?tokens)`,
		`reduce the length of`,
		`input (token count|length).{0,40}exceed`,
		`exceeded model token limit`,
		`inputs. (tokens \+|must have less than)`,
	), false},
}

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(patterns, "|"))
}

// causeOf searches a provider's error for a known cause.
func causeOf(status int, message string) Cause {
	switch status {
	case http.StatusRequestEntityTooLarge:
		return ContextOverflow
	case http.StatusUnauthorized, http.StatusNotFound, http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return ""
	}
	// Go servers report a timeout with this phrase, which would otherwise match ContextOverflow.
	message = strings.ReplaceAll(message, "context deadline exceeded", "")
	for _, p := range causePatterns {
		if (p.matches429 || status != http.StatusTooManyRequests) && p.pattern.MatchString(message) {
			return p.cause
		}
	}
	return ""
}
