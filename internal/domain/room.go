package domain

import "github.com/threadroom/threadroom/api"

// Head is the state of a room. Every write to the room rewrites it, on condition
// that it has not changed, which makes it the room's lock.
type Head struct {
	Ref         `json:"-"`
	Incarnation string     `json:"inc"`
	Status      api.Status `json:"status"`
	Previous    string     `json:"previous,omitempty"`

	CreatedAt Instant `json:"created"`
	Serial    int64   `json:"serial"` // orders rooms that were created in one instant
	UpdatedAt Instant `json:"updated"`
	ClosedAt  Instant `json:"closed,omitzero"`
	DeletedAt Instant `json:"deleted,omitzero"` // set while the room waits to be erased
	Erasing   bool    `json:"erasing,omitzero"` // and this, once its items have begun to go

	Next           int64 `json:"next,omitzero"` // the next event's index
	LastOnTimeline Slot  `json:"top,omitzero"`

	Timers Timers `json:"timers,omitzero"`
	Warned bool   `json:"warned,omitzero"`
	// SpokeInPause is set once an outbound message is stored in a paused room.
	SpokeInPause bool `json:"spoke,omitzero"`
	// Due is when the sweep should look at the room: never after its next deadline.
	Due Instant `json:"due,omitzero"`

	MetadataVersion int64      `json:"meta,omitzero"`
	Agents          []string   `json:"agents,omitempty"`
	Holds           []Hold     `json:"holds,omitempty"`
	Overflow        Overflow   `json:"overflow,omitzero"`
	Bridges         Bridges    `json:"bridges,omitzero"`
	LastDetach      Detachment `json:"detach,omitzero"`
	Live            bool       `json:"live,omitzero"` // a ticket has been issued, so there may be sockets

	// Occupied is set if a participant or a group is known to be attached. Otherwise the bindings say.
	Occupied bool    `json:"occ,omitzero"`
	Company  Company `json:"co,omitzero"`
}

// NewHead returns an active room without events.
func NewHead(ref Ref, incarnation string, serial int64, now Instant) *Head {
	return &Head{Ref: ref, Incarnation: incarnation, Status: api.Active, CreatedAt: now, Serial: serial, UpdatedAt: now, Company: Private}
}

// Exists reports whether callers can see the room. h may be nil.
func (h *Head) Exists() bool { return h != nil && h.DeletedAt == 0 }

// Pointer names this life of the room.
func (h *Head) Pointer() Pointer { return Pointer{h.Room, h.Incarnation} }

// Open reports whether the room is active or paused.
func (h *Head) Open() bool { return h.Status == api.Active || h.Status == api.Paused }

// CheckOpen refuses a room that is closed or archived.
func (h *Head) CheckOpen() error {
	if h.Open() {
		return nil
	}
	return api.Errorf(api.RoomClosed, "room %q is %s, which is final: it can be read, but the conversation needs a new room", h.Room, h.Status)
}

// Touch notes a change, and returns its time. That never goes backwards, even
// when this handler's clock is behind the last one's.
func (h *Head) Touch(now Instant) Instant {
	h.UpdatedAt = max(h.UpdatedAt, now)
	return h.UpdatedAt
}

// Append gives an event the room's next index and its id. root is zero unless it
// is a reply, which is on the main timeline only if alsoToRoom is set.
func (h *Head) Append(e *Event, root EventID, alsoToRoom bool, nonce Nonce, now Instant) {
	slot := SlotOf(h.Next, !e.IsChange() && (root.IsZero() || alsoToRoom))
	e.ID, e.At, e.PrevOnTimeline = NewEventID(slot, nonce, root), h.Touch(now), h.LastOnTimeline
	h.Next++
	if slot.OnTimeline() {
		h.LastOnTimeline = slot
	}
}

// API returns the room as callers see it.
func (h *Head) API(metadata []byte) api.Room {
	return api.Room{
		ID:             h.Room,
		OrganizationID: h.Org,
		Status:         h.Status,
		CreatedAt:      h.CreatedAt.Time(),
		UpdatedAt:      h.UpdatedAt.Time(),
		ClosedAt:       h.ClosedAt.timeOrNil(),
		Timers:         h.Timers.api(),
		NextTransition: h.nextTransition(),
		Metadata:       orDefault(metadata, "{}"),
		EventCount:     h.Next,
		PreviousRoomID: orNil(h.Previous),
	}
}

// Detail returns the fields that every bus event about the room has.
func (h *Head) Detail(id string) api.Detail {
	return api.Detail{ID: id, OrganizationID: h.Org, RoomID: h.Room}
}
