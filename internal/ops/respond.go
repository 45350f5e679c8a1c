package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

const (
	// AnswerTimeout is how long a model has to answer.
	AnswerTimeout = agent.AnswerTimeout
	// leaseTime outlasts a responder, and ends before Lambda's second retry of one that crashed.
	leaseTime = AnswerTimeout + time.Minute
	// maxLeases ends a request whose responders keep crashing, each after a call to the model.
	maxLeases = 5
)

// ErrLeased means that another responder is at work on the request. It is an
// error so that the request comes again, in case that one has crashed.
var ErrLeased = errors.New("another responder is answering")

// job is a request that this responder holds the lease for.
type job struct {
	sc          Scope
	incarnation string
	trigger     domain.EventID
	channel     *domain.Channel
	prompt      Prompt
	lease       domain.Assignment
}

func (j *job) failure(reason string) store.Failure {
	return store.Failure{Trigger: j.trigger, Agent: j.channel.ID, Reason: reason}
}

// Respond has an agent answer an agent.requested event, however often that is
// delivered. An error means that it should be delivered again later.
func (s *Service) Respond(ctx context.Context, request api.AgentDetail) error {
	j, err := s.lease(ctx, request)
	if j == nil {
		return unlessGone(err)
	}
	modelCtx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	stream := s.startStream(ctx, j, stop)
	text, err := s.generate(modelCtx, j, stream.emit)

	// What became of the request is recorded even while shutting down.
	stopping := errors.Is(ctx.Err(), context.Canceled)
	ctx = context.WithoutCancel(ctx)
	if err == nil {
		err = s.storeAnswer(ctx, j, text)
	}
	stream.finish(err == nil)
	if _, failed := errors.AsType[providerError](err); !failed {
		return unlessGone(err)
	}
	failure := j.failure(api.FailedProvider)
	if r, refused := errors.AsType[refusal](context.Cause(modelCtx)); refused {
		failure = store.Failure(r)
	} else if stopping {
		return cmp.Or(s.giveUpLease(ctx, j), context.Canceled)
	} else {
		s.log.ErrorContext(ctx, "an agent's provider failed", "organization_id", j.sc.Org, "room_id", j.sc.Room, "channel_id", j.channel.ID, "error", err)
	}
	return unlessGone(s.fail(ctx, j.sc, failure))
}

// unlessGone drops the refusals that no later delivery could change.
func unlessGone(err error) error {
	for _, final := range []api.Code{api.RoomNotFound, api.EventNotFound, api.RoomClosed, api.Forbidden, api.RateLimited} {
		if errors.Is(err, final) {
			return nil
		}
	}
	return err
}

// lease returns the job, or nil if there is nothing for this responder to do.
func (s *Service) lease(ctx context.Context, request api.AgentDetail) (*job, error) {
	sc, agent := Scope{Org: request.OrganizationID, Room: request.RoomID}, request.ChannelID
	if err := domain.CheckID("channel_id", agent); err != nil {
		return nil, err
	}
	return writing(ctx, s, sc, func(w *work) (*job, error) {
		w.wantAssignment(sc.ref(), domain.ParseEventID(request.Event.ID), agent)
		head, trigger, err := w.openEvent(sc, "event.id", request.Event.ID)
		if err != nil || !trigger.Requests(agent) {
			return nil, err
		}
		channel, assignment := w.Channel(sc.Org, agent), w.Assignment(sc.ref(), trigger.ID, agent)
		if assignment.Settled() || channel.IsExternal() {
			return nil, nil
		}
		if w.now < assignment.LeasedUntil {
			return nil, ErrLeased
		}
		reason := w.admit(head, trigger, agent, assignment)
		if reason == "" && assignment.Leases >= maxLeases {
			reason = api.FailedProvider
		}
		if reason != "" {
			w.stageFailure(head, store.Failure{Trigger: trigger.ID, Agent: agent, Reason: reason})
			return nil, nil
		}
		lease := domain.Assignment{LeasedUntil: w.now.Add(leaseTime), Leases: assignment.Leases + 1}
		w.PutAssignment(sc.ref(), trigger.ID, agent, lease)
		w.Check(store.HeadKey(sc.ref())) // nothing may be added to a room that is being erased
		return &job{sc, head.Incarnation, trigger.ID, channel, w.prompt(sc.ref(), channel, trigger), lease}, nil
	})
}

// giveUpLease lets the request's next delivery begin at once.
func (s *Service) giveUpLease(ctx context.Context, j *job) error {
	return changing(ctx, s, j.sc, func(w *work) error {
		ref := j.sc.ref()
		if assignment := w.Assignment(ref, j.trigger, j.channel.ID); assignment == j.lease {
			w.PutAssignment(ref, j.trigger, j.channel.ID, domain.Assignment{Leases: assignment.Leases})
		}
		return nil
	})
}

// providerError is a model's failure to give an answer that can be stored.
type providerError struct{ error }

func (s *Service) generate(ctx context.Context, j *job, emit func(string)) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, AnswerTimeout)
	defer cancel()
	provider := j.channel.Agent.Provider
	model := s.cfg.Models[provider]
	if provider == api.ProviderEcho {
		model = echo{}
	}
	if model == nil {
		return "", providerError{fmt.Errorf("this deployment is not set up for provider %s", provider)}
	}
	text, err := model.Answer(ctx, j.prompt, emit)
	if err != nil || text == "" {
		return "", providerError{cmp.Or(err, errors.New("the answer is empty"))}
	}
	return strings.ToValidUTF8(text, "\uFFFD"), nil
}

func (s *Service) storeAnswer(ctx context.Context, j *job, text string) error {
	content := api.Text(text)
	if err := (&domain.Body{Content: content}).CheckSize(); err != nil {
		return providerError{err}
	}
	_, err := s.Send(ctx, j.sc, api.Outbound{Message: api.Message{ChannelID: j.channel.ID, Content: content}, TriggerEventID: j.trigger.String()})
	if errors.Is(err, api.ChannelNotFound) {
		return s.noteRefusal(ctx, j.sc, refusal(j.failure(api.FailedDetached)))
	}
	return err
}
