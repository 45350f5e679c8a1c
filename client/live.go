package client

import (
	"context"
	"net/http"

	"github.com/threadroom/threadroom/api"
)

// IssueTicket attaches a participant to a room, and returns a URL that opens one WebSocket as that participant.
func (c *Client) IssueTicket(ctx context.Context, roomID string, request api.TicketRequest) (api.Ticket, error) {
	return fetch[api.Ticket](ctx, c, call{method: http.MethodPost, path: roomPath(roomID, "live-tickets"), body: request})
}
