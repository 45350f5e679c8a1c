package httpapi

import (
	"net/http"

	"github.com/threadroom/threadroom/api"
)

func ticketRoutes() []Route {
	return []Route{
		NewRoute(Route{
			Method: http.MethodPost, Path: "/v1/rooms/{room_id}/live-tickets", Status: http.StatusCreated,
			ID: "issueTicket", Summary: "Attach a participant, and get a URL that opens one socket as them",
		}, func(c *Call, ticket api.TicketRequest) (api.Ticket, error) {
			return c.rooms.IssueTicket(c.Context(), c.caller, c.roomID(), ticket, c.opts.SocketURL(c.request))
		}),
	}
}
