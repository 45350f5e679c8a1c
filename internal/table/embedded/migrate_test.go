package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"

	"github.com/threadroom/threadroom/internal/table"
)

var undelivered = table.Key{PK: "p", SK: "undelivered"}

// oldFolder returns a folder of layout 1, and its items. test/operations opens one that the first release itself wrote.
func oldFolder(t *testing.T) (dir string, items []table.Item) {
	dir = t.TempDir()
	db, err := bolt.Open(filepath.Join(dir, markerFile), 0o600, &bolt.Options{NoSync: true})
	require.NoError(t, err)
	require.NoError(t, db.Update(func(tx *bolt.Tx) error {
		store := func(bucket string, k, v []byte) {
			b, err := tx.CreateBucketIfNotExists([]byte(bucket))
			require.NoError(t, err)
			require.NoError(t, b.Put(k, v))
		}
		store("meta", []byte("version"), []byte("1"))
		store(oldStreamBucket, itemKey(undelivered)[spaceSize:], nil)
		for i := range 100 {
			at := table.IndexKey{PK: "index", SK: fmt.Sprint(i)}
			item := table.Item{Key: table.Key{PK: "p", SK: fmt.Sprintf("%03d", i)}, Rev: "1", Data: noise(i, 200), Expires: 100, Threads: at, Due: at, Listings: at}
			items = append(items, item)
			store(oldItemsBucket, itemKey(item.Key)[spaceSize:], encodeItem(&item))
			store(oldExpiryBucket, expiryKey(item.Expires, item.Key)[spaceSize:], nil)
			for _, index := range table.Indexes {
				store(string(index), entryKey(index, at, item.Key)[spaceSize:], nil)
			}
		}
		return nil
	}))
	require.NoError(t, db.Close())
	return dir, items
}

func TestAMigrationSurvivesAKillAtAnyPoint(t *testing.T) {
	dir, want := oldFolder(t)
	var mu sync.Mutex
	var kills []map[string][]byte
	disk := newHooked(vfs.Default)
	disk.set(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			mu.Lock()
			defer mu.Unlock()
			kills = append(kills, readFolder(t, dir))
		}
		return nil
	})
	require.NoError(t, openWith(t, dir, Options{NoSync: true, fs: disk}).Close())
	require.Greater(t, len(kills), 30)

	for i, files := range append(kills, readFolder(t, dir)) {
		if testing.Short() && i%4 != 0 {
			continue
		}
		tbl := open(t, writeFolder(t, files))
		require.Equal(t, want, allItems(t, tbl), "killed at write %d", i)
		for _, index := range table.Indexes {
			page, err := tbl.Query(t.Context(), table.Query{Index: index, PK: "index"})
			require.NoError(t, err)
			require.Len(t, page.Items, len(want))
		}
		require.NoError(t, tbl.Close())
	}
}

func TestAMigrationOnAFullDiskChangesNothing(t *testing.T) {
	dir, want := oldFolder(t)
	before, disk := readFolder(t, dir)[markerFile], newHooked(vfs.Default)
	disk.set(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileWrite && filepath.Ext(op.Path) == tableSuffix {
			return fullErrnos[0]
		}
		return nil
	})
	_, err := Open(dir, Options{NoSync: true, fs: disk})
	requireOutage(t, err, "disk is full")
	require.Equal(t, before, readFolder(t, dir)[markerFile])
	require.Equal(t, want, allItems(t, open(t, writeFolder(t, readFolder(t, dir)))), "in a new process")
}

func TestAMigrationWaitsForTheOldServerToStop(t *testing.T) {
	dir, _ := oldFolder(t)
	running, err := bolt.Open(filepath.Join(dir, markerFile), 0o600, nil)
	require.NoError(t, err)
	_, err = Open(dir, Options{NoSync: true})
	require.ErrorContains(t, err, "in use")
	require.NoError(t, running.Close())

	disk := newHooked(vfs.Default)
	disk.set(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpRename && filepath.Base(op.Path) == scratchFile && canReplaceOpenFile {
			_, err := bolt.Open(filepath.Join(dir, markerFile), 0o600, &bolt.Options{Timeout: 1})
			assert.ErrorContains(t, err, "timeout", "the first release must not write to a file that has been copied")
		}
		return nil
	})
	require.NoError(t, openWith(t, dir, Options{NoSync: true, fs: disk}).Close())
	_, err = bolt.Open(filepath.Join(dir, markerFile), 0o600, nil)
	require.Error(t, err, "the first release must not start an empty table here")
}

func TestADamagedOldFileIsRefusedAndKept(t *testing.T) {
	dir, want := oldFolder(t)
	whole, page := readFolder(t, dir)[markerFile], os.Getpagesize()
	spoiled := [][]byte{{}, whole[:3*page], []byte("not a database")}
	for at := 2 * page; at < len(whole); at += page {
		spoiled = append(spoiled, append(append(whole[:at:at], noise(at, page)...), whole[at+page:]...))
	}
	refusals := 0
	for _, data := range spoiled {
		dir := writeFolder(t, map[string][]byte{markerFile: data})
		got, err := readWhole(t, dir)
		if err == nil { // the page was not in use
			require.Equal(t, want, got)
			continue
		}
		refusals++
		requireOutage(t, err, markerFile+" is damaged")
		require.Equal(t, data, readFolder(t, dir)[markerFile])
	}
	require.Greater(t, refusals, 10)
}

func TestAnOldFileBesideATableReplacesNothing(t *testing.T) {
	old, _ := oldFolder(t)
	dir := t.TempDir()
	require.NoError(t, open(t, dir).Close())
	require.NoError(t, os.Rename(filepath.Join(old, markerFile), filepath.Join(dir, markerFile)))
	_, err := Open(dir, Options{})
	requireOutage(t, err, "move the folder away")
}

func TestTheOldStreamIsForgottenOnlyOnceItIsTaken(t *testing.T) {
	dir, _ := oldFolder(t)
	tbl, refusal := open(t, dir), errors.New("not now")
	require.ErrorIs(t, tbl.DrainOldStream(t.Context(), func([]table.Change) error { return refusal }), refusal)
	var taken []table.Change
	for range 2 {
		require.NoError(t, tbl.DrainOldStream(t.Context(), func(changes []table.Change) error {
			taken = append(taken, changes...)
			return nil
		}))
	}
	require.Equal(t, []table.Change{{Key: undelivered}}, taken)
}
