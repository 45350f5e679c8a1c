package embedded

import (
	"bytes"
	"context"

	bolt "go.etcd.io/bbolt"

	"github.com/threadroom/threadroom/internal/table"
)

// A group is a batch of commits that share one bbolt transaction, and therefore one fsync.
type group struct {
	commits []commit
	err     error // the transaction's error, which overrides each commit's own result
	done    chan struct{}
}

type commit struct {
	writes  []table.Write
	applied bool
}

// Commit implements table.Table. It ignores the idempotency token, because a response cannot be lost
// within one process.
//
// Concurrent commits are written together (group commit). The first caller starts a group and becomes
// its leader. While the leader waits for the previous group to reach the disk, later callers join its
// group. The leader then writes them all. There is no batching delay, so a single writer does not
// wait.
func (t *Table) Commit(ctx context.Context, token string, writes []table.Write) error {
	if err := table.CheckCommit(token, writes); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	g, position := t.join(writes)
	if position == 0 {
		t.lead(g)
	}
	<-g.done
	switch {
	case g.err != nil:
		return g.err
	case !g.commits[position].applied:
		return table.ErrCondition
	}
	return nil
}

func (t *Table) join(writes []table.Write) (g *group, position int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pending == nil {
		// The leader overwrites this error, unless it panics.
		t.pending = &group{err: table.ErrUnknown, done: make(chan struct{})}
	}
	g = t.pending
	g.commits = append(g.commits, commit{writes: writes})
	return g, len(g.commits) - 1
}

func (t *Table) lead(g *group) {
	defer close(g.done)
	t.writer.Lock()
	defer t.writer.Unlock()

	t.mu.Lock()
	t.pending = nil
	t.mu.Unlock()

	g.err = t.update(func(tx *bolt.Tx) (changed bool, err error) {
		for i := range g.commits {
			c := &g.commits[i]
			if c.applied, err = t.apply(tx, c.writes); err != nil {
				return false, err
			}
			changed = changed || c.applied
		}
		return changed, nil
	})
}

// apply checks every condition before it writes anything, so that a failed commit leaves nothing to
// roll back in the shared transaction.
func (t *Table) apply(tx *bolt.Tx, writes []table.Write) (applied bool, err error) {
	cursor := tx.Bucket(itemsBucket).Cursor()
	stored := make([]*table.Item, len(writes))
	for i := range writes {
		if stored[i], err = peek(cursor, writes[i].Item.Key); err != nil || !writes[i].Holds(stored[i]) {
			return false, err
		}
	}
	for i := range writes {
		w := &writes[i]
		if w.Op == table.Check {
			continue
		}
		if err := replace(tx, w.Item.Key, stored[i], w.Result(stored[i])); err != nil {
			return false, err
		}
	}
	return true, nil
}

// peek returns the stored item, or nil. The item's Data is valid only until the transaction ends.
func peek(cursor *bolt.Cursor, key table.Key) (*table.Item, error) {
	want := itemKey(key)
	k, v := cursor.Seek(want)
	if !bytes.Equal(k, want) {
		return nil, nil
	}
	item, err := peekItem(key, v)
	return &item, err
}

// replace stores after in place of before, and updates the index entries that changed. Nil stands for
// an absent item.
func replace(tx *bolt.Tx, key table.Key, before, after *table.Item) (err error) {
	var absent table.Item
	if before == nil {
		before = &absent
	}
	if after == nil {
		after = &absent
		err = tx.Bucket(itemsBucket).Delete(itemKey(key))
	} else {
		err = tx.Bucket(itemsBucket).Put(itemKey(key), encodeItem(after))
	}
	if err != nil {
		return err
	}
	for _, index := range table.Indexes {
		if from, to := before.In(index), after.In(index); from != to {
			if err := move(tx.Bucket(bucketName(index)), entryKey(from, key), entryKey(to, key)); err != nil {
				return err
			}
		}
	}
	if before.Expires == after.Expires {
		return nil
	}
	return move(tx.Bucket(expiryBucket), expiryKey(before.Expires, key), expiryKey(after.Expires, key))
}

// move replaces one entry with another. Nil stands for no entry.
func move(bucket *bolt.Bucket, from, to []byte) error {
	if from != nil {
		if err := bucket.Delete(from); err != nil {
			return err
		}
	}
	if to == nil {
		return nil
	}
	return bucket.Put(to, nil)
}
