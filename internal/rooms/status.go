package rooms

import (
	"context"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/rooms/lifecycle"
	"github.com/threadroom/threadroom/internal/store"
)

// Resume makes a paused room active.
func (s *Service) Resume(ctx context.Context, caller access.Caller, roomID string, in api.Resume) (api.Room, error) {
	return s.changeRoom(ctx, caller, roomID, func(tx *store.Tx, head *domain.Head) error {
		if head.Status != domain.Paused {
			return head.CheckOpen()
		}
		if !in.KeepIdleClock {
			head.RestartClock(tx.Now)
		}
		lifecycle.Advance(tx, head, domain.Resuming(api.ReasonManual))
		return nil
	})
}

// Close closes a room for good.
func (s *Service) Close(ctx context.Context, caller access.Caller, roomID string) (api.Room, error) {
	return s.changeRoom(ctx, caller, roomID, func(tx *store.Tx, head *domain.Head) error {
		lifecycle.Advance(tx, head, head.Closing(api.ReasonManual)...)
		return nil
	})
}

// Archive archives a room, closing it first if it is open.
func (s *Service) Archive(ctx context.Context, caller access.Caller, roomID string) (api.Room, error) {
	return s.changeRoom(ctx, caller, roomID, func(tx *store.Tx, head *domain.Head) error {
		lifecycle.Advance(tx, head, head.Archiving()...)
		return nil
	})
}
