package socket

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
	"unicode/utf8"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/edge/request"
)

// maxRefBytes limits the ref, which the reply repeats, so that the result still fits.
const maxRefBytes = 1024

// header holds what every frame has.
type header struct {
	Action string         `json:"action"`
	Ref    jsontext.Value `json:"ref"`
}

// sendFrame has fewer fields than api.Message. A browser must not set its own sender, or fields such as metadata that a backend trusts.
type sendFrame struct {
	header
	Content        *api.Content `json:"content"`
	ParentEventID  string       `json:"parent_event_id"`
	AlsoSendToRoom bool         `json:"also_send_to_room"`
	AddressedTo    []string     `json:"addressed_to"`
	IdempotencyKey string       `json:"idempotency_key"`
}

type historyFrame struct {
	header
	api.EventQuery
}

type targetFrame struct {
	header
	EventID string `json:"event_id"`
}

type editFrame struct {
	targetFrame
	api.Edit
}

// readHeader reads the action and the ref, even from a malformed frame, so that an error can name the frame that it is for.
func readHeader(frame []byte) (header, error) {
	var h header
	action, ref := findHeader(request.Normalize(frame))
	if len(ref) > maxRefBytes {
		return h, api.Errorf(api.InvalidRequest, "ref is over %d bytes; use a counter or a short id", maxRefBytes)
	}
	if ref != nil && ref.IsValid() {
		h.Ref = ref
	}
	if json.Unmarshal(action, &h.Action) != nil {
		h.Action = string(action) // not a string: keep it for the error message
	}
	h.Action = strings.ToLower(strings.TrimSpace(h.Action))
	return h, nil
}

// findHeader scans the frame's members without allocating for them. It stops at a syntax error, which the decoder reports later.
func findHeader(frame []byte) (action, ref jsontext.Value) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(frame), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if open, _ := decoder.ReadToken(); open.Kind() != '{' {
		return nil, nil
	}
	var name []byte
	for decoder.PeekKind() == '"' {
		quoted, err := decoder.ReadValue()
		if err != nil {
			break
		}
		name = name[:0]
		if utf8.Valid(quoted) {
			name, _ = jsontext.AppendUnquote(name, quoted)
		}
		value, err := decoder.ReadValue()
		if err != nil {
			break
		}
		switch string(name) {
		case "action":
			action = append(action[:0], value...)
		case "ref":
			ref = append(ref[:0], value...)
		}
	}
	return action, ref
}
