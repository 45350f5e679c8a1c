package embedded

import (
	"context"
	"fmt"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/threadroom/threadroom/internal/table"
)

func (t *Table) view(ctx context.Context, read func(*bolt.Tx) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := t.stopped.Load(); err != nil {
		return *err
	}
	return t.db.View(read)
}

// update runs write in a transaction, and commits only if write reports a change. The caller must hold t.writer.
func (t *Table) update(write func(*bolt.Tx) (changed bool, err error)) error {
	if err := t.stopped.Load(); err != nil {
		return *err
	}
	tx, err := t.db.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // fails only after a commit
	if changed, err := write(tx); err != nil || !changed {
		return err
	}
	id := tx.ID()
	if err := tx.Commit(); err != nil {
		return t.commitFailed(id, err)
	}
	return nil
}

// commitFailed determines whether the failed transaction id took effect, and returns the matching error.
//
// bbolt writes to free pages, syncs, switches to the new pages, and syncs again. A failure before the
// switch leaves the table unchanged. After the switch, readers see a commit that may not be on disk,
// and a later successful sync does not prove that it is. In that case the engine stops, so that it
// acknowledges nothing that depends on data that a restart could lose.
func (t *Table) commitFailed(id int, cause error) error {
	switched := true
	_ = t.db.View(func(tx *bolt.Tx) error { // if even this fails, assume the worst
		switched = tx.ID() >= id
		return nil
	})
	switch {
	case switched:
		stop := fmt.Errorf("table: stopped after a failed write to %s; check the disk, then restart: %w", t.dir, cause)
		t.stopped.Store(&stop)
		return fmt.Errorf("%w: %w", table.ErrUnknown, stop)
	case diskFull(cause):
		return fmt.Errorf("%w: free some space for %s: %w", table.ErrFull, t.dir, cause)
	default:
		return fmt.Errorf("table: write to %s: %w", t.dir, cause)
	}
}

// diskFull compares error text, because bbolt does not wrap the errno when it fails to grow the file.
func diskFull(err error) bool {
	for _, errno := range fullErrnos {
		if strings.HasSuffix(err.Error(), errno.Error()) {
			return true
		}
	}
	return false
}
