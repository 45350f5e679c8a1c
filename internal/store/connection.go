package store

import (
	"context"
	"strings"
	"time"

	"github.com/threadroom/threadroom/internal/domain"
)

// connectionLifetime is the TTL of a connection. It only matters if the disconnect is lost and the room stays silent.
const connectionLifetime = 30 * 24 * time.Hour

// Ticket returns the ticket with a token, or nil.
func (tx *Tx) Ticket(ref domain.Ref, token string) *domain.Ticket {
	return tx.get[domain.Ticket](TicketKey(ref, token))
}

// PutTicket stores a ticket under the digest of its token.
func (tx *Tx) PutTicket(ref domain.Ref, token string, t domain.Ticket) {
	item := tx.encode(TicketKey(ref, token), t)
	item.Expires = t.ExpiresAt.Add(time.Minute).Time().Unix()
	tx.put(item)
}

// DeleteTicket uses up a ticket that has been read.
func (tx *Tx) DeleteTicket(ref domain.Ref, token string) { tx.remove(TicketKey(ref, token)) }

// A connection is stored twice. An incoming frame looks it up by its id.
// The relay finds all of a room's connections with one query of the room's partition.
func connectionKeys(c *domain.Connection) [2]Key {
	return [2]Key{connectionKey(c.ID), inRoom(c.Ref(), skConnection+memberKey(c.Member)+"#"+c.ID)}
}

// Connection returns the connection with an id, or nil.
func (tx *Tx) Connection(id string) *domain.Connection {
	return tx.get[domain.Connection](connectionKey(id))
}

// PutConnection stores a new connection.
func (tx *Tx) PutConnection(c *domain.Connection) {
	for _, key := range connectionKeys(c) {
		item := tx.encode(key, c)
		item.Expires = c.OpenedAt.Add(connectionLifetime).Time().Unix()
		tx.put(item)
	}
}

// DeleteConnection removes a connection.
func (tx *Tx) DeleteConnection(c *domain.Connection) {
	for _, key := range connectionKeys(c) {
		tx.remove(key).unconditional = true
	}
}

// Listeners returns the ids of a room's connections.
func (tx *Tx) Listeners(ref domain.Ref) (ids []string) {
	for item := range tx.scan(withPrefix(roomPK(ref), skConnection, 0)).items {
		ids = append(ids, connectionID(item.SK))
	}
	return ids
}

// connectionID reads the id from the sort key of a connection in its room.
func connectionID(sk string) string {
	parts := strings.SplitN(sk, "#", 4)
	return parts[len(parts)-1]
}

// DeleteStaleConnections removes connections that were opened under a binding that has since ended.
// It removes as many as fit one commit, and reports whether there may be more.
func (tx *Tx) DeleteStaleConnections(bindingKey Key) (more bool) {
	const most = 40
	prefix, removed := skConnection+strings.TrimPrefix(bindingKey.SK, skBinding)+"#", 0
	for c := range tx.scan(withPrefix(bindingKey.PK, prefix, 0)).records[domain.Connection]() {
		// Read the binding after the connections, so that a connection under a new binding never looks stale.
		if !tx.get[domain.Binding](bindingKey).Matches(c.BindingRef) {
			tx.DeleteConnection(c)
			if removed++; removed == most {
				return true
			}
		}
	}
	return false
}

// DeleteStaleConnections removes all such connections, in as many commits as that takes.
// The relay closes each socket when it sees its connection removed.
func (s *Store) DeleteStaleConnections(ctx context.Context, bindingKey Key) (err error) {
	for more := true; more && err == nil; {
		more, err = s.Update(ctx, func(tx *Tx) (bool, error) { return tx.DeleteStaleConnections(bindingKey), nil })
	}
	return err
}

// Writes returns the count of a participant's recent socket writes, in all rooms. It is never nil.
func (tx *Tx) Writes(org string, m domain.Member) *domain.Quota {
	return tx.getOrZero[domain.Quota](WritesKey(org, m))
}

// PutWrites stores the count of a participant's recent socket writes.
func (tx *Tx) PutWrites(org string, m domain.Member, writes *domain.Quota) {
	item := tx.encode(WritesKey(org, m), writes)
	// Round the TTL to an hour, so that the embedded engine seldom has to update its index of expiries.
	item.Expires = tx.Now.Time().Truncate(time.Hour).Add(2 * time.Hour).Unix()
	tx.put(item)
}
