package ops

import (
	"context"
	"slices"
	"sync"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// graceLine is the latest that a hook or a deletion can be from, for this sweep to take it up.
func (sw *sweep) graceLine() domain.Instant { return sw.began.Add(-sw.opts.Grace) }

func (sw *sweep) listChores(ctx context.Context) (chores []store.Owed, cut bool) {
	return sw.list(ctx, func(w *work) ([]store.Owed, bool) { return w.DueChores(sw.graceLine()) })
}

// doChores runs each kind of chore beside the others, so that a bus that is down delays no erasure.
func (sw *sweep) doChores(ctx context.Context, chores []store.Owed, cut bool) {
	kinds := map[store.Chore]struct {
		workers int
		do      func(store.Owed)
	}{
		store.PublishHook:   {publishers, func(o store.Owed) { sw.republish(ctx, o.Key, sw.hasTime(sw.clock)) }},
		store.RelayDeferred: {4, func(o store.Owed) { sw.relayAgain(ctx, o.Key) }},
		store.CheckOutcomes: {16, func(o store.Owed) { sw.checkOutcomes(ctx, o) }},
		store.EraseRoom:     {16, func(o store.Owed) { sw.erase(ctx, o.Ref) }},
	}
	for {
		before := sw.choresDone()
		var all sync.WaitGroup
		for chore, kind := range kinds {
			owed := slices.DeleteFunc(slices.Clone(chores), func(o store.Owed) bool { return o.Chore() != chore })
			all.Go(func() { inParallel(len(owed), kind.workers, func(i int) { kind.do(owed[i]) }) })
		}
		all.Wait()
		if !cut || !sw.hasTime(sw.clock) || sw.choresDone() == before {
			return
		}
		chores, cut = sw.listChores(ctx)
	}
}

func (sw *sweep) republish(ctx context.Context, key store.Key, hasTime bool) {
	if !hasTime {
		sw.count(func(r *SweepReport) { r.Unpublished++ })
		return
	}
	hook, err := run(ctx, sw.Service, func(w *work) (*store.Hook, error) { return w.Hook(key), nil })
	if !sw.failed(ctx, domain.Ref{}, err) && hook != nil {
		sw.outbox <- *hook
	}
}

func (sw *sweep) relayAgain(ctx context.Context, key store.Key) {
	if !sw.hasTime(sw.clock) {
		return
	}
	left, err := sw.relayDeferred(ctx, key)
	if !sw.failed(ctx, domain.Ref{}, err) {
		sw.count(func(r *SweepReport) {
			if r.Unrelayed += left; left == 0 {
				sw.done++
			}
		})
	}
}

func (sw *sweep) checkOutcomes(ctx context.Context, o store.Owed) {
	for more := true; more && sw.hasTime(sw.clock); {
		step, err := sw.followUp(ctx, o.Ref, o.Key)
		if sw.failed(ctx, o.Ref, err) {
			return
		}
		if len(step.requests) > 0 && sw.cfg.Bus != nil {
			// What the bus refuses now is published again at the next follow-up.
			sw.cfg.Bus.Publish(ctx, step.requests)
		}
		sw.count(func(r *SweepReport) { r.Repeated, sw.done = r.Repeated+len(step.requests), sw.done+1 })
		more = step.more
	}
}

func (sw *sweep) erase(ctx context.Context, ref domain.Ref) {
	for more := true; more && sw.hasTime(sw.clock); {
		step, err := sw.eraseSome(ctx, ref, sw.graceLine())
		if sw.failed(ctx, ref, err) {
			return
		}
		sw.count(func(r *SweepReport) { r.Erased += len(step.hooks) })
		sw.queue(step.hooks)
		more = step.more
	}
}
