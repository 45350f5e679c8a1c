package embedded

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/threadroom/threadroom/internal/table"
)

// Get implements table.Table.
func (t *Table) Get(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	if err := cmp.Or(table.CheckGet(keys), ctx.Err()); err != nil {
		return nil, err
	}
	values := make([][]byte, len(keys))
	if missing := t.getFromMemory(table.PipelineOf(ctx), keys, values); len(missing) > 0 {
		if err := t.getFromPebble(keys, values, missing); err != nil {
			return nil, err
		}
	}
	found := make(map[table.Key]table.Item, len(keys))
	for i, value := range values {
		if value == nil {
			continue
		}
		item := table.Item{Key: keys[i]}
		if err := decodeFields(&item, value); err != nil {
			return nil, err
		}
		found[keys[i]] = item
	}
	return found, nil
}

// getFromMemory fills in the values that are cached or, for a pipeline, unflushed. It returns the positions of the others.
func (t *Table) getFromMemory(p *table.Pipeline, keys []table.Key, values [][]byte) (missing []int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, key := range keys {
		if p != nil {
			if value, g := t.unflushed(key); g != nil {
				values[i] = value
				t.noteUnflushedRead(p, g)
				continue
			}
		}
		var cached bool
		if values[i], cached = t.cache.items.Get(key); !cached || t.closing {
			missing = append(missing, i)
		}
	}
	return missing
}

// noteUnflushedRead makes a pipeline depend on a group, unless it depends on a later one or on one that has failed. It needs t.mu.
func (t *Table) noteUnflushedRead(p *table.Pipeline, g *group) {
	if p.Unflushed != table.Flush(t.open) && !readFailedFlush(p) {
		p.Unflushed = g
	}
}

func (t *Table) getFromPebble(keys []table.Key, values [][]byte, missing []int) error {
	return t.view(nil, nil, func(v view) error {
		var want []byte
		for _, i := range missing {
			want, values[i] = appendKey(want[:0], itemSpace, keys[i].PK, keys[i].SK), nil
			if v.SeekPrefixGE(want) {
				values[i] = bytes.Clone(v.Value())
			}
			if err := v.Error(); err != nil {
				return err
			}
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if v.flushes == t.flushes { // otherwise the values may be out of date already
			for _, i := range missing {
				t.cache.putItem(keys[i], values[i])
			}
		}
		return nil
	})
}

// flushed returns the encoding of an item that has no unflushed commit, or nil. It needs t.mu.
func (t *Table) flushed(key table.Key) ([]byte, error) {
	if value, cached := t.cache.items.Get(key); cached {
		return value, nil
	}
	if end, err := t.endOf(sectionOf(key)); err != nil || key.SK > end {
		return nil, err
	}
	value, closer, err := t.db.Get(itemKey(key))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, t.folder.disk.readFailed(err)
	}
	return bytes.Clone(value), closer.Close()
}

// endOf returns a sort key that no flushed item of a section exceeds. It needs t.mu.
func (t *Table) endOf(in section) (string, error) {
	if end, known := t.cache.ends.Get(in); known {
		return end, nil
	}
	partition := itemSpace.key(in.pk)
	keys, err := t.db.NewIter(&pebble.IterOptions{LowerBound: partition, UpperBound: append(slices.Clip(partition), in.first+1)})
	if err != nil {
		return "", err
	}
	var last table.Key
	if keys.Last() {
		last, err = decodeItemKey(keys.Key()[spaceSize:])
	}
	if err := errors.Join(err, keys.Close()); err != nil {
		return "", t.folder.disk.readFailed(err)
	}
	t.cache.ends.Add(in, last.SK)
	return last.SK, nil
}
