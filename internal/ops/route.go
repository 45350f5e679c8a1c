package ops

import (
	"context"
	"fmt"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// route stores an inbound message that names no room. It never guesses: the room
// is the one that a route leads to, or a new one.
func (s *Service) route(ctx context.Context, org string, m *domain.Message) (api.Sent, error) {
	if err := domain.CheckOrg(org); err != nil {
		return api.Sent{}, err
	}
	group := domain.Member{Channel: m.Channel}
	return run(ctx, s, func(w *work) (api.Sent, error) {
		w.Want(store.ChannelKey(org, m.Channel), store.DirectoryKey(org), store.RouteKey(org, group))
		for _, member := range possibleMembers(m.Channel, &m.Sender) {
			w.Want(store.RouteKey(org, member))
			w.wantReceipt(org, m.KeyFor(member.Participant, ""))
		}
		channel, e, err := w.draft(org, m, "")
		if err != nil {
			return api.Sent{}, err
		}
		if sent, err := w.repeat(Scope{Org: org}, m, e.Key); sent.Duplicate || err != nil {
			return sent, err
		}
		owners := append([]domain.Member{e.Member}, domain.FormerMembers(channel, m.Sender)...)
		if channel.AllowsGroups() {
			owners = []domain.Member{group, e.Member}
		}
		var previous *domain.Head
		for _, owner := range owners {
			current, err := w.currentRoom(org, owner, m, e)
			switch {
			case err != nil:
				return api.Sent{}, err
			case current == nil:
			case current.Takes(channel):
				if owner != group { // it may be the route of a former address
					w.PutRoute(current, e.Member)
				}
				w.join(current, channel, m, e.Member)
				return w.post(scopeOf(current.Ref), current, m, e)
			case owner == group:
				return w.startRoom(org, channel, group, current, m, e)
			case current.Open(): // only a room that has ended gives way to that of a former address
				return w.startRoom(org, channel, e.Member, current, m, e)
			case previous == nil:
				previous = current
			}
		}
		return w.startRoom(org, channel, e.Member, previous, m, e)
	})
}

// currentRoom returns the room that owner's route leads to, or nil. The same
// round trip reads what the message will need there.
func (w *work) currentRoom(org string, owner domain.Member, m *domain.Message, e *domain.Event) (*domain.Head, error) {
	route := w.Route(org, owner)
	if route == nil {
		return nil, nil
	}
	ref := domain.Ref{Org: org, Room: route.Room}
	if err := w.takeTurn(ref); err != nil {
		return nil, err
	}
	w.Want(store.BindingKey(ref, owner), store.BindingKey(ref, e.Member))
	for _, former := range domain.FormerAddresses(e.ChannelType, m.Sender) {
		w.Want(store.BindingKey(ref, domain.Member{Channel: m.Channel, Participant: former}))
	}
	w.WantEvent(ref, domain.ParseEventID(m.Parent))
	head := w.follow(org, *route)
	if head == nil {
		return nil, nil
	}
	if w.upgrade(head); w.Route(org, owner) == nil {
		return nil, nil
	}
	if w.attached(head, owner) == nil {
		w.Check(store.BindingKey(ref, owner)) // detached since the route was read, or not yet visible
		return nil, nil
	}
	return head, nil
}

// startRoom stages a message in a new room, which becomes owner's current one.
// Of simultaneous first messages only one can write the route; the others try
// again, and find it.
func (w *work) startRoom(org string, channel *domain.Channel, owner domain.Member, previous *domain.Head, m *domain.Message, e *domain.Event) (api.Sent, error) {
	head := w.newHead(domain.Ref{Org: org, Room: w.svc.newRoomID()})
	w.Fresh(head.Ref)
	var warnings []api.Warning
	if previous != nil {
		head.Previous = previous.Room
		if previous.Open() && !previous.Routable() {
			warnings = append(warnings, api.Warning{Code: api.WarnPreviousRoomPaused, Message: fmt.Sprintf(
				"room %q is paused, so this message starts a new room; resume_on_message would have continued it", previous.Room)})
		}
	}
	if channel.DefaultTimers != nil {
		head.UseTimers(*channel.DefaultTimers, w.now)
	}
	strangers, err := w.attachAgents(head, channel.DefaultAgents)
	if err != nil {
		return api.Sent{}, err
	}
	w.bind(head, owner, channel.Type)
	w.PutRoute(head, owner)
	w.join(head, channel, m, e.Member)
	sent, err := w.post(scopeOf(head.Ref), head, m, e)
	sent.RoomCreated = true
	sent.Warnings = append(append(sent.Warnings, warnings...), notAttached("default_agents", strangers)...)
	return sent, err
}

// attachAgents attaches a new room's agents, and returns the ids that name none.
func (w *work) attachAgents(head *domain.Head, ids []string) (strangers []string, _ error) {
	directory := w.Directory(head.Org)
	for _, id := range ids {
		if _, known := directory[id]; !known {
			strangers = append(strangers, id)
			continue
		}
		w.bind(head, domain.Member{Channel: id}, domain.TypeAI)
		if err := head.AddAgent(id); err != nil {
			return nil, err
		}
	}
	return strangers, nil
}
