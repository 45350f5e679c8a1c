package tabletest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

const tokenTTL = 10 * time.Minute

var (
	errInProgress  = fmt.Errorf("%w: the transaction with this token is in progress", table.ErrUnknown)
	errTokenReused = errors.New("tabletest: the token was used for other writes")
)

type request struct {
	plan   plan
	token  string
	writes []table.Write
}

type lateCommit struct {
	request
	at time.Time
}

// A tokenRecord remembers a successful transaction under its idempotency token.
type tokenRecord struct {
	writes []table.Write
	done   time.Time
}

func (h handler) Commit(ctx context.Context, token string, writes []table.Write) error {
	if err := cmp.Or(table.CheckCommit(token, writes), ctx.Err()); err != nil || len(writes) == 0 {
		return err
	}
	p := h.plan(Call{Handler: h.name, Writes: writes})
	if err := p.refusal(); err != nil {
		return p.answer(ctx, p.out+p.work, err)
	}

	r := request{p, token, cloneWrites(writes)}
	arrival := time.Now().Add(p.out)
	if p.fault == Late {
		const untilSettle = 100 * 365 * 24 * time.Hour
		h.postpone(r, arrival.Add(p.work+p.back+cmp.Or(p.upTo(p.LateBy, "late"), untilSettle)))
		return p.answer(ctx, p.out+p.work, errLost)
	}
	if !sleep(ctx, p.out) {
		h.postpone(r, arrival) // cancelling does not stop a request that was already sent
		return cancelledErr(ctx)
	}
	var err error
	h.at(func(now time.Time) { err = h.arrive(r, now) })
	return p.answer(ctx, p.work, err)
}

// answer sleeps for the rest of the call, and returns the error that the caller sees.
func (p *plan) answer(ctx context.Context, after time.Duration, err error) error {
	switch {
	case !sleep(ctx, after+p.back):
		return cancelledErr(ctx)
	case p.fault == LostAfter, p.fault == Late:
		return errLost
	}
	return err
}

func cancelledErr(ctx context.Context) error {
	return fmt.Errorf("%w: %w", table.ErrUnknown, ctx.Err())
}

func cloneWrites(writes []table.Write) []table.Write {
	writes = slices.Clone(writes)
	for i := range writes {
		writes[i].Item.Data = bytes.Clone(writes[i].Item.Data)
	}
	return writes
}

func (f *Faulty) postpone(r request, at time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.late = append(f.late, lateCommit{r, at})
	slices.SortStableFunc(f.late, func(a, b lateCommit) int { return a.at.Compare(b.at) })
}

// arrive applies a commit when it reaches the table. The inner table commits it immediately and
// atomically. Locking the items and showing readers their old versions makes the commit appear to take
// time.
func (f *Faulty) arrive(r request, now time.Time) error {
	p := &r.plan
	remember := p.Tokens && r.token != "" && table.Transactional(r.writes)
	if earlier, ok := f.tokens[r.token]; ok && remember && now.Sub(earlier.done) < tokenTTL {
		switch {
		case !reflect.DeepEqual(earlier.writes, r.writes):
			return errTokenReused
		case now.Before(earlier.done):
			return errInProgress
		}
		return nil
	}

	ctx := context.Background() // the caller's cancellation does not reach the table
	stored, err := f.inner.Get(ctx, keysOf(r.writes))
	if err != nil {
		return err
	}
	if err := f.prepare(r, stored, now); err != nil {
		return err
	}
	if err := f.inner.Commit(ctx, r.token, r.writes); err != nil {
		return err
	}
	for i := range r.writes {
		w := &r.writes[i]
		before := lookup(stored, w.Item.Key)
		f.reveal(p, w.Item.Key, before, w.Result(before), now)
	}
	if remember {
		f.tokens[r.token] = tokenRecord{r.writes, now.Add(p.work)}
	}
	return nil
}

// prepare locks each item that is unlocked and meets its condition, and returns an error if any item
// is not. As in DynamoDB, two transactions can cancel each other.
func (f *Faulty) prepare(r request, stored map[table.Key]table.Item, now time.Time) error {
	p := &r.plan
	var conflict, failed error
	for i := range r.writes {
		w := &r.writes[i]
		key := w.Item.Key
		switch {
		case f.held[key].After(now):
			conflict = errConflict
		case !w.Holds(lookup(stored, key)):
			failed = table.ErrCondition
		case p.HalfVisible && table.Transactional(r.writes):
			f.held[key] = now.Add(p.upTo(p.work, "hold", key))
		case p.Conflicts && table.Transactional(r.writes):
			f.held[key] = now.Add(p.work)
		}
	}
	return cmp.Or(failed, conflict)
}

// reveal records when a write becomes visible in the table, its indexes and its change stream.
func (f *Faulty) reveal(p *plan, key table.Key, before, after *table.Item, now time.Time) {
	visible := now
	if until := f.held[key]; until.After(now) {
		visible = until
		f.staleRows.keep(table.Primary, table.IndexKey(key), key, before, visible)
	}
	if (before == nil) != (after == nil) {
		f.stream = append(f.stream, streamRecord{table.Change{Key: key, Removed: after == nil}, visible})
	}
	lagged := func(index table.Index, entry *table.Item) time.Time {
		at := visible.Add(p.upTo(p.IndexLag, "lag", key, index, entry.In(index)))
		if at.Equal(f.frozen) {
			return at.Add(time.Nanosecond) // simulated time may not have moved since the freeze
		}
		return at
	}
	for _, index := range table.Indexes {
		gone, added := movedEntries(index, before, after)
		if gone != nil {
			f.staleRows.keep(index, gone.In(index), key, gone, lagged(index, gone))
		}
		if added != nil {
			f.staleRows.keep(index, added.In(index), key, nil, lagged(index, added))
		}
	}
}

type streamRecord struct {
	change table.Change
	at     time.Time
}

// Changes returns the insertions and removals that have become visible since its last call, as the
// table's change stream would. It includes commits whose responses were lost.
func (f *Faulty) Changes() (changes []table.Change) {
	f.at(func(now time.Time) {
		f.stream = slices.DeleteFunc(f.stream, func(r streamRecord) bool {
			if r.at.After(now) {
				return false
			}
			changes = append(changes, r.change)
			return true
		})
	})
	return changes
}
