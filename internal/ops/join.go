package ops

import "github.com/threadroom/threadroom/internal/domain"

// join attaches the sender of an inbound message. A room that they name becomes
// their current one only if they are new to it and alone in it: otherwise one
// reply to somebody else's mail would send all their later mail to that person.
func (w *work) join(head *domain.Head, channel *domain.Channel, m *domain.Message, sender domain.Member) {
	if w.refreshBinding(head, channel, w.Binding(head.Ref, sender), sender, m.Sender) != nil {
		return
	}
	alone := !head.Occupied && !w.HasParticipant(head)
	binding := w.bind(head, sender, channel.Type)
	switch {
	case alone:
		w.PutRoute(head, sender)
	case binding.IsAddress() && head.Company != domain.Shared:
		for other := range w.BridgedBindings(head, head.Next) {
			if other.IsAddress() && other.Person() != sender {
				head.Company = domain.Shared
				break
			}
		}
	}
}

// refreshBinding brings a member's binding, which may be nil, up to date with
// their channel's type and with the address rules. It returns nil if they are not attached.
func (w *work) refreshBinding(head *domain.Head, channel *domain.Channel, binding *domain.Binding, member domain.Member, spelling string) *domain.Binding {
	w.upgrade(head)
	if binding != nil && binding.ChannelType != channel.Type {
		head.Detach(binding, w.now)
		w.PutDeparture(head, binding)
		// It keeps its id, and with that its sockets.
		binding = &domain.Binding{Member: member, ID: binding.ID, ChannelType: channel.Type, AttachedAt: w.now, Since: head.Next}
		head.Attach(binding)
		w.PutBinding(head, binding)
	}
	for _, former := range domain.FormerMembers(channel, spelling) {
		old := w.Binding(head.Ref, former)
		if old == nil {
			continue
		}
		if route := w.Route(head.Org, former); route != nil && *route == head.Pointer() && w.Route(head.Org, member) == nil {
			w.PutRoute(head, member)
		}
		head.Detach(old, w.now)
		w.DeleteBinding(head, old)
		if binding == nil {
			binding = w.bind(head, member, channel.Type)
		}
	}
	return binding
}
