package embedded

import (
	"errors"
	"runtime"

	"github.com/cockroachdb/pebble/v2"

	"github.com/threadroom/threadroom/internal/table"
)

// flushLoop writes one group after another. No caller writes to Pebble itself, so none is stuck if the disk is.
func (t *Table) flushLoop() {
	for range t.wake {
		// Let the writers that are ready to run join this flush. If there are none, it costs no time.
		runtime.Gosched()
		var err error
		if t.readOnly {
			err = t.makeWritable()
		}
		if t.skipped.Load() >= maxSkipped {
			t.dropOldVersions()
		}
		g := t.beginFlush()
		if g == nil {
			continue
		}
		wrote := false
		if err == nil {
			wrote, err = t.write(g)
		}
		t.endFlush(g, wrote, err)
		if wrote {
			t.countFile.write(t.flushes)
		}
	}
}

// wakeFlusher needs t.mu.
func (t *Table) wakeFlusher() {
	if t.closing {
		return
	}
	select {
	case t.wake <- struct{}{}:
	default:
	}
}

// beginFlush takes the open group, if there is one.
func (t *Table) beginFlush() *group {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flushing, t.open = t.open, nil
	return t.flushing
}

// write stores a group durably. After an error nothing has been written.
func (t *Table) write(g *group) (wrote bool, err error) {
	batch := t.db.NewBatch()
	defer batch.Close() //nolint:errcheck // it only returns the batch to a pool
	if err := g.addTo(batch, t.flushes); err != nil {
		return false, err
	}
	if err := t.folder.disk.reserve(batch.Len()); err != nil || batch.Empty() {
		return false, err
	}
	if err := countFlush(batch); err != nil {
		return false, err
	}
	// Pebble shows a batch to readers before it is on disk, so they get the table as it is now.
	// This is an iterator and not a snapshot, because a snapshot would make Pebble keep erased text.
	stable, err := t.db.NewIter(nil)
	if err != nil {
		return false, err
	}
	t.mu.Lock()
	t.stable = stable
	t.mu.Unlock()
	err = batch.Commit(pebble.Sync)
	return err == nil, err
}

func (g *group) addTo(batch *pebble.Batch, flushes uint64) (err error) {
	for key, v := range g.items {
		err = errors.Join(err, replace(batch, key, v.before, v.after))
	}
	for _, key := range g.dropped {
		err = errors.Join(err, batch.Delete(key, nil))
	}
	if len(g.erased) > 0 {
		err = errors.Join(err, putErased(batch, flushes, g.erased))
	}
	return err
}

// endFlush shows a group's commits to all readers, or discards them, and wakes their callers.
func (t *Table) endFlush(g *group, wrote bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stable != nil {
		_ = t.stable.Close() // it was never moved, so it has no error
	}
	t.flushing, t.stable = nil, nil
	if wrote {
		t.flushes++
		for key, v := range g.items {
			t.cache.wrote(key, v.after)
		}
	}
	if err != nil && t.open != nil { // the next group may build on this one
		t.open.end(err)
		t.open = nil
	}
	g.end(err)
}

func (g *group) end(err error) {
	g.err = err
	close(g.done)
}

// replace stores one encoding of an item in place of another, and updates the index entries that differ.
func replace(batch *pebble.Batch, key table.Key, before, after []byte) error {
	old, oldErr := peekItem(key, before)
	item, err := peekItem(key, after)
	if err != nil || oldErr != nil {
		return errors.Join(err, oldErr)
	}
	if item != nil {
		err = batch.Set(itemKey(key), after, nil)
	} else if old != nil {
		err = batch.Delete(itemKey(key), nil)
	}
	var absent table.Item
	if old == nil {
		old = &absent
	}
	if item == nil {
		item = &absent
	}
	for _, index := range table.Indexes {
		if from, to := old.In(index), item.In(index); from != to {
			err = errors.Join(err, move(batch, entryKey(index, from, key), entryKey(index, to, key)))
		}
	}
	if old.Expires != item.Expires {
		err = errors.Join(err, move(batch, expiryKey(old.Expires, key), expiryKey(item.Expires, key)))
	}
	return err
}

// move replaces one entry with another. Nil stands for no entry. An entry is set only while it is
// absent, which allows SingleDelete. Unlike Delete, that vanishes together with the entry, and leaves reads nothing to skip.
func move(batch *pebble.Batch, from, to []byte) (err error) {
	if from != nil {
		err = batch.SingleDelete(from, nil)
	}
	if to != nil {
		err = errors.Join(err, batch.Set(to, nil, nil))
	}
	return err
}
