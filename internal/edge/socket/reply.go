package socket

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/httpapi"
	"github.com/threadroom/threadroom/internal/view"
)

func result[Body any](ref jsontext.Value, status int, body *Body) ([]byte, error) {
	return json.Marshal(struct {
		Type   string         `json:"type"`
		Ref    jsontext.Value `json:"ref"`
		Status int            `json:"status"`
		Body   *Body          `json:"body"`
	}{"result", ref, status, body}, httpapi.Encoding)
}

func pong(ref jsontext.Value, frame api.PongFrame) ([]byte, error) {
	return json.Marshal(struct {
		api.PongFrame
		Ref jsontext.Value `json:"ref,omitzero"`
	}{frame, ref}, httpapi.Encoding)
}

// fitEvent encodes a result. If that is too large for a frame, it shortens event, which must point into body.
func fitEvent[Body any](ref jsontext.Value, status int, body *Body, event *api.Event) ([]byte, error) {
	reply, err := result(ref, status, body)
	if err != nil || len(reply) <= api.MaxFrameBytes {
		return reply, err
	}
	whole, err := json.Marshal(event, httpapi.Encoding)
	if err != nil {
		return nil, err
	}
	*event = view.Fit(*event, api.MaxFrameBytes-(len(reply)-len(whole)))
	return result(ref, status, body)
}

// fitPage encodes as many of a page's events as fit a frame. If even the first does
// not fit, it is shortened, so that a client that pages always makes progress.
func fitPage(ref jsontext.Value, page api.EventPage) ([]byte, error) {
	empty, err := result(ref, http.StatusOK, &api.EventPage{})
	if err != nil || len(page.Events) == 0 {
		return empty, err
	}
	size := len(empty)
	for i := range page.Events {
		event, err := json.Marshal(&page.Events[i], httpapi.Encoding)
		if err != nil {
			return nil, err
		}
		if size += len(event) + len(","); size > api.MaxFrameBytes && i > 0 {
			page.Events, page.HasMore = page.Events[:i], true
			break
		}
	}
	return fitEvent(ref, http.StatusOK, &page, &page.Events[0])
}
