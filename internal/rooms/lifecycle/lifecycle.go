// Package lifecycle moves a room from one status to the next. Requests and the sweep both use it.
package lifecycle

import (
	"context"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/bus"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/view"
)

// Advance takes steps. For each it stages the head, a system event, and a hook in the outbox.
func Advance(tx *store.Tx, head *domain.Head, steps ...domain.Step) {
	for _, step := range steps {
		e := head.Apply(step, tx.Nonce(), tx.Now)
		tx.PutEvent(head, e)
		tx.PutHead(head)
		detail := view.Lifecycle(head, tx.Metadata(head), step, e)
		bus.Stage(tx, step.BusType, detail.Detail, detail)
	}
}

// ApplyTimers takes the steps that are due. If messages have moved the room's
// deadline since its DueAt was set, it moves DueAt to match.
func ApplyTimers(tx *store.Tx, head *domain.Head) {
	steps := head.StepsDue(tx.Now)
	if len(steps) == 0 && head.DueAt != 0 && head.DueAt < tx.Now {
		head.Reschedule(tx.Now)
		tx.PutHead(head)
	}
	Advance(tx, head, steps...)
}

// Checked is the result of [CheckDue].
type Checked struct {
	Room          api.Room
	StatusChanged bool
	NextDeadline  domain.Instant      // zero if there is none
	Outbox        []store.OutboxEntry // committed; the caller publishes them
}

// CheckDue applies the timers of a room that was listed in the due index. The room may no longer exist.
func CheckDue(ctx context.Context, s *store.Store, ref domain.Ref) (Checked, error) {
	return s.Update(ctx, func(tx *store.Tx) (Checked, error) {
		tx.Lock(ref)
		tx.Prefetch(store.MetadataKey(ref))
		head := tx.Head(ref)
		if !head.Exists() {
			return Checked{}, nil
		}
		before := head.Status
		ApplyTimers(tx, head)
		return Checked{view.Room(head, tx.Metadata(head)), head.Status != before, head.NextDeadline(tx.Now), tx.Outbox()}, nil
	})
}
