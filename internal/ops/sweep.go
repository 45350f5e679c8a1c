package ops

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// SweepOptions says how far a sweep looks each way.
type SweepOptions struct {
	// Lookahead is how far ahead the sweep waits for deadlines. A schedule can tick
	// anywhere in its minute, so just over two minutes makes timers punctual.
	Lookahead time.Duration
	// Grace leaves younger hooks to whoever committed them, and lets the last
	// writes to a deleted room land before it is erased.
	Grace time.Duration
	// Budget, if set, is how long the sweep goes on beginning new work. It is for a caller
	// whose next sweep waits for this one, and with it all that falls due meanwhile.
	Budget time.Duration
}

// SweepReport says what a sweep did.
type SweepReport struct {
	Transitions int           // rooms whose status changed
	Hooks       int           // hooks published
	Unpublished int           // hooks that the bus did not take
	Unrelayed   int           // deferred changes that failed again
	Repeated    int           // requests to built-in agents that were published again
	Erased      int           // rooms erased to the end
	Failed      int           // rooms and hooks that could not be read or written
	Overdue     time.Duration // how late the latest timer was
}

const (
	timerWorkers = 128
	publishers   = 16
	// hooksPerPublish is as many as EventBridge takes in one call.
	hooksPerPublish = 10
	// windDown is left before the context's deadline for work that has begun.
	windDown = 5 * time.Second
)

// sweep is one run of Sweep.
type sweep struct {
	*Service
	opts     SweepOptions
	starting context.Context // ends when no new work should begin
	began    domain.Instant
	clock    time.Time // began, by a clock that runs even when the timers' stands still
	outbox   chan store.Hook

	mu     sync.Mutex
	report SweepReport
	err    error
	done   int // finished chores that the report does not count
	// deferred names the hooks that found the outbox full. The table has them.
	deferred []string
}

// Sweep does all that is owed, for all tenants: it applies timers, publishes what
// was left over, follows up on agents, and erases deleted rooms. Sweeps can overlap.
// The report is valid even with an error, which says that some of the work failed.
func (s *Service) Sweep(ctx context.Context, opts SweepOptions) (SweepReport, error) {
	sw := &sweep{Service: s, opts: opts, starting: ctx, began: s.now(), clock: time.Now(), outbox: make(chan store.Hook, 1000)}
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		sw.starting, cancel = context.WithDeadline(ctx, deadline.Add(-min(windDown, time.Until(deadline)/4)))
		defer cancel()
	}
	var publishing, working sync.WaitGroup
	for range publishers {
		publishing.Go(func() { sw.publish(ctx) })
	}
	// Listed before any timer fires, so that this sweep's own hooks are not among them.
	chores, cut := sw.listChores(ctx)
	working.Go(func() { sw.doChores(ctx, chores, cut) })
	sw.fireTimers(ctx, sw.began.Add(opts.Lookahead))
	working.Wait()
	inParallel(len(sw.deferred), publishers, func(i int) { sw.republish(ctx, store.HookKey(sw.deferred[i]), sw.starting.Err() == nil) })
	close(sw.outbox)
	publishing.Wait()
	if sw.err != nil {
		return sw.report, fmt.Errorf("%d parts of the sweep failed, the first with: %w", sw.report.Failed, sw.err)
	}
	return sw.report, nil
}

func (sw *sweep) count(update func(*SweepReport)) {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	update(&sw.report)
}

// failed reports whether err is one, and notes it. A failure ends only its own piece of work.
func (sw *sweep) failed(ctx context.Context, ref domain.Ref, err error) bool {
	const mostLogged = 20
	if err == nil {
		return false
	}
	sw.count(func(r *SweepReport) {
		sw.err = cmp.Or(sw.err, err)
		r.Failed++
		if r.Failed <= mostLogged {
			sw.log.ErrorContext(ctx, "part of a sweep failed", "organization_id", ref.Org, "room_id", ref.Room, "error", err)
		}
	})
	return true
}

func (sw *sweep) choresDone() int {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	return sw.report.Hooks + sw.report.Erased + sw.done
}

// hasTime reports whether a part of the sweep that began at a time may take up more work.
func (sw *sweep) hasTime(since time.Time) bool {
	return sw.starting.Err() == nil && (sw.opts.Budget == 0 || time.Since(since) < sw.opts.Budget)
}

func (sw *sweep) list(ctx context.Context, query func(*work) ([]store.Owed, bool)) (owed []store.Owed, cut bool) {
	err := do(ctx, sw.Service, func(w *work) error {
		owed, cut = query(w)
		return nil
	})
	if sw.failed(ctx, domain.Ref{}, err) {
		return nil, false
	}
	return owed, cut
}

// publish empties the outbox, apart from the timers, which a slow bus must not delay.
func (sw *sweep) publish(ctx context.Context) {
	for hook := range sw.outbox {
		hooks := []store.Hook{hook}
		for more := true; more && len(hooks) < hooksPerPublish; {
			select {
			case hook, more = <-sw.outbox:
			default:
				more = false
			}
			if more {
				hooks = append(hooks, hook)
			}
		}
		left := sw.publishHooks(ctx, hooks)
		sw.count(func(r *SweepReport) { r.Hooks, r.Unpublished = r.Hooks+len(hooks)-left, r.Unpublished+left })
	}
}

// queue hands hooks to the publishers, and never waits for them.
func (sw *sweep) queue(hooks []store.Hook) {
	for _, hook := range hooks {
		select {
		case sw.outbox <- hook:
		default:
			sw.count(func(*SweepReport) { sw.deferred = append(sw.deferred, hook.ID) })
		}
	}
}
