package sim

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/table/tabletest"
	"github.com/threadroom/threadroom/internal/testkit/system"
)

// rush has writers reply to one root at the same instant. It requires exactly
// the acknowledged replies to be stored, and returns the others' errors.
func (f *fleet) rush(t *testing.T, writers int) (refusals []error, took time.Duration) {
	ref := f.createRoom(t, "crowded", nil)
	say := func(svc *system.System, text, parent string) (api.Sent, error) {
		return svc.Send(t.Context(), access.Backend(ref.Org), ref.Room, api.Outbound{ChannelID: "web", Content: api.Text(text), ParentEventID: parent})
	}
	root, err := say(f.direct, "root", "")
	require.NoError(t, err)

	began, results := time.Now(), make([]error, writers)
	var all sync.WaitGroup
	for i := range writers {
		all.Go(func() { _, results[i] = say(f.handler("writer", i), fmt.Sprint(i), root.Event.ID) })
	}
	all.Wait()
	took = time.Since(began)
	f.faulty.Settle()

	var acknowledged, stored []string
	for i, err := range results {
		if err == nil {
			acknowledged = append(acknowledged, fmt.Sprint(i))
		} else {
			refusals = append(refusals, err)
		}
	}
	page, err := f.direct.Events(t.Context(), access.Backend(ref.Org), ref.Room, api.EventQuery{Limit: new(api.Whole(api.MaxPageLimit))})
	require.NoError(t, err)
	require.False(t, page.HasMore)
	for _, e := range page.Events[1:] {
		stored = append(stored, e.Content.Text())
	}
	require.ElementsMatch(t, acknowledged, stored)
	require.EqualValues(t, len(stored), page.Events[0].Thread.ReplyCount)
	return refusals, took
}

func TestSixtyFourWritersToOneRoomAllSucceed(t *testing.T) {
	var times []time.Duration
	for seed := range someSeeds() {
		withFleet(t, tabletest.Faults{Seed: seed, Latency: storeCall}, func(t *testing.T, f *fleet) {
			refusals, took := f.rush(t, 64)
			require.Empty(t, refusals, "seed %d", seed)
			require.LessOrEqual(t, took, 10*time.Second, "seed %d", seed)
			times = append(times, took)
		})
	}
	t.Log("simulated time until the last is acknowledged:", spread(times))
}

func TestWritersPastARoomsCapacityAreToldBusyAndStoreNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("too large for a quick run: run make test-sim")
	}
	// A slow table lowers the capacity, so that a small crowd exceeds it.
	withFleet(t, tabletest.Faults{Seed: 1, Latency: 10 * storeCall}, func(t *testing.T, f *fleet) {
		const writers = 200
		refusals, took := f.rush(t, writers)
		require.NotEmpty(t, refusals)
		for _, err := range refusals {
			require.ErrorIs(t, err, api.Busy)
		}
		require.Less(t, took, 30*time.Second, "API Gateway would have given up")
		t.Logf("%d stored and %d busy, in %v of simulated time", writers-len(refusals), len(refusals), took.Round(time.Millisecond))
	})
}
