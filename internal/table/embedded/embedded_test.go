package embedded

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	bolt "go.etcd.io/bbolt"
	"pgregory.net/rapid"

	"github.com/threadroom/threadroom/internal/table"
)

func open(tb testing.TB, dir string) *Table {
	tb.Helper()
	t, err := Open(dir, Options{})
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

func sortKeys(tb testing.TB, t *Table) (keys []string) {
	tb.Helper()
	require.NoError(tb, t.Scan(tb.Context(), func(item table.Item) error {
		keys = append(keys, item.SK)
		return nil
	}))
	return keys
}

// flushes counts the transactions that have reached the file.
func flushes(tb testing.TB, t *Table) (n int) {
	tb.Helper()
	require.NoError(tb, t.db.View(func(tx *bolt.Tx) error {
		n = tx.ID()
		return nil
	}))
	return n
}

func requireWhole(tb testing.TB, t *Table) {
	tb.Helper()
	require.NoError(tb, t.db.View(func(tx *bolt.Tx) (last error) {
		for err := range tx.Check() {
			last = err
		}
		return last
	}))
}

func TestFolderInUseIsNamedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, start := t.TempDir(), time.Now()
		first := open(t, dir)
		commitNow(t, first, put("a", ""))

		_, err := Open(dir, Options{})
		require.ErrorContains(t, err, dir+" is in use")
		require.Zero(t, time.Since(start))

		require.NoError(t, first.Close())
		require.Equal(t, []string{"a"}, sortKeys(t, open(t, dir)))
	})
}

func TestFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := filepath.Join(t.TempDir(), "new", "data")
	open(t, dir)
	for path, want := range map[string]os.FileMode{dir: 0o700, filepath.Join(dir, fileName): 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, want, info.Mode().Perm())
	}
}

func TestOpenRefusesWhatItCannotRead(t *testing.T) {
	for want, spoil := range map[string]func(*bolt.Tx) error{
		"use a newer release":        func(tx *bolt.Tx) error { return tx.Bucket(metaBucket).Put(versionKey, []byte("2")) },
		"is damaged":                 func(tx *bolt.Tx) error { return tx.DeleteBucket(streamBucket) },
		"not a Threadroom data file": func(tx *bolt.Tx) error { return tx.DeleteBucket(metaBucket) },
	} {
		dir := t.TempDir()
		tbl := open(t, dir)
		require.NoError(t, tbl.db.Update(spoil))
		require.NoError(t, tbl.Close())
		_, err := Open(dir, Options{})
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, dir)
	}
}

func TestLayoutIsAsReleased(t *testing.T) {
	tbl := open(t, t.TempDir())
	commitNow(t, tbl, table.Write{Item: table.Item{
		Key: table.Key{PK: "p\x00", SK: "s"}, Format: 1, Rev: "rev", Data: []byte("data"), Count: -2, Expires: 300,
		Threads: table.IndexKey{PK: "t", SK: "T"}, Due: table.IndexKey{PK: "d", SK: "DD"}, Listings: table.IndexKey{PK: "l", SK: "L"},
	}})
	got := map[string][2]string{}
	require.NoError(t, tbl.db.View(func(tx *bolt.Tx) error {
		return tx.ForEach(func(name []byte, b *bolt.Bucket) error {
			k, v := b.Cursor().First()
			got[string(name)] = [2]string{string(k), string(v)}
			return nil
		})
	}))
	const key = "p\x00\xff\x00\x01s\x00\x01"
	require.Equal(t, map[string][2]string{
		"meta":     {"version", "1"},
		"items":    {key, "\x02\x03\xd8\x04" + "\x06\x02\x02\x02\x04\x02\x02" + "revtTdDDlL" + "data"},
		"threads":  {"t\x00\x01T\x00\x01" + key},
		"due":      {"d\x00\x01DD\x00\x01" + key},
		"listings": {"l\x00\x01L\x00\x01" + key},
		"expiry":   {"\x00\x00\x00\x00\x00\x00\x01\x2c" + key},
		"stream":   {},
	}, got)
}

func TestTuplesSortAsTheirTextsDo(t *testing.T) {
	pair := rapid.SliceOfN(rapid.StringOfN(rapid.RuneFrom([]rune("\x00\x01aÿ😀")), 0, 4, -1), 2, 2)
	rapid.Check(t, func(t *rapid.T) {
		a, b := pair.Draw(t, "a"), pair.Draw(t, "b")
		require.Equal(t, slices.Compare(a, b), slices.Compare(tuple(a...), tuple(b...)))
		key, err := decodeItemKey(tuple(a...))
		require.NoError(t, err)
		require.Equal(t, table.Key{PK: a[0], SK: a[1]}, key)
	})
}

func TestTruncatedItemIsAnError(t *testing.T) {
	b := encodeItem(&table.Item{Rev: "rev", Expires: 1 << 40, Due: table.IndexKey{PK: "d", SK: "D"}})
	for n := range b {
		_, err := decodeItem(table.Key{}, b[:n])
		require.ErrorIs(t, err, errDamaged)
	}
}

func TestWaitingCommitsShareOneFlushAndFailAlone(t *testing.T) {
	tbl := open(t, t.TempDir())
	before := flushes(t, tbl)
	commits := [][]table.Write{
		{put("a", "")},
		{put("b", ""), put("a", "")}, // loses to the first
		{put("c", ""), put("a", "1")},
		{put("d", "missing")},
	}
	waiting := func() int {
		tbl.mu.Lock()
		defer tbl.mu.Unlock()
		if tbl.pending == nil {
			return 0
		}
		return len(tbl.pending.commits)
	}

	tbl.writer.Lock() // as while the group before is flushed
	var wg sync.WaitGroup
	results := make([]error, len(commits))
	for i, writes := range commits {
		wg.Go(func() { results[i] = tbl.Commit(t.Context(), "", writes) })
		for waiting() <= i {
			runtime.Gosched()
		}
	}
	tbl.writer.Unlock()
	wg.Wait()

	require.Equal(t, []error{nil, table.ErrCondition, nil, table.ErrCondition}, results)
	require.Equal(t, []string{"a", "c"}, sortKeys(t, tbl))
	require.Equal(t, before+1, flushes(t, tbl))

	require.ErrorIs(t, tbl.Commit(t.Context(), "", commits[3]), table.ErrCondition)
	require.Equal(t, before+1, flushes(t, tbl), "a refusal costs no flush")
}

func TestCommitsWaitForNoClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tbl, start := open(t, t.TempDir()), time.Now()
		var wg sync.WaitGroup
		for i := range 64 {
			wg.Go(func() { assert.NoError(t, tbl.Commit(t.Context(), "", []table.Write{put(strconv.Itoa(i), "")})) })
		}
		wg.Wait()
		require.Len(t, sortKeys(t, tbl), 64)
		require.Zero(t, time.Since(start))
	})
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

	require.NoError(t, tbl.Expire(time.Unix(100, 0)))
	require.Equal(t, []string{"extended", "kept", "now"}, sortKeys(t, tbl))
	page, err := tbl.Query(t.Context(), table.Query{Index: table.Due, PK: "due"})
	require.NoError(t, err)
	require.Len(t, page.Items, 3)

	before := flushes(t, tbl)
	require.NoError(t, tbl.Expire(time.Unix(100, 0)))
	require.Equal(t, before, flushes(t, tbl))
}

// A test cannot make a flush fail, so these report a failure for a transaction
// that did, or did not, get as far as the switch.
func TestFailedFlush(t *testing.T) {
	t.Run("before the switch writes nothing and the table goes on", func(t *testing.T) {
		tbl := open(t, t.TempDir())
		err := tbl.commitFailed(flushes(t, tbl)+1, &os.PathError{Op: "write", Err: fullErrnos[0]})
		require.ErrorIs(t, err, table.ErrFull)
		err = tbl.commitFailed(flushes(t, tbl)+1, syscall.EIO)
		require.ErrorIs(t, err, syscall.EIO)
		require.NotErrorIs(t, err, table.ErrUnknown)
		require.NotErrorIs(t, err, table.ErrFull)
		commitNow(t, tbl, put("a", ""))
	})
	t.Run("after the switch is unknown and stops the table until it is reopened", func(t *testing.T) {
		dir := t.TempDir()
		tbl := open(t, dir)
		commitNow(t, tbl, put("a", ""))
		err := tbl.commitFailed(flushes(t, tbl), fullErrnos[0])
		require.ErrorIs(t, err, table.ErrUnknown)
		require.NotErrorIs(t, err, table.ErrFull)

		_, err = tbl.Get(t.Context(), []table.Key{{PK: "p", SK: "a"}})
		require.ErrorContains(t, err, "restart")
		require.ErrorContains(t, tbl.Commit(t.Context(), "", []table.Write{put("b", "")}), "restart")

		require.NoError(t, tbl.Close())
		commitNow(t, open(t, dir), put("b", ""))
	})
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

func TestTheOldStreamIsForgottenOnlyOnceItIsTaken(t *testing.T) {
	tbl, key := open(t, t.TempDir()), table.Key{PK: "p", SK: "s"}
	require.NoError(t, tbl.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(streamBucket).Put(itemKey(key), nil) }))
	require.ErrorIs(t, tbl.DrainOldStream(func([]table.Change) error { return table.ErrFull }), table.ErrFull)
	var taken []table.Change
	for range 2 {
		require.NoError(t, tbl.DrainOldStream(func(changes []table.Change) error {
			taken = append(taken, changes...)
			return nil
		}))
	}
	require.Equal(t, []table.Change{{Key: key}}, taken)
}
