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
	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 10 * time.Second
	// A job is parked, like a dead letter, when this many of its retries have failed although
	// other jobs succeeded in between. It is still retried, but only after parkedBackoff.
	rejectionsToPark = 4
	parkedBackoff    = 10 * time.Minute
	// The circuit breaker opens after this many failures in a row. Until
	// a job succeeds, the queue then starts only one in each probeInterval.
	breakerThreshold = 10
	probeInterval    = 200 * time.Millisecond
)

// ErrBusy means that a consumer is overloaded. The event is not at fault, so this failure does not count towards parking it.
var ErrBusy = errors.New("the consumer is busy")

// policy says what a queue does with its jobs, and how many it runs at once.
type policy struct {
	name  string                        // part of the stored jobs' keys, so it must not change
	work  func(context.Context, []*job) // sets each job's err and delivered
	batch int                           // the most jobs in one call of work

	workers, perFlow, perRoom int
	spare                     int // extra workers, each only for a flow that has none
}

// queue retries jobs until they succeed. It holds only their keys: stored.go reads and deletes the jobs themselves.
type queue struct {
	policy
	table       table.Table
	partition   string
	log         *slog.Logger
	ctx         context.Context // ends when the queue stops
	cancel      context.CancelFunc
	goroutines  sync.WaitGroup
	flushTimer  *time.Timer
	deleteBatch int // how many finished jobs one commit deletes

	mu         sync.Mutex
	changed    *sync.Cond
	started    bool
	scheduler  scheduler
	running    int // workers
	failed     map[key]*failure
	finished   map[key]bool  // jobs that have succeeded, but are still in the table
	scheduled  map[key]int64 // the number of each job's attempt that is waiting for a worker, or running
	attempts   int64         // how many have been scheduled
	deliveries int64         // attempts that delivered something

	failuresInARow int
	probes         int
	probeCooldown  bool   // a probe began less than probeInterval ago
	newest         origin // of the job that was added last
}

// failure is the retry state of a job that has failed.
type failure struct {
	origin
	count          int
	rejections     int             // failures that came after a delivery, and so cannot be blamed on an outage
	deliveriesSeen int64           // queue.deliveries at the latest failure
	accepted       map[string]bool // job.accepted, for the next attempt
	backoff        *time.Timer     // nil once the retry is scheduled
}

func (f *failure) parked() bool { return f.rejections >= rejectionsToPark }

func newQueue(t table.Table, log *slog.Logger, p policy) *queue {
	q := &queue{
		policy: p, table: t, partition: store.LocalPK + "#" + p.name, log: log, flushTimer: time.NewTimer(flushInterval), deleteBatch: table.MaxWrites,
		scheduler: scheduler{perRoom: p.perRoom, rooms: map[origin]*roomJobs{}, flows: map[origin]*flow{}},
		failed:    map[key]*failure{}, finished: map[key]bool{}, scheduled: map[key]int64{},
	}
	q.ctx, q.cancel = context.WithCancel(context.Background())
	q.changed = sync.NewCond(&q.mu)
	return q
}

// update makes a change under the lock, and then starts as many workers as it can.
func (q *queue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	for q.started && q.ctx.Err() == nil && q.startWorker() {
	}
	q.changed.Broadcast()
}

// add schedules a job's first attempt.
func (q *queue) add(j *job) {
	q.update(func() {
		q.newest = origin{j.Org, j.Agent, j.Room}
		q.schedule(q.newest, j.key, false)
	})
}

// schedule needs the lock, as do startWorker, recordResult, backOff and retryNow.
func (q *queue) schedule(from origin, k key, retry bool) {
	q.scheduler.push(from, k, retry)
	q.attempts++
	q.scheduled[k] = q.attempts
}

// startWorker starts the next batch of jobs. It reports false if no worker is free or no job can start.
func (q *queue) startWorker() bool {
	breakerOpen, perFlow := q.failuresInARow >= breakerThreshold, q.perFlow
	if q.running == q.workers+q.spare || breakerOpen && q.probeCooldown {
		return false
	}
	if q.running >= q.workers { // only spare workers are left
		perFlow = 1
	}
	// The consumer may be up, and only rejecting a run of bad jobs, so every second probe tries the newest
	// job. The others follow the round-robin, so that a rejected room cannot get every probe by writing often.
	if breakerOpen && q.probes%2 == 0 {
		q.scheduler.prioritize(q.newest)
	}
	room, keys := q.scheduler.pop(q.batch, perFlow, breakerOpen)
	if room == nil {
		return false
	}
	if breakerOpen {
		q.probeCooldown, q.probes = true, q.probes+1
		time.AfterFunc(probeInterval, func() { q.update(func() { q.probeCooldown = false }) })
	}
	jobs := make([]*job, len(keys))
	for i, k := range keys {
		jobs[i] = &job{key: k}
		if f := q.failed[k]; f != nil {
			jobs[i].accepted = f.accepted
		}
	}
	q.running++
	q.goroutines.Go(func() {
		q.attempt(jobs)
		q.update(func() {
			for _, j := range jobs {
				q.recordResult(room.origin, j)
			}
			q.running--
			q.scheduler.done(room)
		})
	})
	return true
}

// recordResult updates the circuit breaker after an attempt, and either finishes the job or arranges its retry.
func (q *queue) recordResult(from origin, j *job) {
	delete(q.scheduled, j.key)
	if j.delivered {
		q.deliveries++
		if q.failuresInARow > 0 { // the consumer is back, so the jobs that failed in its outage need not wait
			q.retryNow(func(f *failure) bool { return f.rejections == 0 })
		}
	}
	if j.delivered || j.err == nil {
		q.failuresInARow = 0
	}
	if j.err == nil {
		delete(q.failed, j.key)
		q.finished[j.key] = true
		if len(q.finished)%table.MaxWrites == 0 { // enough for a full commit
			q.flushTimer.Reset(0)
		}
	} else if q.ctx.Err() == nil {
		q.backOff(from, j)
	}
}

// backOff counts a job's failure, and sets the timer for its retry.
func (q *queue) backOff(from origin, j *job) {
	f := q.failed[j.key]
	if f == nil {
		f = &failure{origin: from, deliveriesSeen: q.deliveries}
		q.failed[j.key] = f
	}
	delay := min(firstBackoff<<min(f.count, 8), maxBackoff)
	switch {
	case errors.Is(j.err, errNotStored), errors.Is(j.err, agent.ErrLeased): // nothing is wrong: the job is only early
	case f.parked():
		delay = parkedBackoff
	default:
		q.failuresInARow++
		if f.deliveriesSeen != q.deliveries && !errors.Is(j.err, ErrBusy) {
			f.rejections++
		}
		if f.parked() {
			delay = parkedBackoff
			q.log.Error(q.name+": parked what keeps failing while the rest succeeds; it is tried every 10 minutes, or by POST /local/replay", "error", j.err)
		} else {
			q.log.Warn(q.name+": a delivery failed, and will be tried again", "error", j.err)
		}
	}
	f.count, f.deliveriesSeen, f.accepted = f.count+1, q.deliveries, j.accepted
	var timer *time.Timer
	jitter := time.Duration(j.key) % time.Millisecond // so that jobs that failed together do not retry together
	timer = time.AfterFunc(delay+jitter, func() {
		q.update(func() {
			if f.backoff == timer { // otherwise retryNow has scheduled this retry already
				f.backoff = nil
				q.schedule(from, j.key, true)
			}
		})
	})
	f.backoff = timer
}

// retryNow ends the backoff of the failed jobs that match, and returns how many match.
// It schedules them as fresh jobs, so that they go back to their original order.
func (q *queue) retryNow(matches func(*failure) bool) (count int) {
	for _, k := range slices.Sorted(maps.Keys(q.failed)) {
		f := q.failed[k]
		if !matches(f) {
			continue
		}
		count++
		if f.backoff != nil {
			f.backoff.Stop()
			f.backoff = nil
			q.schedule(f.origin, k, false)
		}
	}
	return count
}

func (q *queue) hasFailed(k key) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.failed[k] != nil
}

// replay closes the circuit breaker and retries every failed job, parked or not. It returns their number.
func (q *queue) replay() (count int) {
	q.update(func() { q.failuresInARow, count = 0, q.retryNow(func(*failure) bool { return true }) })
	return count
}

// wait returns when the attempts that were scheduled before the call have ended, or when ctx ends.
func (q *queue) wait(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { q.update(func() {}) })() // the empty update wakes the loop below
	q.mu.Lock()
	defer q.mu.Unlock()
	for k, attempt := range maps.Clone(q.scheduled) {
		for q.scheduled[k] == attempt && ctx.Err() == nil && q.ctx.Err() == nil {
			q.changed.Wait()
		}
	}
}

// stop waits for the scheduled attempts until ctx ends, and then cancels all work.
func (q *queue) stop(ctx context.Context) {
	q.wait(ctx)
	q.update(q.cancel)
	q.goroutines.Wait()
	flushing, cancel := context.WithTimeout(context.Background(), flushInterval)
	defer cancel()
	_ = q.flush(flushing) // if this fails, the next start only repeats some jobs
}
