package delivery

import (
	"cmp"
	"context"
	"time"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

const (
	// A job is late if it is retried, or starts more than lateAfter after its commit. A late job skips deleted rooms.
	lateAfter = time.Second
	// If sending a message's events takes longer than rereadAfter, the message is read again, in case it has been deleted.
	rereadAfter = 100 * time.Millisecond
)

// job is one entry of a queue: a commit's changes, a hook, or a request to an agent. Its exported fields are stored.
type job struct {
	Org     string         `json:"org,omitempty"`
	Room    string         `json:"room,omitempty"`
	Changes []table.Change `json:"changes,omitempty"`
	Hook    *bus.Entry     `json:"hook,omitzero"`
	Agent   string         `json:"agent,omitempty"`
	Trigger string         `json:"trigger,omitempty"`

	key      key
	queue    *queue          // where a new job is to be enqueued
	accepted map[string]bool // the ids of the events that the consumer has accepted; nil before the first send

	err       error // the result of this attempt
	delivered bool  // this attempt delivered something, even if it then failed
}

// requestID identifies a request to an agent.
func (j *job) requestID() [2]string { return [2]string{j.Trigger, j.Agent} }

// runRelay passes the changes of many jobs to the relay in one call.
func (d *Delivery) runRelay(ctx context.Context, jobs []*job) {
	var changes []table.Change
	for _, j := range jobs {
		changes = append(changes, j.Changes...)
	}
	results := d.workers.Relay(ctx, changes)
	for _, j := range jobs {
		j.err = cmp.Or(results[:len(j.Changes)]...)
		j.delivered = j.err == nil
		results = results[len(j.Changes):]
	}
}

// runAgent has a built-in agent answer a request. It never sets delivered, so a request is never parked.
func (d *Delivery) runAgent(ctx context.Context, jobs []*job) {
	j := jobs[0]
	request := agent.Request{Room: domain.Ref{Org: j.Org, Room: j.Room}, Trigger: domain.ParseEventID(j.Trigger), Agent: j.Agent}
	if j.err = d.workers.Respond(ctx, request); j.err == nil {
		d.queuedRequests.Delete(j.requestID())
	}
}

// send publishes a job's events to a consumer. It reads each change just
// before it sends it, so that a slow consumer is never given deleted text.
func (d *Delivery) send(ctx context.Context, consumer bus.Publisher, j *job) {
	retry := j.accepted != nil
	if !retry {
		j.accepted = map[string]bool{}
	}
	s := &sender{consumer: consumer, job: j, rejected: map[string]error{}}
	if j.Hook != nil {
		j.err = s.Publish(ctx, []bus.Entry{*j.Hook})[0]
	}
	for _, change := range j.Changes {
		for s.reread = true; s.reread; {
			s.reread, s.firstSent = false, time.Time{}
			if err := d.workers.RelayTo(ctx, s, []table.Change{change}, retry || j.key.age() > lateAfter)[0]; err != nil {
				j.err = err
			}
		}
	}
}

// sender wraps a consumer for one attempt at a job. It sends events one at a time, and skips
// those that the consumer has accepted in any attempt or has rejected in this one.
type sender struct {
	consumer  bus.Publisher
	job       *job
	rejected  map[string]error
	firstSent time.Time // of the first event since the message was read
	reread    bool      // some events were held back because of rereadAfter
}

func (s *sender) Publish(ctx context.Context, entries []bus.Entry) []error {
	results := make([]error, len(entries))
	for i, entry := range entries {
		if results[i] = s.rejected[entry.ID]; results[i] != nil || s.job.accepted[entry.ID] {
			continue
		}
		if s.firstSent.IsZero() {
			s.firstSent = time.Now()
		} else if time.Since(s.firstSent) > rereadAfter {
			s.reread = true
			continue
		}
		if results[i] = s.consumer.Publish(ctx, entries[i:i+1])[0]; results[i] == nil {
			s.job.accepted[entry.ID], s.job.delivered = true, true
		} else {
			s.rejected[entry.ID] = results[i]
		}
	}
	return results
}
