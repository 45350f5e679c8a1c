package store

import (
	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// Head returns a room's head, or nil. It may be one that waits to be erased.
func (tx *Tx) Head(ref domain.Ref) *domain.Head {
	head := get[domain.Head](tx, HeadKey(ref))
	if head != nil {
		head.Ref = ref
	}
	return head
}

// PutHead stores a room's head.
func (tx *Tx) PutHead(h *domain.Head) { tx.put(tx.headItem(h)) }

func (tx *Tx) headItem(h *domain.Head) *table.Item {
	item := encode(tx, HeadKey(h.Ref), h)
	if !h.Exists() {
		item.Due = choreQueue.entry(item.Key, h.DeletedAt)
		return item
	}
	item.Listings = table.IndexKey{PK: roomsPK(h.Org, string(h.Status)), SK: roomOrder(h)}
	if h.Due != 0 {
		item.Due = timerQueue.entry(item.Key, h.Due)
	}
	return item
}

// Metadata returns a room's own JSON object, or nil if it has none.
func (tx *Tx) Metadata(h *domain.Head) []byte {
	if h.MetadataVersion == 0 {
		return nil
	}
	m := get[domain.Metadata](tx, MetadataKey(h.Ref))
	if m == nil || m.Version < h.MetadataVersion {
		tx.Torn()
		return nil
	}
	return m.Object
}

// PutMetadata replaces a room's own JSON object. The head must be stored after it.
func (tx *Tx) PutMetadata(h *domain.Head, object []byte) {
	if object == nil {
		object = []byte("{}")
	}
	h.MetadataVersion++
	tx.put(encode(tx, MetadataKey(h.Ref), domain.Metadata{Version: h.MetadataVersion, Object: object}))
}

// Rooms returns a page of a tenant's rooms, newest first: all of them, or those
// that one of members is attached to; at one status, or with "" at any. The index that
// finds them lags, so each is read again and judged as it is now.
func (tx *Tx) Rooms(org string, members []domain.Member, status api.Status, q api.PageQuery) (heads []*domain.Head, next *string, err error) {
	l := listing{name: "rooms", index: table.Listings, descending: true}
	switch {
	case members != nil:
		for _, member := range members {
			l.partitions = append(l.partitions, memberRoomsPK(org, member))
		}
	case status != "":
		l.partitions = []string{roomsPK(org, string(status))}
	default:
		for _, status := range []api.Status{api.Active, api.Paused, api.Closed, api.Archived} {
			l.partitions = append(l.partitions, roomsPK(org, string(status)))
		}
	}
	keys := func(entry *table.Item) []Key {
		ref, _ := refOf(entry.Key)
		return []Key{entry.Key, HeadKey(ref), MetadataKey(ref)}
	}
	next, err = l.page(tx, q, keys, func(entry *table.Item) int {
		ref, _ := refOf(entry.Key)
		head := tx.Head(ref)
		current := head.Exists() && roomOrder(head) == entry.Listings.SK && tx.item(entry.Key) != nil
		repeated := current && len(heads) > 0 && heads[len(heads)-1].Ref == ref // through two of members
		if !current || repeated || status != "" && head.Status != status {
			return 0
		}
		heads = append(heads, head)
		return len(tx.Metadata(head))
	})
	return heads, next, err
}
