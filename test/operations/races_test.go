package operations_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/sweep"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/tabletest"
	"github.com/threadroom/threadroom/internal/testkit/system"
)

func (r *rig) tell(text string) {
	ok(r.Send(r.ctx, backend, r.room, api.Outbound{ChannelID: "web", Content: api.Text(text)}))
}

// deliveries relays the stream, and returns each message's text with its recipients.
func (r *rig) deliveries() (all []string) {
	require.NoError(r.t, errors.Join(r.Relay(r.ctx, r.stream())...))
	for _, entry := range r.bus.entries {
		var detail api.MessageDetail
		require.NoError(r.t, json.Unmarshal(entry.JSON, &detail))
		if entry.Type == api.BusMessageCreated {
			all = append(all, fmt.Sprint(detail.Event.Content.Text(), " to ", len(detail.Recipients)))
		}
	}
	return all
}

func TestRecipientsAreThoseAttachedWhenTheMessageWasStored(t *testing.T) {
	faulty(t, func(r *rig) {
		customer := api.Attachment{ChannelID: "sms", ParticipantID: new("+12025550143")}
		r.tell("before")
		for range 2 {
			ok(r.Attach(r.ctx, backend, r.room, customer))
			r.tell("goodbye")
			require.NoError(r.t, r.Detach(r.ctx, backend, r.room, "sms", customer.ParticipantID))
			r.tell("after")
		}
		require.NoError(r.t, r.DeleteRoom(r.ctx, backend, r.room, true))
		require.Equal(r.t, []string{"before to 0", "goodbye to 1", "after to 0", "goodbye to 1", "after to 0"}, r.deliveries())
	})
}

func TestNothingIsRelayedFromAHalfErasedRoom(t *testing.T) {
	metered(t, func(r *rig) {
		r.fill(200, strings.Repeat("x", 1000), "")
		require.NoError(r.t, r.DeleteRoom(r.ctx, backend, r.room, true))
		require.Zero(r.t, ok(r.Sweep(r.ctx, sweep.Options{Budget: 5 * time.Microsecond})).Erased)
		require.Empty(r.t, r.deliveries())
	})
}

func (r *rig) connect(participant string) access.Caller {
	ticket := ok(r.IssueTicket(r.ctx, backend, r.room, api.TicketRequest{ChannelID: "web", ParticipantID: participant}, ""))
	require.NoError(r.t, r.Connect(r.ctx, strings.TrimPrefix(ticket.URL, "?ticket="), participant))
	caller, _, err := r.Authenticate(r.ctx, participant)
	return ok(caller, err)
}

func TestADetachEndsItsSocketsInItsOwnCommit(t *testing.T) {
	faulty(t, func(r *rig) {
		r.connect("eve")
		struck := r.faults.Script(2, tabletest.IsQuery, tabletest.Refuse)
		require.NoError(r.t, r.Detach(r.ctx, backend, r.room, "web", new("eve")), "what follows the commit cannot undo it")
		require.True(r.t, struck())
		_, _, err := r.Authenticate(r.ctx, "eve")
		require.ErrorIs(r.t, err, api.Forbidden)
	})
}

// bindingsFirst is a table whose first Get reads bindings, lets something happen, and reads the rest.
type bindingsFirst struct {
	table.Table
	between func()
}

func (b *bindingsFirst) Get(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	before := ok(b.Table.Get(ctx, keys))
	b.between()
	b.between = func() {}
	maps.DeleteFunc(before, func(key table.Key, _ table.Item) bool { return !strings.HasPrefix(key.SK, "B#") })
	after := ok(b.Table.Get(ctx, keys))
	maps.Copy(after, before)
	return after, nil
}

func TestNobodyWritesAfterTheirDetach(t *testing.T) {
	faulty(t, func(r *rig) {
		eve := r.connect("eve")
		slow := system.New(system.Config{Table: &bindingsFirst{r.faults.Handler("slow"), func() {
			require.NoError(r.t, r.Detach(r.ctx, backend, r.room, "web", new("eve")))
		}}})
		_, err := slow.Say(r.ctx, eve, r.room, api.Message{Content: api.Text("still here")})
		require.ErrorIs(r.t, err, api.Forbidden)
	})
}

func TestAListingGoesOnPastEntriesThatTheIndexHoldsTwice(t *testing.T) {
	faulty(t, func(r *rig) {
		roots := r.fill(30, "root", "")
		for _, root := range roots {
			r.say("bob", "reply", root)
		}
		for seed := range uint64(20) {
			r.faults.Settle()
			r.faults.Set(tabletest.Faults{Seed: seed, IndexLag: time.Second})
			for _, root := range roots[27:] {
				r.say("bob", "moves its root in the index", root)
			}
			time.Sleep(time.Second / 2)
			page := ok(r.Threads(r.ctx, backend, r.room, api.PageQuery{Limit: 10}))
			require.Len(r.t, page.Roots, 10)
			require.NotNil(r.t, page.NextCursor)
		}
	})
}

type hangingBus struct{}

func (hangingBus) Publish(ctx context.Context, entries []bus.Entry) []error {
	<-ctx.Done()
	return slices.Repeat([]error{ctx.Err()}, len(entries))
}

func TestAHangingBusDelaysNoTimer(t *testing.T) {
	if testing.Short() {
		t.Skip("too large for a quick run")
	}
	faulty(t, func(r *rig) {
		const rooms = 1500 // more than the outbox holds
		for i := range rooms {
			r.create(fmt.Sprint("due", i), api.NewRoom{Timers: &api.Timers{ClosedAfterSeconds: api.Seconds(10)}})
		}
		time.Sleep(11 * time.Second)
		report := ok(system.New(system.Config{Table: r.engine, Bus: hangingBus{}}).Sweep(r.ctx, sweep.Options{}))
		require.Equal(r.t, sweep.Report{Transitions: rooms, Unpublished: rooms, Overdue: time.Second}, report)
		require.Equal(r.t, rooms, r.sweep().Hooks)
	})
}

func TestACallerThatHangsUpLeavesNoCommitOpen(t *testing.T) {
	faulty(t, func(r *rig) {
		r.stream()
		r.faults.Set(tabletest.Faults{Latency: time.Second})
		ctx, hangUp := context.WithCancel(r.ctx)
		r.faults.Script(1, func(call tabletest.Call) bool {
			if tabletest.IsCommit(call) {
				hangUp()
			}
			return tabletest.IsCommit(call)
		}, tabletest.LostAfter)
		ok(r.Send(ctx, backend, r.room, api.Outbound{Message: message("ann", "hello", "")}))
		require.Equal(r.t, []string{"hello to 0"}, r.deliveries())
	})
}

func (r *rig) external(id string, perHour int64) {
	r.channel(id, api.ChannelSpec{Type: "ai", Agent: &api.Agent{Provider: api.ProviderExternal, MaxAnswersPerHour: api.Seconds(perHour)}})
	ok(r.Attach(r.ctx, backend, r.room, api.Attachment{ChannelID: id}))
}

func TestAHoldOutlastsAnyNumberOfLaterOnes(t *testing.T) {
	faulty(t, func(r *rig) {
		r.external("desk", 1000)
		ok(r.SetTimers(r.ctx, backend, r.room, api.Timers{ClosedAfterSeconds: api.Seconds(60)}))
		triggers := r.fill(100, "@desk", "")
		for _, trigger := range triggers[1:] {
			ok(r.Send(r.ctx, backend, r.room, answer(trigger)))
		}
		time.Sleep(61 * time.Second)
		require.Zero(r.t, r.sweep().Transitions)
		ok(r.Send(r.ctx, backend, r.room, answer(triggers[0])))
		time.Sleep(61 * time.Second)
		require.Equal(r.t, 1, r.sweep().Transitions)
	})
}

func TestARefusedBatchFailsNoAgent(t *testing.T) {
	faulty(t, func(r *rig) {
		r.external("desk", 1)
		triggers := r.fill(2, "@desk", "")
		r.stream()
		_, err := r.SendBatch(r.ctx, backend, r.room, api.Batch{Events: []api.Outbound{answer(triggers[0]), answer(triggers[1])}})
		require.ErrorIs(r.t, err, api.RateLimited)
		require.ErrorContains(r.t, err, "events[1]")
		require.Empty(r.t, r.stream())
	})
}

func TestEveryReadOfAHalfErasedRoomIsNotFoundAtOnce(t *testing.T) {
	metered(t, func(r *rig) {
		root := r.say("ann", strings.Repeat("x", 1000), "")
		r.fill(120, "reply", root)
		require.NoError(t, r.DeleteRoom(r.ctx, backend, r.room, true))
		require.Zero(t, ok(r.Sweep(r.ctx, sweep.Options{Budget: 3 * time.Microsecond})).Erased)
		require.NotContains(t, ok(r.engine.Query(r.ctx, table.Query{PK: "r#acme#r", From: "R#", Limit: 1})).Items[0].SK, "R#0000000000001", "no reply is erased")

		failures := []error{
			errorOf(r.Event(r.ctx, backend, r.room, root)),
			errorOf(r.Threads(r.ctx, backend, r.room, api.PageQuery{})),
			errorOf(r.Summaries(r.ctx, backend, r.room, []string{root})),
		}
		for _, q := range []api.EventQuery{{}, {TopLevelOnly: true}, {ParentEventID: root}, {ParentEventID: root, Order: "desc", Limit: api.Seconds(200)}} {
			failures = append(failures, errorOf(r.Events(r.ctx, backend, r.room, q)))
		}
		for i, err := range failures {
			require.ErrorIs(t, err, api.RoomNotFound, i)
		}
	})
}
