package httpapi

import (
	"net/http"

	"github.com/threadroom/threadroom/api"
)

func threadRoutes() []Route {
	return []Route{
		NewRoute(Route{
			Method: http.MethodGet, Path: "/v1/rooms/{room_id}/threads", Query: pageParams,
			ID: "listThreads", Summary: "List a room's threads by latest reply",
		}, func(c *Call, _ None) (api.ThreadPage, error) {
			return c.rooms.Threads(c.Context(), c.caller, c.roomID(), c.Query.page())
		}),
		NewRoute(Route{
			Method: http.MethodGet, Path: "/v1/rooms/{room_id}/thread-summaries",
			ID: "getSummaries", Summary: "Count the replies of up to 100 roots",
			Query: []Param{{Name: "root_ids", Kind: List, MaxWords: api.MaxSummaryRoots, Required: true, Doc: "The roots' event ids, between commas."}},
		}, func(c *Call, _ None) (api.Summaries, error) {
			return c.rooms.Summaries(c.Context(), c.caller, c.roomID(), c.Query.list("root_ids"))
		}),
	}
}
