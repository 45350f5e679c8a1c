package openai

import (
	"strings"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/agent/model"
)

// request is the body of a chat completion. The SDK has a type for it,
// but the package of that type would double the size of the respond function.
type request struct {
	Model               string    `json:"model,omitzero"`
	Messages            []message `json:"messages,omitzero"`
	MaxTokens           int       `json:"max_tokens,omitzero"`
	MaxCompletionTokens int       `json:"max_completion_tokens,omitzero"`
	Stream              bool      `json:"stream,omitzero"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// newRequest returns a request that still lacks its messages.
func (m *Model) newRequest(prompt agent.Prompt) request {
	r := request{Model: prompt.Model, Stream: prompt.Stream}
	// Try max_tokens first on a compatible server, because some silently ignore max_completion_tokens.
	// A server that no longer accepts max_tokens returns an error, and Answer then switches names.
	if m.baseURL == "" {
		r.MaxCompletionTokens = prompt.MaxTokens
	} else {
		r.MaxTokens = prompt.MaxTokens
	}
	return r
}

func chatMessages(system string, messages []model.Message) (chat []message) {
	if strings.TrimSpace(system) != "" {
		chat = append(chat, message{"system", system})
	}
	for _, m := range messages {
		role := "user"
		if m.Own {
			role = "assistant"
		}
		chat = append(chat, message{role, m.Text})
	}
	return chat
}
