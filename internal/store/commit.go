package store

import (
	"context"

	"github.com/threadroom/threadroom/internal/domain"
	"github.com/threadroom/threadroom/internal/table"
)

// markLength is how much of a commit's token it leaves on the items that it writes.
const markLength = 11

// claim is the first index that a commit takes in a room.
type claim struct {
	ref   domain.Ref
	index int64
}

func (tx *Tx) commit() error {
	if !tx.confirm && !tx.writesAnything() {
		return nil
	}
	// A caller that hangs up now must not leave the outcome open.
	if deadline, ok := tx.ctx.Deadline(); ok && tx.ctx.Err() == nil {
		var cancel context.CancelFunc
		tx.ctx, cancel = context.WithDeadline(context.WithoutCancel(tx.ctx), deadline)
		defer cancel()
	}
	token := tx.store.Token(16)
	writes := make([]table.Write, len(tx.staged))
	for i, e := range tx.staged {
		writes[i] = e.write(token[:markLength])
	}
	err := tx.store.Table.Commit(tx.ctx, token, writes)
	if Unanswered(err) {
		err = tx.resolve(token, writes, err)
	}
	return err
}

// write turns an entry into a conditional write. A Rev is the mark of the commit
// that created the item, then that of the last to change it. Being random, it
// never comes round again, even when a room's id does.
func (e *entry) write(mark string) table.Write {
	w := table.Write{Op: e.op, Item: table.Item{Key: e.key}}
	if e.read != nil {
		w.IfRev = e.read.Rev
	}
	if e.op == table.Put {
		w.Item = *e.now
		w.Item.Rev = w.IfRev[:min(len(w.IfRev), markLength)] + mark
		if e.read != nil && e.read.Count != e.now.Count {
			w.Op, w.Add = table.Update, e.now.Count-e.read.Count
		}
	}
	if e.blind {
		w.IfRev = table.AnyRev
	}
	return w
}
