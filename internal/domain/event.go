package domain

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/threadroom/threadroom/api"
)

// Event is one entry of a room's log.
type Event struct {
	ID   EventID `json:"id"`
	Kind Kind    `json:"is"`
	At   Instant `json:"at"`
	// PrevOnTimeline is the latest timeline event before this one.
	// A reader follows these pointers to detect an event that its query missed.
	PrevOnTimeline Slot `json:"pt,omitzero"`

	Member
	ChannelType string  `json:"ct"`
	Inbound     bool    `json:"in,omitzero"`
	Automated   bool    `json:"auto,omitzero"`
	Spelling    string  `json:"as,omitempty"`  // the sender_id as it was sent, if that differs from Participant
	ThreadID    *string `json:"tid,omitzero"`  // the provider's own reference, which has no effect on our threads
	KeyDigest   string  `json:"key,omitempty"` // of the idempotency key, so that erasure can find its record

	// Body is nil in a deleted event, and until an external body has been loaded.
	Body *Body `json:"body,omitzero"`
	// ExternalBodySize is set if the body is stored in an item of its own.
	ExternalBodySize int `json:"apart,omitzero"`

	EditedAt  Instant `json:"edited,omitzero"`
	Edits     int64   `json:"edits,omitzero"`
	DeletedAt Instant `json:"deleted,omitzero"`
	// InGap is set if a [Gap] covers the event. The first release's tombstones are in none.
	InGap bool `json:"gap,omitzero"`
	// LeftGap is set if the event's latest commit took it out of a gap. A reader may still see that gap for a moment.
	LeftGap bool `json:"ungap,omitzero"`

	// AddressedTo lists the agents that the message solicits.
	AddressedTo []string `json:"to,omitempty"`
	// Unmentioned lists those of them that are solicited only because they answer every message.
	Unmentioned []string `json:"all,omitempty"`
	// Loop is set if the sender has repeated this text too often. Its agents are then skipped.
	Loop  bool  `json:"loop,omitzero"`
	Chain Chain `json:"chain,omitzero"`

	Link   Link   `json:"link,omitzero"`   // set in a reply
	Thread Thread `json:"thread,omitzero"` // set in a root that has replies

	Unknown Unknown `json:",embed"`
}

// Body is the part of an event that a delete removes.
type Body struct {
	Content    *Content       `json:"c"`
	Metadata   jsontext.Value `json:"m,omitzero"`
	RawPayload jsontext.Value `json:"r,omitzero"`
	Unknown    Unknown        `json:",embed"`
}

// SkipDuplicateCheck is the option for encoding and decoding values that contain callers' JSON.
// Each request has already been checked for duplicate names, and the check needs over 100 bytes a name.
var SkipDuplicateCheck = jsontext.AllowDuplicateNames(true)

// maxBodyBytes leaves room for what the server adds to the largest request.
const maxBodyBytes = api.MaxBodyBytes + 32<<10

// CheckSize refuses a body that is larger than a single request could have made it.
func (b *Body) CheckSize() error {
	if encoded, err := json.Marshal(b, SkipDuplicateCheck); err != nil || len(encoded) > maxBodyBytes {
		return api.Errorf(api.TooLarge, "content, metadata and raw_payload together would be over %d KiB: shorten the content", api.MaxBodyBytes>>10)
	}
	return nil
}

func systemEvent(kind Kind, content *Content) *Event {
	content.Type = string(kind)
	return &Event{Kind: kind, Channel: typeSystem, ChannelType: typeSystem, Body: &Body{Content: content}}
}

// NewChange returns the log entry that records an edit or a delete of target.
func NewChange(kind Kind, target *Event) *Event {
	return systemEvent(kind, &Content{TargetEventID: target.ID.String(), RootEventID: target.ID.Parent().String()})
}

// Subject returns the id of the message that a change is about. For any other event it returns its own id.
func (e *Event) Subject() EventID {
	if e.Kind.Rules().Change {
		return ParseEventID(e.Body.Content.TargetEventID)
	}
	return e.ID
}

// Shows reports whether the message already includes a change to it.
func (e *Event) Shows(change *Event) bool {
	return e.Deleted() || change.Kind == KindEdit && e.EditedAt >= change.At
}

// Version returns how often the message has been edited. The first release kept no count, so its edits give 1.
func (e *Event) Version() int64 {
	if e.EditedAt == 0 {
		return 0
	}
	return max(e.Edits, 1)
}

// Edit replaces a message's content. It also drops the raw payload, which holds the old text.
func (e *Event) Edit(content *Content, ifVersion *api.Whole) error {
	if ifVersion != nil && int64(*ifVersion) != e.Version() {
		return api.Errorf(api.VersionConflict, "if_version is %d, but the message has version %d: read it again before you edit it", *ifVersion, e.Version())
	}
	e.Body.Content, e.Body.RawPayload, e.Edits = content, nil, e.Version()+1
	return e.Body.CheckSize()
}

// Erase removes everything that a tombstone must not hold, and reports whether there was anything.
func (e *Event) Erase() (changed bool) {
	changed = e.Body != nil || e.Spelling != "" || e.ThreadID != nil
	e.Body, e.Spelling, e.ThreadID = nil, "", nil
	return changed
}

// Deleted reports whether the event is a tombstone.
func (e *Event) Deleted() bool { return e.DeletedAt != 0 }

// Listed reports whether a page of the timeline includes the event. A tombstone is included while it has replies.
func (e *Event) Listed() bool { return !e.Deleted() || e.Thread.Count > 0 }

// Author returns the participant who wrote the event, or its channel if there is none.
func (e *Event) Author() string { return cmp.Or(e.Participant, e.Channel) }
