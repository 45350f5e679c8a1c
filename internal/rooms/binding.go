package rooms

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/view"
)

// Attach binds a participant, a group or an agent to a room.
func (s *Service) Attach(ctx context.Context, caller access.Caller, roomID string, a api.Attachment) (api.Binding, error) {
	ref, err := caller.Room(access.ManageRooms, roomID)
	if err := cmp.Or(err, domain.CheckID("channel_id", a.ChannelID)); err != nil {
		return api.Binding{}, err
	}
	return s.store.Update(ctx, func(tx *store.Tx) (api.Binding, error) {
		head, binding, err := attach(tx, caller, ref, a)
		if err != nil {
			return api.Binding{}, err
		}
		tx.PutHead(head)
		return view.Binding(binding), nil
	})
}

// IssueTicket attaches a participant, and returns a URL under socketURL that opens one socket as them.
func (s *Service) IssueTicket(ctx context.Context, caller access.Caller, roomID string, in api.TicketRequest, socketURL string) (api.Ticket, error) {
	ref, err := caller.Room(access.ManageRooms, roomID)
	if err := cmp.Or(err, checkMember(in.ChannelID, &in.ParticipantID)); err != nil {
		return api.Ticket{}, err
	}
	return s.store.Update(ctx, func(tx *store.Tx) (api.Ticket, error) {
		head, binding, err := attach(tx, caller, ref, api.Attachment{ChannelID: in.ChannelID, ParticipantID: &in.ParticipantID})
		if err != nil {
			return api.Ticket{}, err
		}
		token := domain.TicketToken(ref, tx.Token(24))
		ticket := domain.Ticket{BindingRef: binding.Ref(), ExpiresAt: tx.Now.Add(domain.TicketLifetime)}
		head.HasTickets = true
		tx.PutTicket(ref, token, ticket)
		tx.PutHead(head)
		return api.Ticket{URL: socketURL + "?ticket=" + token, ExpiresAt: view.Time(ticket.ExpiresAt)}, nil
	})
}

// attach stages a binding and its route. The caller stores the head.
func attach(tx *store.Tx, caller access.Caller, ref domain.Ref, a api.Attachment) (*domain.Head, *domain.Binding, error) {
	lockRoom(tx, caller, ref)
	tx.Prefetch(store.ChannelKey(ref.Org, a.ChannelID))
	prefetchMember(tx, ref, a.ChannelID, a.ParticipantID)
	head, err := loadRoom(tx, caller, ref)
	if err != nil {
		return nil, nil, err
	}
	channel, err := loadChannel(tx, ref.Org, a.ChannelID)
	if err != nil {
		return nil, nil, err
	}
	member, err := domain.MemberOf(channel, a)
	if err := cmp.Or(err, head.CheckOpen()); err != nil {
		return nil, nil, err
	}
	var former []domain.Member
	if a.ParticipantID != nil {
		former = domain.FormerMembers(channel, *a.ParticipantID)
	}
	binding := refreshBinding(tx, head, channel, tx.AttachedBinding(head, member), member, former)
	if binding == nil {
		binding = bind(tx, head, member, channel.Type)
	}
	if channel.IsAI() {
		return head, binding, head.AddAgent(channel.ID)
	}
	tx.PutRoute(head, member)
	return head, binding, nil
}

func prefetchMember(tx *store.Tx, ref domain.Ref, channel string, participant *string) {
	for _, member := range possibleMembers(channel, participant) {
		tx.Prefetch(store.BindingKey(ref, member), store.RouteKey(ref.Org, member))
	}
}

// Detach removes a member's binding, and ends the sockets that were opened under it.
func (s *Service) Detach(ctx context.Context, caller access.Caller, roomID, channelID string, participantID *string) error {
	ref, err := caller.Room(access.ManageRooms, roomID)
	if err := cmp.Or(err, checkMember(channelID, participantID)); err != nil {
		return err
	}
	withSockets, err := s.store.Update(ctx, func(tx *store.Tx) (withSockets []store.Key, _ error) {
		lockRoom(tx, caller, ref)
		prefetchMember(tx, ref, channelID, participantID)
		head, err := loadRoom(tx, caller, ref)
		if err != nil {
			return nil, err
		}
		upgrading := head.NeedsUpgrade()
		upgrade(tx, head)
		bindings := findBindings(tx, ref, channelID, participantID)
		if len(bindings) == 0 {
			return nil, notAttachedError(channelID, participantID)
		}
		for _, binding := range bindings {
			head.Detach(binding, tx.Now)
			tx.DeleteBinding(head, binding)
			if head.HasTickets && participantID != nil {
				withSockets = append(withSockets, store.BindingKey(ref, binding.Member))
			}
		}
		tx.PutHead(head)
		if len(withSockets) > 0 && !upgrading { // an upgrade can leave no room in the commit
			tx.DeleteStaleConnections(withSockets[0])
		}
		return withSockets, nil
	})
	for _, binding := range withSockets {
		// Some connections may not have fit the commit, or may have opened since. If this fails, the relay removes them.
		_ = s.store.DeleteStaleConnections(ctx, binding)
	}
	return err
}

func checkMember(channelID string, participantID *string) error {
	if err := domain.CheckID("channel_id", channelID); err != nil || participantID == nil {
		return err
	}
	return domain.CheckSender("participant_id", *participantID)
}

// findBindings returns a participant's bindings, under their current and former addresses. A nil participant means the group or the agent.
// It uses the channel type that each binding stores, because the channel may have been deleted.
func findBindings(tx *store.Tx, ref domain.Ref, channel string, participant *string) (found []*domain.Binding) {
	for _, member := range possibleMembers(channel, participant) {
		b := tx.Binding(ref, member)
		if b != nil && (participant == nil || b.Participant == domain.Address(b.ChannelType, *participant) ||
			slices.Contains(domain.FormerAddresses(b.ChannelType, *participant), b.Participant)) {
			found = append(found, b)
		}
	}
	return found
}

func notAttachedError(channel string, participant *string) error {
	if participant == nil {
		return api.Errorf(api.NotFound, "channel %q is not attached as a group or an agent: to detach one sender, give participant_id", channel)
	}
	hint := ""
	if strings.HasPrefix(*participant, " ") {
		hint = ": in a URL, write a + as %2B"
	}
	return api.Errorf(api.NotFound, "participant_id %s is not attached to this room on channel %q%s", domain.Quote(*participant), channel, hint)
}

// Bindings returns a page of a room's bindings.
func (s *Service) Bindings(ctx context.Context, caller access.Caller, roomID string, q api.PageQuery) (api.BindingPage, error) {
	return s.viewRoom(ctx, caller, access.ManageRooms, roomID, func(tx *store.Tx, ref domain.Ref) (api.BindingPage, error) {
		bindings, next, err := tx.Bindings(ref, q)
		return api.BindingPage{Bindings: view.List(bindings, view.Binding), NextCursor: next}, err
	})
}
