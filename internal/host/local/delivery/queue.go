package delivery

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/threadroom/threadroom/internal/agent"
	"github.com/threadroom/threadroom/internal/table"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 10 * time.Second
	// A job that fails refusalsToPark times while others succeed is parked: it waits parkedBackoff.
	refusalsToPark = 4
	parkedBackoff  = 10 * time.Minute
	// After failuresInOutage in a row, only one job starts in each probeInterval.
	failuresInOutage = 10
	probeInterval    = 200 * time.Millisecond
)

// ErrBusy marks a consumer's failure that says nothing of the event, which is therefore never parked for it.
var ErrBusy = errors.New("the consumer is busy")

// policy says what a queue does with its jobs, and how many at once.
type policy struct {
	name  string
	work  func(context.Context, []*job) []error // one result for each job
	batch int                                   // the jobs that one worker takes

	workers, perGroup, perRoom int
	spare                      int // more workers, each for a group that has none
}

// queue runs jobs until they succeed. It holds only their keys: stored.go reads and removes the jobs themselves.
type queue struct {
	policy
	table    table.Table
	log      *slog.Logger
	ctx      context.Context // the life of its goroutines
	cancel   context.CancelFunc
	stopped  sync.WaitGroup
	flushNow chan struct{}
	removals int // how many finished jobs share a commit

	mu            sync.Mutex
	changed       *sync.Cond
	started       bool
	lanes         lanes
	working       int
	failed        map[key]*failure
	done          []key // to be removed from the table
	queued, tried int64 // tries, for wait
	progress      int64 // the tries that got something through
	streak        int   // failures in a row
	probing       bool  // a probeInterval is running
	probes        int
	newest        lane // of the job that was added last
}

// failure is what is known of a job that has failed.
type failure struct {
	lane
	count        int
	refusals     int   // the failures that followed another job's progress
	progressSeen int64 // the queue's progress at the latest failure
	taken        map[string]bool
	backoff      *time.Timer // nil once it is over
}

func (f *failure) parked() bool { return f.refusals >= refusalsToPark }

func newQueue(t table.Table, log *slog.Logger, p policy) *queue {
	q := &queue{
		policy: p, table: t, log: log, flushNow: make(chan struct{}, 1), removals: jobsPerCommit, failed: map[key]*failure{},
		lanes: lanes{perRoom: p.perRoom, rooms: map[lane]*roomJobs{}, byGroup: map[lane]*group{}},
	}
	q.ctx, q.cancel = context.WithCancel(context.Background())
	q.changed = sync.NewCond(&q.mu)
	return q
}

func (q *queue) start() {
	q.stopped.Go(q.keepFlushing)
	q.update(func() { q.started = true })
}

// update makes a change under the lock, and then starts whatever can run.
func (q *queue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	for q.started && q.ctx.Err() == nil && q.startWorker() {
	}
	q.changed.Broadcast()
}

// add takes a new job.
func (q *queue) add(id lane, k key) {
	q.update(func() {
		q.push(id, k, false)
		q.newest = id
	})
}

func (q *queue) inOutage() bool { return q.streak >= failuresInOutage }

// push lets a job start. One that is no retry takes its place by age.
func (q *queue) push(id lane, k key, retry bool) {
	room := q.lanes.room(id)
	if retry {
		room.retries = append(room.retries, k)
	} else {
		at, _ := slices.BinarySearch(room.untried, k)
		room.untried = slices.Insert(room.untried, at, k)
	}
	q.queued++
	q.lanes.update(room)
}

// startWorker reports whether there was a free worker, and something for it to do.
func (q *queue) startWorker() bool {
	outage, limit := q.inOutage(), q.perGroup
	if q.working == q.workers+q.spare || outage && q.probing {
		return false
	}
	if q.working >= q.workers {
		limit = 1
	}
	// Every other probe is of the newest job, in case this is no outage but a run of jobs that are refused.
	// The rest keep to the turns, so that a refused room cannot take them all by writing often.
	if newest := q.lanes.rooms[q.newest]; outage && q.probes%2 == 0 && newest != nil {
		q.lanes.promote(newest)
	}
	room := q.lanes.next(limit)
	if room == nil {
		return false
	}
	if outage {
		q.probing, q.probes = true, q.probes+1
		time.AfterFunc(probeInterval, func() { q.update(func() { q.probing = false }) })
	}
	var jobs []*job
	for _, k := range room.take(q.batch, outage) {
		j := &job{key: k}
		if f := q.failed[k]; f != nil {
			j.taken = f.taken
		}
		jobs = append(jobs, j)
	}
	q.lanes.update(room)
	q.working++
	q.stopped.Go(func() {
		results := q.readAndWork(jobs)
		q.update(func() {
			for i, j := range jobs {
				q.settle(room.lane, j, results[i])
			}
			q.working--
			q.lanes.release(room)
		})
	})
	return true
}

// settle decides what becomes of a job that has been tried.
func (q *queue) settle(id lane, j *job, err error) {
	q.tried++
	if j.progress {
		if q.progress++; q.streak > 0 { // an outage is over, so nothing need wait out its backoff
			q.hurry(func(f *failure) bool { return f.refusals == 0 })
		}
	}
	if j.progress || err == nil {
		q.streak = 0
	}
	switch {
	case err == nil:
		delete(q.failed, j.key)
		q.finish(j.key)
	case q.ctx.Err() == nil:
		q.backOff(id, j, err)
	}
}

func (q *queue) backOff(id lane, j *job, err error) {
	f := q.failed[j.key]
	if f == nil {
		f = &failure{lane: id, progressSeen: q.progress}
		q.failed[j.key] = f
	}
	wait := min(firstBackoff<<min(f.count, 8), maxBackoff)
	switch {
	case errors.Is(err, errNotStored), errors.Is(err, agent.ErrLeased): // it only has to wait
	case f.parked():
		wait = parkedBackoff
	default:
		if q.streak++; f.progressSeen != q.progress && !errors.Is(err, ErrBusy) {
			f.refusals++
		}
		if f.parked() {
			wait = parkedBackoff
			q.log.Error(q.name+": parked what keeps failing while the rest succeeds; it is tried every 10 minutes, or by POST /local/replay", "error", err)
		} else {
			q.log.Warn(q.name+": a delivery failed, and will be tried again", "error", err)
		}
	}
	f.count, f.progressSeen, f.taken = f.count+1, q.progress, j.taken
	var timer *time.Timer
	jitter := time.Duration(j.key) % time.Millisecond // jobs that failed together do not all wake at once
	timer = time.AfterFunc(wait+jitter, func() {
		q.update(func() {
			if f.backoff == timer {
				f.backoff = nil
				q.push(id, j.key, true)
			}
		})
	})
	f.backoff = timer
}

// hurry ends the backoff of some of the jobs that have failed, and counts them.
func (q *queue) hurry(which func(*failure) bool) (hurried int) {
	for _, k := range slices.Sorted(maps.Keys(q.failed)) {
		f := q.failed[k]
		if !which(f) {
			continue
		}
		if hurried++; f.backoff != nil {
			f.backoff.Stop()
			f.backoff = nil
			q.push(f.lane, k, false)
		}
	}
	return hurried
}

// replay tries the jobs that have failed again now, parked or not, and counts them.
func (q *queue) replay() (count int) {
	q.update(func() { q.streak, count = 0, q.hurry(func(*failure) bool { return true }) })
	return count
}

// wait returns once as many tries have ended as were due before the call.
func (q *queue) wait(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { q.update(func() {}) })()
	q.mu.Lock()
	defer q.mu.Unlock()
	for target := q.queued; q.tried < target && ctx.Err() == nil && q.ctx.Err() == nil; {
		q.changed.Wait()
	}
}

// stop waits as wait does, and then ends all work.
func (q *queue) stop(ctx context.Context) {
	q.wait(ctx)
	q.update(q.cancel)
	q.stopped.Wait()
	// A failure only leaves jobs to be done again.
	flushing, cancel := context.WithTimeout(context.Background(), flushInterval)
	defer cancel()
	_ = q.flush(flushing)
}
