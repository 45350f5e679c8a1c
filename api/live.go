package api

// TicketRequest is the body of POST /v1/rooms/{id}/live-tickets.
type TicketRequest struct {
	ChannelID     string `json:"channel_id"`
	ParticipantID string `json:"participant_id"`
}

// Ticket lets one participant open one WebSocket to one room.
type Ticket struct {
	URL       string `json:"url"`
	ExpiresAt Time   `json:"expires_at"`
}

// EventFrame delivers a room's event to a socket. Its type is "event".
type EventFrame struct {
	Type  string `json:"type"`
	Event Event  `json:"event"`
}

// StreamFrame delivers the next chunk of an agent's answer to a socket. Its type is "stream".
type StreamFrame struct {
	Type           string  `json:"type"`
	ChannelID      string  `json:"channel_id"`
	TriggerEventID string  `json:"trigger_event_id"`
	ParentEventID  *string `json:"parent_event_id"`
	Seq            int     `json:"seq"`
	Text           string  `json:"text"`
	State          string  `json:"state"`
}

// The values of StreamFrame.State.
const (
	StreamPartial = "partial"
	StreamDone    = "done"
	StreamFailed  = "failed"
)

// PongFrame answers a ping. Its type is "pong".
type PongFrame struct {
	Type       string `json:"type"`
	EventCount int64  `json:"event_count"`
	Status     Status `json:"status"`
}
