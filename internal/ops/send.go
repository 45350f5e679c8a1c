package ops

import (
	"context"
	"errors"
	"fmt"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// Inbound stores a participant's message: in the room that it names, or else where routing puts it.
func (s *Service) Inbound(ctx context.Context, org string, in api.Inbound) (api.Sent, error) {
	m, err := domain.NewInbound(in)
	if err != nil {
		return api.Sent{}, err
	}
	if in.RoomID == nil {
		return s.route(ctx, org, m)
	}
	return s.send(ctx, Scope{Org: org, Room: *in.RoomID}, m)
}

// Send stores a message from the application, or an external agent's answer.
func (s *Service) Send(ctx context.Context, sc Scope, out api.Outbound) (api.Sent, error) {
	m, err := domain.NewOutbound(out)
	if err != nil {
		return api.Sent{}, err
	}
	return s.send(ctx, sc, m)
}

func (s *Service) send(ctx context.Context, sc Scope, m *domain.Message) (api.Sent, error) {
	sent, err := writing(ctx, s, sc, func(w *work) (api.Sent, error) {
		w.wantFor(sc, m)
		head, err := w.open(sc)
		if err != nil {
			return api.Sent{}, err
		}
		return w.sendTo(sc, head, m)
	})
	return sent, s.noteRefusal(ctx, sc, err)
}

// SendBatch stores several messages in order: all of them, or none.
func (s *Service) SendBatch(ctx context.Context, sc Scope, batch api.Batch) (api.BatchSent, error) {
	if n := len(batch.Events); n == 0 || n > api.MaxBatch {
		return api.BatchSent{}, api.Errorf(api.InvalidRequest, "events has %d entries: send 1 to %d", n, api.MaxBatch)
	}
	messages := make([]*domain.Message, len(batch.Events))
	for i, out := range batch.Events {
		var err error
		if messages[i], err = domain.NewOutbound(out); err != nil {
			return api.BatchSent{}, inBatch(i, err)
		}
	}
	return writing(ctx, s, sc, func(w *work) (api.BatchSent, error) {
		for _, m := range messages {
			w.wantFor(sc, m)
		}
		head, err := w.open(sc)
		if err != nil {
			return api.BatchSent{}, err
		}
		w.readRepeats(sc, messages)
		results := make([]api.Sent, len(messages))
		for i, m := range messages {
			if results[i], err = w.sendTo(sc, head, m); err != nil {
				return api.BatchSent{}, inBatch(i, err)
			}
		}
		return api.BatchSent{Results: results}, nil
	})
}

// inBatch makes an error say which entry it is for. A refused answer fails no
// agent here, since it may be refused only for the entries before it.
func inBatch(i int, err error) error {
	if r, refused := errors.AsType[refusal](err); refused {
		err = r.problem()
	}
	if problem, ok := errors.AsType[*api.Error](err); ok {
		problem.Detail = fmt.Sprintf("events[%d]: %s", i, problem.Detail)
	}
	return err
}

// wantFor adds all that a message to a named room depends on to the next round trip.
func (w *work) wantFor(sc Scope, m *domain.Message) {
	w.Want(store.ChannelKey(sc.Org, m.Channel), store.DirectoryKey(sc.Org))
	w.WantEvent(sc.ref(), domain.ParseEventID(m.Parent))
	for _, member := range possibleMembers(m.Channel, &m.Sender) {
		w.wantReceipt(sc.Org, m.KeyFor(member.Participant, sc.Room))
		if m.Inbound {
			w.Want(store.BindingKey(sc.ref(), member), store.RouteKey(sc.Org, member))
		}
	}
	if m.Trigger != "" {
		w.wantAssignment(sc.ref(), domain.ParseEventID(m.Trigger), m.Channel)
	}
}

// sendTo decides what becomes of a message to a named room.
func (w *work) sendTo(sc Scope, head *domain.Head, m *domain.Message) (api.Sent, error) {
	channel, e, err := w.draft(sc.Org, m, sc.Room)
	if err != nil {
		return api.Sent{}, err
	}
	if !head.Open() {
		w.rereadReceipt(sc.Org, e.Key)
	}
	// A second answer to a trigger is a duplicate whatever it says, so its key cannot conflict.
	if !w.answered(head.Ref, m) {
		if sent, err := w.repeat(sc, m, e.Key); sent.Duplicate || err != nil {
			return sent, err
		}
	}
	if m.Trigger != "" {
		return w.answer(sc, head, channel, m, e)
	}
	if err := head.CheckOpen(); err != nil {
		return api.Sent{}, err
	}
	if err := w.spendWrite(sc); err != nil {
		return api.Sent{}, err
	}
	// A bounce must not make its mailer a recipient, nor put the room in company.
	if m.Inbound && !m.Seated && !m.Automated {
		w.join(head, channel, m, e.Member)
	}
	return w.post(sc, head, m, e)
}

// draft returns a message's channel, and the message as an event that is not yet in a room.
func (w *work) draft(org string, m *domain.Message, namedRoom string) (*domain.Channel, *domain.Event, error) {
	channel, err := w.needChannel(org, m.Channel)
	if err != nil {
		return nil, nil, err
	}
	if m.Inbound && channel.IsAI() {
		return nil, nil, api.Errorf(api.InvalidRequest, "channel_id %q is an agent, which writes with POST /v1/rooms/{id}/events", channel.ID)
	}
	e := m.Event(channel)
	e.Key = w.keyOf(org, channel, m, e.Participant, namedRoom)
	return channel, e, nil
}

// post stages a message in an open room. Every message of every entry point comes through here.
func (w *work) post(sc Scope, head *domain.Head, m *domain.Message, e *domain.Event) (api.Sent, error) {
	if head.ResumedBy(m) {
		head.RestartClock(w.now)
		if err := w.advance(head, domain.Resuming(api.ReasonMessage)); err != nil {
			return api.Sent{}, err
		}
	}
	parent := w.Event(head.Ref, domain.ParseEventID(m.Parent))
	rootID, warnings := domain.RootFor(m, e.Chain.Trigger, parent)
	root := parent
	if parent == nil || parent.ID != rootID {
		root = w.Event(head.Ref, rootID)
	}
	switch {
	case rootID.IsZero():
		head.Append(e, rootID, false, w.nonce(), w.now)
	case root == nil:
		return api.Sent{}, store.ErrTorn
	default:
		head.Append(e, root.ID, m.AlsoToRoom, w.nonce(), w.now)
		root.Thread.Add(e)
		w.PutEvent(head.Ref, root)
	}
	warnings = append(warnings, w.solicit(head, m, e)...)
	head.NoteMessage(e, w.now)

	w.PutEvent(head.Ref, e)
	w.PutHead(head)
	if e.Key != "" {
		w.PutReceipt(head, e, m.Fingerprint)
	}
	return api.Sent{Event: sc.show(e), Warnings: append([]api.Warning{}, warnings...)}, nil
}
