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
				if values[i] = value; !readVoid(p) && (g == t.open || p.Unflushed != table.Flush(t.open)) {
					p.Unflushed = g
				}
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

// view is the table as it was after a number of flushes.
type view struct {
	*pebble.Iterator
	flushes uint64
}

// view calls read with the flushed keys from low up to high. A nil bound is open.
func (t *Table) view(low, high []byte, read func(view) error) error {
	t.inUse.RLock()
	defer t.inUse.RUnlock()
	v, err := t.newView(&pebble.IterOptions{LowerBound: low, UpperBound: high})
	if err != nil {
		return err
	}
	err = read(v)
	if failure := v.Close(); failure != nil { // an iterator stops at its first error, and Close returns it
		return t.folder.disk.readFailed(failure)
	}
	return err
}

func (t *Table) newView(bounds *pebble.IterOptions) (v view, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch v.flushes = t.flushes; {
	case t.db == nil:
		err = errClosed
	case t.stable != nil:
		v.Iterator, err = t.stable.Clone(pebble.CloneOptions{IterOptions: bounds})
	default:
		v.Iterator, err = t.db.NewIter(bounds)
	}
	return v, err
}

// Query implements table.Table. Its indexes never lag.
func (t *Table) Query(ctx context.Context, q table.Query) (table.Page, error) {
	if err := table.CheckQuery(q); err != nil {
		return table.Page{}, err
	}
	// Unflushed commits can be read only by key, so a pipeline waits for them.
	if table.PipelineOf(ctx) != nil {
		t.mu.Lock()
		g := cmp.Or(t.open, t.flushing)
		t.mu.Unlock()
		if g != nil {
			if err := g.Wait(ctx); err != nil {
				return table.Page{}, err
			}
		}
	}
	t.mu.Lock()
	items, cached := t.cache.page(q)
	t.mu.Unlock()
	if cached && ctx.Err() == nil {
		return table.Page{Items: slices.Clone(items)}, nil
	}
	low, high := keyRange(q)
	return t.page(ctx, q, low, high)
}

// Scan implements table.Scanner. It reads a page at a time, so visit may use the table.
func (t *Table) Scan(ctx context.Context, visit func(table.Item) error) error {
	low, high := itemSpace.bounds()
	for {
		page, err := t.page(ctx, table.Query{}, low, high)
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

// CheckFiles reads every key, those of the indexes too, so that Pebble tests their checksums.
func (t *Table) CheckFiles(ctx context.Context) error {
	return t.view(nil, nil, func(v view) error {
		for v.First(); v.Valid() && ctx.Err() == nil; v.Next() {
			v.Value()
		}
		return ctx.Err()
	})
}

// keyRange returns the stored keys that a query selects: low <= key < high.
func keyRange(q table.Query) (low, high []byte) {
	in := spaceOf(q.Index)
	low, high = in.key(q.PK), append(in.key(q.PK), afterAll)
	if q.From != "" {
		low = in.key(q.PK, q.From)
	}
	if q.To != "" {
		high = append(in.key(q.PK, q.To), afterAll)
	}
	if q.After == nil {
		return low, high
	}
	last := in.key(q.PK, q.After.In(q.Index).SK)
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

// usualLookahead is how many keys a query steps over in any case: a few for each level of files.
const usualLookahead = 16

// page reads from low up to high, with the index, direction and limit of q.
func (t *Table) page(ctx context.Context, q table.Query, low, high []byte) (page table.Page, _ error) {
	if err := ctx.Err(); err != nil || bytes.Compare(low, high) >= 0 {
		return page, err
	}
	err := t.view(low, high, func(v view) error {
		first, step := v.First, v.Next
		if q.Descending {
			first, step = v.Last, v.Prev
		}
		defer func() {
			t.noteSkipped(int64(v.Stats().InternalStats.PointCount) - 2*int64(len(page.Items)+usualLookahead))
		}()
		size := 0
		for valid := first(); valid; valid = step() {
			item, err := decodeRow(q.Index, v.Key(), v.Value())
			if err != nil {
				return err
			}
			if page.Items == nil {
				page.Items = make([]table.Item, 0, min(cmp.Or(q.Limit, 16), 64))
			}
			page.Items = append(page.Items, item)
			size += item.Size()
			if page.More = q.PageFull(len(page.Items), size); page.More {
				return nil
			}
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		if v.flushes == t.flushes && v.Error() == nil {
			t.cache.putPage(q, page.Items, size)
		}
		return nil
	})
	if err != nil {
		return table.Page{}, err
	}
	return page, nil
}

func decodeRow(index table.Index, k, v []byte) (table.Item, error) {
	if index != table.Primary {
		var at table.IndexKey
		var key table.Key
		err := decodeTuple(k[spaceSize:], &at.PK, &at.SK, &key.PK, &key.SK)
		return table.Entry(index, at, key), err
	}
	key, err := decodeItemKey(k[spaceSize:])
	if err != nil {
		return table.Item{}, err
	}
	return decodeItem(key, v)
}
