package local

import (
	"context"

	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/host/local/delivery"
)

// localBus stands in for EventBridge. It keeps each event for GET /local/bus, and hands it to the queues.
type localBus struct{ *Server }

// Publish implements [bus.Publisher].
func (b localBus) Publish(ctx context.Context, entries []bus.Entry) []error {
	for _, entry := range entries {
		if b.recent.add(entry, b.now()) && delivery.IsHook(entry) {
			b.cfg.Log.InfoContext(ctx, "hook", "type", entry.Type, "tenant", entry.OrganizationID, "room", entry.RoomID)
		}
	}
	return b.delivery.Publish(ctx, entries)
}
