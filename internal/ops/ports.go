package ops

import (
	"context"
	"errors"

	"github.com/threadroom/threadroom/api"
)

// Bus publishes events.
type Bus interface {
	// Publish returns one result for each entry, in order: nil once the bus has it.
	Publish(ctx context.Context, entries []BusEntry) []error
}

// BusEntry is an event for the bus.
type BusEntry struct {
	api.Detail        // repeated from JSON, for logs and for the local bus
	Type       string // the detail type
	JSON       []byte // the whole detail
}

// Sockets reaches open connections.
type Sockets interface {
	// Post sends one text message. It returns ErrGone if the connection is not open.
	Post(ctx context.Context, connectionID string, frame []byte) error
	// Hangup closes a connection. One that is already closed is no error.
	Hangup(ctx context.Context, connectionID string) error
}

// ErrGone means that a connection has closed, or has not finished opening.
var ErrGone = errors.New("the connection is gone")

// ErrBackedUp means that a connection takes no more frames for now.
var ErrBackedUp = errors.New("the connection is backed up")

// Model writes an agent's answers.
type Model interface {
	// Answer returns the whole answer. For a Prompt with Stream set, it first
	// hands each piece to emit, in order. An answer that ends before the
	// provider says that it has is an error. Errors are logged, so they hold
	// neither keys nor any text of the conversation.
	Answer(ctx context.Context, prompt Prompt, emit func(piece string)) (string, error)
}

// Prompt is what a Model is given.
type Prompt struct {
	Agent     string // the id of the agent's channel
	Model     string
	System    string
	Turns     []Turn // oldest first; the last is the trigger
	HasRoot   bool   // the first turn is the root of the trigger's thread
	MaxTokens int    // 0 is the provider's default
	Stream    bool
}

// Turn is one message of the conversation.
type Turn struct {
	Own     bool   // the agent itself wrote it
	Speaker string // on one line
	Text    string // never empty
}

// Line returns the turn as the model should read it, with its speaker named.
func (t Turn) Line() string {
	if t.Own {
		return t.Text
	}
	return t.Speaker + ": " + t.Text
}
