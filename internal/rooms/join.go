package rooms

import (
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// join attaches the sender of an inbound message, unless they are attached already.
//
// The room becomes their current one only if nobody else is in it. Otherwise one
// reply to another person's mail would send all of their later mail to that person.
func join(tx *store.Tx, head *domain.Head, d *draft) {
	sender := d.event.Member
	if refreshBinding(tx, head, d.channel, tx.Binding(head.Ref, sender), sender, d.former) != nil {
		return
	}
	alone := !head.HasParticipant && !tx.HasParticipant(head)
	binding := bind(tx, head, sender, d.channel.Type)
	switch {
	case alone:
		tx.PutRoute(head, sender)
	case binding.IsAddress() && head.Sharing != domain.Shared:
		for other := range tx.BridgedBindings(head, head.NextIndex) {
			if other.IsAddress() && other.Canonical() != sender {
				head.Sharing = domain.Shared
				break
			}
		}
	}
}

// bind stages a new binding.
func bind(tx *store.Tx, head *domain.Head, member domain.Member, channelType string) *domain.Binding {
	binding := &domain.Binding{Member: member, ID: tx.Token(9), ChannelType: channelType, AttachedAt: tx.Now, Since: head.NextIndex}
	head.Attach(binding)
	tx.PutBinding(head, binding)
	return binding
}

// refreshBinding returns a member's up-to-date binding, or nil if they are not attached. binding is the one
// that is stored, or nil. It is replaced if the channel's type has changed, and so are those of the member's former addresses.
func refreshBinding(tx *store.Tx, head *domain.Head, channel *domain.Channel, binding *domain.Binding, member domain.Member, former []domain.Member) *domain.Binding {
	upgrade(tx, head)
	if binding != nil && binding.ChannelType != channel.Type {
		head.Detach(binding, tx.Now)
		tx.PutEndedBinding(head, binding)
		// Keep the id, so that the member's sockets stay valid.
		binding = &domain.Binding{Member: member, ID: binding.ID, ChannelType: channel.Type, AttachedAt: tx.Now, Since: head.NextIndex, Unknown: binding.Unknown}
		head.Attach(binding)
		tx.PutBinding(head, binding)
	}
	for _, formerMember := range former {
		old := tx.Binding(head.Ref, formerMember)
		if old == nil {
			continue
		}
		if route := tx.Route(head.Org, formerMember); route != nil && *route == head.Pointer() && tx.Route(head.Org, member) == nil {
			tx.PutRoute(head, member)
		}
		head.Detach(old, tx.Now)
		tx.DeleteBinding(head, old)
		if binding == nil {
			binding = bind(tx, head, member, channel.Type)
		}
	}
	return binding
}

// possibleMembers returns every member that a participant id could stand for. The address depends on
// the channel's type, and callers prefetch for all of them in the same round trip as the channel.
func possibleMembers(channel string, participant *string) (members []domain.Member) {
	if participant == nil {
		return []domain.Member{{Channel: channel}}
	}
	for _, address := range domain.Addresses(*participant) {
		members = append(members, domain.Member{Channel: channel, Participant: address})
	}
	return members
}
