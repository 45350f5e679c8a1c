package embedded

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

// textsIn counts how many of the first n texts of noise are in a folder's files, and those files' bytes.
func textsIn(t *testing.T, dir string, n int) (found, size int) {
	var all []byte
	for _, data := range readFolder(t, dir) {
		all = append(all, data...)
	}
	for i := range n {
		if bytes.Contains(all, noise(i, 100)[40:60]) {
			found++
		}
	}
	return found, len(all)
}

func TestErasedTextLeavesTheFiles(t *testing.T) {
	const erased, kept = 2 * maxRanges, 5
	write := func(i int) table.Write {
		return table.Write{IfRev: table.AnyRev, Item: table.Item{Key: table.Key{PK: fmt.Sprint("room ", i), SK: "s"}, Rev: "1", Data: noise(i, 10<<10)}}
	}
	for name, finish := range map[string]func(tbl *Table, dir string) string{
		"on request": func(tbl *Table, dir string) string { require.NoError(t, tbl.Compact(t.Context())); return dir },
		"at a stop":  func(tbl *Table, dir string) string { require.NoError(t, tbl.Close()); return dir },
		"after a kill": func(tbl *Table, dir string) string {
			require.NoError(t, tbl.db.Flush())
			require.NoError(t, tbl.awaitRemoval(t.Context(), nil))
			dir = writeFolder(t, readFolder(t, dir))
			require.NoError(t, open(t, dir).Compact(t.Context()))
			return dir
		},
	} {
		dir := t.TempDir()
		tbl := open(t, dir)
		for i := range erased + kept {
			if commitNow(t, tbl, write(i)); i == erased/2 { // half of the texts are old, and half are in the log
				require.NoError(t, tbl.db.Compact(t.Context(), []byte{0}, []byte{afterAll}, false))
			}
		}
		for i := range erased {
			w := write(i)
			if w.Op = table.Delete; i%2 == 0 {
				w.Op, w.Item.Data, w.Erases = table.Put, []byte("a tombstone"), true
			}
			commitNow(t, tbl, w)
		}
		found, before := textsIn(t, dir, erased)
		require.Greater(t, found, erased/3, "the search can find them")

		found, after := textsIn(t, finish(tbl, dir), erased+kept)
		require.Equal(t, kept, found, name)
		require.Less(t, after, before/3, name)
	}
}

func TestCompactRewritesOnlyWhereSomethingWasErased(t *testing.T) {
	tbl := open(t, t.TempDir())
	untouched := table.Write{Item: table.Item{Key: table.Key{PK: "a quiet room", SK: "s"}, Rev: "1"}}
	commitNow(t, tbl, untouched)
	require.NoError(t, tbl.db.Compact(t.Context(), []byte{0}, []byte{afterAll}, false))
	before := tbl.db.Metrics()
	commitNow(t, tbl, put("a", ""))
	commitNow(t, tbl, put("a", "1"))
	require.NoError(t, tbl.Compact(t.Context()))
	require.Equal(t, before.Flush.Count, tbl.db.Metrics().Flush.Count)

	commitNow(t, tbl, table.Write{Op: table.Delete, Item: put("a", "").Item, IfRev: "1"})
	notes, prefixes, err := tbl.erased()
	require.NoError(t, err)
	require.Len(t, notes, 1)
	require.Equal(t, []string{string(itemSpace.key("p"))}, prefixes)
	for range 2 {
		require.NoError(t, tbl.Compact(t.Context()))
		require.Equal(t, before.Flush.Count+1, tbl.db.Metrics().Flush.Count)
	}
}

func TestCompactSparesTheFilesBetweenDistantDeletes(t *testing.T) {
	tbl := open(t, t.TempDir())
	write := func(op table.Op, pk string) table.Write {
		return table.Write{Op: op, IfRev: table.AnyRev, Item: table.Item{Key: table.Key{PK: pk, SK: "s"}, Rev: "1"}}
	}
	prefixes := []string{string(itemSpace.key("a")), string(itemSpace.key("b")), string(itemSpace.key("z"))}
	require.Equal(t, [][]string{prefixes}, splitAroundFiles(prefixes, nil))
	commitNow(t, tbl, write(table.Put, "m"))
	require.NoError(t, tbl.db.Flush())
	levels, err := tbl.db.SSTables()
	require.NoError(t, err)
	file := levels[0][0]
	file.Smallest = file.Largest // leave out the count of flushes
	require.Equal(t, [][]string{prefixes[:2], prefixes[2:]}, splitAroundFiles(prefixes, []pebble.SSTableInfo{file}))
}

func TestAFileThatCannotBeRemovedAtFirstIsRemovedLater(t *testing.T) {
	tbl, disk := openHooked(t)
	commitNow(t, tbl, put("a", ""))
	commitNow(t, tbl, table.Write{Op: table.Delete, Item: put("a", "").Item, IfRev: "1"})
	disk.set(func(op errorfs.Op) error {
		if !onLog(op, errorfs.OpRemove) {
			return nil
		}
		disk.clear()
		return os.ErrPermission
	})
	require.NoError(t, tbl.Compact(t.Context()))
	require.Nil(t, disk.hook.Load(), "a removal failed")
}

func TestACompactionWithoutSpaceGivesBackWhatItTook(t *testing.T) {
	dir, disk := t.TempDir(), newHooked(vfs.Default)
	tbl := openWith(t, dir, Options{NoSync: true, fs: disk})
	commitNow(t, tbl, counted("kept", 300<<10)...)
	commitNow(t, tbl, put("deleted", ""))
	require.NoError(t, tbl.db.Compact(t.Context(), []byte{0}, []byte{afterAll}, false))
	commitNow(t, tbl, table.Write{Op: table.Delete, Item: put("deleted", "").Item, IfRev: "1"})
	require.NoError(t, tbl.db.Flush())
	tables := func() int { names, _ := tbl.folder.files(tableSuffix); return len(names) }
	before := tables()
	disk.set(func(op errorfs.Op) error { // there is space for small files only
		if info, err := os.Stat(op.Path); err == nil && op.Kind == errorfs.OpFileWrite && filepath.Ext(op.Path) == tableSuffix && info.Size() > 50<<10 {
			return fullErrnos[0]
		}
		return nil
	})

	requireOutage(t, tbl.Compact(t.Context()), "too little space")
	require.Eventually(t, func() bool { return tables() <= before }, time.Minute, time.Millisecond)
	commitNow(t, tbl, put("new", ""))
	require.NoError(t, tbl.Backup(t.Context(), io.Discard))
	disk.clear()
	require.NoError(t, tbl.Compact(t.Context()))
}
