package httpapi

import (
	"net/http"

	"github.com/threadroom/threadroom/api"
)

func channelRoutes() []Route {
	return []Route{
		NewRoute(Route{
			Method: http.MethodPut, Path: "/v1/channels/{channel_id}",
			ID: "putChannel", Summary: "Register a channel, or replace its settings",
		}, func(c *Call, spec api.ChannelSpec) (api.Channel, error) {
			return c.rooms.PutChannel(c.Context(), c.caller, c.channelID(), spec)
		}),
		NewRoute(Route{
			Method: http.MethodGet, Path: "/v1/channels/{channel_id}",
			ID: "getChannel", Summary: "Read a channel",
		}, func(c *Call, _ None) (api.Channel, error) {
			return c.rooms.Channel(c.Context(), c.caller, c.channelID())
		}),
		NewRoute(Route{
			Method: http.MethodDelete, Path: "/v1/channels/{channel_id}", Status: http.StatusNoContent,
			ID: "deleteChannel", Summary: "Remove a channel",
		}, func(c *Call, _ None) (None, error) {
			return None{}, c.rooms.DeleteChannel(c.Context(), c.caller, c.channelID())
		}),
		NewRoute(Route{
			Method: http.MethodGet, Path: "/v1/channels", Query: pageParams,
			ID: "listChannels", Summary: "List the tenant's channels",
		}, func(c *Call, _ None) (api.ChannelPage, error) {
			return c.rooms.Channels(c.Context(), c.caller, c.Query.page())
		}),
	}
}
