// Package socket answers the frames that a WebSocket client sends. It does not depend
// on a transport, so API Gateway and the local server give the same answers.
package socket

import (
	"context"
	"encoding/json/jsontext"
	"log/slog"
	"net/http"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/edge/request"
	"github.com/threadroom/threadroom/internal/live"
	"github.com/threadroom/threadroom/internal/rooms"
)

// Handler answers frames.
type Handler struct {
	Rooms       *rooms.Service
	Connections live.Connections
	Log         *slog.Logger
	Observe     httpapi.Observer // may be nil
}

// Handle returns the reply to a frame. There is always one, and it fits api.MaxFrameBytes.
func (h Handler) Handle(ctx context.Context, connectionID string, frame []byte) (reply []byte) {
	c, began := call{Handler: h, connectionID: connectionID, frame: frame, operation: "invalid", status: http.StatusOK}, time.Now()
	err := httpapi.Recover(func() (err error) {
		if c.header, err = readHeader(frame); err == nil {
			reply, err = c.answer(ctx)
		}
		return err
	})
	if err != nil {
		problem := httpapi.Problem(ctx, h.Log, "socket", err)
		c.status = problem.Status
		reply, _ = result(c.Ref, c.status, problem) // a valid ref and a problem always encode
	}
	if h.Observe != nil {
		h.Observe(c.operation, c.status, time.Since(began))
	}
	return reply
}

// call is one frame that is being answered.
type call struct {
	Handler
	header
	connectionID string
	frame        []byte
	caller       access.Caller
	roomID       string
	operation    string // the action, once it is known to be one
	status       int
}

func (c *call) answer(ctx context.Context) ([]byte, error) {
	if len(c.frame) > api.MaxClientFrameBytes { // API Gateway lets a larger message through if it came in fragments
		return nil, api.Errorf(api.TooLarge, "a socket's message is at most %d KiB: send large content as a URL", api.MaxClientFrameBytes>>10)
	}
	switch c.Action {
	case "send":
		return c.run(ctx, c.send)
	case "history":
		return c.run(ctx, c.history)
	case "get":
		return c.run(ctx, func(ctx context.Context, f targetFrame) ([]byte, error) {
			return c.onEvent(ctx, f.EventID, c.Rooms.Event)
		})
	case "delete":
		return c.run(ctx, func(ctx context.Context, f targetFrame) ([]byte, error) {
			return c.onEvent(ctx, f.EventID, c.Rooms.Delete)
		})
	case "edit":
		return c.run(ctx, c.edit)
	case "ping":
		return c.run(ctx, c.ping)
	}
	// If the action is missing because the JSON is broken, report the syntax error.
	if err := request.Decode(c.frame, new(jsontext.Value)); err != nil {
		return nil, err
	}
	return nil, api.Errorf(api.InvalidRequest, "action must be send, history, get, edit, delete or ping, not %s", request.Quote(c.Action))
}

// run decodes the frame, and runs an action as the connection's participant.
func (c *call) run[Frame any](ctx context.Context, action func(context.Context, Frame) ([]byte, error)) (_ []byte, err error) {
	c.operation = c.Action
	var frame Frame
	if err := request.Decode(c.frame, &frame); err != nil {
		return nil, err
	}
	if c.caller, c.roomID, err = c.Connections.Authenticate(ctx, c.connectionID); err != nil {
		return nil, err
	}
	return action(ctx, frame)
}

func (c *call) send(ctx context.Context, frame sendFrame) ([]byte, error) {
	sent, err := c.Rooms.Say(ctx, c.caller, c.roomID, api.Message{
		Content:        frame.Content,
		ParentEventID:  frame.ParentEventID,
		AlsoSendToRoom: frame.AlsoSendToRoom,
		AddressedTo:    frame.AddressedTo,
		IdempotencyKey: frame.IdempotencyKey,
	})
	if err != nil {
		return nil, err
	}
	c.status = httpapi.SentStatus(sent)
	return fitEvent(c.Ref, c.status, &sent, &sent.Event)
}

func (c *call) history(ctx context.Context, frame historyFrame) ([]byte, error) {
	page, err := c.Rooms.Events(ctx, c.caller, c.roomID, frame.EventQuery)
	if err != nil {
		return nil, err
	}
	return fitPage(c.Ref, page)
}

func (c *call) edit(ctx context.Context, frame editFrame) ([]byte, error) {
	return c.onEvent(ctx, frame.EventID, func(ctx context.Context, caller access.Caller, roomID, eventID string) (api.Event, error) {
		return c.Rooms.Edit(ctx, caller, roomID, eventID, frame.Edit)
	})
}

// onEvent runs an operation on the event that a frame names, and replies with that event.
func (c *call) onEvent(ctx context.Context, eventID string, operation func(context.Context, access.Caller, string, string) (api.Event, error)) ([]byte, error) {
	if eventID == "" {
		return nil, api.Errorf(api.InvalidRequest, "event_id is required")
	}
	event, err := operation(ctx, c.caller, c.roomID, eventID)
	if err != nil {
		return nil, err
	}
	return fitEvent(c.Ref, http.StatusOK, &event, &event)
}

func (c *call) ping(ctx context.Context, _ header) ([]byte, error) {
	frame, err := c.Rooms.Ping(ctx, c.caller, c.roomID)
	if err != nil {
		return nil, err
	}
	return pong(c.Ref, frame)
}
