package embedded

import (
	"bytes"
	"context"

	"github.com/threadroom/threadroom/internal/table"
)

// DrainOldStream calls take with the undelivered insertions that the first release left in its
// file. It deletes them once take has succeeded.
func (t *Table) DrainOldStream(ctx context.Context, take func([]table.Change) error) error {
	var changes []table.Change
	var keys [][]byte
	low, high := streamSpace.bounds()
	err := t.view(low, high, func(v view) error {
		for v.First(); v.Valid(); v.Next() {
			key, err := decodeItemKey(v.Key()[spaceSize:])
			if err != nil {
				return err
			}
			changes, keys = append(changes, table.Change{Key: key}), append(keys, bytes.Clone(v.Key()))
		}
		return nil
	})
	if err != nil || len(changes) == 0 {
		return err
	}
	if err := take(changes); err != nil {
		return err
	}
	return t.drop(ctx, keys)
}

// drop deletes keys outside itemSpace.
func (t *Table) drop(ctx context.Context, keys [][]byte) error {
	return t.change(ctx, func(g *group) error {
		g.dropped = append(g.dropped, keys...)
		return nil
	})
}
