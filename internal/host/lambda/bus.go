package lambda

import (
	"context"
	"log/slog"

	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/edge/eventbridge"
)

func (e *Env) bus() bus.Publisher {
	if e.samLocal {
		return logBus{e.Log}
	}
	return eventbridge.New(e.AWS, e.require("BUS_NAME"))
}

// logBus takes the place of EventBridge under sam local, which has none.
type logBus struct{ log *slog.Logger }

func (b logBus) Publish(ctx context.Context, entries []bus.Entry) []error {
	for _, e := range entries {
		b.log.InfoContext(ctx, "bus event", "type", e.Type, "id", e.ID, "organization", e.OrganizationID, "room", e.RoomID)
	}
	return make([]error, len(entries))
}
