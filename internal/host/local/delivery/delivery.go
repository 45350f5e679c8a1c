// Package delivery is the local server's stand-in for the table's stream and the
// bus's rules. It has one mechanism: a durable queue for each consumer.
//
// A job is an item in the table, written in the same commit as the change that it
// is for, and removed once it has succeeded. It holds keys, so a message is read
// only when it is sent. Memory holds no more of a waiting job than its own key.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/table"
)

// Workers are the functions that jobs call.
type Workers struct {
	// Relay takes changes to the sockets, and to the bus inside the process.
	Relay func(ctx context.Context, changes []table.Change) []error
	// RelayTo is [relay.Relay.ToBus], for one consumer.
	RelayTo func(ctx context.Context, consumer bus.Publisher, changes []table.Change, late bool) []error
	Respond func(ctx context.Context, request agent.Request) error
}

// Consumer is a place outside the process that gets every bus event.
type Consumer struct {
	Name string // in the keys of its jobs, so it cannot change
	Bus  bus.Publisher
}

// Delivery is the queues of one table.
type Delivery struct {
	table   table.Table
	workers Workers

	relay  *queue   // to sockets, and to the bus inside the process
	agents *queue   // to built-in agents
	events []*queue // to each consumer, what the relay publishes
	hooks  []*queue // to each consumer, lifecycle hooks, which no backlog of messages may delay

	lastKey    atomic.Int64
	unanswered sync.Map // the jobs of each commit whose outcome is unknown, by token
	requests   sync.Map // those that have a job in agents
}

// Open returns the queues, with what an earlier run left in them. They take jobs at once, and work on them after Start.
func Open(ctx context.Context, t table.Table, log *slog.Logger, consumers ...Consumer) (*Delivery, error) {
	d := &Delivery{table: t}
	// One worker, so that sockets mostly get a room's events in order.
	d.relay = newQueue(t, log, policy{name: "relay", work: d.relayJobs, batch: 100, workers: 1, perGroup: 1, perRoom: 1})
	// A model that hangs takes only its own agent's slots, and one room cannot take all of those.
	d.agents = newQueue(t, log, policy{name: "agents", work: d.respond, batch: 1, workers: 128, spare: 384, perGroup: 64, perRoom: 48})
	for _, c := range consumers {
		p := policy{name: c.Name, work: d.sendTo(c.Bus), batch: 1, workers: 8, perGroup: 8, perRoom: 1}
		d.events = append(d.events, newQueue(t, log, p))
		p.name, p.workers, p.perGroup = c.Name+"-hooks", 16, 16
		d.hooks = append(d.hooks, newQueue(t, log, p))
	}
	for _, q := range d.queues() {
		err := q.eachStored(ctx, func(j *job) {
			q.add(j.lane(), j.key)
			d.lastKey.Store(max(d.lastKey.Load(), int64(j.key))) // the clock may have gone back since
		})
		if err != nil {
			return nil, fmt.Errorf("read the queue %s: %w", q.name, err)
		}
	}
	return d, nil
}

func (d *Delivery) queues() []*queue {
	return slices.Concat([]*queue{d.relay, d.agents}, d.events, d.hooks)
}

// RemoveSingly gives each finished job a commit of its own. It must come before Start. It suits
// DynamoDB, where a transaction costs double, and moto, which copies the table for each item in one.
func (d *Delivery) RemoveSingly() {
	for _, q := range d.queues() {
		q.removals = 1
	}
}

// Start begins work.
func (d *Delivery) Start(workers Workers) {
	d.workers = workers
	for _, q := range d.queues() {
		q.start()
	}
}

// CatchUp returns once the relay has tried every write that was acknowledged before the call.
func (d *Delivery) CatchUp(ctx context.Context) { d.relay.wait(ctx) }

// Replay tries every job that has failed again now, and counts them.
func (d *Delivery) Replay() (count int) {
	for _, q := range d.queues() {
		count += q.replay()
	}
	return count
}

// PendingHooks counts the hooks that some consumer has not taken, once each has been
// tried or the timeout ends. With replay, those that have failed are tried again.
func (d *Delivery) PendingHooks(ctx context.Context, timeout time.Duration, replay bool) (count int, err error) {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	pending := map[key]bool{}
	for _, q := range d.hooks {
		if q.wait(waiting); replay {
			q.replay()
			q.wait(waiting)
		}
		err = errors.Join(err, q.flush(ctx), q.eachStored(ctx, func(j *job) { pending[j.key] = true }))
	}
	return len(pending), err
}

// Flush removes the jobs that have succeeded from the table now, in place of within a second.
func (d *Delivery) Flush(ctx context.Context) (err error) {
	for _, q := range d.queues() {
		err = errors.Join(err, q.flush(ctx))
	}
	return err
}

// StopAgents lets answers finish and reach the sockets, and cuts them off when the context ends.
func (d *Delivery) StopAgents(ctx context.Context) {
	d.relay.wait(ctx)
	d.agents.stop(ctx)
}

// Stop tries what is queued until the context ends. The next Start takes up the rest.
func (d *Delivery) Stop(ctx context.Context) {
	for _, q := range d.queues() {
		q.stop(ctx)
	}
}

// IsHook reports whether an event is one that the table keeps whole until it is published.
func IsHook(entry bus.Entry) bool {
	return strings.HasPrefix(entry.Type, "room.") && entry.Type != api.BusRoomCreated
}
