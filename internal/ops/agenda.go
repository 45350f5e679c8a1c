package ops

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/store"
)

// indexLag is when a sweep that waits for deadlines lists them a second time. An
// entry that has just moved can be in neither its old place nor its new one.
const indexLag = 1100 * time.Millisecond

// fireTimers looks at each room that is due before the horizon, once it is.
func (sw *sweep) fireTimers(ctx context.Context, horizon domain.Instant) {
	list := func() ([]store.Owed, bool) {
		return sw.list(ctx, func(w *work) ([]store.Owed, bool) { return w.DueTimers("", horizon) })
	}
	owed, cut := list()
	listed := time.Now()
	for ; cut; owed, cut = list() {
		// Later entries are missing, but none of the first MostInShard. Do that many, and list again.
		if sw.workThrough(ctx, &agenda{ahead: owed, left: store.MostInShard}, listed, nil) == 0 || !sw.hasTime(listed) {
			return
		}
	}
	var missed chan []store.Owed
	if horizon > sw.began {
		missed = make(chan []store.Owed, 1)
		go sw.lookAgain(slices.Clone(owed), list, missed)
	}
	sw.workThrough(ctx, &agenda{ahead: owed, left: math.MaxInt, horizon: horizon}, listed, missed)
}

// agenda is the rooms that a sweep has yet to look at. Tenants take turns with
// those that are due, so that one tenant's backlog delays no other's timers.
type agenda struct {
	ahead   []store.Owed // not due yet, earliest first
	due     map[string][]store.Owed
	tenants []string       // the keys of due, in the order of their turns
	left    int            // how many more rooms may be taken
	horizon domain.Instant // a room's next deadline joins the agenda if it is earlier
}

func (a *agenda) empty() bool { return a.left == 0 || len(a.ahead)+len(a.tenants) == 0 }

func (a *agenda) add(o store.Owed) {
	at, _ := slices.BinarySearchFunc(a.ahead, o, store.Owed.Compare)
	a.ahead = slices.Insert(a.ahead, at, o)
}

// take returns the next room that is due, if there is one.
func (a *agenda) take(isDue func(domain.Instant) bool) (next store.Owed, ok bool) {
	if a.due == nil {
		a.due = map[string][]store.Owed{}
	}
	for ; len(a.ahead) > 0 && isDue(a.ahead[0].At); a.ahead = a.ahead[1:] {
		org := a.ahead[0].Ref.Org
		if a.due[org] = append(a.due[org], a.ahead[0]); len(a.due[org]) == 1 {
			a.tenants = append(a.tenants, org)
		}
	}
	if len(a.tenants) == 0 {
		return next, false
	}
	org := a.tenants[0]
	next, a.due[org], a.tenants = a.due[org][0], a.due[org][1:], a.tenants[1:]
	if len(a.due[org]) > 0 {
		a.tenants = append(a.tenants, org)
	}
	a.left--
	return next, true
}

// lookAgain sends the rooms that the first listing did not have.
func (sw *sweep) lookAgain(first []store.Owed, list func() ([]store.Owed, bool), missed chan<- []store.Owed) {
	var later []store.Owed
	select {
	case <-sw.starting.Done():
	case <-time.After(indexLag):
		later, _ = list()
	}
	known := map[domain.Ref]bool{}
	for _, o := range first {
		known[o.Ref] = true
	}
	missed <- slices.DeleteFunc(later, func(o store.Owed) bool { return known[o.Ref] })
}

// workThrough looks at the agenda's rooms as they fall due, many at once, and returns
// how many it dealt with. What comes from missed joins the agenda, unless that is nil.
func (sw *sweep) workThrough(ctx context.Context, a *agenda, listed time.Time, missed <-chan []store.Owed) (handled int) {
	type outcome struct {
		next store.Owed
		ok   bool
	}
	outcomes, stop := make(chan outcome), sw.starting.Done()
	for running := 0; ; {
		if !sw.hasTime(listed) {
			a.left = 0
		}
		if a.empty() && running == 0 && missed == nil {
			return handled
		}
		var due <-chan time.Time
		if !a.empty() && running < timerWorkers {
			now := sw.now()
			if o, ok := a.take(func(at domain.Instant) bool { return sw.turnAt(at) < now }); ok {
				go func() {
					wake, ok := sw.lookAt(ctx, o)
					outcomes <- outcome{store.Owed{At: wake, Ref: o.Ref}, ok}
				}()
				running++
				continue
			}
			due = time.After(sw.turnAt(a.ahead[0].At).Sub(now) + time.Microsecond)
		}
		select {
		case <-due:
		case <-stop:
			stop = nil
		case more := <-missed:
			a.ahead, missed = append(a.ahead, more...), nil
			slices.SortStableFunc(a.ahead, store.Owed.Compare)
		case o := <-outcomes:
			running--
			if o.ok {
				handled++
			}
			if o.next.At != 0 && o.next.At < a.horizon {
				a.add(o.next)
			}
		}
	}
}

// turnAt returns when this sweep acts on a deadline. Up to three sweeps wait for
// the same one; the longer each has waited, the more it lets a younger one go
// first, which spares the cost of cancelled commits.
func (sw *sweep) turnAt(deadline domain.Instant) domain.Instant {
	const waitPerDelay = 250 // half a second for the longest wait, of 125 s
	return deadline + max(0, deadline-sw.began)/waitPerDelay
}

// lookAt applies one room's timers, and returns its next deadline.
func (sw *sweep) lookAt(ctx context.Context, o store.Owed) (wake domain.Instant, ok bool) {
	late := sw.now().Sub(o.At)
	result, err := sw.checkDue(ctx, o.Ref)
	if sw.failed(ctx, o.Ref, err) {
		return 0, false
	}
	sw.count(func(r *SweepReport) {
		r.Overdue = max(r.Overdue, late)
		if result.moved {
			r.Transitions++
		}
	})
	sw.queue(result.hooks)
	return result.wake, true
}
