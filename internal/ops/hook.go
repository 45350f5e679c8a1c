package ops

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// publishTime is how long a caller waits for the bus. After that, its hooks are the sweep's.
const publishTime = 5 * time.Second

// detail is any of the details that bus events carry.
type detail interface {
	api.LifecycleDetail | api.RoomDetail | api.MessageDetail | api.AgentDetail
}

func entryOf[D detail](detailType string, common api.Detail, detail D) (BusEntry, error) {
	encoded, err := json.Marshal(detail, domain.NamesChecked)
	if err != nil {
		return BusEntry{}, errors.New("a bus event cannot be encoded as JSON")
	}
	return BusEntry{Detail: common, Type: detailType, JSON: encoded}, nil
}

// stageHook puts a hook in the same commit as the change that it tells of, so that
// neither can exist without the other.
func (w *work) stageHook(entry BusEntry) {
	hook := store.Hook{Detail: entry.Detail, Type: entry.Type, JSON: entry.JSON}
	w.PutHook(hook, w.now)
	w.hooks = append(w.hooks, hook)
}

// publishHooks publishes hooks that are committed, removes those that the bus
// took, and returns how many it did not.
func (s *Service) publishHooks(ctx context.Context, hooks []store.Hook) (unpublished int) {
	if len(hooks) == 0 || s.cfg.Bus == nil {
		return len(hooks)
	}
	ctx, cancel := context.WithTimeout(ctx, publishTime)
	defer cancel()
	entries := make([]BusEntry, len(hooks))
	for i, hook := range hooks {
		entries[i] = BusEntry{Detail: hook.Detail, Type: hook.Type, JSON: hook.JSON}
	}
	var removals sync.WaitGroup
	var failure error
	for i, err := range s.cfg.Bus.Publish(ctx, entries) {
		if err != nil {
			failure = err
			unpublished++
			continue
		}
		removals.Go(func() {
			// If this fails, the hook is published again, which consumers must expect anyway.
			_ = s.store.Do(ctx, func(tx *store.Tx) error { tx.DeleteHook(hooks[i].ID); return nil })
		})
	}
	removals.Wait()
	if failure != nil {
		s.log.WarnContext(ctx, "hooks are left for a later sweep", "count", unpublished, "error", failure)
	}
	return unpublished
}
