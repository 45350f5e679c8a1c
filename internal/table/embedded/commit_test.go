package embedded

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

func openHooked(t *testing.T) (*Table, *hooked) {
	disk := newHooked(vfs.NewMem())
	return openWith(t, "data", Options{fs: disk}), disk
}

// holdNext makes the next operation of a kind on the log wait for its result, which the test sends.
func holdNext(disk *hooked, kind errorfs.OpKind) (reached <-chan struct{}, result chan<- error) {
	arrived, answer := make(chan struct{}), make(chan error)
	disk.set(func(op errorfs.Op) error {
		if !onLog(op, kind) {
			return nil
		}
		disk.clear()
		close(arrived)
		return <-answer
	})
	return arrived, answer
}

// begin starts a commit, and returns once it has been accepted.
func begin(t *testing.T, tbl *Table, writes ...table.Write) <-chan error {
	accepted, result := make(chan struct{}), make(chan error, 1)
	go func() {
		result <- tbl.Commit(table.WithPipeline(t.Context(), &table.Pipeline{Accepted: func() { close(accepted) }}), "", writes)
	}()
	<-accepted
	return result
}

func sees(ctx context.Context, t *testing.T, tbl *Table, sk string) bool {
	found, err := tbl.Get(ctx, []table.Key{{PK: "p", SK: sk}})
	require.NoError(t, err)
	return len(found) == 1
}

func TestOnlyAPipelineSeesACommitBeforeItIsOnDisk(t *testing.T) {
	tbl, disk := openHooked(t)
	syncing, finish := holdNext(disk, errorfs.OpFileSyncData)
	first := begin(t, tbl, put("a", ""))
	<-syncing
	require.Eventually(t, func() bool {
		_, closer, err := tbl.db.Get(itemKey(put("a", "").Item.Key))
		return err == nil && closer.Close() == nil
	}, time.Minute, time.Millisecond, "Pebble shows it already")
	require.False(t, sees(t.Context(), t, tbl, "a"))
	require.Empty(t, sortKeys(t, tbl))

	var p table.Pipeline
	require.True(t, sees(table.WithPipeline(t.Context(), &p), t, tbl, "a"))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, p.Wait(ended), table.ErrUnknown)

	second, third := begin(t, tbl, put("b", ""), put("a", "1")), begin(t, tbl, put("b", "1"))
	require.Empty(t, first, "it is not acknowledged")
	finish <- nil
	require.Equal(t, []error{nil, nil, nil, nil}, []error{<-first, <-second, <-third, p.Wait(t.Context())})
	require.True(t, sees(t.Context(), t, tbl, "a"))
	require.EqualValues(t, 2, tbl.flushes, "the commits that waited share one")

	require.ErrorIs(t, tbl.Commit(t.Context(), "", []table.Write{put("c", ""), put("a", "")}), table.ErrCondition)
	require.Equal(t, []string{"a", "b"}, sortKeys(t, tbl))
	require.EqualValues(t, 2, tbl.flushes, "a refusal costs none")
}

func TestAFailedFlushDiscardsAllThatBuiltOnIt(t *testing.T) {
	tbl, disk := openHooked(t)
	large := put("a", "")
	large.Item.Data = make([]byte, 2*len(zeros))
	reserving, finish := holdNext(disk, errorfs.OpFileWriteAt)
	first := begin(t, tbl, large)
	<-reserving
	p := table.Pipeline{Accepted: func() {}}
	ctx := table.WithPipeline(t.Context(), &p)
	require.True(t, sees(ctx, t, tbl, "a"))
	second := begin(t, tbl, put("a", "1"))

	finish <- fullErrnos[0]
	requireOutage(t, <-first, "disk is full")
	requireOutage(t, <-second, "disk is full")
	requireOutage(t, p.Wait(t.Context()), "disk is full")
	require.ErrorIs(t, tbl.Commit(ctx, "", []table.Write{put("b", "")}), table.ErrCondition)
	require.Empty(t, sortKeys(t, tbl))
	commitNow(t, tbl, put("a", ""))
}

func TestADiskThatFillsAtAnyPointHeals(t *testing.T) {
	for spare := 0; spare < 40; spare += 1 + spare/4 {
		tbl, disk := openHooked(t)
		var mu sync.Mutex
		left := spare
		disk.set(func(op errorfs.Op) error {
			mu.Lock()
			defer mu.Unlock()
			if op.Kind == errorfs.OpCreate || op.Kind == errorfs.OpFileWrite || op.Kind == errorfs.OpFileWriteAt {
				if left--; left < 0 {
					return fullErrnos[0]
				}
			}
			return nil
		})
		// A commit whose own write fails waits for space, so these run beside the test.
		var stored []string
		var refused error
		var writer sync.WaitGroup
		writing, stop := context.WithCancel(t.Context())
		writer.Go(func() {
			for i := 0; refused == nil && writing.Err() == nil; i++ {
				sk := fmt.Sprintf("%03d", i)
				if refused = tbl.Commit(t.Context(), "", counted(sk, 60<<10)); refused == nil {
					stored = append(stored, sk)
				}
			}
		})
		var health error
		require.Eventually(t, func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			health = tbl.Health(ctx)
			return diskFull(health)
		}, time.Minute, time.Millisecond)
		requireOutage(t, health, "disk is full")
		allItems(t, tbl)

		stop()
		disk.clear()
		writer.Wait()
		if refused != nil {
			requireOutage(t, refused, "disk is full")
		}
		require.Eventually(t, func() bool { return tbl.Health(t.Context()) == nil }, time.Minute, time.Millisecond)
		commitNow(t, tbl, counted("after", 1)...)
		require.Equal(t, append(stored, "after"), requireCounted(t, tbl))
	}
}

func TestAFailedSyncStopsWritesAndNotReads(t *testing.T) {
	disk := newHooked(vfs.NewMem())
	tbl, err := Open("data", Options{fs: disk})
	require.NoError(t, err)
	commitNow(t, tbl, put("a", ""))
	syncing, finish := holdNext(disk, errorfs.OpFileSyncData)
	result := begin(t, tbl, put("b", ""))
	<-syncing
	finish <- syscall.EIO

	require.ErrorIs(t, <-result, table.ErrUnknown)
	requireOutage(t, tbl.Commit(t.Context(), "", []table.Write{put("c", "")}), "restart")
	requireOutage(t, tbl.Health(t.Context()), "restart")
	require.Equal(t, []string{"a"}, sortKeys(t, tbl))
	require.ErrorIs(t, tbl.Close(), syscall.EIO)
}

func TestAcknowledgedCommitsSurviveAPowerCut(t *testing.T) {
	memory := vfs.NewCrashableMem()
	tbl := openWith(t, "/data", Options{fs: memory})
	var mu sync.Mutex
	var acknowledged []string
	type cut struct {
		disk         *vfs.MemFS
		acknowledged []string
	}
	var cuts []cut
	var writers sync.WaitGroup
	for writer := range 4 {
		writers.Go(func() {
			for i := range 40 {
				sk := fmt.Sprint(writer, "-", i)
				assert.NoError(t, tbl.Commit(t.Context(), "", counted(sk, 8<<10)))
				mu.Lock()
				if acknowledged = append(acknowledged, sk); len(acknowledged)%10 == 1 {
					// Half of the cuts keep some of what was never synced.
					kept := vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * (len(cuts) % 2), RNG: rand.New(rand.NewPCG(1, uint64(i)))}
					cuts = append(cuts, cut{memory.CrashClone(kept), slices.Clone(acknowledged)})
				}
				mu.Unlock()
			}
		})
	}
	writers.Wait()
	for _, c := range cuts {
		require.Subset(t, requireCounted(t, openWith(t, "/data", Options{fs: c.disk})), c.acknowledged)
	}
}
