package delivery

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

const (
	jobsPerCommit = 100
	// flushInterval is how far back a crash can make a queue repeat itself.
	flushInterval = time.Second
	// landingTime is how long a commit whose answer was lost can still arrive.
	landingTime = 2 * time.Minute
)

// errNotStored is for a job whose commit may yet arrive.
var errNotStored = errors.New("the job is not in the table yet")

// key orders a queue. It is the job's time of creation, in nanoseconds since 1970.
type key int64

func (k key) age() time.Duration { return time.Since(time.Unix(0, int64(k))) }

func (q *queue) partition() string { return store.LocalPK + "#" + q.name }

func (q *queue) itemKey(k key) table.Key {
	return table.Key{PK: q.partition(), SK: fmt.Sprintf("%016x", k)}
}

// put returns the write that stores a job.
func (q *queue) put(j *job) (table.Write, error) {
	data, err := json.Marshal(j)
	return table.Write{Op: table.Put, Item: table.Item{Key: q.itemKey(j.key), Format: 1, Rev: "job", Data: data}, IfRev: table.AnyRev}, err
}

// eachStored visits the jobs in the table. A damaged one has only its key, and fails when it is tried.
func (q *queue) eachStored(ctx context.Context, visit func(*job)) error {
	for query, more := (table.Query{PK: q.partition()}), true; more; {
		page, err := q.table.Query(ctx, query)
		if err != nil {
			return err
		}
		for i, item := range page.Items {
			k, err := strconv.ParseInt(item.SK, 16, 64)
			if err != nil {
				return fmt.Errorf("item %s %s is no job", item.PK, item.SK)
			}
			j := &job{key: key(k)}
			_ = json.Unmarshal(item.Data, j)
			visit(j)
			query.After = &page.Items[i]
		}
		more = page.More
	}
	return nil
}

// readAndWork fills in jobs from the table, and works on those that it holds.
func (q *queue) readAndWork(jobs []*job) []error {
	keys := make([]table.Key, len(jobs))
	for i, j := range jobs {
		keys[i] = q.itemKey(j.key)
	}
	items, err := q.table.Get(q.ctx, keys)
	if err != nil {
		return slices.Repeat([]error{err}, len(jobs))
	}
	results := make([]error, len(jobs))
	var found []*job
	for i, j := range jobs {
		switch item, stored := items[keys[i]]; {
		case !stored && j.key.age() < landingTime:
			results[i] = errNotStored
		case !stored: // its commit never arrived
		case json.Unmarshal(item.Data, j) != nil:
			results[i] = fmt.Errorf("item %s %s is damaged", item.PK, item.SK)
		default:
			found = append(found, j)
		}
	}
	if len(found) > 0 {
		for i, err := range q.work(q.ctx, found) {
			results[slices.Index(jobs, found[i])] = err
		}
	}
	return results
}

// finish leaves a job for the next flush, so that many share one commit. It needs the lock.
func (q *queue) finish(k key) {
	if q.done = append(q.done, k); len(q.done)%jobsPerCommit == 0 {
		select {
		case q.flushNow <- struct{}{}:
		default:
		}
	}
}

func (q *queue) keepFlushing() {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-q.flushNow:
		case <-ticker.C:
		case <-q.ctx.Done():
			return
		}
		if err := q.flush(q.ctx); err != nil && q.ctx.Err() == nil {
			q.log.Warn(q.name+": finished jobs could not be removed yet", "error", err)
		}
	}
}

// flush removes the jobs that are done from the table. Flushes can overlap, since removing a job twice does no harm.
func (q *queue) flush(ctx context.Context) error {
	q.mu.Lock()
	done := slices.Clone(q.done)
	q.mu.Unlock()
	for some := range slices.Chunk(done, q.removals) {
		var writes []table.Write
		for _, k := range some {
			writes = append(writes, table.Write{Op: table.Delete, Item: table.Item{Key: q.itemKey(k)}, IfRev: table.AnyRev})
		}
		if err := q.table.Commit(ctx, rand.Text(), writes); err != nil {
			return err
		}
		q.mu.Lock()
		for _, k := range some {
			if len(q.done) > 0 && q.done[0] == k {
				q.done = q.done[1:]
			}
		}
		q.mu.Unlock()
	}
	return nil
}
