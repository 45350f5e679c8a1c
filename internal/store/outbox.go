package store

import (
	"context"
	"encoding/json/jsontext"

	"github.com/threadroom/threadroom/internal/table"
)

// OutboxEntry is a bus event that has been committed, and not yet published.
type OutboxEntry struct {
	ID             string         `json:"id"`
	OrganizationID string         `json:"organization_id"`
	RoomID         string         `json:"room_id"`
	Type           string         `json:"type"`   // the detail type
	JSON           jsontext.Value `json:"detail"` // the whole detail, which repeats the three ids
}

// PutOutboxEntry stores a bus event in the same commit as the change that it reports.
func (tx *Tx) PutOutboxEntry(entry OutboxEntry) {
	item := tx.encode(OutboxKey(entry.ID), entry)
	item.Due = dueTasks.entry(item.Key, tx.Now)
	tx.put(item)
	tx.outbox = append(tx.outbox, entry)
}

// Outbox returns the entries that this attempt has staged, to be published once it has committed.
func (tx *Tx) Outbox() []OutboxEntry { return tx.outbox }

// OutboxEntry returns the entry with a key, or nil.
func (tx *Tx) OutboxEntry(key Key) *OutboxEntry { return tx.get[OutboxEntry](key) }

// DeleteOutboxEntry removes an entry that has been published. It neither reports nor logs a failure:
// the sweep then publishes the entry again, and consumers must expect duplicates anyway.
func (s *Store) DeleteOutboxEntry(ctx context.Context, id string) {
	_, _ = s.retry(ctx, func(tx *Tx) (struct{}, error) {
		tx.remove(OutboxKey(id)).unconditional = true
		return struct{}{}, nil
	})
}

// Deferred lists changes that the relay failed to publish. It holds only keys, and no text.
type Deferred struct {
	Changes []table.Change `json:"changes"`
}

// Format is 2, because the first release's sweep would take the item for an outbox entry.
func (Deferred) Format() int { return 2 }

// NewDeferredKey returns a random key for a [Deferred].
func (tx *Tx) NewDeferredKey() Key { return alone(pkDeferred, tx.Token(12)) }

// Deferred returns the deferred changes with a key, or nil.
func (tx *Tx) Deferred(key Key) *Deferred { return tx.get[Deferred](key) }

// PutDeferred stores changes for the sweep to relay. If there are none, it removes the item.
// It needs no condition: at worst, two sweeps that overlap publish a change twice.
func (tx *Tx) PutDeferred(key Key, changes []table.Change) {
	if len(changes) == 0 {
		tx.remove(key).unconditional = true
		return
	}
	item := tx.encode(key, Deferred{changes})
	item.Due = dueTasks.entry(key, tx.Now)
	tx.put(item).unconditional = true
}
