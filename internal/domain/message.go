package domain

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadroom/threadroom/api"
)

const maxThreadIDBytes = 1024

// Message is a send that has been checked.
type Message struct {
	Channel     string
	Sender      string // as it was spelled; "" for the application itself
	Inbound     bool
	Routed      bool // it names no room
	Automated   bool
	Seated      bool // Sender is a socket's participant, and so already an address
	Body        Body
	Parent      string // as it was sent: it may name nothing
	AlsoToRoom  bool
	ThreadID    *string
	AddressedTo []string // nil goes by mentions
	Trigger     string   // what it answers, for an agent's answer
	Key         string
	Fingerprint string // what a repeat with the same Key must match
}

// NewInbound checks a message from a participant.
func NewInbound(in api.Inbound) (*Message, error) {
	if in.SenderID == nil {
		return nil, invalid("sender_id is required: it says whose message this is")
	}
	return newMessage(in.Message, Message{Inbound: true, Routed: in.RoomID == nil, Automated: in.Automated})
}

// NewOutbound checks a message from the application or an agent.
func NewOutbound(out api.Outbound) (*Message, error) {
	return newMessage(out.Message, Message{Trigger: out.TriggerEventID})
}

func newMessage(in api.Message, m Message) (_ *Message, err error) {
	m.Channel, m.Key, m.ThreadID = in.ChannelID, in.IdempotencyKey, in.ThreadID
	m.Parent, m.AlsoToRoom = strings.TrimSpace(in.ParentEventID), in.AlsoSendToRoom
	m.Body.RawPayload = present(in.RawPayload)
	if err := CheckID("channel_id", m.Channel); err != nil {
		return nil, err
	}
	if in.SenderID != nil {
		m.Sender = *in.SenderID
		if err := CheckSender("sender_id", m.Sender); err != nil {
			return nil, err
		}
	}
	if len(m.Key) > api.MaxKeyBytes {
		return nil, invalid("idempotency_key has %d bytes: use at most %d", len(m.Key), api.MaxKeyBytes)
	}
	if m.ThreadID != nil && len(*m.ThreadID) > maxThreadIDBytes {
		return nil, invalid("thread_id has %d bytes: use at most %d", len(*m.ThreadID), maxThreadIDBytes)
	}
	if m.Body.Content, err = NewContent(in.Content); err != nil {
		return nil, err
	}
	if m.Body.Metadata, err = callerObject("metadata", in.Metadata); err != nil {
		return nil, err
	}
	if m.AddressedTo, err = agentList("addressed_to", in.AddressedTo); err != nil {
		return nil, err
	}
	if m.Key != "" {
		m.Fingerprint, err = m.fingerprint()
	}
	return &m, err
}

// fingerprint hashes the values of the content, the parent and the trigger, whatever
// their JSON spelling. It outlives a deleted message, so it is salted with the key,
// which is itself stored only as a hash.
func (m *Message) fingerprint() (string, error) {
	encoded, err := json.Marshal(m.Body.Content, NamesChecked)
	if err != nil {
		return "", err
	}
	content := jsontext.Value(encoded)
	// Integers stay as they are: two of 20 digits can differ by less than a float64 shows.
	if err := content.Canonicalize(jsontext.CanonicalizeRawInts(false), NamesChecked); err != nil {
		return "", err
	}
	return Digest(m.Key, m.Parent, string(content)+m.Trigger), nil
}

// KeyFor returns the digest under which the message's key is stored, or "" if it
// has none. namedRoom is "" for a routed message.
func (m *Message) KeyFor(participant, namedRoom string) string {
	if m.Key == "" {
		return ""
	}
	return Digest(m.Channel, participant, namedRoom, m.Key)
}

// FormerMembers returns who else the sender may be in data that was stored under earlier address rules.
func FormerMembers(channel *Channel, sender string) (members []Member) {
	for _, address := range FormerAddresses(channel.Type, sender) {
		members = append(members, Member{channel.ID, address})
	}
	return members
}

// Event returns the message as an event that is not yet in a room.
func (m *Message) Event(channel *Channel) *Event {
	e := &Event{
		Type:        api.MessageEvent,
		Member:      Member{channel.ID, Address(channel.Type, m.Sender)},
		ChannelType: channel.Type,
		Inbound:     m.Inbound,
		Automated:   m.Automated,
		Body:        new(m.Body),
		ThreadID:    m.ThreadID,
	}
	if m.Seated {
		e.Participant = m.Sender
	}
	if m.Sender != e.Participant {
		e.Spelling = m.Sender
	}
	return e
}
