package rooms

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/access"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/rooms/lifecycle"
	"github.com/threadroom/threadroom/internal/store"
)

// SetTimers replaces a room's timers.
func (s *Service) SetTimers(ctx context.Context, caller access.Caller, roomID string, timers api.Timers) (api.Room, error) {
	return s.changeRoom(ctx, caller, roomID, func(tx *store.Tx, head *domain.Head) error {
		err := cmp.Or(head.SetTimers("", timers, tx.Now), head.CheckOpen())
		tx.PutHead(head)
		return err
	})
}

// PatchTimers changes only the settings that the patch names.
func (s *Service) PatchTimers(ctx context.Context, caller access.Caller, roomID string, patch api.TimersPatch) (api.Room, error) {
	return s.changeRoom(ctx, caller, roomID, func(tx *store.Tx, head *domain.Head) error {
		err := cmp.Or(head.PatchTimers(patch, tx.Now), head.CheckOpen())
		tx.PutHead(head)
		return err
	})
}

// CheckTimers applies a room's timers now.
func (s *Service) CheckTimers(ctx context.Context, caller access.Caller, roomID string) (api.Room, error) {
	return s.changeRoom(ctx, caller, roomID, func(tx *store.Tx, head *domain.Head) error {
		lifecycle.ApplyTimers(tx, head)
		return nil
	})
}

// CheckAllTimers applies the timers of a tenant's rooms that are due, until a hundred have changed their status.
func (s *Service) CheckAllTimers(ctx context.Context, caller access.Caller) (api.TimerCheck, error) {
	const maxChanges = 100
	org, err := caller.Tenant(access.ManageRooms)
	if err != nil {
		return api.TimerCheck{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, store.Timeout)
	defer cancel()
	stopAt := time.Now().Add(store.Timeout / 2)
	due, err := s.store.View(ctx, func(tx *store.Tx) (store.DueList, error) { return tx.DueTimers(org, tx.Now), nil })

	changed, left := []api.Room{}, due.Entries
	for len(left) > 0 && len(changed) < maxChanges && time.Now().Before(stopAt) {
		results := make([]lifecycle.Checked, min(len(left), maxChanges-len(changed)))
		var checks errgroup.Group
		for i, entry := range left[:len(results)] {
			checks.Go(func() (err error) {
				results[i], err = lifecycle.CheckDue(ctx, s.store, entry.Ref)
				return err
			})
		}
		err, left = cmp.Or(checks.Wait(), err), left[len(results):]
		var hooks []store.OutboxEntry
		for _, result := range results {
			if hooks = append(hooks, result.Outbox...); result.StatusChanged {
				changed = append(changed, result.Room)
			}
		}
		s.outbox.Publish(ctx, hooks)
	}
	// If some rooms changed, report them and not the error. HasMore makes the caller retry the rooms that failed.
	if err != nil && len(changed) == 0 {
		return api.TimerCheck{}, err
	}
	return api.TimerCheck{Transitioned: changed, HasMore: due.Truncated || len(left) > 0 || err != nil}, nil
}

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
