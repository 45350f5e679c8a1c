package store

import (
	"time"

	"github.com/threadroom/threadroom/internal/domain"
)

// Route returns a member's current room, or nil.
func (tx *Tx) Route(org string, m domain.Member) *domain.RoomPointer {
	return tx.get[domain.RoomPointer](RouteKey(org, m))
}

// PutRoute makes a room the member's current one. It writes nothing if it already is.
func (tx *Tx) PutRoute(h *domain.Head, m domain.Member) {
	if route := tx.Route(h.Org, m); route == nil || *route != h.Pointer() {
		tx.put(tx.encode(RouteKey(h.Org, m), h.Pointer()))
	}
}

// DeleteRoute removes a member's route, if it leads to this room.
func (tx *Tx) DeleteRoute(h *domain.Head, m domain.Member) {
	if route := tx.Route(h.Org, m); route != nil && *route == h.Pointer() {
		tx.remove(RouteKey(h.Org, m))
	}
}

// idempotencyLifetime is the week that the API promises, and a day to spare.
const idempotencyLifetime = 8 * 24 * time.Hour

// IdempotencyRecord returns the record for the digest of an idempotency key, or nil.
func (tx *Tx) IdempotencyRecord(org, digest string) *domain.IdempotencyRecord {
	return tx.get[domain.IdempotencyRecord](IdempotencyKey(org, digest))
}

// PutIdempotencyRecord records which event was stored under an idempotency key.
func (tx *Tx) PutIdempotencyRecord(h *domain.Head, e *domain.Event, fingerprint string) {
	item := tx.encode(IdempotencyKey(h.Org, e.KeyDigest), domain.IdempotencyRecord{RoomPointer: h.Pointer(), Event: e.ID, Fingerprint: fingerprint})
	item.Expires = e.At.Add(idempotencyLifetime).Time().Unix()
	tx.put(item)
}
