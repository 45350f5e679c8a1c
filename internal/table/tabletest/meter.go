package tabletest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/threadroom/threadroom/internal/table"
)

// The bytes that one unit pays for.
const (
	readUnitSize  = 4 << 10
	writeUnitSize = 1 << 10
)

// Usage is what a Meter has counted. The units are calculated from DynamoDB's
// pricing rules.
type Usage struct {
	Gets, Queries, Commits int
	// RoundTrips is the length of the longest chain of sequential calls. Overlapping calls count once.
	RoundTrips int
	KeysRead   int // distinct keys asked of Get
	ItemsRead  int // items and index entries returned
	ReadUnits  float64
	WriteUnits int // of the table and its indexes
}

// Calls is the number of calls of any kind.
func (u Usage) Calls() int { return u.Gets + u.Queries + u.Commits }

// Meter is a table that counts calls and capacity units. It makes an extra read for each commit, to
// get the items' old sizes, so it should wrap an engine directly.
type Meter struct {
	inner   table.Table
	latency time.Duration

	mu    sync.Mutex
	usage Usage
}

// NewMeter meters inner, and makes each call take latency. Inside a synctest
// bubble, any latency above zero makes RoundTrips exact, since calls that start
// together then always overlap. Elsewhere it is an upper bound.
func NewMeter(inner table.Table, latency time.Duration) *Meter {
	return &Meter{inner: inner, latency: latency}
}

// Take returns the usage since the last Take. Call it while no call is under way.
func (m *Meter) Take() Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	usage := m.usage
	m.usage = Usage{}
	return usage
}

// beginCall sleeps for the latency. The returned function ends the call and records its cost.
func (m *Meter) beginCall() (endCall func(func(*Usage))) {
	m.mu.Lock()
	depth := m.usage.RoundTrips + 1
	m.mu.Unlock()
	time.Sleep(m.latency)
	return func(add func(*Usage)) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.usage.RoundTrips = max(m.usage.RoundTrips, depth)
		add(&m.usage)
	}
}

// Get bills each key separately. An absent item costs one unit.
func (m *Meter) Get(ctx context.Context, keys []table.Key) (map[table.Key]table.Item, error) {
	if len(keys) == 0 {
		return m.inner.Get(ctx, keys) // no engine makes a call for this
	}
	endCall := m.beginCall()
	found, err := m.inner.Get(ctx, keys)
	endCall(func(u *Usage) {
		u.Gets++
		if err != nil {
			return
		}
		seen := map[table.Key]bool{}
		for _, key := range keys {
			if !seen[key] {
				seen[key] = true
				u.ReadUnits += float64(units(size(lookup(found, key)), readUnitSize))
			}
		}
		u.KeysRead += len(seen)
		u.ItemsRead += len(found)
	})
	return found, err
}

// Query bills the page as a whole, at half the price on an index.
func (m *Meter) Query(ctx context.Context, q table.Query) (table.Page, error) {
	endCall := m.beginCall()
	page, err := m.inner.Query(ctx, q)
	endCall(func(u *Usage) {
		u.Queries++
		if err != nil {
			return
		}
		total := 0
		for i := range page.Items {
			total += page.Items[i].Size()
		}
		cost := float64(units(total, readUnitSize))
		if q.Index != table.Primary {
			cost /= 2
		}
		u.ReadUnits += cost
		u.ItemsRead += len(page.Items)
	})
	return page, err
}

// Commit bills each item by the larger of its old and new size, twice in a
// transaction, and even if a condition fails. Index writes are billed once.
func (m *Meter) Commit(ctx context.Context, token string, writes []table.Write) error {
	if len(writes) == 0 {
		return m.inner.Commit(ctx, token, writes)
	}
	endCall := m.beginCall()
	stored, err := m.inner.Get(ctx, keysOf(writes))
	if err == nil {
		err = m.inner.Commit(ctx, token, writes)
	}
	endCall(func(u *Usage) {
		u.Commits++
		if err != nil && !errors.Is(err, table.ErrCondition) {
			return
		}
		for i := range writes {
			before := lookup(stored, writes[i].Item.Key)
			after := writes[i].Result(before)
			cost := units(max(size(before), size(after)), writeUnitSize)
			if table.Transactional(writes) {
				cost *= 2
			}
			u.WriteUnits += cost
			if err == nil {
				u.WriteUnits += indexUnits(before, after)
			}
		}
	})
	return err
}

func indexUnits(before, after *table.Item) (total int) {
	for _, index := range table.Indexes {
		gone, added := movedEntries(index, before, after)
		for _, entry := range []*table.Item{gone, added} {
			if entry != nil {
				total += units(entry.Size(), writeUnitSize)
			}
		}
	}
	return total
}

func units(bytes, unitSize int) int { return max(1, (bytes+unitSize-1)/unitSize) }
