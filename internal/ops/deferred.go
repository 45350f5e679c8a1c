package ops

import (
	"context"
	"slices"

	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

// deferredTogether bounds the memory that relaying one item of deferred changes takes.
const deferredTogether = 25

// Defer stores changes that [Service.Relay] failed at, for each sweep to try again
// until they succeed. The stream can then move on, however long the bus is down.
func (s *Service) Defer(ctx context.Context, changes []table.Change) error {
	return do(ctx, s, func(w *work) error {
		for some := range slices.Chunk(changes, deferredTogether) {
			w.PutDeferred(w.NewDeferredKey(), some, w.now)
		}
		return nil
	})
}

// relayDeferred relays the changes of one item, and returns how many are left in it.
func (s *Service) relayDeferred(ctx context.Context, key store.Key) (left int, _ error) {
	deferred, err := run(ctx, s, func(w *work) (*store.Deferred, error) { return w.Deferred(key), nil })
	if deferred == nil {
		return 0, err
	}
	var failed []table.Change
	for i, err := range s.RelayTo(ctx, s.cfg.Bus, deferred.Changes, true) {
		if err == nil {
			continue
		}
		if failed = append(failed, deferred.Changes[i]); len(failed) == 1 {
			s.log.WarnContext(ctx, "a change is left for a later sweep", "item", failed[0].Key, "error", err)
		}
	}
	// Storing it again also moves it behind the items that have not been tried yet.
	return len(failed), do(ctx, s, func(w *work) error {
		w.PutDeferred(key, failed, w.now)
		return nil
	})
}
