// Package delivery is the local server's stand-in for the table's stream and the
// bus's rules. It has one mechanism: a durable queue for each consumer.
//
// A job is an item in the table. It is written in the same commit as the change that it
// delivers, and deleted after it has succeeded. It holds a message's key and not its text,
// so the message is read only when it is sent. A waiting job takes only its own key in memory.
//
// A job's life runs through the files in this order: enqueue.go stores it, scheduler.go picks it,
// queue.go starts it and retries it, job.go does its work, and stored.go reads and deletes it.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/domain"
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

// Consumer is a destination outside the process that gets every bus event.
type Consumer struct {
	Name string // part of its stored jobs' keys, so it must not change
	Bus  bus.Publisher
}

// Delivery holds the queues of one table.
type Delivery struct {
	table   table.Table
	workers Workers

	relay  *queue   // to sockets, and to the bus inside the process
	agents *queue   // to built-in agents
	events []*queue // one for each consumer, with every event but hooks
	hooks  []*queue // one for each consumer, so that a backlog of messages delays no hook
	all    []*queue // in the order in which they stop

	order          roomOrder
	lastKey        atomic.Int64
	unknownCommits sync.Map // by token, the jobs of each commit whose outcome is unknown
	queuedRequests sync.Map // the requestID of each job in agents
}

// Open loads the jobs that an earlier run left in the table. The queues accept new jobs at once, but run none before Start.
func Open(ctx context.Context, t table.Table, log *slog.Logger, consumers ...Consumer) (*Delivery, error) {
	d := &Delivery{table: t, order: roomOrder{last: map[domain.Ref]chan struct{}{}}}
	// The relay has one worker, so that sockets mostly get a room's events in order.
	d.relay = newQueue(t, log, policy{name: "relay", work: d.runRelay, batch: 100, workers: 1, perFlow: 1, perRoom: 1})
	// A model that hangs can block only its own agent's workers, and one room cannot take all of those.
	d.agents = newQueue(t, log, policy{name: "agents", work: d.runAgent, batch: 1, workers: 128, spare: 384, perFlow: 64, perRoom: 48})
	for _, c := range consumers {
		send := func(ctx context.Context, jobs []*job) { d.send(ctx, c.Bus, jobs[0]) }
		d.events = append(d.events, newQueue(t, log, policy{name: c.Name, work: send, batch: 1, workers: 8, perFlow: 8, perRoom: 1}))
		d.hooks = append(d.hooks, newQueue(t, log, policy{name: c.Name + "-hooks", work: send, batch: 1, workers: 16, perFlow: 16, perRoom: 1}))
	}
	d.all = slices.Concat([]*queue{d.relay, d.agents}, d.events, d.hooks)
	for _, q := range d.all {
		err := q.eachStored(ctx, func(j *job) {
			q.add(j)
			d.lastKey.Store(max(d.lastKey.Load(), int64(j.key))) // in case the clock has gone back since
		})
		if err != nil {
			return nil, fmt.Errorf("read the queue %s: %w", q.name, err)
		}
	}
	return d, nil
}

// DeleteSingly makes the queues delete each finished job in a commit of its own. Call it before Start. It
// suits DynamoDB, where a transaction costs double, and moto, which copies the table for each item of a transaction.
func (d *Delivery) DeleteSingly() {
	for _, q := range d.all {
		q.deleteBatch = 1
	}
}

// Start lets the queues run their jobs.
func (d *Delivery) Start(workers Workers) {
	d.workers = workers
	for _, q := range d.all {
		q.goroutines.Go(q.flushLoop)
		q.update(func() { q.started = true })
	}
}

// CatchUp returns once the relay has tried every write that was acknowledged before the call.
func (d *Delivery) CatchUp(ctx context.Context) { d.relay.wait(ctx) }

// Replay retries every failed job now, and returns their number.
func (d *Delivery) Replay() (count int) {
	for _, q := range d.all {
		count += q.replay()
	}
	return count
}

// PendingHooks counts the hooks that some consumer has not accepted. It first waits, up to the
// timeout, until each has been tried. With replay, it also retries those that have failed.
func (d *Delivery) PendingHooks(ctx context.Context, timeout time.Duration, replay bool) (count int, err error) {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	pending := map[key]bool{}
	for _, q := range d.hooks {
		q.wait(waiting)
		if replay {
			q.replay()
			q.wait(waiting)
		}
		err = errors.Join(err, q.flush(ctx), q.eachStored(ctx, func(j *job) {
			// A job that has not failed belongs to a concurrent request, unless we stopped waiting for it.
			if waiting.Err() != nil || q.hasFailed(j.key) {
				pending[j.key] = true
			}
		}))
	}
	return len(pending), err
}

// Flush deletes the finished jobs from the table now, without waiting for flushInterval.
func (d *Delivery) Flush(ctx context.Context) (err error) {
	for _, q := range d.all {
		err = errors.Join(err, q.flush(ctx))
	}
	return err
}

// StopAgents lets the agents answer the requests made so far, and cancels their answers when the context ends.
func (d *Delivery) StopAgents(ctx context.Context) {
	d.relay.wait(ctx) // the relay is what enqueues requests
	d.agents.stop(ctx)
}

// Stop runs the scheduled jobs until the context ends. The rest stay in the table for the next start.
func (d *Delivery) Stop(ctx context.Context) {
	for _, q := range d.all {
		q.stop(ctx)
	}
}
