package operations_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/testkit/system"
)

// drip writes 500 tokens in 10 seconds.
type drip struct{}

func (drip) Answer(ctx context.Context, _ agent.Prompt, emit func(string)) (string, error) {
	for range 500 {
		time.Sleep(20 * time.Millisecond)
		emit("word ")
	}
	return "done", ctx.Err()
}

// askDrip mentions a streaming agent in a thread, while ann listens.
func (r *rig) askDrip(text string) (*system.System, *sockets, agent.Request) {
	r.channel("bot", api.ChannelSpec{Type: "ai", Agent: &api.Agent{Provider: api.ProviderOpenAI, Stream: true}})
	ok(r.Attach(r.ctx, backend, r.room, api.Attachment{ChannelID: "bot"}))
	svc, s := r.listen(map[string]time.Duration{"ann": 0}, map[string]agent.Model{api.ProviderOpenAI: drip{}})
	trigger := ok(r.try(message("ann", "@bot "+text, r.say("ann", "root", "")))).Event
	return svc, s, agent.Request{Room: domain.Ref{Org: org, Room: "r"}, Trigger: domain.ParseEventID(trigger.ID), Agent: "bot"}
}

func TestAStreamCostsByTheSecondAndNotByItsTokensOrItsTrigger(t *testing.T) {
	metered(t, func(r *rig) {
		svc, s, request := r.askDrip(strings.Repeat("x", 100_000))
		r.meter.Take()
		require.NoError(t, svc.Respond(r.ctx, request))
		require.InDelta(t, 100, s.frames["ann"], 3)
		require.Less(t, r.meter.Take().ReadUnits, 300.0)
	})
}

func TestAnAnswerThatAShutdownCutsOffIsBegunAgainAtOnce(t *testing.T) {
	metered(t, func(r *rig) {
		svc, _, request := r.askDrip("hello")
		running, shutDown := context.WithCancel(r.ctx)
		time.AfterFunc(time.Second, shutDown)
		require.ErrorIs(t, svc.Respond(running, request), context.Canceled)
		require.NoError(t, svc.Respond(r.ctx, request))
		require.Equal(t, []string{"root", "@bot hello", "done"}, r.read(api.EventQuery{}))
	})
}

// throttledOnce fails one read while an answer streams, and none of its commits.
type throttledOnce struct {
	table.Table
	after time.Time
	done  atomic.Bool
}

func (t *throttledOnce) Get(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	if time.Now().After(t.after) && !t.done.Swap(true) {
		return nil, table.ErrContended
	}
	return t.Table.Get(ctx, keys)
}

func TestAThrottledReadDoesNotEndAStreamedAnswer(t *testing.T) {
	metered(t, func(r *rig) {
		_, s, request := r.askDrip("hello")
		throttled := &throttledOnce{Table: r.meter, after: time.Now().Add(time.Second)}
		svc := system.New(system.Config{Table: throttled, Sockets: s, Models: map[string]agent.Model{api.ProviderOpenAI: drip{}}})
		require.NoError(t, svc.Respond(r.ctx, request))
		require.True(t, throttled.done.Load())
		require.Equal(t, []string{"root", "@bot hello", "done"}, r.read(api.EventQuery{}))
	})
}
