package tabletest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/threadroom/threadroom/internal/table"
)

// Contract tests what every engine must do. Open returns an empty table whose
// indexes do not lag.
func Contract(t *testing.T, open func(testing.TB) Engine) {
	for _, c := range slices.Concat(commitClauses, readClauses, limitClauses) {
		t.Run(c.name, func(t *testing.T) { c.test(subject{t, open(t)}) })
	}
}

type clause struct {
	name string
	test func(subject)
}

// A subject is a table under test, with helpers that fail the test on an error.
type subject struct {
	*testing.T
	Engine
}

func (s subject) try(writes ...table.Write) error { return s.Commit(s.Context(), "", writes) }

func (s subject) commit(writes ...table.Write) {
	s.Helper()
	require.NoError(s, s.try(writes...))
}

func (s subject) store(items ...table.Item) {
	s.Helper()
	for len(items) > 0 {
		var writes []table.Write
		for total := 0; len(items) > 0 && len(writes) < table.MaxWrites && total < table.MaxPageSize; items = items[1:] {
			writes = append(writes, put(items[0], table.AnyRev))
			total += items[0].Size()
		}
		s.commit(writes...)
	}
}

func (s subject) get(key table.Key) *table.Item {
	s.Helper()
	found, err := s.Get(s.Context(), []table.Key{key})
	require.NoError(s, err)
	return lookup(found, key)
}

func (s subject) page(q table.Query) table.Page {
	s.Helper()
	page, err := s.Query(s.Context(), q)
	require.NoError(s, err)
	return page
}

func (s subject) all(q table.Query) []table.Item {
	s.Helper()
	items, err := All(s.Context(), s, q)
	require.NoError(s, err)
	return items
}

func (s subject) scan() (items []table.Item) {
	s.Helper()
	require.NoError(s, s.Scan(s.Context(), func(item table.Item) error {
		items = append(items, item)
		return nil
	}))
	return items
}

func item(sk, rev string) table.Item { return table.Item{PK: "p", SK: sk, Rev: rev} }

func numbered(n int) []table.Item {
	items := make([]table.Item, n)
	for i := range items {
		items[i] = item(fmt.Sprintf("%04d", i), "1")
	}
	return items
}

// full has every field set.
func full(sk string) table.Item {
	return table.Item{
		PK: "p", SK: sk, Format: 1, Rev: "1", Data: []byte("\x00\xff<data>"), Count: -3, Expires: 4102444800,
		Threads: table.IndexKey{PK: "t", SK: "t1"}, Due: table.IndexKey{PK: "d", SK: "d1"}, Listings: table.IndexKey{PK: "l", SK: "l1"},
	}
}

// sized pads an item to exactly size bytes.
func sized(i table.Item, size int) table.Item {
	i.Data = make([]byte, size-i.Size()-len(table.AttrData))
	return i
}

func put(i table.Item, ifRev string) table.Write {
	return table.Write{Op: table.Put, Item: i, IfRev: ifRev}
}

func sortKeys(items []table.Item) []string {
	var keys []string
	for _, item := range items {
		keys = append(keys, item.SK)
	}
	return keys
}
