package sweep

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/rooms/lifecycle"
	"github.com/threadroom/threadroom/internal/store"
)

// relistAfter is when a sweep that waits for deadlines lists them a second time.
// The index lags, so the first listing can miss an entry that was just moving.
const relistAfter = 1100 * time.Millisecond

// fireTimers checks each room whose deadline is before the horizon, when that deadline comes.
func (r *run) fireTimers(ctx context.Context, horizon domain.Instant) {
	list := func() store.DueList {
		return r.list(ctx, func(tx *store.Tx) store.DueList { return tx.DueTimers("", horizon) })
	}
	due := list()
	listed := time.Now()
	for ; due.Truncated; due = list() {
		// A truncated list is only sure to be complete up to MaxDuePerShard entries. Do that many, and list again.
		if r.runSchedule(ctx, newSchedule(due.Entries, store.MaxDuePerShard, 0), listed, nil) == 0 || !r.hasTime(listed) {
			return
		}
	}
	var missed chan []store.DueEntry
	if horizon > r.began {
		missed = make(chan []store.DueEntry, 1)
		go r.relist(slices.Clone(due.Entries), list, missed)
	}
	r.runSchedule(ctx, newSchedule(due.Entries, math.MaxInt, horizon), listed, missed)
}

// relist sends the rooms that the first listing missed.
func (r *run) relist(first []store.DueEntry, list func() store.DueList, missed chan<- []store.DueEntry) {
	var second []store.DueEntry
	select {
	case <-r.accepting.Done():
	case <-time.After(relistAfter):
		second = list().Entries
	}
	known := map[domain.Ref]bool{}
	for _, entry := range first {
		known[entry.Ref] = true
	}
	missed <- slices.DeleteFunc(second, func(entry store.DueEntry) bool { return known[entry.Ref] })
}

// runSchedule checks the schedule's rooms as they fall due, many at once, and returns how many
// checks succeeded. Unless missed is nil, it waits for one list from there, and adds those rooms too.
func (r *run) runSchedule(ctx context.Context, s *schedule, listed time.Time, missed <-chan []store.DueEntry) (succeeded int) {
	type result struct {
		next store.DueEntry
		ok   bool
	}
	results, stop := make(chan result), r.accepting.Done()
	for running := 0; ; {
		if !r.hasTime(listed) {
			s.left = 0
		}
		if s.empty() && running == 0 && missed == nil {
			return succeeded
		}
		var nextDue <-chan time.Time
		if !s.empty() && running < timerWorkers {
			now := r.Store.Now()
			if entry, ok := s.take(func(at domain.Instant) bool { return r.fireAt(at) < now }); ok {
				go func() {
					deadline, ok := r.checkRoom(ctx, entry)
					results <- result{store.DueEntry{At: deadline, Ref: entry.Ref}, ok}
				}()
				running++
				continue
			}
			nextDue = time.After(r.fireAt(s.ahead[0].At).Sub(now) + time.Microsecond)
		}
		select {
		case <-nextDue:
		case <-stop:
			stop = nil
		case more := <-missed:
			s.ahead, missed = append(s.ahead, more...), nil
			slices.SortStableFunc(s.ahead, store.DueEntry.Compare)
		case done := <-results:
			running--
			if done.ok {
				succeeded++
			}
			s.add(done.next)
		}
	}
}

// fireAt returns when this sweep acts on a deadline. Up to three sweeps can be waiting for the same one,
// and their commits would conflict. So older sweeps wait a little longer, and then find nothing left to do.
func (r *run) fireAt(deadline domain.Instant) domain.Instant {
	const waitPerDelay = 250 // the longest wait, of 125 s, gives a delay of half a second
	return deadline + max(0, deadline-r.began)/waitPerDelay
}

// checkRoom applies one room's timers, and returns its next deadline.
func (r *run) checkRoom(ctx context.Context, entry store.DueEntry) (next domain.Instant, ok bool) {
	late := r.Store.Now().Sub(entry.At)
	checked, err := lifecycle.CheckDue(ctx, r.Store, entry.Ref)
	if r.failed(ctx, entry.Ref, err) {
		return 0, false
	}
	r.locked(func() {
		r.report.Overdue = max(r.report.Overdue, late)
		if checked.StatusChanged {
			r.report.Transitions++
		}
	})
	r.publishLater(checked.Outbox)
	return checked.NextDeadline, true
}
