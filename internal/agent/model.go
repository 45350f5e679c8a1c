package agent

import (
	"context"
	"strings"
	"time"
)

// AnswerTimeout is how long a model has to answer.
const AnswerTimeout = 90 * time.Second

// Model writes an agent's answers.
type Model interface {
	// Answer returns the whole answer. If prompt.Stream is set, it also passes each
	// piece to emit as it arrives. A response that is cut off is an error.
	// Errors are logged, so they must hold no API key and no text of the conversation.
	Answer(ctx context.Context, prompt Prompt, emit func(piece string)) (string, error)
}

// Prompt is the input of a Model.
type Prompt struct {
	Agent     string // the id of the agent's channel
	Model     string
	System    string
	Messages  []Message // oldest first; the last is the one to answer
	HasRoot   bool      // the first message is the root of a thread
	MaxTokens int       // 0 is the provider's default
	Stream    bool
}

// Message is one message of the conversation in a Prompt.
type Message struct {
	Own     bool   // the agent itself wrote it
	Speaker string // never holds a line break
	Text    string // never empty
}

// Line returns the text that the model reads. Other people's messages start with their name.
func (m Message) Line() string {
	if m.Own {
		return m.Text
	}
	return m.Speaker + ": " + m.Text
}

// echo is the model for trying things out. It repeats the message that it answers, word by word.
type echo struct{}

func (echo) Answer(_ context.Context, prompt Prompt, emit func(string)) (string, error) {
	text := prompt.Messages[len(prompt.Messages)-1].Text
	if prompt.Stream {
		for word := range strings.SplitAfterSeq(text, " ") {
			emit(word)
		}
	}
	return text, nil
}
