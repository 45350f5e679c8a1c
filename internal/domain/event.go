package domain

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadroom/threadroom/api"
)

// Event is one entry of a room's log.
type Event struct {
	ID   EventID       `json:"id"`
	Type api.EventType `json:"is"`
	At   Instant       `json:"at"`
	// PrevOnTimeline is the last timeline event before this one. It is how a
	// reader of the timeline knows that it has missed nothing.
	PrevOnTimeline Slot `json:"pt,omitzero"`

	Member
	ChannelType string  `json:"ct"`
	Inbound     bool    `json:"in,omitzero"`
	Automated   bool    `json:"auto,omitzero"`
	Spelling    string  `json:"as,omitempty"` // the sender id, where it differs from Participant
	ThreadID    *string `json:"tid,omitzero"`
	Key         string  `json:"key,omitempty"` // the digest of its idempotency key, for erasure

	Body *Body `json:"body,omitzero"` // nil once deleted, or while it lies apart and is not yet read
	// Apart is the size of a Body that is stored in an item of its own.
	Apart int `json:"apart,omitzero"`

	EditedAt  Instant `json:"edited,omitzero"`
	Edits     int64   `json:"edits,omitzero"`
	DeletedAt Instant `json:"deleted,omitzero"`

	AddressedTo []string `json:"to,omitempty"`
	// Unmentioned are those of AddressedTo that were solicited only because they answer everything.
	Unmentioned []string `json:"all,omitempty"`
	// Loop is set on a text that its sender has repeated too often. Its agents are skipped.
	Loop  bool  `json:"loop,omitzero"`
	Chain Chain `json:"chain,omitzero"`

	Link   Link   `json:"link,omitzero"`   // of a reply
	Thread Thread `json:"thread,omitzero"` // of a root
}

// Body is what an event says.
type Body struct {
	Content    *api.Content   `json:"c"`
	Metadata   jsontext.Value `json:"m,omitzero"`
	RawPayload jsontext.Value `json:"r,omitzero"`
}

// NamesChecked is the option for JSON that holds callers' own. Their requests were
// checked for repeated names, and a second check takes over 100 bytes a name.
var NamesChecked = jsontext.AllowDuplicateNames(true)

// maxBodyBytes leaves room for what the server adds to the largest request.
const maxBodyBytes = api.MaxBodyBytes + 32<<10

// CheckSize refuses a body that is larger than any one request could have made it.
func (b *Body) CheckSize() error {
	if encoded, err := json.Marshal(b, NamesChecked); err != nil || len(encoded) > maxBodyBytes {
		return api.Errorf(api.TooLarge, "content, metadata and raw_payload together would be over %d KiB: shorten the content", api.MaxBodyBytes>>10)
	}
	return nil
}

func systemEvent(eventType api.EventType, content *api.Content) *Event {
	return &Event{Type: eventType, Member: Member{Channel: typeSystem}, ChannelType: typeSystem, Body: &Body{Content: content}}
}

// ChangeOf returns the log entry which says that target was edited or deleted.
func ChangeOf(eventType api.EventType, target *Event) *Event {
	return systemEvent(eventType, &api.Content{
		Type:          string(eventType),
		TargetEventID: target.ID.String(),
		RootEventID:   api.Patch[string]{Named: true, Value: orNil(target.ID.Parent().String())},
	})
}

// IsChange reports whether the event tells of an edit or a delete.
func (e *Event) IsChange() bool { return e.Type == api.EditEvent || e.Type == api.DeleteEvent }

// Subject returns the event that a change tells of, or else the event itself.
func (e *Event) Subject() EventID {
	if e.IsChange() {
		return ParseEventID(e.Body.Content.TargetEventID)
	}
	return e.ID
}

// Version counts the message's edits. One that was edited before edits were counted has version 1.
func (e *Event) Version() int64 {
	if e.EditedAt == 0 {
		return 0
	}
	return max(e.Edits, 1)
}

// Edit replaces a message's content, and drops the raw payload, which holds the old text.
func (e *Event) Edit(content *api.Content, ifVersion *api.Whole) error {
	if ifVersion != nil && int64(*ifVersion) != e.Version() {
		return api.Errorf(api.VersionConflict, "if_version is %d, but the message has version %d: read it again before you edit it", *ifVersion, e.Version())
	}
	e.Body.Content, e.Body.RawPayload, e.Edits = content, nil, e.Version()+1
	return e.Body.CheckSize()
}

// Erase removes all that a tombstone may not hold, and reports whether there was any.
func (e *Event) Erase() (changed bool) {
	changed = e.Body != nil || e.Spelling != "" || e.ThreadID != nil
	e.Body, e.Spelling, e.ThreadID = nil, "", nil
	return changed
}

// Deleted reports whether the event is a tombstone.
func (e *Event) Deleted() bool { return e.DeletedAt != 0 }

// Listed reports whether an event of the timeline is shown there. A tombstone
// is, for as long as it has replies.
func (e *Event) Listed() bool { return !e.Deleted() || e.Thread.Count > 0 }

// Author is the participant who wrote the event, or else its channel.
func (e *Event) Author() string { return cmp.Or(e.Participant, e.Channel) }

// Content returns what the event says, or nil for a tombstone.
func (e *Event) Content() *api.Content {
	if e.Body == nil {
		return nil
	}
	return e.Body.Content
}

// API returns the event as the application's backend sees it.
func (e *Event) API(room string) api.Event {
	out := e.Public(room)
	out.Source.RawPayload = []byte("null")
	// A message that an earlier release edited still has its payload, with the old text.
	if e.Body != nil && e.Body.RawPayload != nil && e.EditedAt == 0 {
		out.Source.RawPayload = []byte(e.Body.RawPayload)
	}
	return out
}

// Public returns the event as sockets and the bus see it: without raw_payload.
func (e *Event) Public(room string) api.Event {
	direction := api.DirectionOutbound
	if e.Inbound {
		direction = api.DirectionInbound
	}
	var metadata []byte
	if e.Body != nil {
		metadata = e.Body.Metadata
	}
	return api.Event{
		ID:     e.ID.String(),
		RoomID: room,
		Index:  e.ID.Index(),
		Type:   e.Type,
		Source: api.Source{
			ChannelID:     e.Channel,
			ChannelType:   e.ChannelType,
			Direction:     direction,
			ParticipantID: orNil(e.Participant),
			SenderID:      orNil(cmp.Or(e.Spelling, e.Participant)),
		},
		Content:        e.Content(),
		ParentEventID:  orNil(e.ID.Parent().String()),
		AlsoSendToRoom: e.ID.IsReply() && e.ID.Slot().OnTimeline(),
		ChannelData:    api.ChannelData{ThreadID: e.ThreadID},
		Thread:         e.Summary(),
		Metadata:       orDefault(metadata, "{}"),
		AddressedTo:    append([]string{}, e.AddressedTo...),
		TriggerEventID: orNil(e.Chain.Trigger.String()),
		ChainDepth:     e.Chain.Depth,
		Automated:      e.Automated,
		Version:        e.Version(),
		CreatedAt:      e.At.Time(),
		EditedAt:       e.EditedAt.timeOrNil(),
		DeletedAt:      e.DeletedAt.timeOrNil(),
	}
}
