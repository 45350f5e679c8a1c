package embedded

import (
	"context"

	bolt "go.etcd.io/bbolt"

	"github.com/threadroom/threadroom/internal/table"
)

// DrainOldStream calls take with the undelivered insertions that an earlier release left in the stream
// bucket. It deletes them once take has succeeded.
func (t *Table) DrainOldStream(take func([]table.Change) error) error {
	var changes []table.Change
	err := t.view(context.Background(), func(tx *bolt.Tx) error {
		return tx.Bucket(streamBucket).ForEach(func(k, _ []byte) error {
			key, err := decodeItemKey(k)
			changes = append(changes, table.Change{Key: key})
			return err
		})
	})
	if err != nil || len(changes) == 0 {
		return err
	}
	if err := take(changes); err != nil {
		return err
	}
	t.writer.Lock()
	defer t.writer.Unlock()
	return t.update(func(tx *bolt.Tx) (bool, error) {
		if err := tx.DeleteBucket(streamBucket); err != nil {
			return false, err
		}
		_, err := tx.CreateBucket(streamBucket)
		return true, err
	})
}
