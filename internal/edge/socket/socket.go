// Package socket answers the frames that a WebSocket client sends. It knows no
// transport, so that API Gateway and the local server answer alike.
package socket

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/edge/request"
	"github.com/threadroom/threadroom/internal/ops"
)

// Handle returns the reply to a frame. There is always one, and it fits api.MaxFrameBytes.
func Handle(ctx context.Context, svc *ops.Service, log *slog.Logger, connectionID string, frame []byte) (reply []byte) {
	c := call{svc: svc, connectionID: connectionID, frame: frame}
	err := httpapi.Recover(func() (err error) {
		if c.header, err = readHeader(frame); err == nil {
			reply, err = c.answer(ctx)
		}
		return err
	})
	if err != nil {
		problem := httpapi.Problem(ctx, log, "socket", err)
		reply, _ = result(c.Ref, problem.Status, problem) // a checked ref and a problem always encode
	}
	return reply
}

type call struct {
	header
	svc          *ops.Service
	connectionID string
	frame        []byte
}

func (c *call) answer(ctx context.Context) ([]byte, error) {
	if len(c.frame) > api.MaxClientFrameBytes { // API Gateway passes on a larger one that came in fragments
		return nil, api.Errorf(api.TooLarge, "a socket's message is at most %d KiB: send large content as a URL", api.MaxClientFrameBytes>>10)
	}
	switch c.Action {
	case "send":
		return act(ctx, c, c.send)
	case "history":
		return act(ctx, c, c.history)
	case "get":
		return act(ctx, c, c.get)
	case "edit":
		return act(ctx, c, c.edit)
	case "delete":
		return act(ctx, c, c.delete)
	case "ping":
		return act(ctx, c, c.ping)
	}
	// Broken syntax, if that is why no action was found, is the fault to report.
	if err := request.Decode(c.frame, new(jsontext.Value)); err != nil {
		return nil, err
	}
	return nil, api.Errorf(api.InvalidRequest, "action must be send, history, get, edit, delete or ping, not %s", request.Quote(c.Action))
}

// act decodes the frame, and runs an action as the connection's participant.
func act[Frame any](ctx context.Context, c *call, action func(context.Context, ops.Scope, Frame) ([]byte, error)) ([]byte, error) {
	var frame Frame
	if err := request.Decode(c.frame, &frame); err != nil {
		return nil, err
	}
	scope, err := c.svc.Resolve(ctx, c.connectionID)
	if err != nil {
		return nil, err
	}
	return action(ctx, scope, frame)
}

func (c *call) send(ctx context.Context, scope ops.Scope, frame sendFrame) ([]byte, error) {
	sent, err := c.svc.Say(ctx, scope, api.Message{
		Content:        frame.Content,
		ParentEventID:  frame.ParentEventID,
		AlsoSendToRoom: frame.AlsoSendToRoom,
		AddressedTo:    frame.AddressedTo,
		IdempotencyKey: frame.IdempotencyKey,
	})
	if err != nil {
		return nil, err
	}
	return fitEvent(c.Ref, httpapi.SentStatus(sent), &sent, &sent.Event)
}

func (c *call) history(ctx context.Context, scope ops.Scope, frame historyFrame) ([]byte, error) {
	page, err := c.svc.Events(ctx, scope, frame.EventQuery)
	if err != nil {
		return nil, err
	}
	return fitPage(c.Ref, page)
}

func (c *call) get(ctx context.Context, scope ops.Scope, frame targetFrame) ([]byte, error) {
	if frame.EventID == "" {
		return nil, noTarget()
	}
	return c.event(c.svc.Event(ctx, scope, frame.EventID))
}

func (c *call) edit(ctx context.Context, scope ops.Scope, frame editFrame) ([]byte, error) {
	if frame.EventID == "" {
		return nil, noTarget()
	}
	return c.event(c.svc.Edit(ctx, scope, frame.EventID, frame.Edit))
}

func (c *call) delete(ctx context.Context, scope ops.Scope, frame targetFrame) ([]byte, error) {
	if frame.EventID == "" {
		return nil, noTarget()
	}
	return c.event(c.svc.Delete(ctx, scope, frame.EventID))
}

func (c *call) ping(ctx context.Context, scope ops.Scope, _ header) ([]byte, error) {
	frame, err := c.svc.Ping(ctx, scope)
	if err != nil {
		return nil, err
	}
	return pong(c.Ref, frame)
}

func (c *call) event(event api.Event, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return fitEvent(c.Ref, http.StatusOK, &event, &event)
}

func noTarget() error { return api.Errorf(api.InvalidRequest, "event_id is required") }
