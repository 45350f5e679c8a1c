package embedded

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/threadroom/threadroom/internal/table"
)

// Pebble never overwrites: a deleted item stays in its file until that file is merged with the one
// that holds the deletion. So each flush notes the partitions where it erased something, and Compact merges those.

const (
	// maxRanges limits the ranges of one compaction, because each can make Pebble merge its newest files again.
	maxRanges = 64
	// removalTimeout is how long a compaction waits for old files to be removed.
	removalTimeout = 30 * time.Second
)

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
// It rewrites the files that hold the partitions where that happened. The table can be used meanwhile.
func (t *Table) Compact(ctx context.Context) error {
	if err := t.Health(ctx); err != nil {
		return err
	}
	return t.folder.disk.unlessStuck(func() error {
		t.compacting.Lock()
		defer t.compacting.Unlock()
		t.folder.disk.mergeFailed.Store(nil) // there may be space by now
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

// rewrite merges the files that hold keys with the prefixes, and waits until the old files are gone. It needs t.compacting.
func (t *Table) rewrite(ctx context.Context, prefixes []string) error {
	oldLogs, err := t.folder.files(logSuffix)
	if err != nil {
		return err
	}
	if err := t.db.Flush(); err != nil {
		return err
	}
	levels, err := t.db.SSTables()
	if err != nil {
		return err
	}
	for _, part := range splitAroundFiles(prefixes, slices.Concat(levels...)) {
		if err := t.db.Compact(ctx, []byte(part[0]), append([]byte(part[len(part)-1]), afterAll), false); err != nil {
			return err
		}
	}
	// A backup keeps the old files in use, for however long it takes.
	t.backups.Lock()
	t.backups.Unlock() //nolint:staticcheck // this only waits
	tables, err := t.folder.files(tableSuffix)
	if err != nil {
		return err
	}
	return t.awaitRemoval(ctx, slices.Concat(oldLogs, tables))
}

// splitAroundFiles splits sorted prefixes into ranges, so as to leave out the most bytes of files that lie between them.
func splitAroundFiles(prefixes []string, files []pebble.SSTableInfo) (ranges [][]string) {
	spared := map[int]uint64{} // by the position of the prefix after the files
	for _, file := range files {
		first, last := string(file.Smallest.UserKey), string(file.Largest.UserKey)
		next, _ := slices.BinarySearch(prefixes, first)
		if next > 0 && next < len(prefixes) && !strings.HasPrefix(first, prefixes[next-1]) && last < prefixes[next] {
			spared[next] += file.Size
		}
	}
	cuts := slices.SortedFunc(maps.Keys(spared), func(a, b int) int { return cmp.Compare(spared[b], spared[a]) })
	cuts = append(cuts[:min(len(cuts), maxRanges-1)], len(prefixes))
	slices.Sort(cuts)
	start := 0
	for _, end := range cuts {
		ranges, start = append(ranges, prefixes[start:end]), end
	}
	return ranges
}

// awaitRemoval waits until each of some files is either in use or gone. Pebble removes a file in the background, after its last reader.
func (t *Table) awaitRemoval(ctx context.Context, names []string) error {
	for timeout := time.After(removalTimeout); ; {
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
		case <-timeout:
			return &table.Outage{Notice: "the old data file " + names[0] + " cannot be removed: see whether another program has it open", Cause: os.ErrDeadlineExceeded}
		case <-time.After(5 * time.Millisecond):
		}
	}
}
