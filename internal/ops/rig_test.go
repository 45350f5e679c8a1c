package ops_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/ops"
	"github.com/threadroom/threadroom/internal/table"
	"github.com/threadroom/threadroom/internal/table/tabletest"
)

const org = "acme"

// rig is a Service under simulated time, with the channels web and sms and the room r.
type rig struct {
	*ops.Service
	t      *testing.T
	ctx    context.Context
	engine tabletest.Engine
	meter  *tabletest.Meter
	faults *tabletest.Faulty
	bus    *fakeBus
	room   ops.Scope

	mu      sync.Mutex
	changes []table.Change
}

// metered runs test on a table that counts, and faulty on one that can be made to fail.
func metered(t *testing.T, test func(*rig)) {
	t.Helper()
	simulate(t, test, func(r *rig) table.Table {
		r.meter = tabletest.NewMeter(r.watched(), time.Microsecond)
		return r.meter
	})
}

func faulty(t *testing.T, test func(*rig)) {
	t.Helper()
	simulate(t, test, func(r *rig) table.Table {
		r.faults = tabletest.NewFaulty(r.watched(), tabletest.Faults{})
		return r.faults.Handler("rig")
	})
}

func simulate(t *testing.T, test func(*rig), wrap func(*rig) table.Table) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, ctx: t.Context(), engine: tabletest.Embedded(t), bus: &fakeBus{}}
		r.Service = ops.New(ops.Config{Table: wrap(r), Bus: r.bus, Log: slog.New(slog.DiscardHandler)})
		r.channel("web", api.ChannelSpec{Type: "websocket"})
		r.channel("sms", api.ChannelSpec{Type: "sms"})
		r.room = r.create("r", api.NewRoom{})
		test(r)
	})
}

func (r *rig) watched() table.Table {
	return tabletest.Watch(r.engine, func(changes []table.Change) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.changes = append(r.changes, changes...)
	})
}

// ok returns a call's result, and stops the test if the call failed.
func ok[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func (r *rig) channel(id string, spec api.ChannelSpec) { ok(r.PutChannel(r.ctx, org, id, spec)) }

func (r *rig) create(id string, room api.NewRoom) ops.Scope {
	room.RoomID = &id
	ok(r.CreateRoom(r.ctx, org, room))
	return ops.Scope{Org: org, Room: id}
}

func message(sender, text, parent string) api.Message {
	return api.Message{ChannelID: "web", SenderID: &sender, Content: api.Text(text), ParentEventID: parent}
}

func (r *rig) try(m api.Message) (api.Sent, error) {
	return r.Inbound(r.ctx, org, api.Inbound{Message: m, RoomID: &r.room.Room})
}

// say sends a message to the rig's room, and returns its id.
func (r *rig) say(sender, text, parent string) string {
	return ok(r.try(message(sender, text, parent))).Event.ID
}

// fill adds count messages in batches, and returns their ids.
func (r *rig) fill(count int, text, parent string) (ids []string) {
	for chunk := range slices.Chunk(slices.Repeat([]api.Outbound{{Message: message("ann", text, parent)}}, count), api.MaxBatch) {
		for _, sent := range ok(r.SendBatch(r.ctx, r.room, api.Batch{Events: chunk})).Results {
			ids = append(ids, sent.Event.ID)
		}
	}
	return ids
}

func (r *rig) read(q api.EventQuery) (texts []string) {
	for _, e := range ok(r.Events(r.ctx, r.room, q)).Events {
		texts = append(texts, e.Content.Text())
	}
	return texts
}

func (r *rig) sweep() ops.SweepReport { return ok(r.Sweep(r.ctx, ops.SweepOptions{})) }

// stream returns the changes since it was last called.
func (r *rig) stream() []table.Change {
	r.mu.Lock()
	defer r.mu.Unlock()
	changes := r.changes
	r.changes = nil
	return changes
}

func (r *rig) verify(repair bool) ops.VerifyReport {
	return ok(r.Verify(r.ctx, r.engine, ops.VerifyOptions{Repair: repair}))
}

func (r *rig) requireSound() {
	r.t.Helper()
	require.Empty(r.t, r.verify(false).Problems)
}

// fakeBus keeps what it is given, unless it is down.
type fakeBus struct {
	mu      sync.Mutex
	down    bool
	entries []bus.Entry
}

func (b *fakeBus) Publish(_ context.Context, entries []bus.Entry) []error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down {
		return slices.Repeat([]error{errors.New("the bus is down")}, len(entries))
	}
	b.entries = append(b.entries, entries...)
	return make([]error, len(entries))
}

func (b *fakeBus) types() (types []string) {
	for _, entry := range b.entries {
		types = append(types, entry.Type)
	}
	return types
}
