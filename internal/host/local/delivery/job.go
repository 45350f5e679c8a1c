package delivery

import (
	"context"
	"time"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

// job is one piece of a queue's work: changes, a hook, or a request to an agent.
// Its exported fields are stored.
type job struct {
	Org     string             `json:"org,omitempty"`
	Room    string             `json:"room,omitempty"`
	Changes []table.Change     `json:"changes,omitempty"`
	Hook    *store.OutboxEntry `json:"hook,omitzero"`
	Agent   string             `json:"agent,omitempty"`
	Trigger string             `json:"trigger,omitempty"`

	key      key
	taken    map[string]bool // the ids of the events that the consumer has taken
	progress bool            // this try got something through
}

func (j *job) lane() lane { return lane{j.Org, j.Agent, j.Room} }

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
	for i, err := range d.workers.Relay(ctx, changes) {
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
	request := agent.Request{Room: domain.Ref{Org: j.Org, Room: j.Room}, Trigger: domain.ParseEventID(j.Trigger), Agent: j.Agent}
	err := d.workers.Respond(ctx, request)
	if err == nil {
		d.requests.Delete(j.request())
	}
	return []error{err}
}

func (j *job) request() [2]string { return [2]string{j.Trigger, j.Agent} }

// sendTo reads each change just before it is sent, so that a slow consumer is never given deleted text.
func (d *Delivery) sendTo(consumer bus.Publisher) func(context.Context, []*job) []error {
	return func(ctx context.Context, jobs []*job) []error {
		j := jobs[0]
		retry := j.taken != nil
		if !retry {
			j.taken = map[string]bool{}
		}
		s := &sender{consumer: consumer, job: j, refused: map[string]error{}}
		if j.Hook != nil {
			return s.Publish(ctx, []bus.Entry{bus.FromStored(*j.Hook)})
		}
		var failure error
		for _, change := range j.Changes {
			for s.stale = true; s.stale; {
				s.stale, s.firstSent = false, time.Time{}
				if err := d.workers.RelayTo(ctx, s, []table.Change{change}, retry || j.key.age() > promptly)[0]; err != nil {
					failure = err
				}
			}
		}
		return []error{failure}
	}
}

// promptly is how soon a first try must begin, not to count as late.
const promptly = time.Second

// freshFor is how long the events of one reading of a message are sent, before it is read again.
const freshFor = 100 * time.Millisecond

// sender is the bus for one try at a job. It spares the consumer the events that it has taken before.
type sender struct {
	consumer  bus.Publisher
	job       *job
	refused   map[string]error // in this try
	firstSent time.Time        // since the message was read
	stale     bool             // events were left for another reading
}

func (s *sender) Publish(ctx context.Context, entries []bus.Entry) []error {
	results := make([]error, len(entries))
	for i, entry := range entries {
		if results[i] = s.refused[entry.ID]; results[i] != nil || s.job.taken[entry.ID] {
			continue
		}
		if s.firstSent.IsZero() {
			s.firstSent = time.Now()
		} else if time.Since(s.firstSent) > freshFor {
			s.stale = true
			continue
		}
		if results[i] = s.consumer.Publish(ctx, entries[i:i+1])[0]; results[i] == nil {
			s.job.taken[entry.ID], s.job.progress = true, true
		} else {
			s.refused[entry.ID] = results[i]
		}
	}
	return results
}
