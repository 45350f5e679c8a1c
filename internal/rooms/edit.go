package rooms

import (
	"cmp"
	"context"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/view"
)

// Edit replaces a message's content.
func (s *Service) Edit(ctx context.Context, caller access.Caller, roomID, eventID string, in api.Edit) (api.Event, error) {
	ref, err := caller.Room(access.ChangeOwn, roomID)
	if err != nil {
		return api.Event{}, err
	}
	content, err := domain.NewContent(in.Content)
	if err == nil && caller.Binding() != nil {
		err = domain.CheckSocketContent("content", content)
	}
	if err != nil {
		return api.Event{}, err
	}
	return s.store.Update(ctx, func(tx *store.Tx) (api.Event, error) {
		head, e, err := lockMessage(tx, caller, ref, eventID)
		if err != nil {
			return api.Event{}, err
		}
		if err := head.CheckOpen(); err != nil {
			return api.Event{}, err
		}
		if e.Deleted() {
			return api.Event{}, api.Errorf(api.EventNotFound, "event %s has been deleted, and cannot be edited", e.ID)
		}
		tx.LoadBodies(ref, e)
		if err := cmp.Or(e.Edit(content, in.IfVersion), countSocketWrite(tx, caller, ref.Org)); err != nil {
			return api.Event{}, err
		}
		e.EditedAt = appendChange(tx, head, domain.KindEdit, e)
		tx.PutEvent(head, e)
		tx.PutHead(head)
		return view.Event(caller.Viewer(), ref, e), nil
	})
}

// Delete erases what a message says, and leaves a tombstone at its index.
func (s *Service) Delete(ctx context.Context, caller access.Caller, roomID, eventID string) (api.Event, error) {
	ref, err := caller.Room(access.ChangeOwn, roomID)
	if err != nil {
		return api.Event{}, err
	}
	return s.store.Update(ctx, func(tx *store.Tx) (api.Event, error) {
		head, e, err := lockMessage(tx, caller, ref, eventID)
		if err != nil {
			return api.Event{}, err
		}
		if e.Deleted() {
			if e.Erase() { // a tombstone from the first release can still hold its sender's name
				tx.PutEvent(head, e)
			}
			// Acknowledge only once all of the first delete is visible.
			tx.ValidateAtCommit(store.HeadKey(ref), store.EventKey(ref, e.ID.Root().Slot()))
			return view.Event(caller.Viewer(), ref, e), nil
		}
		if err := countSocketWrite(tx, caller, ref.Org); err != nil {
			return api.Event{}, err
		}
		e.Erase()
		e.DeletedAt = appendChange(tx, head, domain.KindDelete, e)
		skipOwnTombstones(tx, ref, e)
		tx.PutEvent(head, e)
		if e.ID.IsReply() {
			unlinkReply(tx, head, e)
		}
		tx.PutHead(head)
		return view.Event(caller.Viewer(), ref, e), nil
	})
}

// lockMessage locks a room, and returns its head and a message that the caller may change.
func lockMessage(tx *store.Tx, caller access.Caller, ref domain.Ref, eventID string) (*domain.Head, *domain.Event, error) {
	lockRoom(tx, caller, ref)
	head, e, err := loadEvent(tx, caller, ref, "event_id", eventID)
	switch {
	case err != nil:
		return nil, nil, err
	case !caller.May(access.ChangeOthers) && e.Member != caller.Binding().Member:
		return nil, nil, api.Errorf(api.Forbidden, "event %s is not this participant's own", e.ID)
	case e.Kind != domain.KindMessage:
		return nil, nil, api.Errorf(api.InvalidRequest, "event_id names an event of type %s: only a message can be edited or deleted", e.Kind)
	}
	return head, e, nil
}

// appendChange appends the log entry for an edit or a delete, and returns its time.
func appendChange(tx *store.Tx, head *domain.Head, kind domain.Kind, target *domain.Event) domain.Instant {
	e := domain.NewChange(kind, target)
	head.Append(e, domain.EventID{}, false, tx.Nonce(), tx.Now)
	tx.PutEvent(head, e)
	return e.At
}
