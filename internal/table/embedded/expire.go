package embedded

import (
	"bytes"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/threadroom/threadroom/internal/table"
)

// expireBatch limits the deletions per transaction, so that a backlog of expired items does not block
// commits for long.
const expireBatch = 500

// Expire removes the items that expired before now, as DynamoDB's TTL does. It reads only expired
// items, and writes nothing if there are none.
func (t *Table) Expire(now time.Time) error {
	end := expiryKey(now.Unix(), table.Key{})
	for {
		removed, err := t.expireSome(end)
		if err != nil || removed < expireBatch {
			return err
		}
	}
}

func (t *Table) expireSome(end []byte) (removed int, err error) {
	t.writer.Lock()
	defer t.writer.Unlock()
	err = t.update(func(tx *bolt.Tx) (bool, error) {
		var deletes []table.Write
		cursor := tx.Bucket(expiryBucket).Cursor()
		for k, _ := cursor.First(); k != nil && bytes.Compare(k, end) < 0 && len(deletes) < expireBatch; k, _ = cursor.Next() {
			key, err := decodeItemKey(k[min(secondsSize, len(k)):])
			if err != nil {
				return false, err
			}
			deletes = append(deletes, table.Write{Op: table.Delete, Item: table.Item{Key: key}, IfRev: table.AnyRev})
		}
		removed = len(deletes)
		_, err := t.apply(tx, deletes)
		return removed > 0, err
	})
	return removed, err
}
