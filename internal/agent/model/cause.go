package model

import (
	"net/http"
	"regexp"
	"strings"
)

// Cause is why a provider refused a request, as the hint that is logged for it.
// Sending the same request again cures none of them.
type Cause string

// The causes that are recognised.
const (
	ContextOverflow  Cause = "the prompt is too long for the model's context window; shorten system_prompt, lower max_tokens or use a larger context"
	MaxTokensTooHigh Cause = "max_tokens is above the model's limit; lower it"
	NeedsProfile     Cause = "this model needs an inference profile; set model to a profile's id, such as us.amazon.nova-lite-v1:0"
	NoSystemPrompt   Cause = "this model takes no system prompt, and every agent has one; choose another model"
	QuotaExhausted   Cause = "the account's quota or credit is used up"
)

// wordings are the providers' words for each cause. Few give a code for it. The first match counts.
var wordings = []struct {
	cause   Cause
	pattern *regexp.Regexp
	// throttled allows a match in a 429. Most words about tokens there describe a rate limit.
	throttled bool
}{
	{QuotaExhausted, anyOf(`insufficient_quota`, `too many tokens per day`, `insufficient balance`), true},
	{NeedsProfile, anyOf(`on-demand throughput is.{1,12}supported`), false},
	{NoSystemPrompt, anyOf(`(n.{1,6}t|not) support system messages`, `system role (is )?not supported`), false},
	{MaxTokensTooHigh, anyOf(`maximum tokens you requested exceed`, `max_tokens is too large`, `max_gen_len: \d+ is not less`), false},
	{ContextOverflow, anyOf(`request too large`), true}, // one request is over a limit of tokens a minute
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
	// Go servers end a timeout with these words, which are not about a model's context.
	message = strings.ReplaceAll(message, "context deadline exceeded", "")
	for _, w := range wordings {
		if (w.throttled || status != http.StatusTooManyRequests) && w.pattern.MatchString(message) {
			return w.cause
		}
	}
	return ""
}
