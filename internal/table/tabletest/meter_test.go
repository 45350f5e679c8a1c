package tabletest

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

// wrapped is a wrapper that can be scanned through its engine.
type wrapped struct {
	table.Table
	table.Scanner
}

func TestMeterKeepsTheContract(t *testing.T) {
	Contract(t, func(tb testing.TB) Engine {
		engine := NewMemory()
		return wrapped{NewMeter(engine, 0), engine}
	})
}

func TestMeterBillsWrites(t *testing.T) {
	engine := NewMemory()
	meter := NewMeter(engine, 0)
	a, b := item("a", "1"), item("b", "1")
	always := func(i table.Item) table.Write { return put(i, table.AnyRev) }
	for _, step := range []struct {
		name   string
		writes []table.Write
		want   int
	}{
		{"1 KB", []table.Write{always(sized(a, 1024))}, 1},
		{"a byte more", []table.Write{always(sized(a, 1025))}, 2},
		{"the old size, if larger", []table.Write{always(a)}, 2},
		{"a transaction, twice", []table.Write{always(a), always(sized(b, 3000))}, 2 + 6},
		{"a check, as a write", []table.Write{{Op: table.Check, Item: b, IfRev: "1"}}, 6},
		{"a failed one, without its index writes", []table.Write{always(listed(a, "l", "1")), put(b, "")}, 2 + 6},
		{"a delete, by the old size", []table.Write{{Op: table.Delete, Item: b, IfRev: "1"}}, 3},
		{"a new entry, once", []table.Write{always(listed(a, "l", "1")), always(b)}, 4 + 1},
		{"an entry left alone", []table.Write{{Op: table.Update, Item: listed(a, "l", "1"), IfRev: "1", Add: 1}}, 1},
		{"a moved entry", []table.Write{always(listed(a, "l", "2"))}, 1 + 2},
		{"a removed entry", []table.Write{always(a)}, 1 + 1},
		{"three indexes", []table.Write{always(full("a"))}, 1 + 3},
	} {
		_ = meter.Commit(t.Context(), "", step.writes)
		require.Equal(t, Usage{Commits: 1, RoundTrips: 1, WriteUnits: step.want}, meter.Take(), step.name)
	}
}

func TestMeterBillsReads(t *testing.T) {
	engine := NewMemory()
	meter := NewMeter(engine, 0)
	s := subject{t, wrapped{meter, engine}}
	a, b := sized(listed(item("a", "1"), "l", "1"), 4097), item("b", "1")
	s.store(a, b)
	meter.Take()

	_, err := meter.Get(t.Context(), []table.Key{a.Key, a.Key, b.Key, {PK: "p", SK: "absent"}})
	require.NoError(t, err)
	require.Equal(t, Usage{Gets: 1, RoundTrips: 1, KeysRead: 3, ItemsRead: 2, ReadUnits: 2 + 1 + 1}, meter.Take())
	s.page(table.Query{PK: "p"})
	require.Equal(t, Usage{Queries: 1, RoundTrips: 1, ItemsRead: 2, ReadUnits: 2}, meter.Take())
	s.page(table.Query{Index: table.Listings, PK: "l"})
	require.Equal(t, Usage{Queries: 1, RoundTrips: 1, ItemsRead: 1, ReadUnits: 0.5}, meter.Take())
}

func TestMeterCountsTheLongestChainOfCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		meter := NewMeter(NewMemory(), time.Millisecond)
		chain := func(calls int) {
			for range calls {
				_, err := meter.Query(t.Context(), table.Query{PK: "p"})
				assert.NoError(t, err)
			}
		}
		chain(1)
		var wg sync.WaitGroup
		for i := range 30 {
			wg.Go(func() { chain(1 + i%3) })
		}
		wg.Wait()
		chain(1)
		usage := meter.Take()
		require.Equal(t, 1+3+1, usage.RoundTrips)
		require.Equal(t, 62, usage.Calls())
	})
}
