package domain

import "slices"

// maxBridgedChannels keeps the head small, and lets the relay query all of the channels in one round trip.
const maxBridgedChannels = 16

// NoteBridged adds the channel of a binding to BridgedChannels, if the binding is bridged.
func (h *Head) NoteBridged(b *Binding) {
	switch {
	case !b.Bridged() || slices.Contains(h.BridgedChannels, b.Channel):
	case len(h.BridgedChannels) < maxBridgedChannels:
		h.BridgedChannels = append(h.BridgedChannels, b.Channel)
	default:
		h.UnlistedBridges = 1
	}
}

// HasBridges reports whether the room may have a bridged binding.
func (h *Head) HasBridges() bool { return len(h.BridgedChannels) > 0 || h.UnlistedBridges != 0 }

// Recipients picks the bindings to which a bridge should deliver the log entry at
// index. The entry is message itself, or a change to it. Each person who was attached
// at that index is picked once, except for the sender. A group replaces its members.
func Recipients(bridged []*Binding, message *Event, index int64) (recipients []*Binding) {
	attached := slices.DeleteFunc(slices.Clone(bridged), func(b *Binding) bool { return index < b.Since || b.Until != 0 && b.Until <= index })
	isAttached, hasGroup := map[Member]bool{}, map[string]bool{}
	for _, b := range attached {
		isAttached[b.Member] = true
		hasGroup[b.Channel] = hasGroup[b.Channel] || b.IsGroup()
	}
	// A binding or a message can predate the address rules, so compare people by their canonical address.
	sender := Member{message.Channel, Address(message.ChannelType, message.Participant)}
	picked := map[Member]bool{}
	for _, b := range attached {
		person := b.Canonical()
		isSender := message.Inbound && b.Channel == message.Channel && (b.IsGroup() || b.Member == message.Member || person == sender)
		replaced := person != b.Member && isAttached[person] || hasGroup[b.Channel] && !b.IsGroup()
		if !isSender && !replaced && !picked[person] {
			recipients = append(recipients, b)
			picked[person] = true
		}
	}
	return recipients
}
