package delivery

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

const (
	// flushInterval is how long a finished job can stay in the table, where a crash would make it run again.
	flushInterval = time.Second
	// maxCommitDelay is how long a commit that got no response can still be applied, if later ones succeed.
	maxCommitDelay = 2 * time.Minute
)

// errNotStored means that a job's commit got no response, and may still be applied.
var errNotStored = errors.New("the job is not in the table yet")

// key identifies a job and orders its queue. It is the job's time of creation, in Unix nanoseconds.
type key int64

func (k key) age() time.Duration { return time.Since(time.Unix(0, int64(k))) }

func (q *queue) itemKey(k key) table.Key {
	return table.Key{PK: q.partition, SK: hex.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(k)))}
}

// eachStored visits the queue's jobs in the table.
func (q *queue) eachStored(ctx context.Context, visit func(*job)) error {
	query := table.Query{PK: q.partition}
	for {
		page, err := q.table.Query(ctx, query)
		if err != nil {
			return err
		}
		for _, item := range page.Items {
			k, err := strconv.ParseInt(item.SK, 16, 64)
			if err != nil {
				return fmt.Errorf("item %s %s is no job", item.PK, item.SK)
			}
			j := &job{key: key(k)}
			_ = json.Unmarshal(item.Data, j) // attempt reports a damaged job
			visit(j)
			query.After = &item
		}
		if !page.More {
			return nil
		}
	}
}

// attempt reads jobs from the table by their keys, and runs those that it finds. It sets each job's err.
func (q *queue) attempt(jobs []*job) {
	keys := make([]table.Key, len(jobs))
	for i, j := range jobs {
		keys[i] = q.itemKey(j.key)
	}
	items, err := q.table.Get(q.ctx, keys)
	givingUp := func(j *job) bool {
		_, stored := items[q.itemKey(j.key)]
		return !stored && j.key.age() >= maxCommitDelay
	}
	overdue := err == nil && len(items) < len(keys) && slices.ContainsFunc(jobs, givingUp)
	if overdue {
		items, err = q.getAfterEarlierCommits(keys)
	}
	var found []*job
	for i, j := range jobs {
		switch item, stored := items[keys[i]]; {
		case err != nil:
			j.err = err
		case !stored && (!overdue || j.key.age() < maxCommitDelay):
			j.err = errNotStored
		case !stored: // its commit was never applied, so there is nothing to deliver
		case json.Unmarshal(item.Data, j) != nil:
			j.err = fmt.Errorf("item %s %s is damaged", item.PK, item.SK)
		default:
			found = append(found, j)
		}
	}
	if len(found) > 0 {
		q.work(q.ctx, found)
	}
}

// getAfterEarlierCommits first makes a commit that changes nothing. On a full disk, the embedded engine can hold
// a commit for any time, but it applies no later one before it.
func (q *queue) getAfterEarlierCommits(keys []table.Key) (map[table.Key]table.Item, error) {
	nothing := table.Write{Op: table.Delete, Item: table.Item{Key: q.itemKey(0)}, IfRev: table.AnyRev}
	if err := q.table.Commit(q.ctx, rand.Text(), []table.Write{nothing}); err != nil {
		return nil, err
	}
	return q.table.Get(q.ctx, keys)
}

// flushLoop deletes finished jobs in the background, so that many can share one commit.
func (q *queue) flushLoop() {
	for {
		select {
		case <-q.flushTimer.C:
			q.flushTimer.Reset(flushInterval)
		case <-q.ctx.Done():
			return
		}
		if err := q.flush(q.ctx); err != nil && q.ctx.Err() == nil {
			q.log.Warn(q.name+": finished jobs could not be removed yet", "error", err)
		}
	}
}

// flush deletes the finished jobs from the table. Flushes can overlap, because deleting a job twice does no harm.
func (q *queue) flush(ctx context.Context) error {
	q.mu.Lock()
	finished := slices.Sorted(maps.Keys(q.finished))
	q.mu.Unlock()
	for batch := range slices.Chunk(finished, q.deleteBatch) {
		var writes []table.Write
		for _, k := range batch {
			writes = append(writes, table.Write{Op: table.Delete, Item: table.Item{Key: q.itemKey(k)}, IfRev: table.AnyRev})
		}
		if err := q.table.Commit(ctx, rand.Text(), writes); err != nil {
			return err
		}
		q.mu.Lock()
		for _, k := range batch {
			delete(q.finished, k)
		}
		q.mu.Unlock()
	}
	return nil
}
