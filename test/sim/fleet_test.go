package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table/tabletest"
	"github.com/threadroom/threadroom/internal/testkit/system"
)

const (
	org       = "acme"
	storeCall = 10 * time.Millisecond
)

// fleet is a healthy deployment: calls take time and transactions conflict, but nothing fails.
type fleet struct {
	seed   uint64
	engine tabletest.Engine
	faulty *tabletest.Faulty
	direct *system.System // beneath the latency, to prepare and to inspect

	mu    sync.Mutex
	hooks []hook
}

type hook struct {
	api.LifecycleDetail
	detailType string
	heard      time.Time
}

func withFleet(t *testing.T, faults tabletest.Faults, test func(*testing.T, *fleet)) {
	synctest.Test(t, func(t *testing.T) {
		faults.Conflicts, faults.Tokens = true, true
		f := &fleet{seed: faults.Seed, engine: tabletest.NewMemory()}
		f.faulty, f.direct = tabletest.NewFaulty(f.engine, faults), newService(f.seed, "direct", system.Config{Table: f.engine})
		_, err := f.direct.PutChannel(t.Context(), access.Backend(org), "web", api.ChannelSpec{Type: "websocket"})
		require.NoError(t, err)
		test(t, f)
	})
}

// handler returns a Service that shares only the table and the bus with the others.
func (f *fleet) handler(name ...any) *system.System {
	return newService(f.seed, fmt.Sprint(name...), system.Config{Table: f.faulty.Handler(fmt.Sprint(name...)), Bus: f})
}

func (f *fleet) Publish(_ context.Context, entries []bus.Entry) []error {
	time.Sleep(storeCall)
	f.mu.Lock()
	defer f.mu.Unlock()
	results := make([]error, len(entries))
	for i, entry := range entries {
		h := hook{detailType: entry.Type, heard: time.Now()}
		results[i] = json.Unmarshal(entry.JSON, &h.LifecycleDetail)
		f.hooks = append(f.hooks, h)
	}
	return results
}

func (f *fleet) createRoom(t *testing.T, id string, timers *api.Timers) domain.Ref {
	_, err := f.direct.CreateRoom(t.Context(), access.Backend(org), api.NewRoom{RoomID: &id, Timers: timers})
	require.NoError(t, err)
	return domain.Ref{Org: org, Room: id}
}

// spread describes simulated durations.
func spread(durations []time.Duration) string {
	slices.Sort(durations)
	at := func(share float64) time.Duration {
		return durations[int(share*float64(len(durations)-1))].Round(time.Millisecond)
	}
	return fmt.Sprintf("least %v, median %v, p99 %v, most %v, of %d", at(0), at(0.5), at(0.99), at(1), len(durations))
}
