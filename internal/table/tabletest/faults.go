package tabletest

import (
	"context"
	"sync"
	"time"

	smithytime "github.com/aws/smithy-go/time"

	"github.com/threadroom/threadroom/internal/table"
)

// Faults says how a Faulty table misbehaves. The zero value behaves perfectly.
type Faults struct {
	Seed uint64

	// Latency is a call's mean duration; each call takes 0.5 to 1.5 times as long. Calls overlap only if
	// it is set. It also gives concurrent calls distinct times, which makes their order deterministic
	// under synctest.
	Latency time.Duration

	// Conflicts makes a transaction lock its items while the table processes it, even if the table then rejects it.
	// A commit that touches a locked item fails with ErrContended. Reads see the old items until the locks
	// are released.
	Conflicts bool
	// HalfVisible is like Conflicts, but releases each item at a different time, so a read can see part of a commit.
	HalfVisible bool
	// TornReads makes a Get or a Query read in two parts, at different moments.
	TornReads bool
	// Tokens remembers a transaction's token for ten minutes, so that a resend
	// succeeds without writing. DynamoDB does so, and moto does not.
	Tokens bool

	// The probability of each Fault, per call. Late applies only to commits.
	Throttle, LostBefore, LostAfter, Late float64
	// LateBy is the longest delay of a Late commit. If zero, it waits for Settle.
	LateBy time.Duration

	// IndexLag is the longest delay before an index entry appears or disappears. Each entry has its own
	// delay, so a query can see gaps and stale entries.
	IndexLag time.Duration
}

// Faulty is a table with DynamoDB's faults, shared by many handlers.
//
// Each random decision is derived from the seed, the handler's name, the call's keys, and how often
// that handler has made the same call. Decisions therefore do not depend on goroutine scheduling,
// provided that the keys are deterministic: give the code under test a seeded source of ids.
//
// Faulty starts no goroutine. It records delayed effects with their due time, and the next call
// applies those that are due.
type Faulty struct {
	inner table.Table

	mu         sync.Mutex // also held during calls to inner, which must not sleep
	faults     Faults
	callCounts map[uint64]uint64 // how often each call was made, by its fingerprint
	scripts    []*script
	late       []lateCommit // in order of arrival
	held       map[table.Key]time.Time
	tokens     map[string]tokenRecord
	staleRows  staleRows
	frozen     time.Time // if set, the indexes show their state at this time
	stream     []streamRecord
}

// NewFaulty wraps inner, which from then on must be written only through it.
func NewFaulty(inner table.Table, faults Faults) *Faulty {
	return &Faulty{
		inner:      inner,
		faults:     faults,
		callCounts: map[uint64]uint64{},
		held:       map[table.Key]time.Time{},
		tokens:     map[string]tokenRecord{},
		staleRows:  staleRows{},
	}
}

// Handler returns the table as one caller sees it. Concurrent callers need different names.
func (f *Faulty) Handler(name string) table.Table { return handler{f, name} }

type handler struct {
	*Faulty
	name string
}

// Set changes the faults for the calls that start from now on.
func (f *Faulty) Set(faults Faults) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults = faults
}

// FreezeIndexes keeps the indexes as they are now, until Settle.
func (f *Faulty) FreezeIndexes() {
	f.at(func(now time.Time) {
		if f.frozen.IsZero() {
			f.frozen = now
		}
	})
}

// Settle completes everything pending: it applies late commits, releases locked items, and brings the
// indexes up to date.
func (f *Faulty) Settle() {
	f.at(func(now time.Time) {
		clear(f.held)
		for _, late := range f.late {
			_ = f.arrive(late.request, now) // nobody is waiting for the result
			clear(f.held)
		}
		f.late, f.frozen = nil, time.Time{}
		clear(f.staleRows)
		for i := range f.stream {
			f.stream[i].at = now
		}
	})
}

// at applies the late commits that are due, and then runs step, all under the lock.
func (f *Faulty) at(step func(now time.Time)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	for len(f.late) > 0 && !f.late[0].at.After(now) {
		_ = f.arrive(f.late[0].request, f.late[0].at) // nobody is waiting for the result
		f.late = f.late[1:]
	}
	step(now)
}

// sleep waits for d, and returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	return d <= 0 || smithytime.SleepWithContext(ctx, d) == nil
}
