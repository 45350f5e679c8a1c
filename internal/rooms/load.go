package rooms

import (
	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// prefetchRoom adds the items that loadRoom reads to the next round trip.
func prefetchRoom(tx *store.Tx, caller access.Caller, ref domain.Ref) {
	tx.Prefetch(store.HeadKey(ref))
	if binding := caller.Binding(); binding != nil {
		tx.Prefetch(store.BindingKey(ref, binding.Member))
	}
}

// lockRoom starts a write to a room. It also prefetches the items that countSocketWrite reads.
func lockRoom(tx *store.Tx, caller access.Caller, ref domain.Ref) {
	tx.Lock(ref)
	prefetchRoom(tx, caller, ref)
	if binding := caller.Binding(); binding != nil {
		tx.Prefetch(store.ChannelKey(ref.Org, binding.Channel), store.WritesKey(ref.Org, binding.Member))
	}
}

// loadRoom returns a room's head. It refuses a participant who has been detached since their socket opened.
func loadRoom(tx *store.Tx, caller access.Caller, ref domain.Ref) (*domain.Head, error) {
	prefetchRoom(tx, caller, ref)
	head := tx.Head(ref)
	if !head.Exists() {
		return nil, api.Errorf(api.RoomNotFound, "organization %q has no room %q", ref.Org, ref.Room)
	}
	if binding := caller.Binding(); binding != nil && !tx.AttachedBinding(head, binding.Member).Matches(*binding) {
		return nil, api.Errorf(api.Forbidden, "this participant has been detached from the room")
	}
	return head, nil
}

// loadEvent returns a room's head and one of its events. field is the name of id in the request.
func loadEvent(tx *store.Tx, caller access.Caller, ref domain.Ref, field, id string) (*domain.Head, *domain.Event, error) {
	parsed := domain.ParseEventID(id)
	tx.PrefetchEvent(ref, parsed)
	head, err := loadRoom(tx, caller, ref)
	if err != nil {
		return nil, nil, err
	}
	e := tx.Event(ref, parsed)
	if e == nil {
		return nil, nil, api.Errorf(api.EventNotFound, "%s %s is no event of room %q", field, domain.Quote(id), ref.Room)
	}
	return head, e, nil
}

func loadChannel(tx *store.Tx, org, id string) (*domain.Channel, error) {
	if channel := tx.Channel(org, id); channel != nil {
		return channel, nil
	}
	return nil, api.Errorf(api.ChannelNotFound, "organization %q has no channel %q: register it with PUT /v1/channels/%s", org, id, id)
}

// countSocketWrite enforces a participant's max_writes_per_minute. The backend has no such limit.
func countSocketWrite(tx *store.Tx, caller access.Caller, org string) error {
	binding := caller.Binding()
	if binding == nil {
		return nil
	}
	limit := tx.Channel(org, binding.Channel).WriteLimit()
	if limit == 0 {
		return nil
	}
	writes := tx.Writes(org, binding.Member)
	if err := writes.CountWrite(limit, tx.Now); err != nil {
		return err
	}
	tx.PutWrites(org, binding.Member, writes)
	return nil
}
