package sweep

import (
	"context"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/rooms/solicitation"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/view"
)

// maxOverduePerStep keeps a step's timeouts within one commit, and its requests within little memory.
const maxOverduePerStep = 40

// checkOutcomes handles a follow-up that is due.
func (r *run) checkOutcomes(ctx context.Context, due store.DueEntry) {
	for more := true; more && r.hasTime(r.beganReal); {
		step, err := r.Store.Update(ctx, func(tx *store.Tx) (followUpStep, error) { return followUp(tx, due.Ref, due.Key) })
		if r.failed(ctx, due.Ref, err) {
			return
		}
		if len(step.requests) > 0 {
			r.Bus.Publish(ctx, step.requests) // if this fails, the next follow-up publishes them again
		}
		r.locked(func() {
			r.report.Repeated += len(step.requests)
			r.tasksDone++
		})
		more = step.more
	}
}

type followUpStep struct {
	requests []bus.Entry // agent.requested events to publish again
	more     bool
}

// followUp deals with the solicitations that are past their deadline. An external agent has timed
// out. For a built-in agent, the request was lost or the responder crashed, so it is asked again.
func followUp(tx *store.Tx, ref domain.Ref, key store.Key) (step followUpStep, _ error) {
	f := tx.FollowUp(key)
	if f == nil || tx.Now < f.At {
		return step, nil
	}
	unsettled := findUnsettled(tx, ref, f.Triggers)
	if len(unsettled) == 0 { // the usual case, which needs no lock on the room
		tx.DeleteFollowUp(key)
		return step, nil
	}
	tx.Lock(ref)
	head := tx.Head(ref)
	if !head.Exists() {
		return step, nil
	}
	timeouts, waiting := 0, false
	for _, o := range unsettled {
		switch external := tx.Channel(ref.Org, o.agent).IsExternal(); {
		case external && timeouts == maxOverduePerStep:
			step.more = true
		case external:
			timeouts++
			solicitation.Fail(tx, head, domain.AgentFailure{Trigger: o.trigger.ID, Agent: o.agent, Reason: api.FailedTimeout})
		case o.leasedUntil > tx.Now || len(step.requests) == maxOverduePerStep:
			waiting = true
		default:
			tx.LoadBodies(ref, o.trigger)
			detail := view.Solicitation(ref, api.BusAgentRequested, o.trigger, o.agent, "")
			request, err := bus.NewEntry(api.BusAgentRequested, detail.Detail, detail)
			if err != nil {
				return step, err
			}
			step.requests, waiting = append(step.requests, request), true
		}
	}
	switch {
	case step.more:
		step.requests = nil // only the last step publishes them
	case waiting:
		f.At = tx.Now.Add(domain.AnswerDeadline)
		tx.PutFollowUp(ref, f)
	default:
		tx.DeleteFollowUp(key)
	}
	return step, nil
}

// overdue is a solicitation that has no outcome yet.
type overdue struct {
	trigger     *domain.Event
	agent       string
	leasedUntil domain.Instant
}

func findUnsettled(tx *store.Tx, ref domain.Ref, ids []domain.EventID) (found []overdue) {
	triggers := tx.Events(ref, ids)
	for _, trigger := range triggers {
		for _, agent := range trigger.AddressedTo {
			tx.Prefetch(store.SolicitationKey(ref, trigger.ID, agent))
		}
	}
	for _, trigger := range triggers {
		for _, agent := range trigger.AddressedTo {
			if state := tx.Solicitation(ref, trigger.ID, agent); !state.Settled() {
				found = append(found, overdue{trigger, agent, state.LeasedUntil})
			}
		}
	}
	return found
}
