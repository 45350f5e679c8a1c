package rooms

import (
	"context"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/view"
)

// Event returns one event.
func (s *Service) Event(ctx context.Context, caller access.Caller, roomID, eventID string) (api.Event, error) {
	return s.viewRoom(ctx, caller, access.ReadEvents, roomID, func(tx *store.Tx, ref domain.Ref) (api.Event, error) {
		_, e, err := loadEvent(tx, caller, ref, "event_id", eventID)
		if err != nil {
			return api.Event{}, err
		}
		tx.LoadBodies(ref, e)
		return view.Event(caller.Viewer(), ref, e), nil
	})
}

// Events returns a page of a room's whole log, of its main timeline or of one thread.
func (s *Service) Events(ctx context.Context, caller access.Caller, roomID string, q api.EventQuery) (api.EventPage, error) {
	return s.viewRoom(ctx, caller, access.ReadEvents, roomID, func(tx *store.Tx, ref domain.Ref) (api.EventPage, error) {
		window, err := domain.NewWindow(q)
		if err != nil {
			return api.EventPage{}, err
		}
		var page store.Page
		switch {
		case q.ParentEventID != "":
			page, err = threadPage(tx, caller, ref, q.ParentEventID, window)
		case q.TopLevelOnly:
			page = tx.Timeline(ref, window)
		default:
			page = tx.Log(ref, window)
		}
		if err != nil {
			return api.EventPage{}, err
		}
		tx.LoadBodies(ref, page.Events...)
		return api.EventPage{Events: view.Events(caller.Viewer(), ref, page.Events), HasMore: page.More}, nil
	})
}

// threadPage returns a page of the thread that an event is in. An id contains its root's id, so
// the thread is read first, and the event is checked afterwards. That saves a round trip.
func threadPage(tx *store.Tx, caller access.Caller, ref domain.Ref, eventID string, window domain.Window) (page store.Page, _ error) {
	if id := domain.ParseEventID(eventID); !id.IsZero() {
		tx.PrefetchEvent(ref, id)
		page = tx.Replies(ref, id.Root(), window)
	}
	_, e, err := loadEvent(tx, caller, ref, "parent_event_id", eventID)
	if err == nil && e.Kind.Rules().Change {
		page = tx.Replies(ref, e.Subject().Root(), window)
	}
	return page, err
}

// Summaries returns the summary of each root that has replies.
func (s *Service) Summaries(ctx context.Context, caller access.Caller, roomID string, rootIDs []string) (api.Summaries, error) {
	return s.viewRoom(ctx, caller, access.ListThreads, roomID, func(tx *store.Tx, ref domain.Ref) (api.Summaries, error) {
		if n := len(rootIDs); n == 0 || n > api.MaxSummaryRoots {
			return api.Summaries{}, api.Errorf(api.InvalidRequest, "root_ids has %d ids: give 1 to %d, separated by commas", n, api.MaxSummaryRoots)
		}
		var ids []domain.EventID
		for _, text := range rootIDs {
			if id := domain.ParseEventID(text); !id.IsReply() {
				ids = append(ids, id)
			}
		}
		summaries := map[string]api.Summary{}
		for _, root := range view.Events(caller.Viewer(), ref, tx.Events(ref, ids)) {
			if root.Thread != nil {
				summaries[root.ID] = *root.Thread
			}
		}
		return api.Summaries{Summaries: summaries}, nil
	})
}

// Threads returns a page of the roots that have replies, ordered by their latest reply.
func (s *Service) Threads(ctx context.Context, caller access.Caller, roomID string, q api.PageQuery) (api.ThreadPage, error) {
	return s.viewRoom(ctx, caller, access.ListThreads, roomID, func(tx *store.Tx, ref domain.Ref) (api.ThreadPage, error) {
		roots, next, err := tx.Roots(ref, q)
		if err != nil || !tx.Head(ref).Exists() { // a deleted room can lack its bodies
			return api.ThreadPage{}, err
		}
		tx.LoadBodies(ref, roots...)
		return api.ThreadPage{Roots: view.Events(caller.Viewer(), ref, roots), NextCursor: next}, nil
	})
}

// Ping returns a room's status and its number of events, by which a socket's client detects missed frames.
func (s *Service) Ping(ctx context.Context, caller access.Caller, roomID string) (api.PongFrame, error) {
	return s.viewRoom(ctx, caller, access.ReadEvents, roomID, func(tx *store.Tx, ref domain.Ref) (api.PongFrame, error) {
		head, err := loadRoom(tx, caller, ref)
		if err != nil {
			return api.PongFrame{}, err
		}
		return view.Pong(head), nil
	})
}
