package delivery

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/threadroom/threadroom/internal/store"
	"github.com/threadroom/threadroom/internal/table"
)

const (
	// jobsPerCommit leaves room for the two writes that moving a job takes.
	jobsPerCommit = 50
	// flushInterval is how far back a crash can make a queue repeat itself.
	flushInterval = time.Second
	// scanInterval is how soon a job is found whose commit landed after its sender had given up.
	scanInterval   = 5 * time.Second
	parkedInterval = 10 * time.Minute
)

func (q *queue) partition() string { return store.LocalPK + "#" + q.name }

func (q *queue) parkedPartition() string { return q.partition() + "#parked" }

func putItem(item table.Item) table.Write {
	return table.Write{Op: table.Put, Item: item, IfRev: table.AnyRev}
}

func deleteItem(partition, key string) table.Write {
	return table.Write{Op: table.Delete, Item: table.Item{Key: table.Key{PK: partition, SK: key}}, IfRev: table.AnyRev}
}

// keepStored fills the window from the table, and writes back what became of its jobs.
func (q *queue) keepStored() {
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	var scanned, unparked time.Time
	for q.ctx.Err() == nil {
		err := q.flush(q.ctx)
		if time.Since(unparked) >= parkedInterval {
			_, failure := q.unpark(q.ctx)
			if err = errors.Join(err, failure); failure == nil {
				unparked = time.Now()
			}
		}
		periodic := time.Since(scanned) >= scanInterval
		if periodic {
			scanned = time.Now()
		}
		wake := q.wake
		if err = errors.Join(err, q.scan(q.ctx, periodic)); err != nil && q.ctx.Err() == nil {
			q.log.Warn(q.name+": the queue could not be read or written, and will be tried again", "error", err)
			wake = nil
		}
		select {
		case <-wake:
		case <-ticker.C:
		case <-q.ctx.Done():
		}
	}
}

// exclusively keeps a scan from reading a job that a flush is about to remove.
func (q *queue) exclusively(ctx context.Context, do func() error) error {
	select {
	case q.storing <- struct{}{}:
		defer func() { <-q.storing }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// flush removes the jobs that are done from the table, and moves those that are to be parked.
func (q *queue) flush(ctx context.Context) error {
	return q.exclusively(ctx, func() error {
		return errors.Join(q.flushList(ctx, &q.done, false), q.flushList(ctx, &q.parking, true))
	})
}

func (q *queue) flushList(ctx context.Context, list *[]*job, park bool) error {
	q.mu.Lock()
	jobs := slices.Clone(*list)
	q.mu.Unlock()
	for some := range slices.Chunk(jobs, jobsPerCommit) {
		var writes []table.Write
		for _, j := range some {
			if writes = append(writes, deleteItem(q.partition(), j.key)); park {
				put, err := j.put(q.parkedPartition())
				if err != nil {
					return err
				}
				writes = append(writes, put)
			}
		}
		if err := q.table.Commit(ctx, rand.Text(), writes); err != nil {
			return err
		}
		q.mu.Lock()
		for _, j := range some {
			delete(q.held, j.key)
		}
		*list = slices.Delete(*list, 0, len(some))
		q.mu.Unlock()
	}
	return nil
}

// wantsScan needs the lock.
func (q *queue) wantsScan() bool { return (q.behind || q.missed) && q.hasSpace() }

func (q *queue) hasSpace() bool { return len(q.jobs) <= q.window/2 }

// scan reads on in the table while the window has space. From the end it goes
// back to the start, for jobs that were committed out of order or have yielded.
func (q *queue) scan(ctx context.Context, evenIfNothingIsKnown bool) error {
	return q.exclusively(ctx, func() error {
		q.mu.Lock()
		wanted := q.wantsScan() || evenIfNothingIsKnown && q.hasSpace()
		if wanted && q.cursor == "" && q.missed {
			q.behind, q.missed = true, false
		}
		q.mu.Unlock()
		for wanted {
			page, err := q.table.Query(ctx, table.Query{PK: q.partition(), From: q.cursor, Limit: q.window / 2})
			if err != nil {
				return err
			}
			if q.cursor = ""; page.More {
				q.cursor = page.Items[len(page.Items)-1].SK + "+"
			}
			q.update(func() {
				q.admitStored(page.Items)
				q.behind, wanted = page.More || q.behind && q.missed && !q.hasSpace(), page.More && q.hasSpace()
			})
		}
		return nil
	})
}

func (q *queue) admitStored(items []table.Item) {
	for _, item := range items {
		j := &job{key: item.SK}
		switch {
		case q.held[j.key]:
		case json.Unmarshal(item.Data, j) != nil:
			q.log.Error(q.name+": a job is damaged, and is passed over", "key", j.key)
		default:
			q.admit(j)
		}
	}
}

// unpark moves the parked jobs back into the queue, and counts them.
func (q *queue) unpark(ctx context.Context) (moved int, _ error) {
	err := q.exclusively(ctx, func() error {
		for more := true; more; {
			page, err := q.table.Query(ctx, table.Query{PK: q.parkedPartition(), Limit: jobsPerCommit})
			if err != nil || len(page.Items) == 0 {
				return err
			}
			var writes []table.Write
			for _, item := range page.Items {
				item.PK = q.partition()
				writes = append(writes, putItem(item), deleteItem(q.parkedPartition(), item.SK))
			}
			if err := q.table.Commit(ctx, rand.Text(), writes); err != nil {
				return err
			}
			q.update(func() { q.missed = true })
			moved, more = moved+len(page.Items), page.More
		}
		return nil
	})
	return moved, err
}

// replay tries the jobs that have failed again now, parked or not, and counts them.
func (q *queue) replay(ctx context.Context) (hurried int, _ error) {
	q.update(func() { hurried = q.hurry(func(*job) bool { return true }) })
	if err := q.flush(ctx); err != nil {
		return hurried, err
	}
	moved, err := q.unpark(ctx)
	return hurried + moved, err
}

// listStored adds the key of each unfinished job to a set.
func (q *queue) listStored(ctx context.Context, keys map[string]bool) error {
	if err := q.flush(ctx); err != nil {
		return err
	}
	for _, partition := range []string{q.partition(), q.parkedPartition()} {
		for query, more := (table.Query{PK: partition}), true; more; {
			page, err := q.table.Query(ctx, query)
			if err != nil {
				return err
			}
			for i, item := range page.Items {
				keys[item.SK], query.After = true, &page.Items[i]
			}
			more = page.More
		}
	}
	return nil
}
