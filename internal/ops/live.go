package ops

import (
	"context"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// IssueTicket attaches a participant, and returns a URL under socketURL that opens one socket as them.
func (s *Service) IssueTicket(ctx context.Context, sc Scope, in api.TicketRequest, socketURL string) (api.Ticket, error) {
	if err := checkMember(in.ChannelID, &in.ParticipantID); err != nil {
		return api.Ticket{}, err
	}
	return writing(ctx, s, sc, func(w *work) (api.Ticket, error) {
		head, binding, err := w.attach(sc, api.Attachment{ChannelID: in.ChannelID, ParticipantID: &in.ParticipantID})
		if err != nil {
			return api.Ticket{}, err
		}
		token := domain.TicketToken(sc.ref(), s.store.Token(24))
		ticket := domain.Ticket{Seat: binding.Seat(), ExpiresAt: w.now.Add(domain.TicketLife)}
		head.Live = true
		w.PutTicket(sc.ref(), token, ticket)
		w.PutHead(head)
		return api.Ticket{URL: socketURL + "?ticket=" + token, ExpiresAt: ticket.ExpiresAt.Time()}, nil
	})
}

// Connect trades a ticket for a connection. It leaves the head alone, so that a
// crowd which connects at once does not queue for the room's lock.
func (s *Service) Connect(ctx context.Context, token, connectionID string) error {
	refused := api.Errorf(api.Unauthorized, "the ticket is unknown, used or expired: ask the backend for a new one")
	ref, ok := domain.TicketRoom(token)
	if !ok {
		return refused
	}
	return do(ctx, s, func(w *work) error {
		w.Want(store.HeadKey(ref))
		ticket := w.Ticket(ref, token)
		if ticket == nil || w.now > ticket.ExpiresAt || !w.Head(ref).Exists() || !w.Binding(ref, ticket.Member).Admits(ticket.Seat) {
			return refused
		}
		w.Check(store.BindingKey(ref, ticket.Member))
		w.DeleteTicket(ref, token)
		w.PutConnection(&domain.Connection{Seat: ticket.Seat, ID: connectionID, Org: ref.Org, Room: ref.Room, OpenedAt: w.now})
		return nil
	})
}

// Disconnect forgets a connection.
func (s *Service) Disconnect(ctx context.Context, connectionID string) error {
	return s.forget(ctx, connectionID, func(*domain.Connection) bool { return true })
}

func (s *Service) forget(ctx context.Context, connectionID string, when func(*domain.Connection) bool) error {
	return do(ctx, s, func(w *work) error {
		if c := w.Connection(connectionID); c != nil && when(c) {
			w.DeleteConnection(c)
		}
		return nil
	})
}

// unseat ends the connections that were opened under a binding which is gone.
// The relay hangs up on each when it sees it removed.
func (s *Service) unseat(ctx context.Context, binding store.Key) (err error) {
	for more := true; more && err == nil; {
		more, err = run(ctx, s, func(w *work) (bool, error) { return w.Unseat(binding), nil })
	}
	return err
}

// Resolve returns the Scope that acts as a connection's participant.
func (s *Service) Resolve(ctx context.Context, connectionID string) (Scope, error) {
	return run(ctx, s, func(w *work) (Scope, error) {
		c := w.Connection(connectionID)
		if c == nil {
			return Scope{}, api.Errorf(api.Forbidden, "this connection has ended: open another with a new ticket")
		}
		return Scope{Org: c.Org, Room: c.Room, seat: &c.Seat}, nil
	})
}

// Say stores an inbound message from the participant of a Scope that came from Resolve.
func (s *Service) Say(ctx context.Context, sc Scope, in api.Message) (api.Sent, error) {
	in.ChannelID, in.SenderID = sc.seat.Channel, &sc.seat.Participant
	m, err := domain.NewInbound(api.Inbound{Message: in, RoomID: &sc.Room})
	if err == nil {
		err = sc.checkContent(m.Body.Content)
	}
	if err != nil {
		return api.Sent{}, err
	}
	m.Seated = true
	return s.send(ctx, sc, m)
}

// Ping tells a socket how far its room has got.
func (s *Service) Ping(ctx context.Context, sc Scope) (api.PongFrame, error) {
	return reading(ctx, s, sc, func(w *work) (api.PongFrame, error) {
		head, err := w.open(sc)
		if err != nil {
			return api.PongFrame{}, err
		}
		return api.PongFrame{Type: "pong", EventCount: head.Next, Status: head.Status}, nil
	})
}
