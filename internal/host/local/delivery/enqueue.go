package delivery

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"slices"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

// newKey returns a key that sorts after all earlier ones.
func (d *Delivery) newKey() key {
	for {
		last := d.lastKey.Load()
		if next := max(last+1, time.Now().UnixNano()); d.lastKey.CompareAndSwap(last, next) {
			return key(next)
		}
	}
}

// addition is a job on its way into a queue.
type addition struct {
	to  *queue
	job *job
}

// commit stores jobs together with other writes.
func commit(ctx context.Context, t table.Table, token string, writes []table.Write, additions []addition) error {
	writes = slices.Clip(writes)
	for _, a := range additions {
		put, err := a.to.put(a.job)
		if err != nil {
			return err
		}
		writes = append(writes, put)
	}
	return t.Commit(ctx, token, writes)
}

// announce tells the queues of jobs that a commit has stored, or may have. It reports whether it did.
func announce(additions []addition, commitErr error) bool {
	if commitErr != nil && !store.OutcomeUnknown(commitErr) {
		return false
	}
	for _, a := range additions {
		a.to.add(a.job.lane(), a.job.key)
	}
	return true
}

// Watch returns a table whose commits also queue their changes. t reaches the same items as the queues' own table.
func (d *Delivery) Watch(t table.Table) table.Table { return watched{t, d} }

type watched struct {
	table.Table
	d *Delivery
}

func (w watched) Commit(ctx context.Context, token string, writes []table.Write) error {
	changes := slices.DeleteFunc(table.Changes(writes), func(c table.Change) bool { return !store.Relayed(c) })
	if len(changes) == 0 {
		return w.Table.Commit(ctx, token, writes)
	}
	// A commit that is sent again must have the same writes, and its jobs are already announced.
	if additions, resent := w.d.unanswered.Load(token); resent {
		return commit(ctx, w.Table, token, writes, additions.([]addition))
	}
	additions := w.d.jobsFor(w.d.newKey(), changes)
	err := commit(ctx, w.Table, token, writes, additions)
	if announce(additions, err) && err != nil {
		w.d.unanswered.Store(token, additions)
		time.AfterFunc(landingTime, func() { w.d.unanswered.Delete(token) })
	}
	return err
}

// Enqueue queues changes that were committed earlier. Their keys are dated back, so that they count as late.
func (d *Delivery) Enqueue(ctx context.Context, changes []table.Change) error {
	var additions []addition
	for _, change := range changes {
		additions = append(additions, d.jobsFor(d.newKey()-key(time.Minute), []table.Change{change})...)
	}
	return d.store(ctx, additions)
}

// jobsFor returns the jobs for one commit's changes, which all lie in one room.
func (d *Delivery) jobsFor(key key, changes []table.Change) []addition {
	room := store.ParseChange(changes[0]).Ref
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

// Publish implements [bus.Publisher]. It queues hooks for the consumers, and requests for the
// agents. Consumers get all other events from the changes that they stem from.
func (d *Delivery) Publish(ctx context.Context, entries []bus.Entry) []error {
	var additions []addition
	results := make([]error, len(entries))
	for i, entry := range entries {
		j := job{Org: entry.OrganizationID, Room: entry.RoomID}
		switch {
		case IsHook(entry):
			j.key, j.Hook = d.newKey(), new(entry.Stored())
			for _, q := range d.hooks {
				additions = append(additions, addition{q, &j})
			}
		case entry.Type == api.BusAgentRequested:
			var request api.AgentDetail
			results[i] = json.Unmarshal(entry.JSON, &request)
			j.key, j.Agent, j.Trigger = d.newKey(), request.ChannelID, request.Event.ID
			// The sweep repeats a request that is only waiting its turn.
			if _, queued := d.requests.LoadOrStore(j.request(), nil); results[i] == nil && !queued {
				additions = append(additions, addition{d.agents, &j})
			}
		}
	}
	if err := d.store(ctx, additions); err != nil {
		for _, a := range additions {
			d.requests.Delete(a.job.request())
		}
		return slices.Repeat([]error{err}, len(entries))
	}
	return results
}

func (d *Delivery) store(ctx context.Context, additions []addition) error {
	for some := range slices.Chunk(additions, jobsPerCommit) {
		err := commit(ctx, d.table, rand.Text(), nil, some)
		if announce(some, err); err != nil {
			return err
		}
	}
	return nil
}
