package store

import (
	"time"

	"github.com/threadroom/threadroom/internal/domain"
)

// Route returns a member's current room, or nil.
func (tx *Tx) Route(org string, m domain.Member) *domain.Pointer {
	return get[domain.Pointer](tx, RouteKey(org, m))
}

// PutRoute makes a room the member's current one, unless it is.
func (tx *Tx) PutRoute(h *domain.Head, m domain.Member) {
	if route := tx.Route(h.Org, m); route == nil || *route != h.Pointer() {
		tx.put(encode(tx, RouteKey(h.Org, m), h.Pointer()))
	}
}

// DeleteRoute removes a member's route, if it leads to this room.
func (tx *Tx) DeleteRoute(h *domain.Head, m domain.Member) {
	if route := tx.Route(h.Org, m); route != nil && *route == h.Pointer() {
		tx.remove(RouteKey(h.Org, m))
	}
}

// receiptLife has a day to spare over the week that is promised.
const receiptLife = 8 * 24 * time.Hour

// Receipt returns what an idempotency key remembers, or nil.
func (tx *Tx) Receipt(org, digest string) *domain.Receipt {
	return get[domain.Receipt](tx, ReceiptKey(org, digest))
}

// PutReceipt remembers the event that its key has stored.
func (tx *Tx) PutReceipt(h *domain.Head, e *domain.Event, fingerprint string) {
	item := encode(tx, ReceiptKey(h.Org, e.Key), domain.Receipt{Pointer: h.Pointer(), Event: e.ID, Fingerprint: fingerprint})
	item.Expires = e.At.Add(receiptLife).Time().Unix()
	tx.put(item)
}
