// Package store lays rooms out in one table, and is the only package that knows
// the keys.
//
// An operation runs as a function of a [Tx]: it reads, decides and stages
// writes. [Store.Do] commits them on condition that nothing which they replace
// has changed, and runs the function again when something has.
package store

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

// Store is a table, seen as rooms.
type Store struct {
	Table table.Table
	Rand  io.Reader
}

var (
	// ErrBusy means that time ran out, and that nothing was written.
	ErrBusy = errors.New("too much contention")
	// ErrUnavailable means that the table did not answer in time. A write may have been applied.
	ErrUnavailable = errors.New("the table did not answer")

	// ErrTorn means that a read saw half of a commit. The other half will follow.
	ErrTorn = errors.New("read half of a commit")
)

// Do runs try and commits what it staged, again and again until that succeeds,
// try refuses, or the context's deadline is near. It never gives up at a count:
// in a crowded room, a few unlucky writers need many tries.
func (s *Store) Do(ctx context.Context, try func(*Tx) error) error {
	wait := backoff{store: s}
	for {
		tx := s.begin(ctx)
		err := try(tx)
		if tx.err != nil {
			err = tx.err // whatever try concluded, it did so from a failed read
		} else if err == nil {
			err = tx.commit()
		}
		if tx.after != nil {
			tx.after()
		}
		if !passing(err) {
			return err
		}
		if wait.pause(ctx) {
			continue
		}
		if Unanswered(err) {
			return fmt.Errorf("%w: %w", ErrUnavailable, err)
		}
		return fmt.Errorf("%w: %w", ErrBusy, err)
	}
}

// passing reports whether another try could go better.
func passing(err error) bool {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return false
	}
	return errors.Is(err, table.ErrCondition) || errors.Is(err, table.ErrContended) || errors.Is(err, ErrTorn) || Unanswered(err)
}

// Unanswered reports whether a call to the table ended without its answer, so that a commit may have been applied.
func Unanswered(err error) bool {
	return errors.Is(err, table.ErrUnknown) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// backoff waits briefly once, which settles a chance collision, and then for up
// to a second, which spreads out a crowd.
type backoff struct {
	store *Store
	tries int
}

// pause waits, and reports whether there is time for another try.
func (b *backoff) pause(ctx context.Context) bool {
	// A commit that starts at the last moment would end as an unknown outcome.
	const timeForATry = 500 * time.Millisecond
	longest := time.Second
	if b.tries++; b.tries == 1 {
		longest = 50 * time.Millisecond
	}
	if deadline, ok := ctx.Deadline(); ok {
		longest = min(longest, time.Until(deadline)-timeForATry)
	}
	if longest < 10*time.Millisecond {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(time.Duration(binary.BigEndian.Uint64(b.store.Random(8)) % uint64(longest))):
		return true
	}
}

// Random returns n random bytes.
func (s *Store) Random(n int) []byte {
	buf := make([]byte, n)
	if _, err := io.ReadFull(s.Rand, buf); err != nil {
		panic(err) // crypto/rand cannot fail, and nothing is safe without it
	}
	return buf
}

// Token returns n random bytes as URL-safe text.
func (s *Store) Token(n int) string { return base64.RawURLEncoding.EncodeToString(s.Random(n)) }
