package local_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/testkit"
)

// On the embedded engine, a room's writers read each other's commits before those are on disk.
func TestACrowdInOneThreadIsStoredOnceAndHeardInOrder(t *testing.T) {
	const writers, each = 16, 12
	k := withRoom(t, testkit.Options{})
	root, err := k.Client.Send(t.Context(), "r", api.Outbound{ChannelID: "web", Content: api.Text("root")})
	require.NoError(t, err)
	k.Bus() // waits for the relay, so that the listener does not hear the root
	listener := k.Join("r", "web", "listener")

	var duplicates atomic.Int64
	var crowd sync.WaitGroup
	for writer := range writers {
		crowd.Go(func() {
			for i := range each { // two writers race with each key
				sent, err := k.Client.Send(t.Context(), "r", api.Outbound{
					ChannelID: "web", Content: api.Text("reply"), ParentEventID: root.Event.ID, IdempotencyKey: fmt.Sprint(writer/2, "-", i),
				})
				if assert.NoError(t, err) && sent.Duplicate {
					duplicates.Add(1)
				}
				_, err = k.Client.Event(t.Context(), "r", sent.Event.ID)
				assert.NoError(t, err, "what is acknowledged can be read")
			}
		})
	}
	crowd.Wait()

	const stored = writers / 2 * each
	require.EqualValues(t, stored, duplicates.Load())
	for i := range int64(stored) {
		require.Equal(t, root.Event.Index+1+i, listener.Next("event").Event.Index)
	}
	summary, err := k.Client.Event(t.Context(), "r", root.Event.ID)
	require.NoError(t, err)
	require.EqualValues(t, stored, summary.Thread.ReplyCount)
}
