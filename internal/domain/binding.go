package domain

import (
	"time"

	"github.com/threadroom/threadroom/api"
)

// Member is who a binding or a route is for. Without a Participant it is the
// channel as a whole: a group, or an agent.
type Member struct {
	Channel     string `json:"ch"`
	Participant string `json:"who,omitempty"`
}

// Binding ties a Member to a room.
type Binding struct {
	Member
	ID          string  `json:"id"` // new at each attach, so that a detach ends old tickets and sockets for good
	ChannelType string  `json:"type"`
	AttachedAt  Instant `json:"at"`
	Since       int64   `json:"since,omitzero"`    // the room's next index when it was attached
	Until       int64   `json:"until,omitzero"`    // and when it was detached
	Answers     Quota   `json:"answers,omitempty"` // of an agent
	Repeats     Repeats `json:"repeats,omitzero"`  // of a participant
}

// MemberOf checks that an attachment suits its channel, and returns who it is for.
func MemberOf(c *Channel, a api.Attachment) (Member, error) {
	named := a.ParticipantID != nil
	switch {
	case c.IsAI() && (named || a.Group):
		return Member{}, invalid("channel %q is an agent: attach it without participant_id or group", c.ID)
	case !c.IsAI() && named == a.Group:
		return Member{}, invalid("give either participant_id, to make this the room of one sender on channel %q, "+
			"or group: true, to make it the room of everyone on that channel", c.ID)
	case a.Group && !c.AllowsGroups():
		return Member{}, invalid("group cannot be used on a channel of type %s, where it would put strangers in one room: "+
			"attach each sender by participant_id", c.Type)
	case !named:
		return Member{Channel: c.ID}, nil
	}
	if err := CheckSender("participant_id", *a.ParticipantID); err != nil {
		return Member{}, err
	}
	return Member{c.ID, Address(c.Type, *a.ParticipantID)}, nil
}

// IsGroup reports whether the binding is for everyone on its channel.
func (b *Binding) IsGroup() bool { return b.Participant == "" && b.ChannelType != TypeAI }

// Person returns who the binding is for by today's address rules, which it may be older than.
func (b *Binding) Person() Member { return Member{b.Channel, Address(b.ChannelType, b.Participant)} }

// IsAddress reports whether the binding is for a mailbox or a phone.
func (b *Binding) IsAddress() bool { return hasAddresses(b.ChannelType) }

// Bridged reports whether the binding's channel needs a bridge to reach it.
func (b *Binding) Bridged() bool { return b.ChannelType != TypeAI && b.ChannelType != typeWebSocket }

// API returns the binding as callers see it.
func (b *Binding) API() api.Binding {
	return api.Binding{
		ChannelID:     b.Channel,
		ChannelType:   b.ChannelType,
		ParticipantID: orNil(b.Participant),
		Group:         b.IsGroup(),
		AttachedAt:    b.AttachedAt.Time(),
	}
}

// Detachment is when a binding last left a room.
type Detachment struct {
	At   Instant `json:"at"`
	Next int64   `json:"next"`
}

// Attach notes a new binding.
func (h *Head) Attach(b *Binding) {
	h.Bridges.Add(b)
	h.Occupied = h.Occupied || b.ChannelType != TypeAI
}

// Detach ends a binding.
func (h *Head) Detach(b *Binding, now Instant) {
	b.Until, h.LastDetach = h.Next, Detachment{now, h.Next}
	if b.ChannelType == TypeAI {
		h.RemoveAgent(b.Channel, now)
	} else {
		h.Occupied = false
	}
}

// JustDetached reports whether a detach could have come between two reads of one request.
func (h *Head) JustDetached(now Instant) bool { return now < h.LastDetach.At.Add(time.Minute) }

// Pointer names one life of a room, since an id can be used again after an erasure.
type Pointer struct {
	Room        string `json:"room"`
	Incarnation string `json:"inc"`
}

// Receipt is what an idempotency key remembers.
type Receipt struct {
	Pointer
	Event       EventID `json:"event"`
	Fingerprint string  `json:"sum"`
}
