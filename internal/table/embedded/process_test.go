//go:build linux || darwin

package embedded

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

// childFolder is set for a test that runs as its own child process.
const childFolder = "THREADROOM_TEST_CHILD_FOLDER"

func child(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	// By default, the race detector sleeps for a second before a process exits.
	cmd.Env = append(os.Environ(), childFolder+"="+dir, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// counted stores an item of some size, and adds it to a counter.
func counted(sk string, size int) []table.Write {
	item, counter := put(sk, ""), put("counter", table.AnyRev)
	item.Item.Data = make([]byte, size)
	counter.Op, counter.Add = table.Update, 1
	return []table.Write{item, counter}
}

func requireCounted(t *testing.T, tbl *Table) (keys []string) {
	t.Helper()
	requireWhole(t, tbl)
	counter := table.Key{PK: "p", SK: "counter"}
	found, err := tbl.Get(t.Context(), []table.Key{counter})
	require.NoError(t, err)
	keys = sortKeys(t, tbl)
	require.EqualValues(t, len(keys)-1, found[counter].Count, "a commit was applied in part")
	return keys
}

func TestAcknowledgedCommitsSurviveKill(t *testing.T) {
	if dir := os.Getenv(childFolder); dir != "" {
		tbl := open(t, dir)
		var wg sync.WaitGroup
		for writer := range 8 {
			wg.Go(func() {
				for i := 0; ; i++ {
					sk := fmt.Sprint(os.Getpid(), "-", writer, "-", i)
					if tbl.Commit(t.Context(), "", counted(sk, 500)) != nil {
						return
					}
					fmt.Println(sk)
				}
			})
		}
		wg.Wait()
		return
	}

	dir := t.TempDir()
	var acknowledged []string
	kills := []int{20, 200, 500}
	if testing.Short() {
		kills = []int{20, 50}
	}
	for _, killAt := range kills {
		cmd := child(t, dir)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		for lines, n := bufio.NewScanner(out), 1; lines.Scan(); n++ {
			acknowledged = append(acknowledged, lines.Text())
			if n == killAt {
				require.NoError(t, cmd.Process.Kill())
			}
		}
		require.ErrorContains(t, cmd.Wait(), "killed")
	}
	require.Subset(t, requireCounted(t, open(t, dir)), acknowledged)
}

// The limit on file size stands in for a full disk. It holds for a whole process.
func TestFullDiskLeavesTheTableWhole(t *testing.T) {
	dir := os.Getenv(childFolder)
	if dir == "" {
		dir = t.TempDir()
		out, err := child(t, dir).CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Contains(t, requireCounted(t, open(t, dir)), "after")
		return
	}

	var unlimited syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: unlimited.Max}))
	tbl := open(t, dir)
	var err error
	tries := 0
	for ; err == nil && tries < 1000; tries++ {
		err = tbl.Commit(t.Context(), "", counted(strconv.Itoa(tries), 20<<10))
	}
	require.ErrorIs(t, err, table.ErrFull)
	require.ErrorContains(t, err, dir)
	require.Len(t, requireCounted(t, tbl), tries, "all but the last try, and the counter")

	require.NoError(t, tbl.Close())
	tbl = open(t, dir)
	require.ErrorIs(t, tbl.Commit(t.Context(), "", counted("after", 390<<10)), table.ErrFull)
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	commitNow(t, tbl, counted("after", 390<<10)...)
}
