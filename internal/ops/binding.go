package ops

import (
	"context"
	"slices"
	"strings"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// Attach binds a participant, a group or an agent to a room.
func (s *Service) Attach(ctx context.Context, sc Scope, a api.Attachment) (api.Binding, error) {
	if err := domain.CheckID("channel_id", a.ChannelID); err != nil {
		return api.Binding{}, err
	}
	return writing(ctx, s, sc, func(w *work) (api.Binding, error) {
		head, binding, err := w.attach(sc, a)
		if err != nil {
			return api.Binding{}, err
		}
		w.PutHead(head)
		return binding.API(), nil
	})
}

func (w *work) attach(sc Scope, a api.Attachment) (*domain.Head, *domain.Binding, error) {
	w.Want(store.ChannelKey(sc.Org, a.ChannelID))
	w.wantMember(sc.ref(), a.ChannelID, a.ParticipantID)
	head, err := w.open(sc)
	if err != nil {
		return nil, nil, err
	}
	channel, err := w.needChannel(sc.Org, a.ChannelID)
	if err != nil {
		return nil, nil, err
	}
	member, err := domain.MemberOf(channel, a)
	if err != nil {
		return nil, nil, err
	}
	if err := head.CheckOpen(); err != nil {
		return nil, nil, err
	}
	var spelling string
	if a.ParticipantID != nil {
		spelling = *a.ParticipantID
	}
	binding := w.refreshBinding(head, channel, w.attached(head, member), member, spelling)
	if binding == nil {
		binding = w.bind(head, member, channel.Type)
	}
	if channel.IsAI() {
		return head, binding, head.AddAgent(channel.ID)
	}
	w.PutRoute(head, member)
	return head, binding, nil
}

// wantMember adds a member's binding and route to the next round trip, under
// each address that the participant could turn out to have.
func (w *work) wantMember(ref domain.Ref, channel string, participant *string) {
	for _, member := range possibleMembers(channel, participant) {
		w.Want(store.BindingKey(ref, member), store.RouteKey(ref.Org, member))
	}
}

func possibleMembers(channel string, participant *string) (members []domain.Member) {
	if participant == nil {
		return []domain.Member{{Channel: channel}}
	}
	for _, address := range domain.Addresses(*participant) {
		members = append(members, domain.Member{Channel: channel, Participant: address})
	}
	return members
}

func (w *work) bind(head *domain.Head, member domain.Member, channelType string) *domain.Binding {
	binding := &domain.Binding{Member: member, ID: w.svc.store.Token(9), ChannelType: channelType, AttachedAt: w.now, Since: head.Next}
	head.Attach(binding)
	w.PutBinding(head, binding)
	return binding
}

// Detach removes a member's binding, and ends the sockets that were opened under it.
func (s *Service) Detach(ctx context.Context, sc Scope, channelID string, participantID *string) error {
	if err := checkMember(channelID, participantID); err != nil {
		return err
	}
	withSockets, err := writing(ctx, s, sc, func(w *work) (withSockets []store.Key, _ error) {
		w.wantMember(sc.ref(), channelID, participantID)
		head, err := w.open(sc)
		if err != nil {
			return nil, err
		}
		upgrading := head.Company == 0 // which can fill the commit
		w.upgrade(head)
		bindings := w.findBindings(sc.ref(), channelID, participantID)
		if len(bindings) == 0 {
			return nil, noBinding(channelID, participantID)
		}
		for _, binding := range bindings {
			head.Detach(binding, w.now)
			w.DeleteBinding(head, binding)
			if head.Live && participantID != nil {
				withSockets = append(withSockets, store.BindingKey(sc.ref(), binding.Member))
			}
		}
		w.PutHead(head)
		if len(withSockets) > 0 && !upgrading {
			w.Unseat(withSockets[0])
		}
		return withSockets, nil
	})
	for _, binding := range withSockets {
		// For sockets that did not fit the commit, or opened meanwhile. If this fails, the relay sees to it.
		_ = s.unseat(ctx, binding)
	}
	return err
}

// attached returns a member's binding, or nil. It was read beside the head and
// perhaps before it, so where that could matter the commit depends on it.
func (w *work) attached(head *domain.Head, member domain.Member) *domain.Binding {
	if head.JustDetached(w.now) {
		w.Check(store.BindingKey(head.Ref, member))
	}
	return w.Binding(head.Ref, member)
}

func checkMember(channelID string, participantID *string) error {
	if err := domain.CheckID("channel_id", channelID); err != nil || participantID == nil {
		return err
	}
	return domain.CheckSender("participant_id", *participantID)
}

// findBindings goes by each binding's own channel type, since the channel may be
// gone. One person can have several bindings, under their former addresses.
func (w *work) findBindings(ref domain.Ref, channel string, participant *string) (found []*domain.Binding) {
	for _, member := range possibleMembers(channel, participant) {
		b := w.Binding(ref, member)
		if b != nil && (participant == nil || b.Participant == domain.Address(b.ChannelType, *participant) ||
			slices.Contains(domain.FormerAddresses(b.ChannelType, *participant), b.Participant)) {
			found = append(found, b)
		}
	}
	return found
}

func noBinding(channel string, participant *string) error {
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
func (s *Service) Bindings(ctx context.Context, sc Scope, q api.PageQuery) (api.BindingPage, error) {
	return reading(ctx, s, sc, func(w *work) (api.BindingPage, error) {
		bindings, next, err := w.Bindings(sc.ref(), q)
		if err != nil {
			return api.BindingPage{}, err
		}
		page := api.BindingPage{Bindings: []api.Binding{}, NextCursor: next}
		for _, binding := range bindings {
			page.Bindings = append(page.Bindings, binding.API())
		}
		_, err = w.open(sc)
		return page, err
	})
}
