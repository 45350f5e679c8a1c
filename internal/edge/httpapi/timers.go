package httpapi

import (
	"net/http"

	"github.com/threadroom/threadroom/api"
)

func timerRoutes() []Route {
	return []Route{
		NewRoute(Route{
			Method: http.MethodPut, Path: "/v1/rooms/{room_id}/timers",
			ID: "setTimers", Summary: "Replace a room's timers; a setting left out returns to its default",
		}, func(c *Call, timers api.Timers) (api.Room, error) {
			return c.rooms.SetTimers(c.Context(), c.caller, c.roomID(), timers)
		}),
		NewRoute(Route{
			Method: http.MethodPatch, Path: "/v1/rooms/{room_id}/timers",
			ID: "patchTimers", Summary: "Change the timer settings named; null removes one",
		}, func(c *Call, patch api.TimersPatch) (api.Room, error) {
			return c.rooms.PatchTimers(c.Context(), c.caller, c.roomID(), patch)
		}),
		NewRoute(Route{
			Method: http.MethodPost, Path: "/v1/rooms/{room_id}/check-timers",
			ID: "checkTimers", Summary: "Apply a room's timers now",
		}, func(c *Call, _ None) (api.Room, error) {
			return c.rooms.CheckTimers(c.Context(), c.caller, c.roomID())
		}),
		NewRoute(Route{
			Method: http.MethodPost, Path: "/v1/check-timers",
			ID: "checkAllTimers", Summary: "Apply the timers of the tenant's rooms now; repeat while has_more",
		}, func(c *Call, _ None) (api.TimerCheck, error) {
			return c.rooms.CheckAllTimers(c.Context(), c.caller)
		}),
	}
}
