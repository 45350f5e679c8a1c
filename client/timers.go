package client

import (
	"context"
	"net/http"

	"github.com/threadroom/threadroom/api"
)

// SetTimers replaces a room's timers: each setting left out returns to its default.
func (c *Client) SetTimers(ctx context.Context, roomID string, timers api.Timers) (api.Room, error) {
	return fetch[api.Room](ctx, c, call{method: http.MethodPut, path: roomPath(roomID, "timers"), body: timers})
}

// PatchTimers changes only the settings that patch names.
func (c *Client) PatchTimers(ctx context.Context, roomID string, patch api.TimersPatch) (api.Room, error) {
	return fetch[api.Room](ctx, c, call{method: http.MethodPatch, path: roomPath(roomID, "timers"), body: patch})
}

// CheckTimers applies a room's timers now, without waiting for the sweep.
func (c *Client) CheckTimers(ctx context.Context, roomID string) (api.Room, error) {
	return fetch[api.Room](ctx, c, call{method: http.MethodPost, path: roomPath(roomID, "check-timers")})
}

// CheckAllTimers applies the tenant's timers that are due. Call it again while HasMore is true. An
// unknown outcome is not retried, because the second response would omit the rooms that the first
// attempt changed.
func (c *Client) CheckAllTimers(ctx context.Context) (api.TimerCheck, error) {
	return fetch[api.TimerCheck](ctx, c, call{method: http.MethodPost, path: []string{"v1", "check-timers"}, atMostOnce: true})
}
