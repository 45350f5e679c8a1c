package embedded

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/threadroom/threadroom/internal/table"
)

func TestFolderInUseIsNamed(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	commitNow(t, first, put("a", ""))

	_, err := Open(dir, Options{})
	require.ErrorContains(t, err, dir+" is in use")

	require.NoError(t, first.Close())
	require.ErrorIs(t, first.Commit(t.Context(), "", []table.Write{put("b", "")}), errClosed)
	_, err = first.Get(t.Context(), []table.Key{put("a", "").Item.Key})
	require.ErrorIs(t, err, errClosed)
	require.Equal(t, []string{"a"}, sortKeys(t, open(t, dir)))
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := filepath.Join(t.TempDir(), "new", "data")
	open(t, dir)
	for path, want := range map[string]os.FileMode{dir: 0o700, filepath.Join(dir, tableDir): 0o700} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, want, info.Mode().Perm())
	}
}

func TestALaterLayoutIsRefused(t *testing.T) {
	for _, version := range []string{"3", "10"} {
		dir := writeFolder(t, map[string][]byte{markerFile: []byte(markerStart + version + "\n")})
		_, err := Open(dir, Options{})
		require.ErrorContains(t, err, "use a newer release")
		require.ErrorContains(t, err, dir)
	}
}

func TestLayoutDoesNotChange(t *testing.T) {
	tbl := open(t, t.TempDir())
	commitNow(t, tbl, table.Write{Erases: true, Item: table.Item{
		Key: table.Key{PK: "p\x00", SK: "s"}, Format: 1, Rev: "rev", Data: []byte("data"), Count: -2, Expires: 300,
		Threads: table.IndexKey{PK: "t", SK: "T"}, Due: table.IndexKey{PK: "d", SK: "DD"}, Listings: table.IndexKey{PK: "l", SK: "L"},
	}})
	got := map[string]string{}
	require.NoError(t, tbl.view(nil, nil, func(v view) error {
		for v.First(); v.Valid(); v.Next() {
			got[string(v.Key())] = string(v.Value())
		}
		return nil
	}))
	const key = "p\x00\xff\x00\x01s\x00\x01"
	require.Equal(t, map[string]string{
		"i" + key:                                 "\x02\x03\xd8\x04" + "\x06\x02\x02\x02\x04\x02\x02" + "revtTdDDlL" + "data",
		"tt\x00\x01T\x00\x01" + key:               "",
		"dd\x00\x01DD\x00\x01" + key:              "",
		"ll\x00\x01L\x00\x01" + key:               "",
		"x\x00\x00\x00\x00\x00\x00\x01\x2c" + key: "",
		"e\x00\x00\x00\x00\x00\x00\x00\x00":       "ip\x00\xff\x00\x01",
		"f":                                       "\x01",
	}, got)
}

func TestTuplesSortAsTheirTextsDo(t *testing.T) {
	pair := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("\x00\x01aÿ😀")), 0, 4, -1), 2, 2)
	rapid.Check(t, func(t *rapid.T) {
		a, b := pair.Draw(t, "a"), pair.Draw(t, "b")
		require.Equal(t, slices.Compare(a, b), slices.Compare(appendTuple(nil, a...), appendTuple(nil, b...)))
		key, err := decodeItemKey(appendTuple(nil, a...))
		require.NoError(t, err)
		require.Equal(t, table.Key{PK: a[0], SK: a[1]}, key)
	})
}

func TestTruncatedItemIsAnError(t *testing.T) {
	b := encodeItem(&table.Item{Rev: "rev", Expires: 1 << 40, Due: table.IndexKey{PK: "d", SK: "D"}})
	for n := range b {
		_, err := decodeItem(table.Key{}, b[:n])
		require.ErrorIs(t, err, errEncoding)
	}
}

func TestExpireRemovesOnlyWhatHasExpired(t *testing.T) {
	tbl := open(t, t.TempDir())
	expiring := func(sk string, at int64) table.Write {
		w := put(sk, table.AnyRev)
		w.Item.Expires, w.Item.Due = at, table.IndexKey{PK: "due", SK: sk}
		return w
	}
	var backlog []table.Write
	for i := range 2*expireBatch + 1 {
		backlog = append(backlog, expiring(fmt.Sprint("old ", i), 99))
	}
	for writes := range slices.Chunk(backlog, table.MaxWrites) {
		commitNow(t, tbl, writes...)
	}
	commitNow(t, tbl, expiring("extended", 50), expiring("kept", 50), expiring("now", 100))
	commitNow(t, tbl, expiring("extended", 200), expiring("kept", 0))

	require.NoError(t, tbl.Expire(t.Context(), time.Unix(100, 0)))
	require.Equal(t, []string{"extended", "kept", "now"}, sortKeys(t, tbl))
	page, err := tbl.Query(t.Context(), table.Query{Index: table.Due, PK: "due"})
	require.NoError(t, err)
	require.Len(t, page.Items, 3)

	before := tbl.flushes
	require.NoError(t, tbl.Expire(t.Context(), time.Unix(100, 0)))
	require.Equal(t, before, tbl.flushes)
}

func TestPageEndsWithoutLookingAhead(t *testing.T) {
	tbl := open(t, t.TempDir())
	for i := range 3 {
		w := put(strconv.Itoa(i), "")
		w.Item.Data = make([]byte, 390<<10)
		commitNow(t, tbl, w)
	}
	for _, q := range []table.Query{{PK: "p"}, {PK: "p", From: "2", Limit: 1}} {
		page, err := tbl.Query(t.Context(), q)
		require.NoError(t, err)
		require.Equal(t, "2", page.Items[len(page.Items)-1].SK)
		require.True(t, page.More, "as in DynamoDB, although no item follows")
	}
}

func TestReadsDoNotKeepSkippingOldVersions(t *testing.T) {
	tbl := open(t, t.TempDir())
	for i := range 500 {
		w := put("root", table.AnyRev)
		w.Item.Listings = table.IndexKey{PK: "threads", SK: strconv.Itoa(i)}
		commitNow(t, tbl, w)
	}
	steps := func(in space) (n uint64) {
		low, high := in.bounds()
		require.NoError(t, tbl.view(low, high, func(v view) error {
			for v.Last(); v.Valid(); {
				v.Prev()
			}
			n = v.Stats().InternalStats.PointCount
			return nil
		}))
		return n
	}
	require.Greater(t, steps(itemSpace), uint64(400))
	require.Eventually(t, func() bool {
		_, err := tbl.Query(t.Context(), table.Query{PK: "p", Descending: true})
		return err == nil && steps(itemSpace) < 5 && steps(listingsSpace) < 5
	}, time.Minute, time.Millisecond)
}
