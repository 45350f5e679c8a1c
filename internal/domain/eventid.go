package domain

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"
)

// MaxIndex is past any index that a room can reach.
const MaxIndex = 1 << 40

// Slot says where an event is: its index, and whether it is on the main
// timeline. Slots order as their indexes do. The zero Slot is no event.
type Slot int64

// SlotOf returns the slot of an event.
func SlotOf(index int64, onTimeline bool) Slot {
	slot := Slot(index+1) << 1
	if onTimeline {
		slot |= 1
	}
	return slot
}

// Index returns the event's index, or -1 for the zero Slot.
func (s Slot) Index() int64 { return int64(s>>1) - 1 }

// OnTimeline reports whether the event was written to the main timeline.
func (s Slot) OnTimeline() bool { return s&1 == 1 }

// Nonce is the part of an event id that cannot be guessed.
type Nonce [10]byte

// EventID holds an event's slot and a nonce. A reply's id also holds its root's id,
// so that one round trip can read an event, its root and its thread.
//
// Every room has the same slots, so always compare the whole id with the one stored in that slot.
type EventID struct{ own, root idPart }

type idPart struct {
	slot  Slot
	nonce Nonce
}

// NewEventID returns the id of an event in a slot. root is zero at top level.
func NewEventID(slot Slot, nonce Nonce, root EventID) EventID {
	return EventID{own: idPart{slot, nonce}, root: root.own}
}

// IsZero reports whether the id names nothing.
func (id EventID) IsZero() bool { return id.own.slot == 0 }

// Slot returns where the event is.
func (id EventID) Slot() Slot { return id.own.slot }

// Index returns the event's index.
func (id EventID) Index() int64 { return id.own.slot.Index() }

// IsReply reports whether the event has a parent.
func (id EventID) IsReply() bool { return id.root.slot != 0 }

// Parent returns the id of a reply's root, and zero for any other event.
func (id EventID) Parent() EventID { return EventID{own: id.root} }

// Root returns the root of the thread that the event is in, or would start.
func (id EventID) Root() EventID {
	if id.IsReply() {
		return id.Parent()
	}
	return id
}

// idPrefix keeps an id from starting with a dash, which a command line would read as a flag.
const idPrefix = "e"

// String returns the id's text, or "" for the zero id.
func (id EventID) String() string {
	if id.IsZero() {
		return ""
	}
	raw := make([]byte, 0, 32)
	for _, part := range [...]idPart{id.own, id.root} {
		if part.slot != 0 {
			raw = append(binary.AppendUvarint(raw, uint64(part.slot)), part.nonce[:]...)
		}
	}
	return idPrefix + base64.RawURLEncoding.EncodeToString(raw)
}

// ParseEventID returns the zero id for any text that String cannot have written.
func ParseEventID(text string) EventID {
	const maxLength = 48
	if len(text) > maxLength {
		return EventID{}
	}
	raw, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(text, idPrefix))
	if err != nil {
		return EventID{}
	}
	var id EventID
	id.own, raw = parseIDPart(raw)
	id.root, _ = parseIDPart(raw)
	rootFits := !id.IsReply() || id.root.slot.OnTimeline() && id.root.slot.Index() < id.Index()
	if !rootFits || id.String() != text {
		return EventID{}
	}
	return id
}

func parseIDPart(raw []byte) (part idPart, rest []byte) {
	slot, n := binary.Uvarint(raw)
	if n <= 0 || slot < uint64(SlotOf(0, false)) || slot >= uint64(SlotOf(MaxIndex, false)) || len(raw) < n+len(part.nonce) {
		return idPart{}, nil
	}
	part.slot = Slot(slot)
	return part, raw[n+copy(part.nonce[:], raw[n:]):]
}

// MarshalText implements [encoding.TextMarshaler].
func (id EventID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *EventID) UnmarshalText(text []byte) error {
	if *id = ParseEventID(string(text)); id.IsZero() {
		return errors.New("malformed event id")
	}
	return nil
}
