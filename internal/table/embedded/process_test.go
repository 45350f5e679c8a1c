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
)

// childFolder is set for a test that runs as its own child process.
const childFolder = "THREADROOM_TEST_CHILD_FOLDER"

func child(t *testing.T, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	// By default, the race detector sleeps for a second before a process exits.
	cmd.Env = append(os.Environ(), childFolder+"="+dir, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func TestAcknowledgedCommitsSurviveKill(t *testing.T) {
	if dir := os.Getenv(childFolder); dir != "" {
		tbl := openWith(t, dir, Options{})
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
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 200 << 10, Max: unlimited.Max}))
	tbl := open(t, dir)
	var err error
	tries := 0
	for ; err == nil && tries < 1000; tries++ {
		err = tbl.Commit(t.Context(), "", counted(strconv.Itoa(tries), 20<<10))
	}
	requireOutage(t, err, "disk is full")
	require.ErrorContains(t, err, dir)
	require.Len(t, requireCounted(t, tbl), tries-1, "all but the last try")

	require.NoError(t, tbl.Close())
	tbl = open(t, dir)
	require.Len(t, requireCounted(t, tbl), tries-1)
	requireOutage(t, tbl.Commit(t.Context(), "", counted("after", 390<<10)), "disk is full")
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &unlimited))
	commitNow(t, tbl, counted("after", 390<<10)...)
}
