package tabletest

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

// Fault is what goes wrong with one call.
type Fault int

// The faults of a call.
const (
	_          Fault = iota
	Throttle         // ErrContended, and nothing is done
	LostBefore       // ErrUnknown, and nothing is done
	LostAfter        // ErrUnknown, although the call was carried out
	Late             // ErrUnknown, and the commit is applied after the call has returned
	Refuse           // ErrRefused, and nothing is done; only by script
)

// ErrRefused stands for a non-retryable error, such as a missing permission.
var ErrRefused = errors.New("tabletest: refused by script")

var (
	errThrottled = fmt.Errorf("%w: injected throttle", table.ErrContended)
	errConflict  = fmt.Errorf("%w: another transaction holds an item", table.ErrContended)
	errLost      = fmt.Errorf("%w: injected loss", table.ErrUnknown)
)

// Call is a call as a script sees it. One of Keys, Query and Writes is set.
type Call struct {
	Handler string
	Keys    []table.Key
	Query   *table.Query
	Writes  []table.Write
}

// IsGet matches every Get.
func IsGet(c Call) bool { return c.Keys != nil }

// IsQuery matches every Query.
func IsQuery(c Call) bool { return c.Query != nil }

// IsCommit matches every Commit.
func IsCommit(c Call) bool { return c.Writes != nil }

type script struct {
	left  int
	match func(Call) bool
	fault Fault
}

// Script injects fault into the nth matching call from now, counting from 1. match must not use the
// table. The returned function reports whether the fault has been injected.
func (f *Faulty) Script(n int, match func(Call) bool, fault Fault) (fired func() bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := &script{left: n, match: match, fault: fault}
	f.scripts = append(f.scripts, s)
	return func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return s.left == 0
	}
}

// A plan holds the fault and the timing chosen for one call.
type plan struct {
	Faults
	fault Fault
	seed  uint64 // of this call alone
	// The request takes a quarter of a call's duration, processing takes half, and the response takes a quarter.
	out, work, back time.Duration
}

func (f *Faulty) plan(call Call) plan {
	f.mu.Lock()
	defer f.mu.Unlock()
	id := fingerprint(call)
	f.callCounts[id]++
	p := plan{Faults: f.faults, seed: hash(f.faults.Seed, id, f.callCounts[id])}

	duration := p.Latency/2 + p.upTo(p.Latency, "latency")
	p.out, p.work, p.back = duration/4, duration/2, duration/4

	switch roll := p.random("fault").Float64(); {
	case roll < p.Throttle:
		p.fault = Throttle
	case roll < p.Throttle+p.LostBefore:
		p.fault = LostBefore
	case roll < p.Throttle+p.LostBefore+p.LostAfter:
		p.fault = LostAfter
	case roll < p.Throttle+p.LostBefore+p.LostAfter+p.Late && IsCommit(call):
		p.fault = Late
	}
	for _, s := range f.scripts {
		if s.left > 0 && s.match(call) {
			if s.left--; s.left == 0 {
				p.fault = s.fault
			}
		}
	}
	return p
}

// random returns a generator seeded for the decision that about names, so that no decision depends on
// earlier ones.
func (p *plan) random(about ...any) *rand.Rand {
	return rand.New(rand.NewPCG(p.seed, hash(about...)))
}

// upTo returns a random duration in (0, d], or zero if d is zero.
func (p *plan) upTo(d time.Duration, about ...any) time.Duration {
	if d <= 0 {
		return 0
	}
	return 1 + time.Duration(p.random(about...).Int64N(int64(d)))
}

// refusal returns the error for a fault that keeps the call from being executed, or nil.
func (p *plan) refusal() error {
	switch p.fault {
	case Throttle:
		return errThrottled
	case LostBefore:
		return errLost
	case Refuse:
		return ErrRefused
	default:
		return nil
	}
}

// fingerprint identifies a call. It adds the keys' hashes, because their order may come from a map. It
// omits tokens and revisions, which are random.
func fingerprint(call Call) uint64 {
	var sum uint64
	for _, key := range call.Keys {
		sum += hash("get", key)
	}
	for _, w := range call.Writes {
		sum += hash("write", w.Item.Key, w.Op)
	}
	if q := call.Query; q != nil {
		sum = hash("query", q.Index, q.PK, q.From, q.To, q.Descending, q.Limit)
		if q.After != nil {
			sum += hash("after", q.After.Key)
		}
	}
	return hash(call.Handler, sum)
}

func hash(parts ...any) uint64 {
	h := fnv.New64a()
	_, _ = fmt.Fprintln(h, parts...)
	return h.Sum64()
}
