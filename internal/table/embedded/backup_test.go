package embedded

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/require"
)

// busyWriter commits between the writes of a backup.
type busyWriter struct {
	bytes.Buffer
	between func()
}

func (w *busyWriter) Write(p []byte) (int, error) {
	w.between()
	return w.Buffer.Write(p)
}

func backupFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "backup.zip")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

func TestABackupIsOneMomentOfATableInUse(t *testing.T) {
	tbl, commits := open(t, t.TempDir()), 0
	commit := func() {
		commits++
		writes := counted(fmt.Sprint(commits), 0)
		writes[0].Item.Data = noise(commits, 4<<10)
		commitNow(t, tbl, writes...)
	}
	for range 50 {
		commit()
	}
	want, out := allItems(t, tbl), &busyWriter{between: commit}
	require.NoError(t, tbl.Backup(t.Context(), out))
	require.Greater(t, commits, 52)

	path, dir := backupFile(t, out.Bytes()), filepath.Join(t.TempDir(), "new")
	items, err := Restore(t.Context(), path, dir, Options{NoSync: true})
	require.NoError(t, err)
	require.Len(t, want, items)
	_, err = Restore(t.Context(), path, dir, Options{NoSync: true})
	require.ErrorContains(t, err, "already holds a store")
	restored := open(t, dir)
	require.Equal(t, want, allItems(t, restored))
	requireCounted(t, restored)
}

func TestADamagedBackupRestoresNothing(t *testing.T) {
	tbl := open(t, t.TempDir())
	commitNow(t, tbl, counted("a", 2000)...)
	var out bytes.Buffer
	require.NoError(t, tbl.Backup(t.Context(), &out))
	refusals := 0
	for how, data := range spoilings(out.Bytes(), 8) {
		path, dir := backupFile(t, data), t.TempDir()
		_, checked := CheckBackup(t.Context(), path)
		if _, err := Restore(t.Context(), path, dir, Options{NoSync: true}); err == nil {
			require.Equal(t, allItems(t, tbl), allItems(t, open(t, dir)), how)
			continue
		}
		refusals++
		require.ErrorContains(t, checked, path, how)
		require.False(t, Exists(dir), how)
	}
	require.Greater(t, refusals, 8)
}

func TestAKilledRestoreIsNoEmptyTable(t *testing.T) {
	tbl := open(t, t.TempDir())
	commitNow(t, tbl, put("a", ""))
	var out bytes.Buffer
	require.NoError(t, tbl.Backup(t.Context(), &out))
	path, dir, disk := backupFile(t, out.Bytes()), t.TempDir(), newHooked(vfs.Default)
	var killed map[string][]byte
	disk.set(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && filepath.Ext(op.Path) == tableSuffix {
			killed = readFolder(t, dir)
		}
		return nil
	})
	_, err := Restore(t.Context(), path, dir, Options{NoSync: true, fs: disk})
	require.NoError(t, err)

	dir = writeFolder(t, killed)
	_, err = Open(dir, Options{})
	require.ErrorContains(t, err, "did not finish")
	_, err = Restore(t.Context(), path, dir, Options{NoSync: true})
	require.NoError(t, err)
	require.Equal(t, []string{"a"}, sortKeys(t, open(t, dir)))
}
