package ops

import (
	"context"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// overdueAtOnce keeps a follow-up's timeouts within one commit, and its requests within little memory.
const overdueAtOnce = 40

// followedUp is what came of one step of a follow-up.
type followedUp struct {
	requests []BusEntry // for built-in agents that should be asked again
	more     bool
}

// followUp gives each overdue solicitation its outcome. An external agent has timed
// out. A built-in agent's request or responder was lost, so it is asked again.
func (s *Service) followUp(ctx context.Context, ref domain.Ref, key store.Key) (followedUp, error) {
	return run(ctx, s, func(w *work) (step followedUp, _ error) {
		f := w.FollowUp(key)
		if f == nil || w.now < f.At {
			return step, nil
		}
		unsettled := w.unsettled(ref, f.Triggers)
		if len(unsettled) == 0 { // as a rule, and then the room's writers are left alone
			w.DeleteFollowUp(key)
			return step, nil
		}
		if err := w.takeTurn(ref); err != nil {
			return step, err
		}
		head := w.Head(ref)
		if !head.Exists() {
			return step, nil
		}
		timeouts, waiting := 0, false
		for _, o := range unsettled {
			switch external := w.Channel(ref.Org, o.agent).IsExternal(); {
			case external && timeouts == overdueAtOnce:
				step.more = true
			case external:
				timeouts++
				w.stageFailure(head, store.Failure{Trigger: o.trigger.ID, Agent: o.agent, Reason: api.FailedTimeout})
			case o.leasedUntil > w.now || len(step.requests) == overdueAtOnce:
				waiting = true
			default:
				w.ReadBodies(ref, o.trigger)
				detail := agentDetail(head, api.BusAgentRequested, o.trigger, o.agent, "")
				request, err := entryOf(api.BusAgentRequested, detail.Detail, detail)
				if err != nil {
					return step, err
				}
				step.requests, waiting = append(step.requests, request), true
			}
		}
		switch {
		case step.more:
			step.requests = nil // the last step makes them
		case waiting:
			f.At = w.now.Add(domain.AnswerDeadline)
			w.PutFollowUp(ref, f)
		default:
			w.DeleteFollowUp(key)
		}
		return step, nil
	})
}

// overdue is a solicitation that has no outcome yet.
type overdue struct {
	trigger     *domain.Event
	agent       string
	leasedUntil domain.Instant
}

func (w *work) unsettled(ref domain.Ref, triggers []domain.EventID) (found []overdue) {
	for _, id := range triggers {
		w.Want(store.EventKey(ref, id.Slot()))
	}
	var all []overdue
	for _, id := range triggers {
		trigger := w.Event(ref, id)
		if trigger == nil {
			continue // erased with its room
		}
		for _, agent := range trigger.AddressedTo {
			w.Want(store.AssignmentKey(ref, id, agent))
			all = append(all, overdue{trigger: trigger, agent: agent})
		}
	}
	for _, o := range all {
		if assignment := w.Assignment(ref, o.trigger.ID, o.agent); !assignment.Settled() {
			o.leasedUntil = assignment.LeasedUntil
			found = append(found, o)
		}
	}
	return found
}
