package ops

import (
	"context"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// Scope names the room of an operation. One that comes from [Service.Resolve]
// acts as a socket's participant; any other, as the application's backend.
type Scope struct {
	Org, Room string
	seat      *domain.Seat
}

func (sc Scope) ref() domain.Ref { return domain.Ref{Org: sc.Org, Room: sc.Room} }

func scopeOf(ref domain.Ref) Scope { return Scope{Org: ref.Org, Room: ref.Room} }

// show returns an event as this scope may see it.
func (sc Scope) show(e *domain.Event) api.Event {
	if sc.seat != nil {
		return e.Public(sc.Room)
	}
	return e.API(sc.Room)
}

func (sc Scope) showAll(events []*domain.Event) []api.Event {
	shown := make([]api.Event, len(events))
	for i, e := range events {
		shown[i] = sc.show(e)
	}
	return shown
}

// reading runs an operation that reads a room. What open will need joins the
// operation's first round trip.
func reading[T any](ctx context.Context, s *Service, sc Scope, try func(*work) (T, error)) (none T, _ error) {
	if err := sc.ref().Check(); err != nil {
		return none, err
	}
	return run(ctx, s, func(w *work) (T, error) {
		w.Want(store.HeadKey(sc.ref()))
		if sc.seat != nil {
			w.Want(store.BindingKey(sc.ref(), sc.seat.Member))
		}
		return try(w)
	})
}

// writing runs an operation that changes a room.
func writing[T any](ctx context.Context, s *Service, sc Scope, try func(*work) (T, error)) (T, error) {
	return reading(ctx, s, sc, func(w *work) (none T, _ error) {
		if err := w.takeTurn(sc.ref()); err != nil {
			return none, err
		}
		if sc.seat != nil {
			w.Want(store.ChannelKey(sc.Org, sc.seat.Channel), store.WritesKey(sc.Org, sc.seat.Member))
		}
		return try(w)
	})
}

// changing is writing for an operation without a result.
func changing(ctx context.Context, s *Service, sc Scope, try func(*work) error) error {
	_, err := writing(ctx, s, sc, func(w *work) (struct{}, error) { return struct{}{}, try(w) })
	return err
}

// open returns the head of the scope's room, if the scope may use it.
func (w *work) open(sc Scope) (*domain.Head, error) {
	head := w.Head(sc.ref())
	if !head.Exists() {
		return nil, api.Errorf(api.RoomNotFound, "organization %q has no room %q", sc.Org, sc.Room)
	}
	if sc.seat != nil && !w.attached(head, sc.seat.Member).Admits(*sc.seat) {
		return nil, api.Errorf(api.Forbidden, "this participant has been detached from the room")
	}
	return head, nil
}

// checkContent refuses content that the scope may not send.
func (sc Scope) checkContent(content *api.Content) error {
	if sc.seat == nil {
		return nil
	}
	return domain.CheckSocketContent("content", content)
}

// spendWrite holds a socket's participant to their channel's max_writes_per_minute.
func (w *work) spendWrite(sc Scope) error {
	if sc.seat == nil {
		return nil
	}
	limit := w.Channel(sc.Org, sc.seat.Channel).WriteLimit()
	if limit == 0 {
		return nil
	}
	writes := w.Writes(sc.Org, sc.seat.Member)
	if err := writes.SpendWrite(limit, w.now); err != nil {
		return err
	}
	w.PutWrites(sc.Org, sc.seat.Member, writes, w.now)
	return nil
}

// openEvent returns the head of the scope's room, and one of its events.
func (w *work) openEvent(sc Scope, field, id string) (*domain.Head, *domain.Event, error) {
	parsed := domain.ParseEventID(id)
	w.WantEvent(sc.ref(), parsed)
	head, err := w.open(sc)
	if err != nil {
		return nil, nil, err
	}
	e := w.Event(sc.ref(), parsed)
	if e == nil {
		return nil, nil, api.Errorf(api.EventNotFound, "%s %s is no event of room %q", field, domain.Quote(id), sc.Room)
	}
	return head, e, nil
}
