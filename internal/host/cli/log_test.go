package cli

import (
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/testkit"
)

func TestFollowMissesNothingThroughAnOutageAndEndsAtTheClose(t *testing.T) {
	s := newShell(t, testkit.Options{})
	s.fill(12)
	var down atomic.Bool
	refused := make(chan struct{}, 1)
	s.intercept(func(r *http.Request) *api.Error {
		if r.Method != http.MethodGet {
			return api.Errorf(api.Forbidden, "follow must only read")
		}
		if !down.Load() {
			return nil
		}
		select {
		case refused <- struct{}{}:
		default:
		}
		return api.Errorf(api.Unavailable, "down")
	})
	lines, stop := s.start("follow r --json --interval 5ms")
	expect := func(from, to int64) {
		for want := from; want <= to; want++ {
			require.True(t, lines.Scan())
			require.Equal(t, want, decode[api.Event](t, lines.Text())[0].Index)
		}
	}
	expect(2, 11)

	down.Store(true)
	<-refused
	s.fill(250)
	_, err := s.kit.Client.CloseRoom(t.Context(), "r")
	require.NoError(t, err)
	down.Store(false)
	expect(12, 262)
	require.False(t, lines.Scan())
	require.Equal(t, outcome{stderr: `{"note":"Waiting for the server: unavailable: down"}` + "\n" + `{"note":"The room is closed."}` + "\n"}, stop())
}

func TestFollowEndsQuietlyAtAnInterrupt(t *testing.T) {
	s := newShell(t, testkit.Options{})
	s.fill(12)
	lines, stop := s.start("follow r --start 0")
	require.True(t, lines.Scan())
	require.Regexp(t, `^#0 web`, lines.Text())
	require.Equal(t, outcome{}, stop())
}

func TestFollowDoesNotCarryOnIntoANewRoomOfTheSameID(t *testing.T) {
	s := newShell(t, testkit.Options{})
	s.fill(2)
	lines, stop := s.start("follow r --json --interval 5ms")
	require.True(t, lines.Scan()) // it now waits to write the second
	require.NoError(t, s.kit.Client.DeleteRoom(t.Context(), "r", true))
	s.kit.Sweep()
	s.kit.Advance(time.Second)
	s.ok("rooms create r")
	s.fill(5)
	s.ok("rooms close r")
	require.True(t, lines.Scan())
	require.False(t, lines.Scan())
	require.Equal(t, exitNotFound, stop().code)
}

func TestExportIsWholeOrNothing(t *testing.T) {
	s := newShell(t, testkit.Options{})
	total, lastCursor, progress := 450, "399", "Read 200 of 450 events.\nRead 400 of 450 events.\nExported 450 events.\n"
	if testing.Short() {
		total, lastCursor, progress = 201, "199", "Read 200 of 201 events.\nExported 201 events.\n"
	}
	s.fill(total)
	dir := t.TempDir()
	path := filepath.Join(dir, "r.jsonl")
	require.Equal(t, outcome{stderr: progress}, s.run("export r -o", path))
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(whole), s.ok("export r"))
	events := decode[api.Event](t, string(whole))
	require.Len(t, events, total)
	for i, event := range events {
		require.EqualValues(t, i, event.Index)
	}

	s.intercept(func(r *http.Request) *api.Error {
		if r.URL.Query().Get("after_index") == lastCursor {
			return api.Errorf(api.Internal, "broken")
		}
		return nil
	})
	for _, target := range []string{"-", path, filepath.Join(dir, "new.jsonl")} {
		got := s.run("export r -o", target)
		require.Equal(t, exitFailed, got.code)
		require.Empty(t, got.stdout)
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, left, 1)
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, whole, kept)
}
