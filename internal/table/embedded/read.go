package embedded

import (
	"bytes"
	"context"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/threadroom/threadroom/internal/table"
)

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	if err := table.CheckGet(keys); err != nil {
		return nil, err
	}
	found := make(map[table.Key]table.Item, len(keys))
	err := t.view(ctx, func(tx *bolt.Tx) error {
		cursor := tx.Bucket(itemsBucket).Cursor()
		var want []byte
		for _, key := range keys {
			want = appendTuple(want[:0], key.PK, key.SK)
			if k, v := cursor.Seek(want); bytes.Equal(k, want) {
				item, err := decodeItem(key, v)
				if err != nil {
					return err
				}
				found[key] = item
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// Query implements table.Table. Its indexes never lag.
func (t *Table) Query(ctx context.Context, q table.Query) (table.Page, error) {
	if err := table.CheckQuery(q); err != nil {
		return table.Page{}, err
	}
	low, high := keyRange(q)
	return t.page(ctx, q, low, high)
}

// Scan implements table.Scanner. It calls visit outside any transaction, so visit may use the table.
func (t *Table) Scan(ctx context.Context, visit func(table.Item) error) error {
	var low []byte
	for {
		page, err := t.page(ctx, table.Query{}, low, []byte{afterAll})
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			if err := visit(item); err != nil {
				return err
			}
		}
		if !page.More {
			return nil
		}
		low = append(itemKey(page.Items[len(page.Items)-1].Key), afterAll)
	}
}

// keyRange returns the stored keys that a query selects: low <= key < high.
func keyRange(q table.Query) (low, high []byte) {
	low, high = tuple(q.PK), append(tuple(q.PK), afterAll)
	if q.From != "" {
		low = tuple(q.PK, q.From)
	}
	if q.To != "" {
		high = append(tuple(q.PK, q.To), afterAll)
	}
	if q.After == nil {
		return low, high
	}
	last := tuple(q.PK, q.After.In(q.Index).SK)
	if q.Index != table.Primary {
		last = appendTuple(last, q.After.PK, q.After.SK)
	}
	switch {
	case q.Descending && bytes.Compare(last, high) < 0:
		high = last
	case !q.Descending && bytes.Compare(last, low) >= 0:
		low = slices.Concat(last, []byte{afterAll})
	}
	return low, high
}

// page reads from low up to high, with the index, direction and limit of q.
func (t *Table) page(ctx context.Context, q table.Query, low, high []byte) (table.Page, error) {
	var page table.Page
	err := t.view(ctx, func(tx *bolt.Tx) error {
		cursor := tx.Bucket(bucketName(q.Index)).Cursor()
		var k, v []byte
		step := cursor.Next
		if q.Descending {
			k, v = seekBefore(cursor, high)
			step = cursor.Prev
		} else {
			k, v = cursor.Seek(low)
		}
		for size := 0; k != nil && bytes.Compare(k, low) >= 0 && bytes.Compare(k, high) < 0; k, v = step() {
			item, err := decodeRow(q.Index, k, v)
			if err != nil {
				return err
			}
			page.Items = append(page.Items, item)
			size += item.Size()
			if page.More = q.PageFull(len(page.Items), size); page.More {
				break
			}
		}
		return nil
	})
	if err != nil {
		return table.Page{}, err
	}
	return page, nil
}

func seekBefore(cursor *bolt.Cursor, key []byte) (k, v []byte) {
	if k, _ := cursor.Seek(key); k == nil {
		return cursor.Last()
	}
	return cursor.Prev()
}

func decodeRow(index table.Index, k, v []byte) (table.Item, error) {
	if index != table.Primary {
		var at table.IndexKey
		var key table.Key
		err := decodeTuple(k, &at.PK, &at.SK, &key.PK, &key.SK)
		return table.Entry(index, at, key), err
	}
	key, err := decodeItemKey(k)
	if err != nil {
		return table.Item{}, err
	}
	return decodeItem(key, v)
}
