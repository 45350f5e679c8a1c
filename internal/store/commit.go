package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

var (
	errBusy        = errors.New("too much contention")      // time ran out, and nothing was written
	errUnavailable = errors.New("the table did not answer") // a write may have been applied
	errTornRead    = errors.New("read half of a commit")    // the other half will be visible soon
)

// retry makes attempts until one commits, fn returns an error, or the deadline is near.
// It has no limit on their number, because in a crowded room a few unlucky writers need many.
func (s *Store) retry[T any](ctx context.Context, fn func(*Tx) (T, error)) (none T, _ error) {
	wait := backoff{store: s}
	for {
		result, err := s.begin(ctx).attempt(fn)
		switch {
		case err == nil:
			return result, nil
		case !retryable(err):
			return none, err
		case wait.sleep(ctx):
		case OutcomeUnknown(err):
			return none, fmt.Errorf("%w: %w", errUnavailable, err)
		default:
			return none, fmt.Errorf("%w: %w", errBusy, err)
		}
	}
}

func (tx *Tx) attempt[T any](fn func(*Tx) (T, error)) (result T, err error) {
	defer tx.unlock()
	aborted := tx.try(func(tx *Tx) { result, err = fn(tx) })
	if err = cmp.Or(aborted, err); err == nil && tx.mustCommit {
		return result, tx.commit()
	}
	// A refusal or a duplicate commits nothing, but it too must not rest on a commit that is not on disk yet.
	tx.unlock()
	return result, cmp.Or(tx.pipeline.Wait(tx.ctx), err)
}

// retryable reports whether another attempt could succeed.
func retryable(err error) bool {
	if errors.Is(err, errUnavailable) {
		return false
	}
	return errors.Is(err, table.ErrCondition) || errors.Is(err, table.ErrContended) || errors.Is(err, errTornRead) || OutcomeUnknown(err)
}

// OutcomeUnknown reports whether a call to the table ended without a response, so that a commit may have been applied.
func OutcomeUnknown(err error) bool {
	return errors.Is(err, table.ErrUnknown) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// backoff first waits up to 50 ms, which is enough after a chance collision.
// Later waits are up to a second, to spread out a crowd of writers.
type backoff struct {
	store *Store
	waits int
}

// sleep waits, and reports whether there is time for another attempt.
func (b *backoff) sleep(ctx context.Context) bool {
	// A commit that starts just before the deadline would end with an unknown outcome.
	const timeForAnAttempt = 500 * time.Millisecond
	longest := time.Second
	if b.waits++; b.waits == 1 {
		longest = 50 * time.Millisecond
	}
	if deadline, ok := ctx.Deadline(); ok {
		longest = min(longest, time.Until(deadline)-timeForAnAttempt)
	}
	if longest < 10*time.Millisecond {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Duration(binary.BigEndian.Uint64(b.store.random(8)) % uint64(longest))):
		return true
	}
}

// commitIDLength is how much of a commit's token serves as its id.
const commitIDLength = 11

func (tx *Tx) commit() error {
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
	// A commit that only checks leaves no trace to resolve it by. It also has no effect, so the attempt is just made again.
	if OutcomeUnknown(err) && slices.ContainsFunc(writes, func(w table.Write) bool { return w.Op != table.Check }) {
		err = tx.resolveLostCommit(token, writes, err)
	}
	return err
}

// write turns an entry into a conditional write.
//
// An item's Rev is the id of the commit that created it, followed by the id of the
// latest commit that changed it. Ids are random, so a Rev never repeats, even if a room's id is reused.
func (e *entry) write(commitID string) table.Write {
	w := table.Write{Op: e.op, Item: table.Item{Key: e.key}, Erases: e.erases}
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
