package embedded

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

func open(tb testing.TB, dir string) *Table { return openWith(tb, dir, Options{NoSync: true}) }

func openWith(tb testing.TB, dir string, opts Options) *Table {
	tb.Helper()
	t, err := Open(dir, opts)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, t.Close()) })
	return t
}

func put(sk, ifRev string) table.Write {
	return table.Write{Item: table.Item{Key: table.Key{PK: "p", SK: sk}, Rev: "1"}, IfRev: ifRev}
}

func commitNow(tb testing.TB, t *Table, writes ...table.Write) {
	tb.Helper()
	require.NoError(tb, t.Commit(tb.Context(), "", writes))
}

func scan(tb testing.TB, t *Table) (items []table.Item, _ error) {
	err := t.Scan(tb.Context(), func(item table.Item) error {
		items = append(items, item)
		return nil
	})
	return items, err
}

func allItems(tb testing.TB, t *Table) []table.Item {
	tb.Helper()
	items, err := scan(tb, t)
	require.NoError(tb, err)
	return items
}

func sortKeys(tb testing.TB, t *Table) (keys []string) {
	tb.Helper()
	for _, item := range allItems(tb, t) {
		keys = append(keys, item.SK)
	}
	return keys
}

// noise returns text that cannot be compressed, so that a search of the files finds it.
func noise(seed, size int) []byte {
	text := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(text)
	return text
}

// counted stores an item of some size, and adds it to a counter.
func counted(sk string, size int) []table.Write {
	item, counter := put(sk, ""), put("counter", table.AnyRev)
	item.Item.Data, item.Item.Due = noise(len(sk), size), table.IndexKey{PK: "due", SK: sk}
	counter.Op, counter.Add = table.Update, 1
	return []table.Write{item, counter}
}

// requireCounted returns the keys of a table that holds only whole commits of counted.
func requireCounted(t *testing.T, tbl *Table) (keys []string) {
	t.Helper()
	var count int64
	for _, item := range allItems(t, tbl) {
		if count += item.Count; item.SK != "counter" {
			keys = append(keys, item.SK)
		}
	}
	require.EqualValues(t, len(keys), count, "a commit was applied in part")
	entries, err := tbl.Query(t.Context(), table.Query{Index: table.Due, PK: "due"})
	require.NoError(t, err)
	require.Len(t, entries.Items, len(keys))
	return keys
}

// hooked is a file system that asks a function before each operation. An error from it fails the operation.
type hooked struct {
	vfs.FS
	hook atomic.Pointer[func(errorfs.Op) error]
}

func newHooked(inner vfs.FS) *hooked {
	h := new(hooked)
	h.FS = errorfs.Wrap(inner, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if hook := h.hook.Load(); hook != nil {
			return (*hook)(op)
		}
		return nil
	}))
	return h
}

func (h *hooked) set(hook func(errorfs.Op) error) { h.hook.Store(&hook) }

func (h *hooked) clear() { h.hook.Store(nil) }

// onLog reports whether an operation is one on Pebble's log.
func onLog(op errorfs.Op, kind errorfs.OpKind) bool {
	return op.Kind == kind && strings.HasSuffix(op.Path, logSuffix)
}

// readFolder returns the files under dir, by their relative paths. It leaves out those that vanish meanwhile.
func readFolder(tb testing.TB, dir string) map[string][]byte {
	files := map[string][]byte{}
	require.NoError(tb, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			if data, err = os.ReadFile(filepath.Join(dir, path)); err == nil {
				files[path] = data
			}
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return files
}

func writeFolder(tb testing.TB, files map[string][]byte) (dir string) {
	dir = tb.TempDir()
	for path, data := range files {
		require.NoError(tb, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700))
		require.NoError(tb, os.WriteFile(filepath.Join(dir, path), data, 0o600))
	}
	return dir
}

func requireOutage(tb testing.TB, err error, notice string) {
	tb.Helper()
	outage, ok := errors.AsType[*table.Outage](err)
	require.True(tb, ok, "not an outage: %v", err)
	require.Contains(tb, outage.Notice, notice)
}
