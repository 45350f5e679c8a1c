package embedded

import (
	"context"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

// expireBatch limits the deletions per flush, so that a backlog of expired items does not block commits for long.
const expireBatch = 500

// Expire removes the items that expired before now, as DynamoDB's TTL does. It reads only expired
// items, and writes nothing if there are none.
func (t *Table) Expire(ctx context.Context, now time.Time) error {
	from := expirySpace.key()
	for {
		var keys []table.Key
		err := t.view(from, expiryKey(max(now.Unix(), 1), table.Key{}), func(v view) error {
			for v.First(); v.Valid() && len(keys) < expireBatch; v.Next() {
				key, err := decodeItemKey(v.Key()[spaceSize+secondsSize:])
				if err != nil {
					return err
				}
				keys, from = append(keys, key), append(from[:0:0], v.Key()...)
			}
			return nil
		})
		if err != nil || len(keys) == 0 {
			return err
		}
		if err := t.change(ctx, func(g *group) error { return t.removeExpired(g, keys, now) }); err != nil || len(keys) < expireBatch {
			return err
		}
	}
}

// removeExpired skips the items that have been given more time since they were listed.
func (t *Table) removeExpired(g *group, keys []table.Key, now time.Time) error {
	var deletes []table.Write
	for _, key := range keys {
		_, item, err := t.latest(key)
		if err != nil {
			return err
		}
		if item != nil && item.Expires > 0 && item.Expires < now.Unix() {
			deletes = append(deletes, table.Write{Op: table.Delete, Item: table.Item{Key: key}, IfRev: table.AnyRev})
		}
	}
	return t.apply(g, deletes)
}
