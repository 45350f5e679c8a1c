package delivery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/ops"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

// newKey returns a key that sorts after all earlier ones.
func (d *Delivery) newKey() string {
	for {
		last := d.lastKey.Load()
		if next := max(last+1, time.Now().UnixNano()); d.lastKey.CompareAndSwap(last, next) {
			return fmt.Sprintf("%016x", next)
		}
	}
}

// addition is a job on its way into a queue.
type addition struct {
	to  *queue
	job *job
}

// commit adds jobs to the table together with other writes. If the outcome is
// unknown and the commit lands after all, the queues' next scan finds the jobs.
func commit(ctx context.Context, t table.Table, token string, writes []table.Write, additions []addition) error {
	writes = slices.Clip(writes)
	for _, a := range additions {
		put, err := a.job.put(a.to.partition())
		if err != nil {
			return err
		}
		writes = append(writes, put)
	}
	if err := t.Commit(ctx, token, writes); err != nil {
		return err
	}
	for _, a := range additions {
		a.to.add(a.job)
	}
	return nil
}

// Watch returns a table whose commits also queue their changes. t reaches the same items as the queues' own table.
func (d *Delivery) Watch(t table.Table) table.Table { return watched{t, d} }

type watched struct {
	table.Table
	d *Delivery
}

func (w watched) Commit(ctx context.Context, token string, writes []table.Write) error {
	changes := slices.DeleteFunc(table.Changes(writes), func(c table.Change) bool { return !ops.Relayed(c) })
	if len(changes) == 0 {
		return w.Table.Commit(ctx, token, writes)
	}
	// A commit that is sent again must have the same writes.
	key, resent := w.d.unanswered.Load(token)
	if !resent {
		key = w.d.newKey()
	}
	err := commit(ctx, w.Table, token, writes, w.d.jobsFor(key.(string), changes))
	if err == nil || errors.Is(err, table.ErrCondition) {
		w.d.unanswered.Delete(token)
	} else if errors.Is(err, table.ErrUnknown) || ctx.Err() != nil {
		w.d.unanswered.Store(token, key)
	}
	return err
}

// Enqueue queues changes that were committed earlier.
func (d *Delivery) Enqueue(ctx context.Context, changes []table.Change) error {
	var additions []addition
	for _, change := range changes {
		additions = append(additions, d.jobsFor(d.newKey(), []table.Change{change})...)
	}
	return d.store(ctx, additions)
}

// jobsFor returns the jobs for one commit's changes, which all lie in one room.
func (d *Delivery) jobsFor(key string, changes []table.Change) []addition {
	room := ops.RoomOf(changes[0])
	additions := []addition{{d.relay, &job{key: key, Changes: changes}}}
	// A removal concerns sockets alone.
	inserted := slices.DeleteFunc(slices.Clone(changes), func(c table.Change) bool { return c.Removed })
	for _, q := range d.events {
		if len(inserted) > 0 {
			additions = append(additions, addition{q, &job{key: key, Org: room.Org, Room: room.Room, Changes: inserted}})
		}
	}
	return additions
}

// Publish implements [ops.Bus]. It queues hooks for the consumers, and requests for the
// agents. Consumers get all other events from the changes that they stem from.
func (d *Delivery) Publish(ctx context.Context, entries []ops.BusEntry) []error {
	var additions []addition
	results := make([]error, len(entries))
	for i, entry := range entries {
		j := job{Org: entry.OrganizationID, Room: entry.RoomID}
		switch {
		case IsHook(entry):
			j.key, j.Hook = d.newKey(), &store.Hook{Detail: entry.Detail, Type: entry.Type, JSON: entry.JSON}
			for _, q := range d.hooks {
				additions = append(additions, addition{q, new(j)})
			}
		case entry.Type == api.BusAgentRequested:
			var request api.AgentDetail
			if results[i] = json.Unmarshal(entry.JSON, &request); results[i] == nil {
				j.key, j.Agent, j.Trigger = d.newKey(), request.ChannelID, request.Event.ID
				additions = append(additions, addition{d.agents, &j})
			}
		}
	}
	if err := d.store(ctx, additions); err != nil {
		return slices.Repeat([]error{err}, len(entries))
	}
	return results
}

func (d *Delivery) store(ctx context.Context, additions []addition) error {
	for some := range slices.Chunk(additions, jobsPerCommit) {
		if err := commit(ctx, d.table, rand.Text(), nil, some); err != nil {
			return err
		}
	}
	return nil
}
