package delivery

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 10 * time.Second
	// refusalsToPark is how often a job can fail while others succeed before it is set aside.
	refusalsToPark = 4
	// failuresToYield is when a job gives its place in a full window to one that has not been tried.
	failuresToYield = 8
	// groupShare is how many jobs of a group get into the window past others' backlog.
	groupShare = 32
)

// policy says what a queue does with its jobs, and how many at once.
type policy struct {
	name   string
	work   func(context.Context, []*job) []error // one result for each job
	window int                                   // the jobs that are held in memory
	batch  int                                   // the jobs that one worker takes

	workers, perGroup, perRoom int
	spare                      int // more workers, each for a group that has none
}

// queue runs jobs until they succeed. This file schedules those in its window, and stored.go keeps the table in step.
type queue struct {
	policy
	table   table.Table
	log     *slog.Logger
	ctx     context.Context // the life of its goroutines
	cancel  context.CancelFunc
	stopped sync.WaitGroup
	wake    chan struct{} // asks for a flush or a scan
	storing chan struct{} // is held during each of those
	cursor  string        // where the scan goes on; storing guards it

	mu       sync.Mutex
	changed  *sync.Cond
	started  bool
	jobs     []*job          // the window
	held     map[string]bool // the keys of jobs, of done and of parking
	done     []*job          // to be removed from the table
	parking  []*job          // to be moved to the parked partition
	behind   bool            // the table has a backlog, which new jobs must not overtake
	missed   bool            // a job was left in the table after the current scan began
	waiting  map[lane]int    // the window's jobs, by group
	running  map[lane]int    // workers, by group and by room
	working  int
	progress int64 // counts the tries that got something through
	failing  bool  // the latest try got nothing through
	retry    *time.Timer
}

func newQueue(t table.Table, log *slog.Logger, p policy) *queue {
	q := &queue{
		policy: p, table: t, log: log, behind: true, wake: make(chan struct{}, 1), storing: make(chan struct{}, 1),
		held: map[string]bool{}, waiting: map[lane]int{}, running: map[lane]int{},
	}
	q.ctx, q.cancel = context.WithCancel(context.Background())
	q.changed = sync.NewCond(&q.mu)
	q.retry = time.AfterFunc(maxBackoff, func() { q.update(func() {}) })
	return q
}

func (q *queue) start() {
	q.stopped.Go(q.keepStored)
	q.update(func() { q.started = true })
}

// update makes a change under the lock, and then starts whatever can run.
func (q *queue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	for q.started && q.ctx.Err() == nil && q.startWorker() {
	}
	if len(q.done) >= jobsPerCommit || len(q.parking) > 0 || q.wantsScan() {
		select {
		case q.wake <- struct{}{}:
		default:
		}
	}
	q.changed.Broadcast()
}

// add takes a job that is in the table into the window, or leaves it for a scan.
func (q *queue) add(j *job) {
	q.update(func() {
		fits := !q.behind && len(q.jobs) < q.window
		if fits || q.waiting[j.group()] < groupShare && q.batch == 1 && len(q.jobs) < 2*q.window {
			q.admit(j)
		} else {
			q.behind, q.missed = true, true
		}
	})
}

func (q *queue) admit(j *job) {
	if !q.held[j.key] {
		q.held[j.key], j.retryAt, q.jobs = true, time.Now(), append(q.jobs, j)
		count(q.waiting, j.group(), 1)
	}
}

func count(counts map[lane]int, l lane, by int) {
	if counts[l] += by; counts[l] == 0 {
		delete(counts, l)
	}
}

// startWorker reports whether there was a free worker, and something for it to do.
func (q *queue) startWorker() bool {
	if q.working == q.workers+q.spare {
		return false
	}
	jobs := q.ready()
	if len(jobs) == 0 {
		return false
	}
	if q.batch == 1 { // the group with the fewest workers goes first
		jobs[0] = slices.MinFunc(jobs, func(a, b *job) int {
			return cmp.Or(cmp.Compare(q.running[a.group()], q.running[b.group()]), a.retryAt.Compare(b.retryAt), cmp.Compare(a.key, b.key))
		})
	}
	jobs = jobs[:min(len(jobs), q.batch)]
	q.occupy(jobs, 1)
	q.stopped.Go(func() {
		results := q.work(q.ctx, jobs)
		q.update(func() {
			q.occupy(jobs, -1)
			for i, j := range jobs {
				q.settle(j, results[i])
			}
		})
	})
	return true
}

// ready returns the jobs that could start now, and sets the timer for the next retry.
func (q *queue) ready() (jobs []*job) {
	now, nextRetry := time.Now(), time.Duration(0)
	for _, j := range q.jobs {
		switch wait, busy := j.retryAt.Sub(now), q.running[j.group()]; {
		case j.running:
		case wait > 0:
			nextRetry = min(wait, cmp.Or(nextRetry, wait))
		case busy == 0 || q.working < q.workers && busy < q.perGroup && q.running[j.room()] < q.perRoom:
			jobs = append(jobs, j)
		}
	}
	if nextRetry > 0 {
		q.retry.Reset(nextRetry)
	}
	return jobs
}

// occupy notes that a worker takes up jobs, with 1, or is done with them, with -1.
func (q *queue) occupy(jobs []*job, by int) {
	q.working += by
	count(q.running, jobs[0].group(), by)
	count(q.running, jobs[0].room(), by)
	for _, j := range jobs {
		j.running = by > 0
	}
}

// settle decides what becomes of a job that has been tried.
func (q *queue) settle(j *job, err error) {
	if j.progress {
		if q.progress++; q.failing { // an outage is over, so nothing need wait out its backoff
			q.hurry(func(other *job) bool { return other.refusals == 0 })
		}
	}
	q.failing, j.progress, j.tried = !j.progress && (q.failing || err != nil), false, true
	if err == nil {
		q.done = append(q.done, q.remove(j))
		return
	}
	if q.ctx.Err() != nil {
		return
	}
	if j.failures > 0 && j.progressSeen != q.progress {
		j.refusals++
	}
	j.retryAt = time.Now().Add(min(firstBackoff<<min(j.failures, 8), maxBackoff))
	j.failures, j.progressSeen = j.failures+1, q.progress
	switch {
	case j.refusals >= refusalsToPark:
		q.parking = append(q.parking, q.remove(j))
		q.log.Error(q.name+": parked what keeps failing while the rest succeeds; it is tried every 10 minutes, or by POST /local/replay", "error", err)
		return
	case q.behind && j.failures >= failuresToYield:
		delete(q.held, q.remove(j).key)
		q.missed = true
	}
	q.log.Warn(q.name+": a delivery failed, and will be tried again", "error", err)
}

func (q *queue) remove(j *job) *job {
	at := slices.Index(q.jobs, j)
	q.jobs = slices.Delete(q.jobs, at, at+1)
	count(q.waiting, j.group(), -1)
	return j
}

// hurry ends the backoff of some of the jobs that have failed, and counts them.
func (q *queue) hurry(which func(*job) bool) (hurried int) {
	for _, j := range q.jobs {
		if j.failures > 0 && which(j) {
			j.retryAt, j.tried = time.Time{}, false
			hurried++
		}
	}
	return hurried
}

// wait returns once each job that was queued before the call has been tried.
func (q *queue) wait(ctx context.Context) {
	defer context.AfterFunc(ctx, func() { q.update(func() {}) })()
	q.mu.Lock()
	defer q.mu.Unlock()
	over := func() bool { return ctx.Err() != nil || q.ctx.Err() != nil }
	for (q.behind || q.missed) && !over() {
		q.changed.Wait()
	}
	for _, j := range slices.Clone(q.jobs) {
		for !j.tried && !over() {
			q.changed.Wait()
		}
	}
}

// stop waits as wait does, and then ends all work.
func (q *queue) stop(ctx context.Context) {
	q.wait(ctx)
	q.update(q.cancel)
	q.stopped.Wait()
	q.retry.Stop()
	// A failure only leaves jobs to be done again.
	flushing, cancel := context.WithTimeout(context.Background(), flushInterval)
	defer cancel()
	_ = q.flush(flushing)
}
