package embedded

import (
	"context"
	"errors"
	"fmt"

	"github.com/threadroom/threadroom/internal/table"
)

// A group is the commits that share one flush. If several write one item, only its last state is stored.
type group struct {
	items   map[table.Key]*version
	erased  map[string]bool // the key prefixes that Compact must rewrite
	dropped [][]byte        // keys outside itemSpace, to delete

	done    chan struct{}
	err     error           // set before done is closed
	stopped context.Context // ends if the disk fails for good
}

// version is an item's encoding before and after a group. Nil stands for an absent item.
type version struct{ before, after []byte }

// Wait implements table.Flush.
func (g *group) Wait(ctx context.Context) error {
	select {
	case <-g.done:
	case <-ctx.Done():
	case <-g.stopped.Done():
	}
	if !g.ended() {
		return fmt.Errorf("%w: %w", table.ErrUnknown, errors.Join(context.Cause(g.stopped), ctx.Err()))
	}
	return g.err
}

func (g *group) ended() bool {
	select {
	case <-g.done:
		return true
	default:
		return false
	}
}

// Commit implements table.Table. It ignores the idempotency token, because a response cannot be lost
// within one process.
//
// Commits that arrive during a flush share the next one. There is no batching delay, so a single writer does not wait.
func (t *Table) Commit(ctx context.Context, token string, writes []table.Write) error {
	if err := table.CheckCommit(token, writes); err != nil {
		return err
	}
	return t.change(ctx, func(g *group) error {
		if readFailedFlush(table.PipelineOf(ctx)) {
			return table.ErrCondition
		}
		return t.apply(g, writes)
	})
}

// readFailedFlush reports whether a pipeline has read a commit whose flush then failed.
func readFailedFlush(p *table.Pipeline) bool {
	if p == nil {
		return false
	}
	g, ok := p.Unflushed.(*group)
	return ok && g.ended() && g.err != nil
}

// change calls edit on the open group, and waits for that group's flush. It also waits if edit
// refuses, so that the caller's next read sees the commit that caused the refusal.
func (t *Table) change(ctx context.Context, edit func(*group) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := t.folder.disk.outage(); err != nil {
		return err
	}
	g, refusal := t.join(edit)
	if g == nil {
		return refusal
	}
	if p := table.PipelineOf(ctx); p != nil && refusal == nil {
		p.Accepted()
	}
	if err := g.Wait(ctx); err != nil {
		return err
	}
	return refusal
}

func (t *Table) join(edit func(*group) error) (*group, error) {
	t.inUse.RLock()
	defer t.inUse.RUnlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closing || t.db == nil {
		return nil, errClosed
	}
	if t.open == nil {
		t.open = &group{items: map[table.Key]*version{}, erased: map[string]bool{}, done: make(chan struct{}), stopped: t.folder.disk.stopped}
		t.wakeFlusher()
	}
	return t.open, edit(t.open)
}

// apply adds a commit to a group. It checks every condition first, so that a refusal leaves nothing to undo. It needs t.mu.
func (t *Table) apply(g *group, writes []table.Write) error {
	values, stored := make([][]byte, len(writes)), make([]*table.Item, len(writes))
	for i := range writes {
		var err error
		if values[i], stored[i], err = t.latest(writes[i].Item.Key); err != nil {
			return err
		}
		if !writes[i].Holds(stored[i]) {
			return table.ErrCondition
		}
	}
	for i := range writes {
		w := &writes[i]
		if w.Op == table.Check {
			continue
		}
		if g.items[w.Item.Key] == nil {
			g.items[w.Item.Key] = &version{before: values[i]}
		}
		g.items[w.Item.Key].after = encodeItem(w.Result(stored[i]))
		g.noteErased(w, stored[i])
	}
	return nil
}

// latest returns an item as the accepted commits leave it, and its encoding. It needs t.mu.
func (t *Table) latest(key table.Key) (value []byte, _ *table.Item, err error) {
	value, g := t.unflushed(key)
	if g == nil {
		value, err = t.flushed(key)
	}
	if err != nil {
		return nil, nil, err
	}
	item, err := peekItem(key, value)
	return value, item, err
}

// unflushed returns an item's latest encoding and the group that holds it. The group is nil if all
// of the item's commits are on disk. It needs t.mu.
func (t *Table) unflushed(key table.Key) ([]byte, *group) {
	for _, g := range [...]*group{t.open, t.flushing} {
		if g != nil && g.items[key] != nil {
			return g.items[key].after, g
		}
	}
	return nil, nil
}
