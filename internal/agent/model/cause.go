package model

import (
	"net/http"
	"regexp"
	"strings"
)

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
