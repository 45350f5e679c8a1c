package store

import (
	"context"

	"github.com/threadroom/threadroom/internal/table"
)

// commitIDLength is how much of a commit's token serves as its id.
const commitIDLength = 11

func (tx *Tx) commit() error {
	if !tx.mustCommit {
		return nil
	}
	// Ignore cancellation from here on. If the caller hangs up, we still need to learn the commit's outcome.
	if deadline, ok := tx.ctx.Deadline(); ok && tx.ctx.Err() == nil {
		var cancel context.CancelFunc
		tx.ctx, cancel = context.WithDeadline(context.WithoutCancel(tx.ctx), deadline)
		defer cancel()
	}
	token := tx.Token(16)
	writes := make([]table.Write, len(tx.staged))
	for i, e := range tx.staged {
		writes[i] = e.write(token[:commitIDLength])
	}
	err := tx.store.table.Commit(tx.ctx, token, writes)
	if OutcomeUnknown(err) {
		err = tx.resolveLostCommit(token, writes, err)
	}
	return err
}

// write turns an entry into a conditional write.
//
// An item's Rev is the id of the commit that created it, followed by the id of the
// latest commit that changed it. Ids are random, so a Rev never repeats, even if a room's id is reused.
func (e *entry) write(commitID string) table.Write {
	w := table.Write{Op: e.op, Item: table.Item{Key: e.key}}
	if e.read != nil {
		w.IfRev = e.read.Rev
	}
	if e.op == table.Put {
		w.Item = *e.current
		w.Item.Rev = w.IfRev[:min(len(w.IfRev), commitIDLength)] + commitID
		if e.read != nil && e.read.Count != e.current.Count {
			w.Op, w.Add = table.Update, e.current.Count-e.read.Count
		}
	}
	if e.unconditional {
		w.IfRev = table.AnyRev
	}
	return w
}
