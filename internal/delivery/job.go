package delivery

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/ops"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

// job is one piece of a queue's work: changes, a hook, or a request to an agent.
// Its exported fields are stored.
type job struct {
	Org     string         `json:"org,omitempty"`
	Room    string         `json:"room,omitempty"`
	Changes []table.Change `json:"changes,omitempty"`
	Hook    *store.Hook    `json:"hook,omitzero"`
	Agent   string         `json:"agent,omitempty"`
	Trigger string         `json:"trigger,omitempty"`

	key string // orders the queue

	// The job's worker writes these.
	taken    map[string]bool // the ids of the events that the consumer has taken
	progress bool            // the latest try got something through

	// The queue's lock guards these.
	running, tried bool
	retryAt        time.Time
	failures       int
	refusals       int   // the failures that followed another job's progress
	progressSeen   int64 // the queue's progress at the latest failure
}

// lane is a set of jobs that share a limit on how many run at once.
type lane struct{ org, agent, room string }

// group is a tenant's jobs or, among requests, one agent's.
func (j *job) group() lane { return lane{j.Org, j.Agent, ""} }

func (j *job) room() lane { return lane{j.Org, j.Agent, "#" + j.Room} }

func (j *job) put(partition string) (table.Write, error) {
	data, err := json.Marshal(j)
	return putItem(table.Item{Key: table.Key{PK: partition, SK: j.key}, Format: 1, Rev: j.key, Data: data}), err
}

// relayJobs hands many jobs' changes to the relay together.
func (d *Delivery) relayJobs(ctx context.Context, jobs []*job) []error {
	var changes []table.Change
	var owners []int
	for i, j := range jobs {
		for _, change := range j.Changes {
			changes, owners = append(changes, change), append(owners, i)
		}
	}
	results := make([]error, len(jobs))
	for i, err := range d.ops.Relay(ctx, changes) {
		if err != nil {
			results[owners[i]] = err
		}
	}
	for i, j := range jobs {
		j.progress = results[i] == nil
	}
	return results
}

// respond never notes progress, so a request is never parked.
func (d *Delivery) respond(ctx context.Context, jobs []*job) []error {
	j := jobs[0]
	request := api.AgentDetail{Detail: api.Detail{OrganizationID: j.Org, RoomID: j.Room}, Event: api.Event{ID: j.Trigger}, ChannelID: j.Agent}
	return []error{d.ops.Respond(ctx, request)}
}

// sendTo reads each change just before it is sent, so that a slow consumer is never given deleted text.
func (d *Delivery) sendTo(consumer ops.Bus) func(context.Context, []*job) []error {
	return func(ctx context.Context, jobs []*job) []error {
		j := jobs[0]
		bus := onlyOnce{consumer, j}
		if j.Hook != nil {
			return bus.Publish(ctx, []ops.BusEntry{{Detail: j.Hook.Detail, Type: j.Hook.Type, JSON: j.Hook.JSON}})
		}
		var failure error
		for _, change := range j.Changes {
			if err := d.ops.RelayTo(ctx, bus, change); err != nil {
				failure = err
			}
		}
		return []error{failure}
	}
}

// onlyOnce spares a consumer the events of a job that it took in an earlier try.
type onlyOnce struct {
	consumer ops.Bus
	job      *job
}

func (b onlyOnce) Publish(ctx context.Context, entries []ops.BusEntry) []error {
	if b.job.taken == nil {
		b.job.taken = map[string]bool{}
	}
	results := make([]error, len(entries))
	for i, entry := range entries {
		if b.job.taken[entry.ID] {
			continue
		}
		if results[i] = b.consumer.Publish(ctx, entries[i:i+1])[0]; results[i] == nil {
			b.job.taken[entry.ID], b.job.progress = true, true
		}
	}
	return results
}
