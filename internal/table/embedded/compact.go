package embedded

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/threadroom/threadroom/internal/table"
)

// Pebble never overwrites: a deleted item stays in its file until that file is merged with the one
// that holds the deletion. So each flush notes the partitions where it erased something, and Compact merges those.

// maxRanges limits how often one compaction rewrites a file, when many partitions share it.
const maxRanges = 64

// noteErased notes the partitions that hold what a write erases. An item that expires holds
// no text, and sockets delete many of those, so they are left to Pebble's own compactions.
func (g *group) noteErased(w *table.Write, stored *table.Item) {
	deletes := w.Op == table.Delete && stored != nil && stored.Expires == 0
	if deletes || w.Erases {
		g.erased[string(itemSpace.key(w.Item.PK))] = true
	}
	for _, index := range table.Indexes {
		if deletes && stored.In(index).PK != "" {
			g.erased[string(spaceOf(index).key(stored.In(index).PK))] = true
		}
	}
}

// putErased stores a flush's note in that same flush, so that it survives a crash. The value is a list of key prefixes.
func putErased(batch *pebble.Batch, flush uint64, prefixes map[string]bool) error {
	var list []byte
	for prefix := range prefixes {
		list = append(list, prefix...)
	}
	return batch.Set(binary.BigEndian.AppendUint64(erasedSpace.key(), flush), list, nil)
}

// erased returns the keys of the notes, and the sorted prefixes that they list.
func (t *Table) erased() (notes [][]byte, prefixes []string, _ error) {
	listed := map[string]bool{}
	low, high := erasedSpace.bounds()
	err := t.view(low, high, func(v view) error {
		for v.First(); v.Valid(); v.Next() {
			notes = append(notes, bytes.Clone(v.Key()))
			for prefix := range strings.SplitAfterSeq(string(v.Value()), terminator) {
				listed[prefix] = true
			}
		}
		return nil
	})
	delete(listed, "")
	return notes, slices.Sorted(maps.Keys(listed)), err
}

// Compact removes from the folder's files what has been deleted or erased, and gives the space back.
// Its cost depends on the partitions where that happened. The table can be used meanwhile.
func (t *Table) Compact(ctx context.Context) error {
	if err := t.Health(ctx); err != nil {
		return err
	}
	return t.folder.disk.unlessStuck(func() error {
		t.longJob.Lock()
		defer t.longJob.Unlock()
		notes, prefixes, err := t.erased()
		if err != nil || len(notes) == 0 {
			return err
		}
		if err := t.rewrite(ctx, prefixes); err != nil {
			return errors.Join(t.folder.disk.outage(), err)
		}
		return t.drop(ctx, notes)
	})
}

// rewrite merges the files that hold keys with the prefixes, and waits until the old files are gone. It needs t.longJob.
func (t *Table) rewrite(ctx context.Context, prefixes []string) error {
	oldLogs, err := t.folder.files(logSuffix)
	if err != nil {
		return err
	}
	if err := t.db.Flush(); err != nil {
		return err
	}
	for part := range slices.Chunk(prefixes, len(prefixes)/maxRanges+1) {
		if err := t.db.Compact(ctx, []byte(part[0]), append([]byte(part[len(part)-1]), afterAll), false); err != nil {
			return err
		}
	}
	tables, err := t.folder.files(tableSuffix)
	if err != nil {
		return err
	}
	return t.awaitRemoval(ctx, slices.Concat(oldLogs, tables))
}

// awaitRemoval waits until each of some files is either in use or gone. Pebble removes a file in the background, after its last reader.
func (t *Table) awaitRemoval(ctx context.Context, names []string) error {
	for {
		levels, err := t.db.SSTables()
		if err != nil {
			return err
		}
		present, err := t.folder.files("")
		if err != nil {
			return err
		}
		obsolete := map[string]bool{}
		for _, name := range present {
			obsolete[name] = true
		}
		for _, file := range slices.Concat(levels...) {
			delete(obsolete, file.BackingSSTNum.String()+tableSuffix)
		}
		if names = slices.DeleteFunc(names, func(name string) bool { return !obsolete[name] }); len(names) == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * time.Millisecond):
		}
	}
}
