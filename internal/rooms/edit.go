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
		if e.ID.IsReply() {
			unlinkReply(tx, head, e)
		}
		e.Erase()
		e.DeletedAt = appendChange(tx, head, domain.KindDelete, e)
		tx.PutEvent(head, e)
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

// unlinkReply takes a reply out of its thread's linked list and summary, so that reading a page never has to skip it.
func unlinkReply(tx *store.Tx, head *domain.Head, reply *domain.Event) {
	ref := head.Ref
	root := tx.Event(ref, reply.ID.Parent())
	tx.AbortAndRetryUnless(root != nil && root.Thread.Last.Slot() >= reply.ID.Slot())
	var previous *domain.Event
	if root.Thread.Last != reply.ID {
		next := tx.Replies(ref, root.ID, domain.Window{After: reply.ID.Index(), Before: domain.MaxIndex, Limit: 1}).Events
		tx.AbortAndRetryUnless(len(next) > 0 && next[0].Link.Prev == reply.ID.Slot())
		next[0].Link.Prev = reply.Link.Prev
		tx.PutEvent(head, next[0])
	} else if root.Thread.Count > 1 {
		previous = tx.EventIn(ref, reply.Link.Prev)
		tx.AbortAndRetryUnless(previous != nil && !previous.Deleted())
	}
	if root.Thread.Remove(reply, previous) {
		refillRecent(tx, ref, root, reply)
	}
	tx.PutEvent(head, root)
}

// refillRecent searches the replies before a removed one for an author who is not yet among the thread's
// recent ones. The room's other writers wait meanwhile, so it gives up after 100 replies.
func refillRecent(tx *store.Tx, ref domain.Ref, root, removed *domain.Event) {
	before := removed.ID.Index()
	for _, limit := range []int{10, 90} {
		page := tx.Replies(ref, root.ID, domain.Latest(before, limit))
		for _, e := range page.Events {
			if !root.Thread.Lists(e.Author()) {
				root.Thread.AddRecent(e)
				tx.RequireUnchanged(store.EventKey(ref, e.ID.Slot())) // it may be deleted by a commit that is only half visible
				return
			}
			before = e.ID.Index()
		}
		if !page.More {
			return
		}
	}
	root.Thread.Partial = true
}
