package store

import (
	"strings"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// Erase removes as much of a deleted room as fits one commit, and reports whether
// that was the last of it. Each item goes together with whatever it leads to
// outside the room, and the head goes last, so any step can be the first.
func (tx *Tx) Erase(h *domain.Head) (done bool) {
	const most = 48 // each may bring one more write; the head and the local server's queues take the rest of a hundred
	page := tx.load(table.Query{PK: roomPK(h.Ref), Limit: most})[0]
	var outside []Key
	done = !page.More
	for i := range page.Items {
		item := &page.Items[i]
		if item.SK == skHead {
			continue
		}
		done = false
		tx.remember(item.Key, item)
		tx.remove(item.Key)
		switch {
		case strings.HasPrefix(item.SK, skConnection):
			tx.remove(connectionKey(connectionID(item.SK))).blind = true
		case strings.HasPrefix(item.SK, skBinding):
			if b := decode[domain.Binding](tx, item); b != nil {
				outside = append(outside, RouteKey(h.Org, b.Member))
			}
		case slotOf(item.SK) != 0:
			if e := tx.decodeEvent(item); e != nil && e.Key != "" {
				outside = append(outside, ReceiptKey(h.Org, e.Key))
			}
		}
	}
	tx.Want(outside...)
	for _, key := range outside {
		// A route or a key may since have moved on to another room.
		if pointer := get[domain.Pointer](tx, key); pointer != nil && *pointer == h.Pointer() {
			tx.remove(key)
		}
	}
	// Each step depends on the head, so that a slow sweep cannot erase a new room that has taken the id.
	switch {
	case done:
		tx.remove(HeadKey(h.Ref))
	case h.Erasing:
		tx.Check(HeadKey(h.Ref))
	default:
		h.Erasing = true
		tx.PutHead(h)
	}
	return done
}
