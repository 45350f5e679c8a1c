package ops

import (
	"cmp"
	"context"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// Edit replaces a message's content.
func (s *Service) Edit(ctx context.Context, sc Scope, id string, in api.Edit) (api.Event, error) {
	content, err := domain.NewContent(in.Content)
	if err == nil {
		err = sc.checkContent(content)
	}
	if err != nil {
		return api.Event{}, err
	}
	return writing(ctx, s, sc, func(w *work) (api.Event, error) {
		head, e, err := w.openMessage(sc, id)
		if err != nil {
			return api.Event{}, err
		}
		if err := head.CheckOpen(); err != nil {
			return api.Event{}, err
		}
		if e.Deleted() {
			return api.Event{}, api.Errorf(api.EventNotFound, "event %s has been deleted, and cannot be edited", e.ID)
		}
		w.ReadBodies(sc.ref(), e)
		if e.Body == nil {
			return api.Event{}, store.ErrTorn
		}
		if err := cmp.Or(e.Edit(content, in.IfVersion), w.spendWrite(sc)); err != nil {
			return api.Event{}, err
		}
		e.EditedAt = w.logChange(head, api.EditEvent, e)
		w.PutEvent(sc.ref(), e)
		return sc.show(e), nil
	})
}

// Delete erases what a message says, and leaves a tombstone at its index.
func (s *Service) Delete(ctx context.Context, sc Scope, id string) (api.Event, error) {
	return writing(ctx, s, sc, func(w *work) (api.Event, error) {
		head, e, err := w.openMessage(sc, id)
		if err != nil {
			return api.Event{}, err
		}
		if e.Deleted() {
			if e.Erase() { // an old tombstone can still hold its sender's name
				w.PutEvent(sc.ref(), e)
			}
			w.Confirm(store.HeadKey(sc.ref()), store.EventKey(sc.ref(), e.ID.Root().Slot()))
			return sc.show(e), nil
		}
		if err := w.spendWrite(sc); err != nil {
			return api.Event{}, err
		}
		if e.ID.IsReply() {
			if err := w.unthread(sc.ref(), e); err != nil {
				return api.Event{}, err
			}
		}
		e.Erase()
		e.DeletedAt = w.logChange(head, api.DeleteEvent, e)
		w.PutEvent(sc.ref(), e)
		return sc.show(e), nil
	})
}

// openMessage returns a message that the scope may change.
func (w *work) openMessage(sc Scope, id string) (*domain.Head, *domain.Event, error) {
	head, e, err := w.openEvent(sc, "event_id", id)
	switch {
	case err != nil:
		return nil, nil, err
	case sc.seat != nil && e.Member != sc.seat.Member:
		return nil, nil, api.Errorf(api.Forbidden, "event %s is not this participant's own", e.ID)
	case e.Type != api.MessageEvent:
		return nil, nil, api.Errorf(api.InvalidRequest, "event_id names an event of type %s: only a message can be edited or deleted", e.Type)
	}
	return head, e, nil
}

// logChange appends the entry that tells of a change, and returns its time.
func (w *work) logChange(head *domain.Head, change api.EventType, target *domain.Event) domain.Instant {
	e := domain.ChangeOf(change, target)
	head.Append(e, domain.EventID{}, false, w.nonce(), w.now)
	w.PutEvent(head.Ref, e)
	w.PutHead(head)
	return e.At
}
