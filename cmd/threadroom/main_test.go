//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/client"
)

// install builds the binary into a folder outside the checkout, and returns a
// function that makes its `serve` command, with an empty environment.
func install(t *testing.T, hookURL string) func() *exec.Cmd {
	dir := t.TempDir()
	binary := filepath.Join(dir, "threadroom")
	output, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput()
	require.NoError(t, err, string(output))
	return func() *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), binary, "serve", "--json", "--listen", "127.0.0.1:0", "--hook-url", hookURL)
		cmd.Dir, cmd.Env = dir, []string{"AWS_EC2_METADATA_DISABLED=true"}
		return cmd
	}
}

func start(t *testing.T, server *exec.Cmd) *client.Client {
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	server.Stderr = os.Stderr
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it by then
	var banner struct{ URL string }
	require.NoError(t, json.NewDecoder(stdout).Decode(&banner))
	c, err := client.New(banner.URL, client.WithMaxAttempts(1))
	require.NoError(t, err)
	return c
}

// writer sends numbered messages to one room.
type writer struct {
	name, room string
	stored     []string // the ids that were acknowledged, by number
}

func (w *writer) send(t *testing.T, c *client.Client) error {
	text := fmt.Sprint(w.name, " ", len(w.stored))
	message := api.Message{ChannelID: "web", Content: api.Text(text), IdempotencyKey: text}
	if len(w.stored)%2 == 1 {
		message.ParentEventID = w.stored[0]
	}
	sent, err := c.Send(t.Context(), w.room, api.Outbound{Message: message})
	if err == nil {
		w.stored = append(w.stored, sent.Event.ID)
	}
	return err
}

func TestTheBinaryLosesNothingThatItAcknowledgedWhenKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the binary, which takes seconds")
	}
	var published sync.Map
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct{ Detail api.Detail }
		if json.NewDecoder(r.Body).Decode(&event) == nil {
			published.Store(event.Detail.ID, true)
		}
	}))
	t.Cleanup(hook.Close)
	ctx, serve := t.Context(), install(t, hook.URL)
	server := serve()
	c := start(t, server)
	_, err := c.PutChannel(ctx, "web", api.ChannelSpec{Type: "websocket"})
	require.NoError(t, err)
	rooms := []string{"a", "b", "c"}
	var writers []*writer
	for _, room := range rooms {
		_, err := c.CreateRoom(ctx, api.NewRoom{RoomID: &room})
		require.NoError(t, err)
		for i := range 4 {
			writers = append(writers, &writer{name: fmt.Sprint(room, i), room: room})
		}
	}

	second := serve()
	output, _ := second.CombinedOutput()
	require.Equal(t, 1, second.ProcessState.ExitCode())
	require.Contains(t, string(output), "in use by another process")

	for _, killAfter := range []int{50, 137, 301} {
		acknowledged := make(chan struct{})
		var load sync.WaitGroup
		for _, w := range writers {
			load.Go(func() {
				for w.send(t, c) == nil {
					acknowledged <- struct{}{}
				}
			})
		}
		go func() {
			load.Wait()
			close(acknowledged)
		}()
		count := 0
		for range acknowledged {
			if count++; count == killAfter {
				require.NoError(t, server.Process.Kill())
			}
		}
		require.GreaterOrEqual(t, count, killAfter)
		require.EqualError(t, server.Wait(), "signal: killed")

		server = serve()
		c = start(t, server)
		for _, w := range writers { // the message that was in flight, under the same key
			require.NoError(t, w.send(t, c))
		}
	}

	want, got := map[string]string{}, map[string]string{}
	for _, w := range writers {
		for n, id := range w.stored {
			want[id] = fmt.Sprint(w.name, " ", n)
		}
	}
	for _, room := range rooms {
		var next, replies, counted int64
		for event, err := range c.AllEvents(ctx, room, api.EventQuery{}) {
			require.NoError(t, err)
			require.Equal(t, next, event.Index)
			next, got[event.ID] = next+1, event.Content.Text()
			if event.ParentEventID != nil {
				replies++
			} else if event.Thread != nil {
				counted += event.Thread.ReplyCount
			}
		}
		require.Equal(t, replies, counted)
	}
	require.Equal(t, want, got)

	for _, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		require.NoError(t, server.Process.Signal(signal))
		require.NoError(t, server.Wait(), "a signal is a clean shutdown")
		server = serve()
		start(t, server)
	}
	for id := range want {
		_, found := published.Load(id)
		require.True(t, found, "%s never reached the bus", want[id])
	}
}
