package domain

import (
	"crypto/sha256"
	"slices"

	"github.com/threadroom/threadroom/api"
)

// Bridges is a Bloom filter of the channels on which a room has ever had a
// bridged binding. It lets the relay pass over a crowd on a socket channel. The
// type of one binding would not: a channel's type can change between two.
type Bridges uint64

// Add notes a binding.
func (f *Bridges) Add(b *Binding) {
	if b.Bridged() {
		*f |= bitsOf(b.Channel)
	}
}

// MayHold is false only if the channel has had no bridged binding.
func (f *Bridges) MayHold(channel string) bool {
	bits := bitsOf(channel)
	return *f&bits == bits
}

func bitsOf(channel string) Bridges {
	sum := sha256.Sum256([]byte(channel))
	return 1<<(sum[0]%64) | 1<<(sum[1]%64) | 1<<(sum[2]%64)
}

// Recipients returns to whom a bridge should deliver the log entry at index,
// which tells of message: those of bridged that were attached when it was written.
func Recipients(bridged []*Binding, message *Event, index int64) []api.Recipient {
	attached := slices.DeleteFunc(slices.Clone(bridged), func(b *Binding) bool { return index < b.Since || b.Until != 0 && b.Until <= index })
	isAttached, groups := map[Member]bool{}, map[string]bool{}
	for _, b := range attached {
		isAttached[b.Member], groups[b.Channel] = true, groups[b.Channel] || b.IsGroup()
	}
	// A binding or a message can be older than the address rules, so people are compared by today's address.
	sender := Member{message.Channel, Address(message.ChannelType, message.Participant)}
	recipients, counted := []api.Recipient{}, map[Member]bool{}
	for _, b := range attached {
		person := b.Person()
		cameThrough := message.Inbound && b.Channel == message.Channel && (b.IsGroup() || b.Member == message.Member || person == sender)
		outdated := person != b.Member && isAttached[person]
		if !cameThrough && !outdated && !counted[person] && groups[b.Channel] == b.IsGroup() {
			recipients = append(recipients, api.Recipient{ChannelID: b.Channel, ChannelType: b.ChannelType, ParticipantID: orNil(b.Participant)})
			counted[person] = true
		}
	}
	return recipients
}
