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

	// Latency is a call's mean duration; each takes from half to one and a half
	// times that. Calls overlap only if it is set. It also sets them apart in
	// time, which is what makes concurrent callers repeatable under synctest.
	Latency time.Duration

	// Conflicts makes a transaction hold its items for half of its duration, even
	// if it is then cancelled. A commit that meets a held item is ErrContended.
	// Reads see the old items until they are released.
	Conflicts bool
	// HalfVisible is Conflicts, with each item released at a moment of its own.
	HalfVisible bool
	// TornReads makes a Get or a Query read in two parts, at different moments.
	TornReads bool
	// Tokens remembers a transaction's token for ten minutes, so that a resend
	// succeeds without writing. DynamoDB does so, and moto does not.
	Tokens bool

	// The chance of each Fault, for each call. Late strikes commits only.
	Throttle, LostBefore, LostAfter, Late float64
	// LateBy is the longest delay of a Late commit. If zero, it waits for Settle.
	LateBy time.Duration

	// IndexLag is the longest that an index entry takes to appear or to go. Each
	// entry lags by itself, which leaves holes and stale entries.
	IndexLag time.Duration
}

// Faulty is a table with DynamoDB's faults, shared by many handlers.
//
// Each decision is drawn from the seed, the handler's name, what the call asks
// for and how often that handler has callCounts for the same. So it does not depend
// on the order in which goroutines run. Keys must be repeatable for that: give
// the code under test a seeded source of ids.
//
// It starts no goroutine. What is to happen later is noted with its time, and
// caught up with by the next call.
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
	frozen     time.Time // the moment that the indexes show, unless zero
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

// Handler returns the table as one caller sees it. Callers that run side by side
// need different names.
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

// Settle ends all that is pending: late commits arrive, held items are released,
// and the indexes catch up.
func (f *Faulty) Settle() {
	f.at(func(now time.Time) {
		clear(f.held)
		for _, late := range f.late {
			_ = f.arrive(late.request, now) // its caller has gone
			clear(f.held)
		}
		f.late, f.frozen = nil, time.Time{}
		clear(f.staleRows)
		for i := range f.stream {
			f.stream[i].at = now
		}
	})
}

// at runs step under the lock, once all that was due by now has happened.
func (f *Faulty) at(step func(now time.Time)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	for len(f.late) > 0 && !f.late[0].at.After(now) {
		_ = f.arrive(f.late[0].request, f.late[0].at) // its caller has gone
		f.late = f.late[1:]
	}
	step(now)
}

// sleep reports whether the caller is still there after d.
func sleep(ctx context.Context, d time.Duration) bool {
	return d <= 0 || smithytime.SleepWithContext(ctx, d) == nil
}
