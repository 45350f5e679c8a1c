package store

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// Hook is a bus event that has been committed, and not yet published.
type Hook struct {
	api.Detail
	Type string         `json:"type"`
	JSON jsontext.Value `json:"detail"`
}

// PutHook stores a hook with the change that it tells of.
func (tx *Tx) PutHook(hook Hook, now domain.Instant) {
	item := encode(tx, HookKey(hook.ID), hook)
	item.Due = choreQueue.entry(item.Key, now)
	tx.put(item)
}

// Hook returns the pending hook with a key, or nil.
func (tx *Tx) Hook(key Key) *Hook { return get[Hook](tx, key) }

// DeleteHook removes a hook that has been published.
func (tx *Tx) DeleteHook(id string) { tx.remove(HookKey(id)).blind = true }

// Deferred lists changes that the relay could not pass on. It holds keys, and no text.
type Deferred struct {
	Changes []table.Change `json:"changes"`
}

// NewDeferredKey makes up the key for a [Deferred].
func (tx *Tx) NewDeferredKey() Key { return alone(pkDeferred, tx.store.Token(12)) }

// Deferred returns the deferred changes with a key, or nil.
func (tx *Tx) Deferred(key Key) *Deferred { return get[Deferred](tx, key) }

// PutDeferred stores changes for the sweep to relay or, given none, removes the item.
// It is unconditional: the worst that overlapping sweeps can do is to relay a change again.
func (tx *Tx) PutDeferred(key Key, changes []table.Change, now domain.Instant) {
	if len(changes) == 0 {
		tx.remove(key).blind = true
		return
	}
	item := encode(tx, key, Deferred{changes})
	item.Due = choreQueue.entry(key, now)
	tx.put(item).blind = true
}
