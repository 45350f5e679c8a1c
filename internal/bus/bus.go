package bus

import (
	"context"

	"github.com/threadroom/threadroom/api"
)

// Publisher is an event bus: EventBridge, a webhook, or the local server's queues.
type Publisher interface {
	// Publish returns one result for each entry, in order. Nil means that the bus has it.
	Publish(ctx context.Context, entries []Entry) []error
}

// Entry is one event for the bus.
type Entry struct {
	api.Detail        // a copy of the ids in JSON, for logs and for routing
	Type       string // the detail type
	JSON       []byte // the whole detail
}
