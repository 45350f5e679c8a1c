package bus

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/threadroom/threadroom/api"
	"github.com/threadroom/threadroom/internal/store"
)

// publishTimeout is how long a request waits for the bus. After that, its entries are left to the sweep.
const publishTimeout = 5 * time.Second

// Stage adds a bus event to the transaction, so that it is stored if and only if the change that it reports is.
func Stage[D Detail](tx *store.Tx, detailType string, ids api.Detail, detail D) {
	entry, err := NewEntry(detailType, ids, detail)
	if err != nil {
		tx.Abort(err)
	}
	tx.PutOutboxEntry(entry)
}

// Outbox publishes the bus events that transactions have staged.
type Outbox struct {
	Store *store.Store
	Bus   Publisher
	Log   *slog.Logger
}

// Publish sends committed entries to the bus, and deletes those that it accepts. It returns how many it did not accept.
func (o Outbox) Publish(ctx context.Context, entries []Entry) (unpublished int) {
	if len(entries) == 0 {
		return 0
	}
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	var deletes sync.WaitGroup
	var failure error
	for i, err := range o.Bus.Publish(ctx, entries) {
		if err != nil {
			failure = err
			unpublished++
			continue
		}
		deletes.Go(func() { o.Store.DeleteOutboxEntry(ctx, entries[i].ID) })
	}
	deletes.Wait()
	if failure != nil {
		o.Log.WarnContext(ctx, "hooks are left for a later sweep", "count", unpublished, "error", failure)
	}
	return unpublished
}
