package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// solicit notes on a message which agents should answer it, holds the room's timers
// for them, and has the sweep follow up. The relay reads the requests off the event.
func (w *work) solicit(head *domain.Head, m *domain.Message, e *domain.Event) []api.Warning {
	strangers := m.AddressedTo
	if len(head.Agents) > 0 {
		strangers = head.Solicit(e, m.AddressedTo, w.Directory(head.Org))
	}
	used := 0
	if e.Chain.Depth > 0 && len(e.AddressedTo) > 0 {
		used = w.Solicited(head.Ref, e.Chain)
	}
	e.AddressedTo = e.AddressedTo[:min(len(e.AddressedTo), domain.MaxChainAnswers-used)]
	if e.Chain.Depth > 0 && len(e.AddressedTo) > 0 {
		w.PutSolicited(head.Ref, e.Chain, used+len(e.AddressedTo))
	}
	if e.Inbound && !e.Automated {
		if sender := w.Binding(head.Ref, e.Member); sender != nil && sender.NoteRepeat(e) {
			w.PutBinding(head, sender)
		}
	}
	head.Hold(e)
	if len(e.AddressedTo) > 0 && !e.Loop {
		w.followUp.Triggers, w.followUp.At = append(w.followUp.Triggers, e.ID), e.At.Add(domain.AnswerDeadline)
		w.PutFollowUp(head.Ref, &w.followUp)
	}
	return notAttached("addressed_to", strangers)
}

func notAttached(field string, ids []string) []api.Warning {
	if len(ids) == 0 {
		return nil
	}
	return []api.Warning{{Code: api.WarnAgentNotAttached, Message: fmt.Sprintf("%s names %q, which this room does not have as agents: give each an agent.provider, and attach it", field, ids)}}
}

func (w *work) wantAssignment(ref domain.Ref, trigger domain.EventID, agent string) {
	if !trigger.IsZero() {
		w.WantEvent(ref, trigger)
		w.Want(store.AssignmentKey(ref, trigger, agent), store.BindingKey(ref, domain.Member{Channel: agent}), store.ChannelKey(ref.Org, agent))
	}
}

// answered reports whether a message answers a trigger that its agent has answered before.
func (w *work) answered(ref domain.Ref, m *domain.Message) bool {
	trigger := domain.ParseEventID(m.Trigger)
	return !trigger.IsZero() && !w.Assignment(ref, trigger, m.Channel).Answer.IsZero()
}

// answer decides what becomes of an agent's answer, whether a model here or the
// user's own consumer wrote it.
func (w *work) answer(sc Scope, head *domain.Head, channel *domain.Channel, m *domain.Message, e *domain.Event) (api.Sent, error) {
	_, trigger, err := w.openEvent(sc, "trigger_event_id", m.Trigger)
	if err != nil {
		return api.Sent{}, err
	}
	if !trigger.Requests(channel.ID) {
		return api.Sent{}, api.Errorf(api.InvalidRequest,
			"trigger_event_id names an event that asked %q for no answer: answer only agent.requested, or leave the field out", channel.ID)
	}
	assignment := w.Assignment(head.Ref, trigger.ID, channel.ID)
	if !assignment.Answer.IsZero() {
		return w.duplicate(sc, assignment.Answer)
	}
	// An outcome is final, except that an answer can follow a timeout.
	reason := assignment.Reason
	if reason == "" || reason == api.FailedTimeout {
		reason = w.admit(head, trigger, channel.ID, assignment)
	}
	if reason != "" {
		return api.Sent{}, refusal{Trigger: trigger.ID, Agent: channel.ID, Reason: reason}
	}
	if !assignment.Settled() {
		head.Release(channel.ID, trigger.ID)
	}
	if trigger.Inbound && !channel.IsExternal() && channel.Agent.AnswersAll {
		w.PutAnswered(head.Ref, channel.ID, trigger)
	}
	e.Chain = domain.ChainAfter(trigger)
	sent, err := w.post(sc, head, m, e)
	assignment.Answer = e.ID
	w.PutAssignment(head.Ref, trigger.ID, channel.ID, assignment)
	return sent, err
}

// admit returns why an agent may not answer a trigger, or "". It counts each
// solicitation against the agent's hour once: before a model is called, or else with the answer.
func (w *work) admit(head *domain.Head, trigger *domain.Event, agent string, assignment domain.Assignment) (reason string) {
	channel, binding := w.Channel(head.Org, agent), w.attached(head, domain.Member{Channel: agent})
	if reason := head.Obstacle(trigger, channel, binding); reason != "" {
		return reason
	}
	if !channel.IsExternal() && slices.Contains(trigger.Unmentioned, agent) && w.AnsweredLater(head.Ref, agent, trigger) {
		return api.SkippedSuperseded
	}
	if assignment.Leases == 0 {
		if !binding.SpendAnswer(channel.Agent, w.now) {
			return api.FailedRateLimited
		}
		w.PutBinding(head, binding)
	}
	return ""
}

// refusal is an answer that cannot be stored. Unlike other errors it has
// consequences, which noteRefusal commits.
type refusal store.Failure

func (r refusal) Error() string { return r.Reason }

// problem returns the refusal as its caller should see it.
func (r refusal) problem() error {
	switch r.Reason {
	case api.FailedRoomClosed:
		return api.Errorf(api.RoomClosed, "the room closed before %q answered", r.Agent)
	case api.FailedDetached:
		return api.Errorf(api.Forbidden, "agent %q has been detached from the room since it was solicited", r.Agent)
	case api.FailedTriggerDeleted:
		return api.Errorf(api.EventNotFound, "trigger_event_id names a message that has been deleted")
	case api.FailedRateLimited:
		return api.Errorf(api.RateLimited, "agent %q had reached its max_answers_per_hour in this room, so this trigger stays unanswered", r.Agent)
	default:
		return api.Errorf(api.Forbidden, "agent %q can no longer answer this trigger, whose outcome is %s (%s)", r.Agent, domain.OutcomeType(r.Reason), r.Reason)
	}
}

// noteRefusal records a refusal as the agent's failure. Any other error passes through.
func (s *Service) noteRefusal(ctx context.Context, sc Scope, err error) error {
	r, refused := errors.AsType[refusal](err)
	if !refused {
		return err
	}
	return cmp.Or(s.fail(ctx, sc, store.Failure(r)), r.problem())
}

// fail records that an agent will not answer, unless that is settled already.
func (s *Service) fail(ctx context.Context, sc Scope, f store.Failure) error {
	return changing(ctx, s, sc, func(w *work) error {
		w.Want(store.AssignmentKey(sc.ref(), f.Trigger, f.Agent))
		head, _, err := w.openEvent(sc, "trigger_event_id", f.Trigger.String())
		if err == nil && !w.Assignment(sc.ref(), f.Trigger, f.Agent).Settled() {
			w.stageFailure(head, f)
		}
		return err
	})
}

func (w *work) stageFailure(head *domain.Head, f store.Failure) {
	head.Release(f.Agent, f.Trigger)
	head.Reschedule(w.now)
	w.PutAssignment(head.Ref, f.Trigger, f.Agent, domain.Assignment{Reason: f.Reason})
	w.PutFailure(head.Ref, f)
	w.PutHead(head)
}
