package store

import (
	"strings"
	"time"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// connectionLife only clears away what a lost disconnect leaves in a silent room.
const connectionLife = 30 * 24 * time.Hour

// Ticket returns the ticket with a token, or nil.
func (tx *Tx) Ticket(ref domain.Ref, token string) *domain.Ticket {
	return get[domain.Ticket](tx, TicketKey(ref, token))
}

// PutTicket stores a ticket under the digest of its token.
func (tx *Tx) PutTicket(ref domain.Ref, token string, t domain.Ticket) {
	item := encode(tx, TicketKey(ref, token), t)
	item.Expires = t.ExpiresAt.Add(time.Minute).Time().Unix()
	tx.put(item)
}

// DeleteTicket uses up a ticket that has been read.
func (tx *Tx) DeleteTicket(ref domain.Ref, token string) { tx.remove(TicketKey(ref, token)) }

// A connection is stored twice: by its id, which is all that a frame comes with,
// and in its room, where one query finds every listener.
func connectionKeys(c *domain.Connection) [2]Key {
	return [2]Key{connectionKey(c.ID), inRoom(c.Ref(), skConnection+memberKey(c.Member)+"#"+c.ID)}
}

// Connection returns the connection with an id, or nil.
func (tx *Tx) Connection(id string) *domain.Connection {
	return get[domain.Connection](tx, connectionKey(id))
}

// PutConnection stores a new connection.
func (tx *Tx) PutConnection(c *domain.Connection) {
	for _, key := range connectionKeys(c) {
		item := encode(tx, key, c)
		item.Expires = c.OpenedAt.Add(connectionLife).Time().Unix()
		tx.put(item)
	}
}

// DeleteConnection removes a connection.
func (tx *Tx) DeleteConnection(c *domain.Connection) {
	for _, key := range connectionKeys(c) {
		tx.remove(key).blind = true
	}
}

// Listeners returns the ids of a room's connections.
func (tx *Tx) Listeners(ref domain.Ref) (ids []string) {
	s := tx.scans(table.Query{PK: roomPK(ref), From: skConnection, To: skConnection + skEnd})[0]
	for item := s.next(); item != nil; item = s.next() {
		ids = append(ids, connectionID(item.SK))
	}
	return ids
}

// connectionID reads the id from the sort key of a connection in its room.
func connectionID(sk string) string {
	parts := strings.SplitN(sk, "#", 4)
	return parts[len(parts)-1]
}

// Unseat removes connections that were opened under a binding which no longer
// holds: as many as fit one commit. It reports whether there may be more.
func (tx *Tx) Unseat(bindingKey Key) (more bool) {
	const most = 40
	prefix := skConnection + strings.TrimPrefix(bindingKey.SK, skBinding) + "#"
	s := tx.scans(table.Query{PK: bindingKey.PK, From: prefix, To: prefix + skEnd})[0]
	for removed := 0; removed < most; {
		// The binding is read after the connections, so it is at least as new as they are.
		c := decode[domain.Connection](tx, s.next())
		if c == nil {
			return false
		}
		if !get[domain.Binding](tx, bindingKey).Admits(c.Seat) {
			tx.DeleteConnection(c)
			removed++
		}
	}
	return true
}

// Writes returns the count of a participant's latest socket writes, in all rooms.
func (tx *Tx) Writes(org string, m domain.Member) domain.Quota {
	if writes := get[domain.Quota](tx, WritesKey(org, m)); writes != nil {
		return *writes
	}
	return nil
}

// PutWrites stores that count, for as long as it can matter.
func (tx *Tx) PutWrites(org string, m domain.Member, writes domain.Quota, now domain.Instant) {
	item := encode(tx, WritesKey(org, m), writes)
	// In whole hours, so that the embedded engine seldom has an expiry to move.
	item.Expires = now.Time().Truncate(time.Hour).Add(2 * time.Hour).Unix()
	tx.put(item)
}
