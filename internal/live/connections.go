// Package live keeps track of sockets: who is on each, and how frames reach them.
package live

import (
	"cmp"
	"context"
	"math"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// Connections records the sockets that are open.
type Connections struct{ Store *store.Store }

// Connect redeems a ticket for a connection. It does not write the head, so
// a crowd that connects at once does not wait for the room's lock.
func (c Connections) Connect(ctx context.Context, token, connectionID string) error {
	refused := api.Errorf(api.Unauthorized, "the ticket is unknown, used or expired: ask the backend for a new one")
	ref, ok := domain.TicketRoom(token)
	if !ok {
		return refused
	}
	return c.Store.Exec(ctx, func(tx *store.Tx) error {
		tx.Prefetch(store.HeadKey(ref))
		ticket := tx.Ticket(ref, token)
		if ticket == nil || tx.Now > ticket.ExpiresAt || !tx.Head(ref).Exists() || !tx.Binding(ref, ticket.Member).Matches(ticket.BindingRef) {
			return refused
		}
		tx.RequireUnchanged(store.BindingKey(ref, ticket.Member))
		tx.DeleteTicket(ref, token)
		tx.PutConnection(&domain.Connection{BindingRef: ticket.BindingRef, ID: connectionID, Org: ref.Org, Room: ref.Room, OpenedAt: tx.Now})
		return nil
	})
}

// Authenticate returns the participant on a connection, and the id of their room.
func (c Connections) Authenticate(ctx context.Context, connectionID string) (_ access.Caller, roomID string, _ error) {
	connection, err := c.Store.View(ctx, func(tx *store.Tx) (*domain.Connection, error) { return tx.Connection(connectionID), nil })
	if connection == nil {
		return access.Caller{}, "", cmp.Or[error](err, api.Errorf(api.Forbidden, "this connection has ended: open another with a new ticket"))
	}
	return access.Participant(connection), connection.Room, nil
}

// Disconnect removes a connection.
func (c Connections) Disconnect(ctx context.Context, connectionID string) error {
	return c.removeIfOpenedBefore(ctx, connectionID, math.MaxInt64)
}

func (c Connections) removeIfOpenedBefore(ctx context.Context, connectionID string, before domain.Instant) error {
	return c.Store.Exec(ctx, func(tx *store.Tx) error {
		if connection := tx.Connection(connectionID); connection != nil && connection.OpenedAt < before {
			tx.DeleteConnection(connection)
		}
		return nil
	})
}
